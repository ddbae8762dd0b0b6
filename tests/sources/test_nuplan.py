import pickle
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from drivecap.scene.scene import FRONT
from drivecap.sources import find_one_scene, find_sources
from drivecap.sources.nuplan.cameras import pickled_numbers
from tests.logs import write_monday
from tests.nuplan import DISTORTION, LENS, NAME, SIZE_PX, write_database, write_nuplan, write_nuplan_map
from tests.sources.datasets import bend, detect, from_the_car, refusal


def change(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_poses_boxes_and_cameras_count_from_the_road(tmp_path):
    scene = find_one_scene(write_nuplan(bend(), tmp_path))
    for ours, true in zip(from_the_car(scene, 1.5), from_the_car(bend(), 1.5), strict=True):
        assert ours == pytest.approx(true, abs=1e-6)
    assert np.array_equal(scene.tracks.valid, bend().tracks.valid)
    assert scene.cameras[FRONT].ego_SE3_camera.translation_m == pytest.approx([1.7, 0, 1.85])
    assert (scene.tracks.categories.tolist(), scene.footage, scene.lanes) == (["LARGE_VEHICLE"], {}, None)


def test_a_bicycle_is_ridden_only_if_it_moves(tmp_path):
    log = write_nuplan(bend(), tmp_path, category="bicycle")
    assert find_one_scene(log).tracks.categories.tolist() == ["BICYCLE"]
    change(log, "UPDATE lidar_box SET vx = 4")
    assert find_one_scene(log).tracks.categories.tolist() == ["BICYCLIST"]


@pytest.mark.parametrize("has_baselines", [True, False])
@pytest.mark.parametrize("backward", [(1,), (0, 2, 4), range(9)], ids=str)
def test_boundaries_that_run_against_the_traffic_lose_no_cut_in(tmp_path, backward, has_baselines):
    log = write_nuplan(find_one_scene(write_monday(tmp_path / "monday")), tmp_path / "nuplan")
    write_nuplan_map(tmp_path / "nuplan", backward=backward, has_baselines=has_baselines)
    lanes = find_one_scene(log).lanes
    assert all(line[-1, 0] > line[0, 0] for line in [*lanes.left, *lanes.right])
    _, events = detect(log, tmp_path)
    assert events[events.kind == "cut_in"][["side", "marking"]].to_numpy().tolist() == [
        ["left", "DASHED_WHITE"]
    ]


def test_the_map_is_found_and_nothing_is_written(tmp_path):
    root = tmp_path / "a 100% odd? #place"
    log = write_nuplan(find_one_scene(write_monday(tmp_path / "monday")), root, "train_boston")
    write_nuplan_map(root, "9.9.1").write_text("an older version, which must not be read")
    newest = write_nuplan_map(root)
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    _, events = detect(root, tmp_path)
    (cut,) = events[events.kind == "cut_in"].itertuples()
    assert (cut.log_id, cut.side, cut.marking, cut.time_s) == (
        NAME,
        "left",
        "DASHED_WHITE",
        pytest.approx(5.5, abs=0.1),
    )
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before
    (source,) = find_sources(log)
    assert (source.stated_split, source.files()) == ("train", [newest, log])
    lanes = source.read().lanes
    assert lanes.ids.tolist() == ["10", "11", "12", "connector_20"]  # Lane 13 is far from the drive.
    assert lanes.ids[lanes.successions].tolist() == [["11", "connector_20"], ["connector_20", "12"]]
    assert (lanes.left_neighbors.tolist(), lanes.in_junction.tolist()) == ([-1, 0, -1, -1], [0, 0, 0, 1])
    assert [len(outline) for outline in lanes.drivable_areas] == [5, 5]
    newest.write_bytes(newest.read_bytes()[:5000])
    assert "map.gpkg is cut short" in refusal(root, tmp_path)


@pytest.mark.parametrize("longest_side_px", [480, 240])
def test_pictures_are_straightened_to_fit_the_calibration(tmp_path, longest_side_px):
    log = write_nuplan(bend(), tmp_path)
    point_m = np.array([-5.5, 2.6, 10.0])
    bent_px, _ = cv2.projectPoints(
        point_m[None], np.zeros(3), np.zeros(3), np.array(LENS), np.array(DISTORTION)
    )
    picture = Image.new("RGB", SIZE_PX)
    ImageDraw.Draw(picture).circle(bent_px.ravel().round().tolist(), 4, "white")
    (folder := tmp_path / "nuplan-v1.1" / "sensor_blobs" / NAME / "CAM_F0").mkdir(parents=True)
    picture.save(folder / "a.jpg")
    scene = find_one_scene(log)
    missing, (time_s, straight) = scene.footage[FRONT].frames([0.0, 1.1], longest_side_px)
    assert (missing, time_s) == (None, 1.0)
    spot_px = np.argwhere(np.asarray(straight)[..., 0] > 128).mean(axis=0)[::-1]
    assert spot_px == pytest.approx(scene.cameras[FRONT].resized(longest_side_px).project(point_m), abs=1)
    assert folder / "a.jpg" in find_sources(log)[0].files()


def test_other_databases_are_not_sources(tmp_path):
    write_nuplan(bend(), tmp_path).rename(tmp_path / "renamed.db")
    write_database(tmp_path / "mlflow.db", {"log(text)": [("hello",)]})
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" * 100)
    (tmp_path / "empty.db").touch()
    assert [source.log_id for source in find_sources(tmp_path)] == [NAME]


@given(st.lists(st.floats(allow_nan=False) | st.integers(-(2**31), 2**31 - 1)), st.sampled_from([3, 4, 5]))
def test_pickled_numbers_are_read_without_unpickling(numbers, protocol):
    for values in (numbers, [numbers, numbers[::-1]], [np.float64(number) for number in numbers]):
        assert pickled_numbers(pickle.dumps(values, protocol)).tolist() == np.ravel(values).tolist()


def test_a_pickle_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return (tmp_path / "made").mkdir, ()

    log = write_nuplan(bend(), tmp_path)
    change(log, f"UPDATE camera SET rotation = x'{pickle.dumps(MakesFolder()).hex()}'")
    assert "the calibration of its camera CAM_F0 cannot be read" in refusal(log, tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("DROP TABLE lidar_box", "no such table: lidar_box"),
        ("DELETE FROM ego_pose", "its table ego_pose holds no valid pose"),
        ("UPDATE ego_pose SET x = 'far'", "its table ego_pose holds something other than numbers"),
        ("UPDATE ego_pose SET timestamp = timestamp + 60000000", "do not overlap"),
        ("ALTER TABLE track RENAME TO other; CREATE VIEW track AS SELECT * FROM other", "nuPlan's schema"),
    ],
)
def test_a_bad_table_is_named(tmp_path, script, cause):
    change(log := write_nuplan(bend(), tmp_path), script)
    assert cause in refusal(log, tmp_path)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [(NAME, 0, "is empty"), (NAME, 50, "cut short"), ("renamed", 9000, "cut short")],
)
def test_a_log_that_is_cut_short_is_named(tmp_path, name, size, cause):
    data = write_nuplan(bend(), tmp_path).read_bytes()
    (tmp_path / f"{name}.db").write_bytes(data[:size])
    assert cause in refusal(tmp_path / f"{name}.db", tmp_path)


def tagged_s(log, pattern):
    query = """
        SELECT type, (timestamp - (SELECT min(timestamp) FROM lidar_pc)) / 1e6
        FROM scenario_tag JOIN lidar_pc ON lidar_pc.token = lidar_pc_token WHERE type GLOB ?
    """
    with closing(sqlite3.connect(f"{log.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(query, [pattern]).fetchall()


def test_our_turns_match_motionals_tags(shared_data, tmp_path):
    """nuPlan tags a turn only in a junction of its map. Without that map, a sharp corner is a turn too."""
    result, events = detect(shared_data / "nuplan", tmp_path)
    assert result.exit_code == 0
    tagged_turns = 0
    for log in (shared_data / "nuplan").glob("*.db"):
        turns = list(events[(events.log_id == log.stem) & (events.kind == "turn")].itertuples())

        def tags_at(turn, pattern, log=log):
            return {tag for tag, time_s in tagged_s(log, pattern) if turn.start_s - 1 <= time_s <= turn.end_s}

        for tag, time_s in tagged_s(log, "starting_[lr]*_turn"):
            (turn,) = [turn for turn in turns if abs(turn.start_s - time_s) < 1]
            assert tag == f"starting_{turn.side}_turn"
        for turn in turns:
            if tags_at(turn, "on_intersection"):
                assert tags_at(turn, "starting_[lr]*_turn") == {f"starting_{turn.side}_turn"}
                tagged_turns += 1
            else:
                assert tags_at(turn, "high_lateral_acceleration")
    assert tagged_turns == 1


def test_real_cameras_look_where_their_names_say(shared_data):
    for source in find_sources(shared_data / "nuplan"):
        cameras = source.read().cameras
        assert len(cameras) == 8
        for name, camera in cameras.items():
            ahead, leftward, _ = camera.ego_SE3_camera.rotation[:, 2]
            assert (ahead > 0, leftward > 0.3, leftward < -0.3) == tuple(
                w in name for w in ("front", "left", "right")
            )
            assert (camera.width_px, camera.fx_px) == (1920, 1545)
