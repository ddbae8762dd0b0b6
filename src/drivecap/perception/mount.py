"""What carries a camera: a car, a fixed mount, or neither."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from drivecap.maneuvers.series import runs
from drivecap.models.zero_shot import EmbedTexts, chances
from drivecap.perception.driving.camera_motion import is_streaming
from drivecap.perception.observation import Observation
from drivecap.scene.perception import Mount

_PROMPTS = {
    "dashcam footage of the road ahead": "vehicle",
    "the view through a car's windshield": "vehicle",
    "a street seen from the driver's seat of a car": "vehicle",
    "cctv footage of a street, from a traffic camera high on a pole": "fixed",
    "a road seen from above by a surveillance camera": "fixed",
    "a top-down view of cars on asphalt": "fixed",
    "a photo taken by a person on foot": "other",
    "a room": "other",
    "a screen with text and graphics": "other",
}
# A pole sways back within this many steps, but a camera that pans has moved on by this many picture widths.
_SWAY_STEPS = 11
_PANNED = 0.025
_MOST_MOVING_SHARE = 0.3
_FEWEST_DRIVING_STEPS = 8
_LEAST_DRIVING_SHARE = 0.02
# A car's camera is about as high as the roofs of other cars, so those lie along one line of its picture.
_ROOFS_SPREAD_HEIGHTS = (0.5, 0.8)
_FEWEST_CARS = 3
_LONGEST_WAIT_S = 300.0
# How likely a dashcam must look, and how likely against a fixed camera where the roofs say that it is low.
_LEAST_DASHCAM_PROBABILITY = 0.6
_LEAST_ODDS_IF_LOW = 0.5


def mount_probabilities(picture: np.ndarray, embed: EmbedTexts) -> dict[str, float]:
    """Return how much the picture with this embedding looks like each mount's footage. They sum to 1."""
    each = pd.Series(chances(picture, list(_PROMPTS), embed), list(_PROMPTS.values()))
    return each.groupby(level=0).sum().astype(float).round(3).to_dict()


def mount_of(observations: Sequence[Observation], steps: pd.DataFrame) -> Mount:
    """Return what carries the camera, given the pieces of its footage and their steps of motion."""
    by_piece = [each.looks for each in observations if each.looks]
    probability = pd.DataFrame(by_piece, columns=["vehicle", "fixed"]).mean()
    forward, backward = (
        _travel_steps(steps[one], steps[other]) for one, other in permutations(("outward", "inward"))
    )
    views = [(each.motion.view, each.aspect) for each in observations if each.motion.view]
    faces_the_road = any(0.2 < view.ahead_x < 0.8 and 0 < view.horizon_y < aspect for view, aspect in views)
    spread = _roof_spread(observations)
    is_low, is_high = spread < _ROOFS_SPREAD_HEIGHTS[0], spread > _ROOFS_SPREAD_HEIGHTS[1]
    if backward > max(forward, _MOST_MOVING_SHARE * len(steps)):
        return "other"
    # A traffic camera that zooms in streams as a car's does.
    is_overhead = is_high and probability["fixed"] > 0.5
    if forward > _LEAST_DRIVING_SHARE * len(steps) and faces_the_road and not is_overhead:
        return "vehicle"
    if is_panning(steps).mean() > _MOST_MOVING_SHARE or forward > _MOST_MOVING_SHARE * len(steps):
        return "other"
    if is_high or np.ptp(steps["time_s"]) > _LONGEST_WAIT_S:
        return "fixed"
    # A car that waits throughout moves no more than a pole does, so only its looks tell.
    threshold = _LEAST_ODDS_IF_LOW * probability["fixed"] if is_low else _LEAST_DASHCAM_PROBABILITY
    return "vehicle" if probability["vehicle"] > threshold else "fixed"


def is_panning(steps: pd.DataFrame) -> np.ndarray:
    """Tell for each step of MOTION_COLUMNS whether the whole picture moves on."""
    shifts = steps[["shift_x", "shift_y"]].fillna(0).rolling(_SWAY_STEPS, min_periods=1, center=True)
    # The median passes over a frame in which one large vehicle fills the picture.
    return np.hypot(*shifts.median().to_numpy().T) * _SWAY_STEPS > _PANNED


def _travel_steps(streaming: pd.Series, opposite: pd.Series) -> int:
    """Count the steps in which the scenery streams one way for long enough not to be a shake."""
    streams = is_streaming(streaming.to_numpy()) & (streaming > 2 * opposite).to_numpy()
    return sum(stop - start for start, stop in runs(streams) if stop - start >= _FEWEST_DRIVING_STEPS)


def _roof_spread(observations: Sequence[Observation]) -> float:
    """Return how far apart the tops of cars lie, in heights of the nearer cars. With few cars, it is NaN."""
    spreads = []
    for boxes in (each.boxes for each in observations):
        cars = boxes[(boxes["category"] == "REGULAR_VEHICLE") & (boxes["top"] > 0.01)]
        cars = cars.groupby("track_id")[["top", "bottom"]].median()
        if len(cars) >= _FEWEST_CARS:
            spreads.append(
                np.ptp(cars["top"].quantile([0.2, 0.8])) / (cars["bottom"] - cars["top"]).quantile(0.9)
            )
    return float(np.median(spreads)) if spreads else np.nan
