"""Our geometry against the av2 package's, on a real Sensor log."""

import numpy as np
import pandas as pd
import pytest
from av2.geometry.camera.pinhole_camera import PinholeCamera
from av2.map.map_api import ArgoverseStaticMap
from av2.structures.cuboid import CuboidList
from av2.utils.io import read_city_SE3_ego

from drivecap.maneuvers.road import Road
from drivecap.scene.geometry import box_corners, wrap_angle
from drivecap.sources import find_sources
from tests.cameras import sees


@pytest.fixture(scope="module")
def log(shared_data):
    """The folder, the scene, the annotations and av2's poses of the log that has calibration."""
    (source,) = [s for s in find_sources(shared_data / "av2" / "sensor") if (s.path / "calibration").is_dir()]
    return (
        source.path,
        source.read(),
        pd.read_feather(source.path / "annotations.feather"),
        read_city_SE3_ego(source.path),
    )


def test_poses(log):
    _, scene, boxes, poses = log
    for time_ns in list(poses)[::97]:
        ours = scene.poses.at((time_ns - boxes["timestamp_ns"].min()) / 1e9)
        np.testing.assert_allclose(ours.rotation, poses[time_ns].rotation, atol=1e-6)
        np.testing.assert_allclose(ours.translation_m, poses[time_ns].translation, atol=1e-6)
        np.testing.assert_allclose(
            ours.inverse().translation_m, poses[time_ns].inverse().translation, atol=1e-3
        )


def test_boxes_in_the_city_frame(log):
    folder, scene, boxes, poses = log
    cuboids, tracks, zero_ns = (
        CuboidList.from_feather(folder / "annotations.feather"),
        scene.tracks,
        boxes["timestamp_ns"].min(),
    )
    # The first sweep falls exactly on a tick. Later ones are up to 4 ms off, and we resample them.
    for index in [*np.flatnonzero(boxes["timestamp_ns"] == zero_ns), *range(0, len(boxes), 50)]:
        time_ns = cuboids[index].timestamp_ns
        theirs = cuboids[index].transform(poses[time_ns])
        row, tick = (
            tracks.ids.tolist().index(boxes["track_uuid"][index]),
            tracks.tick((time_ns - zero_ns) / 1e9),
        )
        tolerance = 1e-6 if time_ns == zero_ns else 0.1
        assert tracks.valid[row, tick]
        np.testing.assert_allclose(tracks.center_m[row, tick], theirs.xyz_center_m, atol=tolerance, rtol=0)
        forward = theirs.dst_SE3_object.rotation[:, 0]
        assert abs(wrap_angle(tracks.heading_rad[row, tick] - np.arctan2(forward[1], forward[0]))) < tolerance
        assert tracks.categories[row] == theirs.category


def test_box_corners(log):
    for cuboid in CuboidList.from_feather(log[0] / "annotations.feather").cuboids[::200]:
        forward = cuboid.dst_SE3_object.rotation[:, 0]
        ours = box_corners(cuboid.xyz_center_m, np.arctan2(forward[1], forward[0]), cuboid.dims_lwh_m)
        np.testing.assert_allclose(ours, cuboid.vertices_m[[3, 7, 6, 2, 0, 4, 5, 1]], atol=1e-6)


def test_map(log):
    folder, scene, *_ = log
    theirs, lanes = ArgoverseStaticMap.from_map_dir(folder / "map"), scene.lanes
    road = Road(lanes, link_gap_m=0)
    assert lanes.ids.tolist() == sorted(theirs.vector_lane_segments)
    for row, lane_id in enumerate(lanes.ids):
        segment = theirs.vector_lane_segments[lane_id]
        np.testing.assert_array_equal(lanes.left[row], segment.left_lane_boundary.xyz[:, :2])
        np.testing.assert_array_equal(lanes.right[row], segment.right_lane_boundary.xyz[:, :2])
        assert (lanes.left_marks[row], lanes.in_junction[row]) == (
            segment.left_mark_type.value,
            segment.is_intersection,
        )
        successors = set(lanes.ids[lanes.successions[lanes.successions[:, 0] == row, 1]])
        assert successors >= set(segment.successors) & set(lanes.ids)
        center_m = theirs.get_lane_segment_centerline(lane_id)[:, :2] @ (1, 1j)
        assert np.abs(road.path([row]).locate(center_m).offset_m).max() < 0.25


def test_cameras(log):
    folder, scene, *_ = log
    points_m = np.random.default_rng(0).uniform((-40, -40, -1), (40, 40, 4), (500, 3))
    assert len(scene.cameras) == 9
    for name, camera in scene.cameras.items():
        pixels, in_camera_m, seen = PinholeCamera.from_feather(folder, name).project_ego_to_img(points_m)
        ours_m = camera.ego_SE3_camera.inverse().apply(points_m)
        np.testing.assert_allclose(ours_m, in_camera_m[:, :3], atol=1e-6)
        np.testing.assert_allclose(camera.project(ours_m)[seen], pixels[seen], atol=1e-4)
        np.testing.assert_array_equal(sees(camera, points_m), seen)
