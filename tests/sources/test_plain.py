import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.errors import InputError
from drivecap.scene import FRONT_CAMERA
from drivecap.scene.scene import FRONT
from drivecap.sources import find_sources, write_plain_log
from drivecap.sources.parts.categories import category_of
from tests.cameras import sees


def poses(period_s=0.1, start_s=0.0):
    """The rear axle goes along the x axis at 10 m/s for 8 s."""
    time_s = np.arange(0, 8.001, period_s)
    return pd.DataFrame({"time_s": start_s + time_s, "x_m": 10 * time_s, "y_m": 0.0})


def tracks(period_s=0.1, start_s=0.0):
    """A car keeps 20 m ahead and 3.5 m to the left."""
    rows = poses(period_s, start_s)
    return rows.assign(track_id="007", category="Car", x_m=rows["x_m"] + 20, y_m=3.5)


def read(folder, **tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (source,) = find_sources(folder)
    return source.read()


@settings(max_examples=12)
@given(st.sampled_from([0.01, 0.04, 0.5, 2.0]), st.sampled_from([0.0, -5.0, 1.7e9]), st.integers(0, 9))
def test_any_rate_clock_and_row_order_gives_the_same_scene(tmp_path_factory, period_s, start_s, seed):
    shuffled = tracks(period_s, start_s).sample(frac=1, random_state=seed)
    scene = read(tmp_path_factory.mktemp("log"), poses=poses(period_s, start_s), tracks=shuffled)
    assert scene.duration_s == pytest.approx(8)
    assert scene.ego.valid.all() and scene.tracks.valid.all()
    assert (list(scene.tracks.ids), list(scene.tracks.categories)) == (["007"], ["REGULAR_VEHICLE"])
    np.testing.assert_allclose(scene.ego.center_m[0, :, 0], np.arange(81) + 1.42, atol=1e-4)
    np.testing.assert_allclose(scene.tracks.center_m[0, 33], [53, 3.5, 0.8], atol=1e-4)
    np.testing.assert_allclose(scene.tracks.size_m, [[4.5, 1.9, 1.6]])
    assert scene.lanes is None


def test_times_count_from_a_first_track_row_that_is_close_to_the_first_pose(tmp_path):
    def in_ns(rows):
        return rows.assign(timestamp_ns=(rows["time_s"] * 1e9).astype(int) + 17 * 10**17).drop(
            columns="time_s"
        )

    scene = read(tmp_path, poses=in_ns(poses()), tracks=in_ns(tracks()[10:]))
    assert (scene.duration_s, scene.poses.time_s[0], scene.tracks_from_s) == pytest.approx((7, -1, 0))


def test_a_row_with_only_a_time_sets_the_start(tmp_path):
    scene = read(tmp_path, poses=poses(), tracks=pd.concat([poses()[["time_s"]][:1], tracks()[20:]]))
    assert (scene.duration_s, list(scene.tracks.ids), scene.tracks.valid[0].argmax()) == (8, ["007"], 20)
    assert scene.tracks_from_s == 0


def test_no_tracks_file_is_unknown_and_no_rows_is_empty(tmp_path):
    assert read(tmp_path, poses=poses()).tracks is None
    assert len(read(tmp_path, tracks=tracks()[:0]).tracks) == 0


def test_center_and_ego_relative_columns(tmp_path):
    northward = poses().rename(columns={"x_m": "center_y_m", "y_m": "center_x_m"}).assign(heading_deg=90)
    relative = tracks().drop(columns=["x_m", "y_m"]).assign(forward_m=20, left_m=3.5, heading_rad=0.1)
    scene = read(tmp_path, poses=northward, tracks=relative)
    np.testing.assert_allclose(scene.ego.center_m[0, 10, :2], [0, 10], atol=1e-9)
    np.testing.assert_allclose(scene.tracks.center_m[0, 10, :2], [-3.5, 10 - 1.42 + 20])
    np.testing.assert_allclose(scene.tracks.heading_rad, np.pi / 2 + 0.1)


def test_slow_poses_follow_a_bend(tmp_path):
    angle_rad = np.arange(7) * 0.4
    circle = pd.DataFrame({"t": np.arange(7) * 2, "x": 50 * np.cos(angle_rad), "y": 50 * np.sin(angle_rad)})
    path = read(tmp_path, poses=circle).poses.at(np.arange(2, 10, 0.1))
    # Straight lines between the samples would stray by 1 m.
    np.testing.assert_allclose(np.hypot(*path.translation_m[:, :2].T), 50, atol=0.05)
    np.testing.assert_allclose(np.unwrap(path.yaw_rad), np.pi / 2 + np.arange(2, 10, 0.1) / 5, atol=1e-6)


def test_a_stop_keeps_its_heading_and_never_rolls_back(tmp_path):
    stopping = pd.DataFrame({"time_s": range(6), "x_m": 0.0, "y_m": [0, 10, 15, 15, 15, 15]})
    parked = tracks(1.0).assign(x_m=4.0)
    scene = read(tmp_path, poses=stopping, tracks=parked)
    assert np.diff(scene.ego.center_m[0, :, 1]).min() > -1e-9
    np.testing.assert_allclose([scene.ego.heading_rad, scene.tracks.heading_rad], np.pi / 2)


def test_a_hole_in_the_poses_is_unknown(tmp_path):
    rows = poses()
    rows.loc[30:49, "x_m"] = np.nan
    assert list(np.flatnonzero(~read(tmp_path, poses=rows).ego.valid[0])) == list(range(30, 50))


def test_ego_rows_are_dropped_and_a_moving_bicycle_has_a_rider(tmp_path):
    rows = [
        poses().assign(track_id="Ego", category="car"),
        tracks().assign(track_id="a", category="bicycle"),
        tracks().assign(track_id="b", category="bicycle", x_m=9),
        tracks().assign(track_id="c", category=["truck"] + ["bus"] * 80),
    ]
    scene = read(tmp_path, poses=poses(), tracks=pd.concat(rows))
    assert list(scene.tracks.categories) == ["BICYCLIST", "BICYCLE", "BUS"]


def test_category_names():
    names = ["Person", "TYPE_CYCLIST", "vehicle.bus.rigid", "box truck", "Regular Vehicle", "deer", ""]
    expected = ["PEDESTRIAN", "BICYCLIST", "BUS", "BOX_TRUCK", "REGULAR_VEHICLE", "DEER", "UNKNOWN"]
    assert list(map(category_of, names)) == expected


def in_degrees(rows):
    return rows.assign(x_m=11.5 + rows["x_m"] / 1e5, y_m=48.1 + rows["y_m"] / 1e5)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"tracks": tracks()}, "no poses.csv"),
        ({"poses": poses()[:0]}, "poses.csv has no rows"),
        ({"poses": poses().assign(x_m=np.nan)}, "no row has a position"),
        ({"poses": poses(start_s=1.7e9).round({"time_s": 0})}, "line 3: time_s.*spreadsheet rounded"),
        ({"poses": poses(start_s=1.7e12)}, "too large for seconds"),
        ({"poses": poses().assign(time_s=np.arange(81) * 100)}, "check their unit"),
        ({"poses": poses().assign(heading=90)}, "name the column heading_deg"),
        ({"poses": poses().assign(heading_deg=90)}, "counterclockwise from the x axis"),
        ({"poses": poses().rename(columns={"x_m": "lon", "y_m": "lat"})}, "which no road user does"),
        ({"poses": in_degrees(poses()), "tracks": in_degrees(tracks())}, "look like longitude"),
        ({"poses": poses(), "tracks": tracks(start_s=1.7e9)}, "do not overlap"),
        ({"poses": poses().assign(y_m=5e6), "tracks": tracks()}, "one frame"),
        ({"poses": poses(), "tracks": tracks().assign(category=3)}, "category is '3'"),
        ({"poses": poses(), "tracks": tracks().assign(length_m=450)}, "must be in meters"),
        (
            {"poses": poses(), "calibration": pd.DataFrame([{"width": 640, "height": 480, "fx": 4.5}])},
            "focal length in pixels",
        ),
    ],
)
def test_mistakes_are_named(tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **tables)


odd_numbers = st.sampled_from([0.0, 0.1, 0.5, 1.0, 3.0, 40.0, -2.0, np.nan])
odd_rows = st.lists(
    st.tuples(odd_numbers, odd_numbers, odd_numbers, st.sampled_from(["a", "ego"])), max_size=5
)


@pytest.mark.filterwarnings("error")
@given(odd_rows, odd_rows, st.sampled_from([("x_m", "y_m"), ("forward_m", "left_m")]))
def test_any_rows_give_a_finite_scene_or_a_message(tmp_path_factory, pose_rows, track_rows, position):
    try:
        scene = read(
            tmp_path_factory.mktemp("log"),
            poses=pd.DataFrame(pose_rows, columns=["time_s", "x_m", "y_m", "note"]),
            tracks=pd.DataFrame(track_rows, columns=["time_s", *position, "track_id"]),
        )
    except InputError as error:
        assert ".csv" in str(error)
    else:
        for part in (scene.ego, scene.tracks):
            assert np.isfinite(part.center_m).all() and np.isfinite(part.heading_rad).all()


def test_a_log_past_the_limits_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="86,400 s at most"):
        read(tmp_path, poses=pd.DataFrame({"time_s": [0, 86_401], "x_m": [0, 9], "y_m": 0}))
    monkeypatch.setattr("drivecap.sources.limits.MAX_TRACKS", 299)
    crowd = pd.DataFrame({"track_id": range(300), "time_s": 0, "x_m": 5, "y_m": 5})
    with pytest.raises(InputError, match=r"300 tracks.*299 at most"):
        read(tmp_path, poses=poses(), tracks=crowd)


def test_two_files_for_one_table_are_refused(tmp_path):
    poses().to_parquet(tmp_path / "Poses.parquet")
    with pytest.raises(InputError, match="keep one"):
        read(tmp_path, poses=poses())


def test_calibration_and_videos_are_paired_by_name(tmp_path):
    (tmp_path / "front.mp4").touch()
    (tmp_path / "Left.MOV").touch()
    calibration = pd.DataFrame(
        {"camera": ["Front", "left"], "heading_deg": [0, 90], "video_start_s": [np.nan, 102.5]}
    ).assign(width_px=640, height_px=480, fx_px=500)
    scene = read(tmp_path, poses=poses(start_s=100), tracks=tracks(start_s=101), calibration=calibration)
    assert {name: video.start_s for name, video in scene.footage.items()} == {FRONT: -1, "left": 1.5}
    ahead_and_left_m = np.array([[20, 0, 1], [1.6, 20, 1]])
    assert list(sees(scene.cameras[FRONT], ahead_and_left_m)) == [True, False]
    assert list(sees(scene.cameras["left"], ahead_and_left_m)) == [False, True]


def test_a_lone_camera_is_the_front_one(tmp_path):
    (tmp_path / "GX010042.MP4").touch()
    calibration = pd.DataFrame([{"camera": "cam0", "width": 640, "height": 480, "fx": 500}])
    scene = read(tmp_path, poses=poses(), calibration=calibration)
    assert list(scene.footage) == list(scene.cameras) == [FRONT]


@pytest.mark.parametrize("tables", ["csv", "parquet"])
def test_a_written_log_reads_back(tmp_path, tables):
    lane = {"geometry": {"type": "LineString", "coordinates": [[0, 0], [90, 0]]}}
    (tmp_path / "lanes.geojson").write_text(json.dumps({"features": [lane]}))
    late = pd.concat([tracks()[20:], tracks()[:1].assign(track_id="ego")])
    scene = read(tmp_path, poses=poses().assign(pitch_deg=2, roll_deg=-1), tracks=late)
    scene = replace(scene, cameras={FRONT: FRONT_CAMERA}, synthetic=True)
    write_plain_log(scene, tmp_path / "copy", tables)
    copy = read(tmp_path / "copy")
    assert copy.synthetic
    pd.testing.assert_frame_equal(copy.tracks.to_frame(), scene.tracks.to_frame(), atol=1e-4)
    np.testing.assert_allclose(copy.poses.at(3.0).rotation, scene.poses.at(3.0).rotation, atol=1e-4)
    np.testing.assert_allclose(copy.lanes.left.points_m, scene.lanes.left.points_m)
    mounts = copy.cameras[FRONT].ego_SE3_camera, FRONT_CAMERA.ego_SE3_camera
    np.testing.assert_allclose(*(mount.apply(np.eye(3)) for mount in mounts), atol=1e-4)
    with pytest.raises(InputError, match="not an empty folder"):
        write_plain_log(scene, tmp_path / "copy")
