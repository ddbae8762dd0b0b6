from dataclasses import replace

import numpy as np
import pytest

from drivecap.scene import SE3, geometry
from tests.maneuvers.cases import SHOWN

pytestmark = pytest.mark.filterwarnings("error")


def test_heading_comes_first_then_pitch_then_roll():
    angles_rad = np.radians([90, 30, 90])
    quaternion = geometry.euler_quaternion(angles_rad)
    forward, left, _ = geometry.rotation_matrix(quaternion).T
    assert forward == pytest.approx([0, 0.75**0.5, -0.5])
    assert left == pytest.approx([0, 0.5, 0.75**0.5])
    assert geometry.euler_angles(-2 * quaternion) == pytest.approx(angles_rad)
    assert geometry.yaw_quaternion(np.array(np.pi / 3)) == pytest.approx([0.75**0.5, 0, 0, 0.5])


@pytest.mark.parametrize("unknown", [0, np.nan, np.inf])
def test_an_unknown_quaternion_gives_nan_and_spares_the_others(unknown):
    quaternion = np.array([[unknown, 0, 0, 0], [0, 0, 0, 1.0]])
    matrices = geometry.rotation_matrix(quaternion)
    assert np.isnan(matrices[0]).all() and np.isnan(geometry.rotation_matrix(quaternion[0])).all()
    np.testing.assert_allclose(matrices[1], np.diag([-1, -1, 1]))
    for angles_rad in (geometry.euler_angles(quaternion), geometry.matrix_euler_angles(matrices)):
        np.testing.assert_allclose(np.abs(angles_rad), [[np.nan] * 3, [np.pi, 0, 0]], atol=1e-12)


@pytest.mark.parametrize("batch", [(), (0,), (1,), (2, 5)])
def test_any_number_of_rotations_keeps_its_shape(batch):
    quaternion = geometry.yaw_quaternion(np.full(batch, 0.5))
    for angles_rad in (
        geometry.euler_angles(quaternion),
        geometry.matrix_euler_angles(geometry.rotation_matrix(quaternion)),
    ):
        assert angles_rad.shape == (*batch, 3)
        np.testing.assert_allclose(geometry.euler_quaternion(angles_rad), quaternion, atol=1e-12, strict=True)


@pytest.mark.parametrize("pitch_deg", [-90, 90])
def test_looking_straight_up_or_down_keeps_the_rotation(pitch_deg):
    matrix = geometry.rotation_matrix(geometry.euler_quaternion(np.radians([40, pitch_deg, 15])))
    again = geometry.rotation_matrix(geometry.euler_quaternion(geometry.matrix_euler_angles(matrix)))
    np.testing.assert_allclose(again, matrix, atol=1e-7)


@pytest.mark.parametrize(
    ("rotation", "translation", "name"),
    [((4, 4), (3,), "rotation"), ((3,), (3,), "rotation"), ((2, 3, 3), (3,), "translation_m")],
)
def test_a_transform_of_the_wrong_shape_is_refused(rotation, translation, name):
    with pytest.raises(ValueError, match=f"SE3.{name} has the shape"):
        SE3(np.zeros(rotation), np.zeros(translation))


@pytest.mark.parametrize(
    "name", ["time_s", "ids", "categories", "size_m", "center_m", "heading_rad", "valid"]
)
def test_tracks_of_the_wrong_shape_are_refused(name):
    tracks = SHOWN["cut_in"].scene.tracks
    with pytest.raises(ValueError, match=f"Tracks.{name} has the shape"):
        replace(tracks, **{name: getattr(tracks, name)[None]})
