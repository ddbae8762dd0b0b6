"""A library that the release of format 2 itself made opens whole, and no model works for it again."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import drivecap as api
from drivecap.sources import find_one_scene
from drivecap.sources.parts.gps import Fixes
from tests import bags
from tests.fixes import degrees, gpx
from tests.kitti import TRACKING_PACE, write_kitti_tracking
from tests.library.releases import run_with_release
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap, read, search, stored_work
from tests.sources.test_odd_bags import FRD, NED, PATH_M, TIME_S, TOWN, odometry
from tests.videos import write_road

FORMAT_2 = "ebd12a7"


def write_misread(folder):
    """Sources whose poses, times or clock that release read wrongly, or not at all."""
    folder.mkdir()
    pictures = [bags.jpeg(time_s, Image.new("RGB", (64, 48), "gray")) for time_s in range(3)]
    bags.write_messages(folder / "ned.mcap", odometry(NED.compose(TOWN).compose(FRD), "odom_ned") + pictures)
    write_kitti_tracking(
        find_one_scene(bags.write_messages(folder.parent / "town.mcap", odometry())), folder / "kitti"
    )
    write_road(folder / "clip.mp4", 3)
    (folder / "clip.gpx").write_text(gpx(Fixes(TIME_S[:31:10], *degrees(PATH_M[:31:10]))))


@pytest.fixture(scope="module")
def made(sample_folder, tiny, tiny_perception, tmp_path_factory):
    home = tmp_path_factory.mktemp("format-2")
    shutil.copytree(sample_folder, home / "run")
    write_monday(home / "indexed/monday")
    write_road(home / "indexed/a.mp4", 6, red=(1, 4))
    write_monday(home / "strict/tuesday", end_s=18)
    write_misread(home / "misread")
    params = f"{tiny},{tiny_perception},finetuning.variants=[rules,checked],index.checkpoint=checked"
    run_with_release(FORMAT_2, "format_2_script.py", home, params)
    assert json.loads((home / "data/drivecap-library.json").read_text()) == {"format_version": 2}
    return home, params, json.loads((home / "shown.json").read_text())


@pytest.fixture
def old(made, tmp_path):
    return shutil.copytree(made[0] / "data", tmp_path / "library")


def assert_shows_the_same(library, made):
    home, params, shown = made
    reviewer = Reviewer(library)
    assert {name: list(map(list, reviewer.events(name))) for name in shown["events"]} == shown["events"]
    assert list(map(list, reviewer.saved())) == shown["saved"] != []
    for query, found in shown["searches"]:
        places = [
            [(moment["source"], moment["start_s"], moment["caption"]) for moment in moments]
            for moments in (search(library, *query, "--params", params), found)
        ]
        assert places[0] == places[1] != [], query
    pd.testing.assert_frame_equal(read(library, "captions"), read(home / "data", "captions"))
    assert api.open_library(library).tracks("a.mp4")["track_id"].nunique() == 1


def test_it_opens_whole_and_no_model_works_again(made, old, no_model_work, detector, monkeypatch):
    monkeypatch.setattr("drivecap.searching.index.crops.embed_all", lambda *_: pytest.fail("Embedded again."))
    home, params, _ = made
    assert_shows_the_same(old, made)
    for command in (["run", "--pipeline", "evaluation"], ["index"], ["run", home / "run"]):
        result = drivecap(*command, "--library", old, "--params", params)
        assert result.exit_code == 0, result.output
        assert_shows_the_same(old, made)
        pd.testing.assert_frame_equal(read(old, "retrieval_scores"), read(home / "data", "retrieval_scores"))
    assert detector.seen == 0


def test_what_it_misread_is_read_again_and_keeps_its_notes(made, tmp_path, no_model_work, detector, caplog):
    home, params, _ = made
    root = shutil.copytree(home / "misread-data", tmp_path / "library")

    def turned_rad():
        ego = api.open_library(root).tracks("ned.mcap").query("track_id == 'ego'")
        return np.diff(np.unwrap(ego["heading_rad"])).sum()

    assert turned_rad() == pytest.approx(-np.pi / 2, abs=0.01)
    (home / "misread/ned.mcap").touch()  # as after a copy to another disk
    (braking,) = (each for each in Reviewer(root).events("0000") if each[2] == "accepted")
    result = drivecap("index", "--library", root, "--params", params)
    assert result.exit_code == 0 and "read 2 sources otherwise" in caplog.text
    caplog.clear()
    assert turned_rad() == pytest.approx(np.pi / 2, abs=0.01)
    assert [each["source"] for each in search(root, "we turn left")].count("ned.mcap") == 1
    assert search(root, "we turn right") == []
    assert read(root, "logs").set_index("log_id").loc["clip.mp4", "start_time"].startswith("2025-03-01T23:59")

    reviewer = Reviewer(root)
    assert [each[0] for each in reviewer.events("ned.mcap") if each[2] == "rejected"] == ["stop"]
    later_s = pytest.approx(braking[1] * TRACKING_PACE, abs=0.2)
    assert [each for each in reviewer.events("0000") if each[2]] == [
        ("hard_braking", later_s, "accepted", True)
    ]
    assert reviewer.saved() == [("0000", 10.35, 20.7)]

    work = stored_work(root)
    assert (
        drivecap("index", "--library", root, "--params", params).exit_code == 0
        and "otherwise" not in caplog.text
    )
    assert (stored_work(root), detector.seen) == (work, 0)


def test_its_captions_return_with_their_events(made, old, no_model_work):
    for range_m in (5, 50):
        params = f"{made[1]},detection.range_m={range_m}"
        assert drivecap("index", made[0] / "run", "--library", old, "--params", params).exit_code == 0
        assert (len(read(old, "captions")) == len(read(made[0] / "data", "captions"))) == (range_m == 50)


def test_it_is_mended_though_it_has_no_spares(made, old, no_model_work):
    (old / "03_primary/events.parquet").unlink()
    assert "run `drivecap index`" in drivecap("search", "a cut-in", "--library", old).stderr
    assert drivecap("index", "--library", old, "--params", made[1]).exit_code == 0
    assert_shows_the_same(old, made)


def test_it_can_be_searched_where_it_cannot_be_written(made, old, monkeypatch):
    monkeypatch.setattr(
        os, "access", lambda path, mode: not (mode & os.W_OK and str(path).startswith(str(old)))
    )
    before = {path: path.stat().st_mtime_ns for path in old.rglob("*")}
    assert_shows_the_same(old, made)
    assert {path: path.stat().st_mtime_ns for path in old.rglob("*")} == before
