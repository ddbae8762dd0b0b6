import numpy as np
import pytest
from av2.geometry.camera.pinhole_camera import PinholeCamera
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from drivecap.rendering.trajectory import draw_plan, project_segments, speed_color
from drivecap.scene import FRONT_CAMERA
from drivecap.scene.plan import Plan
from drivecap.scene.scene import FRONT
from drivecap.sources import find_one_scene


def test_the_projection_matches_av2_within_a_pixel(shared_data):
    folder = next(shared_data.glob("av2/sensor/**/calibration")).parent
    camera, theirs = find_one_scene(folder).cameras[FRONT], PinholeCamera.from_feather(folder, FRONT)
    along_m = np.linspace(7, 60, 54)
    line_m = np.column_stack([along_m, 0.003 * along_m**2, np.full(54, -0.3)])
    pixels = theirs.project_ego_to_img(line_m)[0][:, :2]
    assert np.array([ends[0] for _, ends in project_segments(camera, line_m)]) == pytest.approx(
        pixels[:-1], abs=1
    )
    blank = Image.new("RGB", (camera.width_px, camera.height_px))
    drawn = draw_plan(camera, Plan(along_m, line_m, np.full(54, 4.0)), blank)
    assert {drawn.getpixel(tuple(pixel.round())) for pixel in pixels[1:-1]} == {speed_color(4.0)}


@given(st.floats(-30, 1.5), st.floats(3, 50), st.floats(0.5, 9))
def test_a_line_from_behind_the_camera_is_clipped_and_stays_on_its_side(behind_m, ahead_m, left_m):
    ((_, pixels),) = project_segments(FRONT_CAMERA, np.array([[behind_m, left_m, 0], [ahead_m, left_m, 0]]))
    assert pixels[0] == pytest.approx((775 - 1776 * left_m / 0.3, 1024 + 1776 * 1.4 / 0.3))
    assert not list(project_segments(FRONT_CAMERA, np.array([[behind_m, left_m, 0], [behind_m - 1, 0, 0]])))
