"""What the player is given for logs that lack footage, a part of it, or tracks."""

import io
import json
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from drivecap.library.opening import open_or_start
from tests.app.browsing import comes_to_show, open_at, pause_at
from tests.app.conftest import serving
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap
from tests.videos import COLORS, see_colors, write_video

ORANGE = (255, 138, 43)
CAR_PX = (144, 88, 176, 114)


def car_ahead(_time_s):
    """A green picture, with a red car 12 m ahead of a camera with a focal length of 200 pixels."""
    picture = np.full((180, 320, 3), (60, 140, 60), np.uint8)
    picture[CAR_PX[1] : CAR_PX[3], CAR_PX[0] : CAR_PX[2]] = COLORS["red"]
    return picture


def write_filmed(folder):
    """A log of 24 s whose camera stops after 4 s."""
    write_monday(folder, end_s=24)
    write_video(folder / "front.mp4", range(0, 4000, 100), draw=car_ahead)
    (folder / "calibration.csv").write_text("width_px,height_px,fx_px\n320,180,200\n")
    return folder


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    time_s = np.arange(0, 8.1, 0.2).round(1)
    braking = {"time_s": time_s, "x_m": 15 * time_s - (time_s - 5).clip(0) ** 2, "y_m": 0}
    pd.DataFrame(braking).to_csv(write_monday(folder / "logs/drawn", end_s=8.1) / "poses.csv", index=False)
    write_filmed(folder / "logs/tracked")
    write_filmed(folder / "logs/untracked")
    for name in ("tracks.csv", "lanes.geojson"):
        (folder / "logs/untracked" / name).unlink()
    library = open_or_start(folder / "library")
    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        assert drivecap("index", folder / "logs", "--library", library.root).exit_code == 0
        reviewer = Reviewer(library.root)

        def get(name, path="", **params):
            return reviewer.client.get(reviewer.address(name) + path, params=params).raise_for_status()

        yield SimpleNamespace(folder=folder, library=library, reviewer=reviewer, get=get)


def pixels_of(response):
    return np.asarray(Image.open(io.BytesIO(response.content))).astype(int)


def frames_of(content):
    with av.open(io.BytesIO(content)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def is_footage(pixels):
    return bool(np.abs(pixels[4, 4].astype(int) - (60, 140, 60)).max() < 20)


def edges_of(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / np.tile(mask.shape[::-1], 2)


@pytest.mark.parametrize("name", ["tracked", "untracked"])
def test_no_stale_frame_stands_for_a_time_after_the_footage(fleet, name):
    assert fleet.get(name).json()["filmed_s"] == [[0, pytest.approx(4)]]
    shown = [is_footage(pixels_of(fleet.get(name, "/thumbnail", time_s=each))) for each in (3.5, 4.7, 22)]
    assert shown == [True, False, False]
    last_part = frames_of(fleet.get(name, "/preview/1").content)
    assert len(last_part) == 38 and last_part[0].shape == (180, 320, 3) and not is_footage(last_part[0])
    answer = fleet.get(name, "/explanation", time_s=4.7).json()
    assert "no footage of this time" in answer["note"] and answer["origin"] == "rendered"
    body = {"question": "What is the weather like?", "start_s": 4.5, "end_s": 4.9}
    said = fleet.reviewer.client.post(f"{fleet.reviewer.address(name)}/ask", json=body).text
    assert "the camera has no footage of this stretch" in said


def test_an_exported_clip_changes_to_the_drawn_view_where_the_footage_ends(fleet, tmp_path):
    fleet.reviewer.save("tracked", 3, 5)
    fleet.reviewer.save("tracked", 10, 12)
    options = ["--format", "mp4", "--out", tmp_path / "clips", "--library", fleet.library.root]
    assert "no frame between 10.0 and 12.0 s" in drivecap("export", "--collection", "Mine", *options).stderr
    (clip,) = (tmp_path / "clips").glob("*.mp4")
    frames = frames_of(clip.read_bytes())
    assert all(map(is_footage, frames[:10])) and not any(map(is_footage, frames[12:]))
    assert frames[-1][4, 4, 2] > 150  # the drawn sky


def test_road_users_that_were_found_in_the_footage_are_shown_and_explained_as_estimates(fleet):
    view = fleet.get("untracked", "/birdseye/0").json()
    (car,) = view["others"]
    assert car["id"] == fleet.get("untracked", "/boxes/0").json()["tracks"][0]["id"]
    assert 8 < car["poses"][20][0] - view["ego"]["poses"][20][0] < 20
    assert view["seen_rad"] == pytest.approx(2 * np.arctan(0.8)) and view["map"] == {}
    assert [any(start <= each < end for start, end in view["unknown_s"]) for each in (2, 6)] == [False, True]
    assert fleet.get("tracked", "/birdseye/0").json()["seen_rad"] is None

    log = fleet.folder / "logs/untracked"
    printed = drivecap("explain", log, "--at", 2, "--json", "--library", fleet.library.root).stdout
    for answer in (json.loads(printed), fleet.get("untracked", "/explanation", time_s=2).json()):
        assert "following the vehicle ahead" in answer["justification"] and "estimates" in answer["note"]
    assert "are unknown" in fleet.get("untracked", "/explanation", time_s=6).json()["justification"]


def test_boxes_and_thumbnails_mark_the_actor_of_a_drawn_view(fleet):
    plain = pixels_of(fleet.get("drawn", "/thumbnail", time_s=6))
    tail_lamps = edges_of(plain[..., 0] - plain[..., 2] > 80)
    (track,) = fleet.get("drawn", "/boxes/0").json()["tracks"]
    box = np.array(track["boxes"]["60"])
    assert box[[0, 2]] == pytest.approx(tail_lamps[[0, 2]], abs=0.04) and box[1] < tail_lamps[1] < box[3]
    marked = pixels_of(fleet.get("drawn", "/thumbnail", time_s=6, track_ids=["ego", "007", "nobody"]))
    assert edges_of(np.abs(marked - plain).max(axis=2) > 60) == pytest.approx(box, abs=0.02)


def test_a_thumbnail_of_footage_marks_its_actor(fleet):
    track_id = fleet.get("untracked", "/boxes/0").json()["tracks"][0]["id"]
    plain, marked = (
        pixels_of(fleet.get("untracked", "/thumbnail", time_s=0.5, track_ids=ids)) for ids in ([], [track_id])
    )
    assert edges_of(np.abs(marked - plain).max(axis=2) > 90) == pytest.approx(
        np.divide(CAR_PX, (320, 180) * 2), abs=0.04
    )


def test_the_player_marks_the_actor_and_drops_a_rejected_reason_at_once(fleet, page):
    source_id = fleet.get("drawn").json()["id"]
    with serving(fleet.library) as address:
        open_at(page, address, source_id, 5.5)
        pause_at(page, 5.6)
        assert comes_to_show(page, "#drawing", list(ORANGE))
        page.evaluate("document.getElementById('tab-plan')?.click()")
        page.get_by_role("tab", name="Plan").click()
        expect(page.locator("#justification")).to_have_text("Because a vehicle is cutting in.")
        page.locator("#play").focus()
        page.keyboard.press("r")
        expect(page.locator("#justification")).to_have_text("The data shows no reason for it.")
        page.keyboard.press("u")
        expect(page.locator("#justification")).to_have_text("Because a vehicle is cutting in.")
        pause_at(page, 7.6)
        expect(page.locator("#plan-note")).to_have_text(
            "The log ends here, so what the car does next is unknown."
        )
