"""Cameras and looks that differ from drive to drive, so that a model cannot lean on any one of them."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from drivecap.rendering.driver_view import RenderStyle
from drivecap.scene import SE3, Camera
from drivecap.scene.camera import LOOKING_AHEAD
from drivecap.sources.sample.road import SyntheticRoad

_SIDE_PX = 448
# Width over height, and the range of the field of view across: portrait, dashcam, and KITTI's strip.
_FORMATS = ((0.76, (42, 55)), (0.76, (42, 55)), (1.78, (55, 110)), (1.78, (55, 110)), (3.3, (75, 90)))
_PLAIN_SHARE = 0.3


def varied_camera(rng: np.random.Generator) -> Camera:
    """Draw a camera's shape, lens, height and aim."""
    aspect, view_deg = _FORMATS[rng.integers(len(_FORMATS))]
    width_px, height_px = round(_SIDE_PX * min(1, aspect)), round(_SIDE_PX / max(1, aspect))
    focal_px = width_px / 2 / np.tan(np.radians(rng.uniform(*view_deg)) / 2)
    aim = Rotation.from_euler("xyz", rng.normal(0, (0.8, 2.0, 1.0)), degrees=True).as_matrix()
    mount = SE3(aim @ LOOKING_AHEAD, np.array([1.63, 0.0, rng.uniform(1.1, 1.8)]))
    return Camera(width_px, height_px, focal_px, focal_px, width_px / 2, height_px / 2, mount)


def varied_look(look: RenderStyle, road: SyntheticRoad, rng: np.random.Generator) -> RenderStyle:
    """Change a look's colors and texture. Some drives get the plain look of a log that has no pictures."""
    if rng.random() < _PLAIN_SHARE:
        return RenderStyle()

    def tinted(color: tuple[int, int, int], spread: float) -> tuple[int, int, int]:
        red, green, blue = np.clip(
            np.array(color) + rng.normal(0, spread) + rng.normal(0, spread / 2, 3), 0, 255
        )
        return int(red), int(green), int(blue)

    along_m = rng.uniform(0, road.end_m, (int(rng.integers(0, 120)), 1))
    left_m = rng.uniform(-7, 9, along_m.shape)
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * rng.uniform(
        0.2, (4, 1.2), (len(along_m), 1, 2)
    )
    return replace(
        look,
        zenith=tinted(look.zenith, 25),
        horizon=tinted(look.horizon, 15),
        ground=tinted(look.ground, 25),
        road=tinted(look.road, 14),
        scenery=[replace(each, color=tinted(each.color, 25)) for each in look.scenery if rng.random() < 0.85],
        patches_m=road.position_m(along_m + corners[..., 0], left_m + corners[..., 1]),
        blur_px=rng.uniform(0, 1.0),
        grain=rng.uniform(0, 9),
    )
