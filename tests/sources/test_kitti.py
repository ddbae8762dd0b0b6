import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.maneuvers import unknown_kinds
from drivecap.scene.scene import FRONT
from drivecap.scene.visibility import sighting
from drivecap.sources import find_one_scene, find_sources
from tests.kitti import SIZE_PX, TRACKING_PACE, write_kitti_raw, write_kitti_tracking
from tests.logs import write_monday
from tests.sources.datasets import bend, detect, from_the_car, gray_at, refusal

WRITERS = [write_kitti_raw, write_kitti_tracking]
PACES = {write_kitti_raw: 1.0, write_kitti_tracking: TRACKING_PACE}


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=8)
@given(st.floats(-3.1, 3.1), st.floats(-0.5, 0.5), st.floats(-0.05, 0.05))
def test_poses_and_boxes_come_back(tmp_path_factory, write, heading_rad, turn_rad_per_s, slope_rad):
    written = bend(heading_rad, turn_rad_per_s, slope_rad)
    read = find_one_scene(write(written, tmp_path_factory.mktemp("kitti")))
    assert read.tracks.categories.tolist() == ["TRUCK"]
    assert read.tracks.size_m.tolist() == [[8.0, 2.5, 3.0]]
    pace = PACES[write]
    assert read.duration_s == pytest.approx(2 * pace)
    assert read.tracks.time_s[read.tracks.valid[0]][[0, -1]] == pytest.approx([0.5 * pace, 2 * pace], abs=0.1)
    for time_s in (0.6, 1.9):
        pose = read.poses.at(time_s * pace)
        center_m, heading = from_the_car(written, time_s)
        # The truck stands, so any tick shows it.
        assert pose.inverse().apply(read.tracks.center_m[0, 10]) == pytest.approx(center_m, abs=0.005)
        assert np.exp(1j * (read.tracks.heading_rad[0, 10] - pose.yaw_rad)) == pytest.approx(
            heading, abs=0.005
        )
    ours = read.poses.at(0.0).inverse().compose(read.poses.at(read.duration_s))
    true = written.poses.at(0.0).inverse().compose(written.poses.at(2.0))
    assert ours.translation_m == pytest.approx(true.translation_m, abs=0.02)
    assert ours.rotation == pytest.approx(true.rotation, abs=1e-4)


@pytest.mark.parametrize("write", WRITERS)
def test_the_left_color_camera_is_the_front_one(tmp_path, write):
    scene = find_one_scene(write(bend(), tmp_path, pictures=True))
    camera = scene.cameras[FRONT]
    assert (camera.width_px, camera.height_px) == SIZE_PX
    assert camera.ego_SE3_camera.translation_m == pytest.approx([1.03, 0.06, 1.65])
    assert camera.ego_SE3_camera.rotate(np.array([0, 0, 1.0])) == pytest.approx([1, 0, 0])
    assert scene.cameras["stereo_front_right"].ego_SE3_camera.translation_m[1] == pytest.approx(-0.48)
    assert list(scene.footage) == [FRONT]
    assert [gray_at(scene.footage[FRONT], time_s) for time_s in (1.22, 3.0)] == [
        (round(1.2 * PACES[write], 3), 12),
        None,
    ]


def test_the_root_a_date_or_a_drive_may_be_named(tmp_path):
    drive = write_kitti_raw(bend(), tmp_path)
    (tmp_path / "queue.mp4").touch()
    assert [(s.log_id, s.is_video) for s in find_sources(tmp_path)] == [
        ("queue.mp4", True),
        (drive.name, False),
    ]
    assert find_sources(drive.parent) == find_sources(drive)


def test_a_change_of_the_dates_calibration_is_a_change_of_the_drive(tmp_path):
    (source,) = find_sources(write_kitti_raw(bend(), tmp_path))
    before = source.fingerprint()
    with (source.path.parent / "calib_cam_to_cam.txt").open("a") as file:
        file.write("corner_dist: 0.1\n")
    assert source.fingerprint() != before


def test_a_drive_without_tracklets_has_unknown_tracks(tmp_path):
    drive = write_kitti_raw(find_one_scene(write_monday(tmp_path / "monday")), tmp_path / "kitti")
    (drive / "tracklet_labels.xml").unlink()
    result, _ = detect(drive, tmp_path)
    assert result.exit_code == 0
    assert "other road users are not annotated" in result.output
    (drive / "tracklet_labels.xml").write_text("<boost_serialization><tracklets/></boost_serialization>")
    assert len(find_one_scene(drive).tracks) == 0


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("until_s", "overtakes"), [(3.0, 0), (12.0, 1)])
def test_passing_is_known_only_if_something_behind_is_labelled(tmp_path, write, until_s, overtakes):
    monday = write_monday(tmp_path / "monday", cuts_in=False)
    rows = pd.read_csv(monday / "tracks.csv").eval("x_m = 20 + 10 * time_s")
    rows[rows.time_s <= until_s].to_csv(monday / "tracks.csv", index=False)
    result, events = detect(write(find_one_scene(monday), tmp_path / "kitti"), tmp_path)
    assert events.kind.tolist().count("overtake") == overtakes
    assert ("only the road users ahead are annotated" in result.output) == (not overtakes)


def test_a_lost_frame_does_not_shift_the_later_ones(tmp_path):
    drive = write_kitti_raw(bend(), tmp_path, pictures=True)
    for sensor in ("oxts", "image_02"):
        lines = (drive / sensor / "timestamps.txt").read_text().splitlines()
        (drive / sensor / "timestamps.txt").write_text("\n".join([*lines[:7], "", *lines[8:]]))
    (drive / "image_02" / "data" / "0000000003.png").unlink()
    scene = find_one_scene(drive)
    assert gray_at(scene.footage[FRONT], 1.5) == (1.5, 15)
    assert from_the_car(scene, 1.5)[0] == pytest.approx(from_the_car(bend(), 1.5)[0], abs=0.005)


def test_an_extract_offers_no_calibration_for_its_unrectified_pictures(tmp_path):
    drive = write_kitti_raw(bend(), tmp_path, pictures=True)
    scene = find_one_scene(drive.rename(drive.with_name("2011_09_26_drive_0001_extract")))
    assert (scene.cameras, scene.tracks, list(scene.footage)) == ({}, None, [FRONT])


def test_training_and_testing_are_told_apart(tmp_path):
    for name in ("training", "testing"):
        write_kitti_tracking(bend(), tmp_path / name)
    shutil.rmtree(tmp_path / "testing" / "label_02")
    found = {s.log_id: (s.stated_split, s.read().tracks is None) for s in find_sources(tmp_path)}
    assert found == {"training/0000": ("train", False), "testing/0000": ("test", True)}


def halved(data):
    return data[: len(data) // 2]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("oxts/timestamps.txt", None, "oxts/timestamps.txt is missing"),
        ("oxts/timestamps.txt", lambda data: data[:300], "has 10 times and oxts/data has 21 frames"),
        (
            "oxts/timestamps.txt",
            lambda data: data[:-17],
            "line 21 of oxts/timestamps.txt is not a whole date",
        ),
        ("0000000004.txt", halved, "values, but needs 30"),
        ("0000000004.txt", lambda data: b"", "data/0000000004.txt is empty"),
        ("0000000004.txt", lambda data: b"nan " * 30, "OXTS packet 4 has no valid latitude"),
        ("tracklet_labels.xml", halved, "tracklet_labels.xml is cut short or is not XML"),
        ("tracklet_labels.xml", lambda data: data.replace(b"<h>", b"<h>x"), "has no number for h"),
        ("tracklet_labels.xml", lambda data: data.replace(b"frame>5", b"frame>9"), "outside the drive's 21"),
        ("calib_velo_to_cam.txt", None, "calib_velo_to_cam.txt is missing"),
        ("calib_imu_to_velo.txt", lambda data: data.replace(b"R: ", b"R: 5"), "does not hold a rotation"),
        ("calib_cam_to_cam.txt", halved, "calib_cam_to_cam.txt"),
        ("label_02/0000.txt", lambda data: data[:-60], "line 17 of label_02/0000.txt has"),
        ("oxts/0000.txt", lambda data: data.splitlines()[0], "is for frame 5, but the poses end at frame 0"),
        ("oxts/0000.txt", None, "in 0000, the car's poses are missing"),
        ("calib/0000.txt", lambda data: b"\xff\xd8\xff", "calib/0000.txt is not a text file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, damage, cause):
    WRITERS[name.endswith("/0000.txt")](bend(), tmp_path / "kitti")
    (path,) = tmp_path.rglob(name)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert cause in refusal(tmp_path / "kitti", tmp_path)


@pytest.fixture(scope="module")
def drive_5(shared_data):
    return find_one_scene(shared_data / "kitti_raw" / "2011_09_26" / "2011_09_26_drive_0005_sync")


def test_real_boxes_land_on_the_ones_that_people_drew_in_the_pictures(shared_data, drive_5):
    """Sequence 0000 is drive 0005. Its 2D boxes are not read, and so they can check both readers."""
    sequence = find_one_scene(shared_data / "kitti_tracking" / "0000")
    labels = pd.read_csv(shared_data / "kitti_tracking" / "label_02" / "0000.txt", sep=" ", header=None)
    labels = labels[labels[2].isin(["Car", "Van"]) & (labels[3] == 0) & (labels[0] % 3 == 0)]
    assert len(labels) > 100
    for scene, frame_s in ((sequence, sequence.poses.time_s), (drive_5, drive_5.footage[FRONT].taken_s)):
        errors_px = []
        for frame, track, *box_px in labels[[0, 1, 6, 7, 8, 9]].itertuples(index=False):
            seen = sighting(scene, scene.cameras[FRONT], str(track), frame_s[frame])
            errors_px.append(np.abs(np.subtract(seen.box_px, box_px)).max() if seen else np.inf)
        assert np.median(errors_px) < 4


def test_a_real_video_keeps_the_times_of_its_frames_and_ends_where_it_ends(shared_data, drive_5):
    assert gray_at(drive_5.footage[FRONT], 15.8)[0] == pytest.approx(drive_5.duration_s, abs=0.02)
    # Only the first 50 frames of this drive are in its video.
    drive = find_one_scene(shared_data / "kitti_raw" / "2011_09_26" / "2011_09_26_drive_0009_sync")
    assert [frame is None for frame in drive.footage[FRONT].frames([5.0, 5.4, 20.0], 64)] == [
        False,
        True,
        True,
    ]


def test_real_packets_give_the_path_that_vicomtech_derived_from_them(shared_data, drive_5):
    theirs = find_one_scene(shared_data / "kitti_tracking" / "0000").poses
    paths_m = [poses.at(0.0).inverse().apply(poses.translation_m) for poses in (drive_5.poses, theirs)]
    assert np.linalg.norm(paths_m[0][-1]) > 50
    assert paths_m[0] == pytest.approx(paths_m[1], abs=0.2)


@pytest.mark.parametrize(("sequence", "drive"), [("0000", "0005"), ("0003", "0013"), ("0001", "0009")])
def test_a_real_sequence_is_as_fast_as_its_raw_drive(shared_data, sequence, drive):
    paths = shared_data / "kitti_tracking" / sequence, *shared_data.glob(f"kitti_raw/*/*_{drive}_sync")
    ours, true = (np.linalg.norm(find_one_scene(path).ego.velocity_mps[0], axis=1).mean() for path in paths)
    assert ours == pytest.approx(true, rel=0.005)


def test_passing_is_unknown_where_only_the_cameras_view_is_labelled(shared_data):
    for source in find_sources(shared_data / "kitti_tracking"):
        if source.member != "0019":  # It has no poses.
            assert {"overtake", "overtaken", "cyclist_pass"} <= set(unknown_kinds(source.read()))
