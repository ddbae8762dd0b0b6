import numpy as np
import pytest

from drivecap.scene import Poses, Tracks
from drivecap.scene.geometry import wrap_angle, yaw_quaternion
from drivecap.scene.tracks import clock
from drivecap.scene.viewpoint import seen_from
from tests.maneuvers.cases import SHOWN


def resampled(time_s, x_m, heading_rad=None):
    zeros = np.zeros(len(time_s))
    return Tracks.from_samples(
        clock(4),
        ids=np.array(["a"], dtype=object),
        categories=np.array(["BUS"], dtype=object),
        size_m=np.ones((1, 3)),
        track=zeros.astype(int),
        time_s=np.array(time_s, float),
        center_m=np.column_stack([x_m, zeros, zeros]),
        heading_rad=zeros if heading_rad is None else np.array(heading_rad),
    )


def test_short_gaps_are_bridged_and_long_ones_are_not():
    tracks = resampled([3.0, 0.5, 1.5, 3.5], [30, 5, 15, 35])
    assert np.flatnonzero(tracks.valid[0]).tolist() == [*range(5, 16), *range(30, 36)]
    assert tracks.center_m[0, [0, 8, 20, 40], 0] == pytest.approx([5, 8, 15, 35])
    assert tracks.velocity_mps[0, tracks.valid[0], 0] == pytest.approx(10)


def test_heading_takes_the_short_way_round():
    assert abs(resampled([0, 1], [0, 0], [3.0, -3.0]).heading_rad[0, 5]) == pytest.approx(np.pi)


def test_wrap_angle():
    assert wrap_angle(np.array([0.1, 4.0, -4.0, 13.0])) == pytest.approx(
        [0.1, -2.2832, 2.2832, 0.4336], abs=1e-4
    )


def test_poses_blend_across_a_quaternions_change_of_sign():
    quaternion = yaw_quaternion(np.array([0.2, 0.4])) * [[1], [-1]]
    pose = Poses(np.array([0.0, 1.0]), quaternion, np.array([[0.0, 0, 0], [2, 0, 0]])).at(0.5)
    assert (pose.yaw_rad, pose.translation_m[0]) == pytest.approx((0.3, 1))


def test_a_viewpoint_swaps_a_track_with_the_ego():
    scene = SHOWN["cut_in"].scene
    other = seen_from(scene, "a")
    assert (other.ego.ids.tolist(), other.tracks.ids.tolist()) == (["ego"], ["recording_car"])
    np.testing.assert_array_equal(other.ego.center_m, scene.tracks.center_m)
    # At the start the recording car is 14 m behind the other's center, and a lane to its left.
    behind_m = other.poses.at(0.0).inverse().apply(other.tracks.center_m[0, 0])
    assert behind_m[:2] == pytest.approx([-14 + 0.29 * 4.5, 3.5])
    assert seen_from(scene, None) is scene
