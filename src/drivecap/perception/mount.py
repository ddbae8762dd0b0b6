"""This module tells a camera on a car from a fixed one, and from one that is neither."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from drivecap.models.zero_shot import EmbedTexts, chances
from drivecap.perception.driving.camera_motion import is_streaming
from drivecap.perception.observation import Observation
from drivecap.scene.perception import Mount

_LOOKS = {
    "dashcam footage of the road ahead": "vehicle",
    "the view through a car's windshield": "vehicle",
    "a street seen from the driver's seat of a car": "vehicle",
    "cctv footage of a street, from a traffic camera high on a pole": "fixed",
    "a road seen from above by a surveillance camera": "fixed",
    "a photo taken by a person on foot": "other",
    "a room": "other",
    "a screen with text and graphics": "other",
}
# The scenery of a camera that pans or travels moves this many picture widths between frames.
MOVED_SHIFT = 0.002
_FEWEST_DRIVING_STEPS = 8
_MOST_MOVING_SHARE = 0.2


def looks_of(picture: np.ndarray, embed: EmbedTexts) -> dict[str, float]:
    """Return how much the picture with this embedding looks like each mount's footage. They sum to 1."""
    each = pd.Series(chances(picture, list(_LOOKS), embed), list(_LOOKS.values()))
    return each.groupby(level=0).sum().astype(float).round(3).to_dict()


def mount_of(observations: Sequence[Observation], steps: pd.DataFrame) -> Mount:
    """Return what carries the camera, given all pieces of its footage and their steps of motion."""
    looks = pd.DataFrame(
        [each.looks for each in observations if each.looks], columns=["vehicle", "fixed"]
    ).mean()
    forward = np.count_nonzero(is_streaming(steps["outward"]) & (steps["outward"] > 2 * steps["inward"]))
    backward = np.count_nonzero(is_streaming(steps["inward"]) & (steps["inward"] > 2 * steps["outward"]))
    views = [(each.motion.view, each.aspect) for each in observations if each.motion.view]
    faces_the_road = any(0.2 < view.ahead_x < 0.8 and 0 < view.horizon_y < aspect for view, aspect in views)
    moving_share = (steps["shift"] > MOVED_SHIFT).mean()
    if backward > max(forward, _FEWEST_DRIVING_STEPS) and moving_share > _MOST_MOVING_SHARE:
        return "other"
    # A traffic camera that zooms in streams as a car's does.
    if forward >= _FEWEST_DRIVING_STEPS and faces_the_road and looks["fixed"] < 0.9:
        return "vehicle"
    if moving_share > _MOST_MOVING_SHARE:
        return "other"
    # A car that waits throughout moves no more than a pole does, so only its looks tell.
    return "vehicle" if looks["vehicle"] > 0.5 else "fixed"
