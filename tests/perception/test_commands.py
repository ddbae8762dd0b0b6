"""Tracking through the commands and the library, with a detector that sees colors."""

import json

import numpy as np
import pandas as pd
import pytest

import drivecap as api
from drivecap.library import notes
from drivecap.library.opening import open_or_start
from drivecap.library.store import Store
from drivecap.perception import observing
from drivecap.sources import find_one_scene
from tests.running import drivecap, search
from tests.videos import road, write_road, write_video

LINE = "lines:\n  =north exit: [[0.5, 1], [0.5, 0]]\n"


@pytest.fixture
def video(tmp_path):
    """A car passes from 1 to 5 s, and a bus from 6 to 10 s."""
    return write_road(tmp_path / "camera" / "north.mp4", red=(1, 5), green=(6, 10))


def tracks(path, *options):
    out = path.parent.parent / "tracks.csv"
    result = drivecap("tracks", path, "--out", out, *options)
    assert result.exit_code == 0, result.output
    return pd.read_csv(out)


def test_tracks_writes_boxes_counts_and_a_video(video, tmp_path):
    rows = tracks(
        video, "--video", tmp_path / "drawn.mp4", "--counts", tmp_path / "counts.parquet", "--every", 6
    )
    assert rows.groupby("track_id")["category"].first().tolist() == ["REGULAR_VEHICLE", "BUS"]
    car = rows[rows["track_id"] == 1]
    assert len(car) >= 36
    assert car["left"].to_numpy() == pytest.approx((car["time_s"] - 1) / 4 * 104 / 128, abs=0.03)
    assert set(map(tuple, car[["source", "color", "direction", "state", "evidence"]].to_numpy())) == {
        ("north.mp4", "red", "right", "moving", "video")
    }
    assert car["distance_m"].isna().all()
    assert pd.read_parquet(tmp_path / "counts.parquet")["arrived"].tolist() == [0, 1, 1, 0]
    (footage,) = find_one_scene(tmp_path / "drawn.mp4").footage.values()
    empty, busy = (np.asarray(frame[1], int) for frame in footage.frames([0.2, 3], 720))
    # The label stands above the car, where the road is otherwise bare.
    assert np.ptp(empty[315:330]) < 20 < 100 < np.ptp(busy[315:330])
    tracks(video, "--video", tmp_path / "drawn.mp4")


def test_the_video_option_writes_over_nobodys_footage(video, tmp_path):
    other = write_road(tmp_path / "other.mp4", 1)
    before = other.read_bytes()
    for target in (other, video):
        assert drivecap("tracks", video, "--out", tmp_path / "t.csv", "--video", target).exit_code == 1
    assert other.read_bytes() == before


def test_a_logs_own_tracks_are_listed_with_no_model(sample_folder, tmp_path, detector):
    log = sample_folder / "train" / "synthetic-0-0000"
    assert drivecap("tracks", log, "--out", tmp_path / "t.parquet").exit_code == 0
    (event,) = api.detect(log).itertuples()
    rows = pd.read_parquet(tmp_path / "t.parquet").query("track_id == @event.track_id")
    row = rows.iloc[(rows["time_s"] - event.time_s).abs().argmin()]
    assert (row["evidence"], row["distance_m"]) == ("tracks", pytest.approx(event.distance_m, abs=0.3))
    # It cuts in from the left.
    assert row["left_m"] > 1 and 0 <= row["left"] + row["right"] < 1
    assert detector.seen == 0


def test_work_is_kept_resumed_and_spared_on_still_footage(tmp_path, detector, monkeypatch):
    video = write_road(tmp_path / "camera" / "long.mp4", 60, red=(28, 32))
    observe = observing.observe

    def interrupted(frames, ticks, *others):
        if ticks.start:
            raise OSError("the power fails")
        return observe(frames, ticks, *others)

    with monkeypatch.context() as patch:
        patch.setattr(observing, "observe", interrupted)
        assert drivecap("tracks", video, "--out", tmp_path / "t.csv").exit_code == 1
    first_half = detector.seen
    rows = tracks(video)
    assert rows["track_id"].nunique() == 1 and rows["time_s"].min() < 29 and rows["time_s"].max() > 31
    # A busy minute takes 200 looks.
    assert 0 < detector.seen - first_half <= first_half + 3 < 20
    seen = detector.seen
    assert drivecap("detect", video, "--out", tmp_path / "events.csv").exit_code == 0
    assert detector.seen == seen
    write_road(video, 3, green=(0, 3))
    assert set(tracks(video)["category"]) == {"BUS"}


def test_search_calls_nothing_absent_that_the_footage_is_too_coarse_to_show(video, library, colors):
    drivecap("index", video, "--library", library.root)
    motorcycle, bus = (
        drivecap("search", words, "--library", library.root).stderr for words in ("a motorcycle", "a bus")
    )
    assert "too coarse" in motorcycle and "too coarse" not in bus


def test_dark_and_slow_footage_is_unknown_and_not_empty(tmp_path):
    write_video(tmp_path / "dark.mp4", draw=lambda time_s: road()(time_s) // 9)
    write_video(tmp_path / "slow.mp4", range(0, 8000, 1000), draw=road(red=(0, 8)))
    for name, reason in (("dark", "too dark"), ("slow", "fewer than two frames a second")):
        for command in ("tracks", "detect"):
            result = drivecap(command, tmp_path / f"{name}.mp4", "--out", tmp_path / f"{command}.csv")
            assert reason in result.stderr


def test_a_library_tracks_once_and_follows_the_lines_that_are_drawn_later(video, tmp_path, colors, detector):
    root = tmp_path / "library"

    def index(*options):
        detector.seen = 0
        result = drivecap("index", video, "--library", root, *options)
        assert result.exit_code == 0, result.output
        return detector.seen

    assert index("--params", "perception.sure_score=0.7") > 0
    library = api.open_library(root)
    assert library.tracks().groupby("track_id")["evidence"].first().tolist() == ["video", "video"]
    video.with_name("zones.yml").write_text(LINE)
    assert index() == 0
    crossings = library.events()[["category", "side", "marking", "time_s"]].to_numpy().tolist()
    assert crossings == [
        [category, "left", "=north exit", pytest.approx(time_s, abs=0.15)]
        for category, time_s in (("REGULAR_VEHICLE", 3), ("BUS", 8))
    ]
    assert (
        search(root, "a bus crosses the line")[0]["events"][-1]["sentence"]
        == 'A bus crosses the line "=north exit" from left to right.'
    )

    # The label names the bus by the id that another tracking gave it.
    label = notes.Label(
        kind="line_crossing", side="left", track_id="7", category="BUS", time_s=8, verdict="rejected"
    )
    notes.add_label(Store(open_or_start(root)), library.logs()["recording_id"][0], label)
    assert index("--params", "perception.sure_score=0.75") > 0
    assert library.events()["category"].tolist() == ["REGULAR_VEHICLE"]
    assert drivecap("index", "--remove", video, "--library", root).exit_code == 0
    assert not list(root.glob("03_primary/*/north*"))


def test_crossings_are_found_told_and_counted_by_direction(video, tmp_path, colors):
    root, counts = tmp_path / "library", tmp_path / "counts.csv"
    zones = "lines: {gate: {points: [[0.5, 0], [0.5, 1]], left to right: Eastbound}}"
    video.with_name("north.zones.yml").write_text(zones)
    assert drivecap("index", video, "--library", root).exit_code == 0
    for words in ("a bus crosses gate left to right", "eastbound buses"):
        (moment,) = search(root, words)
        assert (
            moment["events"][-1]["sentence"] == 'A bus crosses the line "gate" in the direction "Eastbound".'
        )
    assert not search(root, "a bus crosses gate right to left")
    refused = drivecap("search", "a bus crosses gate toward the camera", "--library", root)
    assert "only Eastbound, right to left" in refused.output

    asked = drivecap("ask", video, "Which way does the bus cross gate?", "--json")
    assert json.loads(asked.stdout)["value"] == "Eastbound"

    # Labels have the line's own side, as they always had.
    library = api.open_library(root)
    for label in (
        notes.Label(kind="line_crossing", side="right", time_s=8, verdict="rejected"),
        notes.Label(kind="line_crossing", side="left", marking="gate", time_s=5.5, verdict="added"),
        notes.Label(kind="line_crossing", marking="gate", time_s=11, verdict="added"),
    ):
        notes.add_label(Store(open_or_start(root)), library.logs()["recording_id"][0], label)
    lines = json.loads(drivecap("stats", "--json", "--library", root).stdout)["lines"]
    assert [(each["direction"], each["direction_name"], each["crossings"]) for each in lines] == [
        ("", "", {"other": 1}),
        ("left_to_right", "Eastbound", {"car": 1}),
        ("right_to_left", "", {"other": 1}),
    ]

    counts.write_text("source,start_s,end_s,category,arrived,present,crossed old: in\n")
    tracks(video, "--counts", counts, "--every", 6)
    rows = pd.read_csv(counts)
    assert rows["crossed gate: Eastbound"].tolist() == [0, 1, 1, 0]
    assert rows["crossed gate: right to left"].tolist() == [0] * 4


def test_the_detection_pipeline_tracks_first_and_a_failure_costs_only_the_tracks(
    video, tmp_path, monkeypatch
):
    video.with_name("north.zones.yml").write_text(LINE)
    arguments = ("run", video, "--library", tmp_path / "library", "--pipeline", "detection")
    with monkeypatch.context() as patch:
        patch.setattr(observing, "load_detector", lambda *_: open(tmp_path / "absent weights"))  # noqa: PTH123, SIM115
        failed = drivecap(*arguments)
    assert failed.exit_code == 1 and "absent weights" in failed.output
    assert "cut_in" in api.open_library(tmp_path / "library").logs()["unknown_kinds"][0]
    assert drivecap(*arguments).exit_code == 0
    events = api.open_library(tmp_path / "library").events()
    assert len(events) == 2 and (tmp_path / "library" / events["picture"][0]).is_file()


def test_perception_can_be_turned_off(video, detector):
    with pytest.warns(UserWarning, match="motion is not given"):
        assert api.detect(video, {"perception.enabled": False}).empty
    assert detector.seen == 0
