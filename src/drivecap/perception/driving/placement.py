"""A road user's place on the ground as seen from the camera, from its boxes."""

import numpy as np
import pandas as pd

from drivecap.maneuvers.series import fit_lines
from drivecap.perception.driving.calibration import GroundCalibration
from drivecap.perception.driving.sizes import SizePrior, size_prior
from drivecap.scene.perception import EDGES

# The horizon is this unsure, in picture widths, from the car's pitching and the slope of the road.
_HORIZON_ERROR = 0.008
_EDGE = 0.006
_LEAST_HEIGHT_SHARE = 0.45
_DEPTH_TICKS = 7
_SIDEWAYS_TICKS = 3
# The near side of a vehicle that is only ever seen in part is taken to be this far from the camera.
_NEXT_LANE_M = 2.3


def place_track(track: pd.DataFrame, calibration: GroundCalibration) -> np.ndarray:
    """Return how far ahead of the camera, plus i times how far left, the center of a road user is.

    `track` holds its boxes at consecutive ticks. The result is NaN where its place cannot be told.
    """
    prior = size_prior(track["category"].iat[0], track["body"].iat[0])
    edges = track[EDGES].to_numpy()
    corners = edges.reshape(-1, 2, 2) * (1, calibration.aspect)
    left, top, right, bottom = calibration.view.rays(corners).reshape(-1, 4).T
    is_cut_left = edges[:, 0] < _EDGE
    is_cut_right = edges[:, 2] > 1 - _EDGE
    is_short = (edges[:, 1] < _EDGE) | (corners[:, 1, 1] > calibration.hood_y - _EDGE)
    is_narrow = is_cut_left | is_cut_right
    is_whole = ~(is_short | is_narrow)

    height_m = _height_m(prior, top[is_whole], bottom[is_whole], calibration)
    depth_m = height_m / (bottom - top)
    if prior.length_m > 3:
        # Where the hood hides a vehicle's wheels, its width shows how it comes nearer.
        width_m = _nearest(depth_m * (right - left), is_whole, prior.width_m)
        depth_m = np.where(is_short, np.minimum(width_m / (right - left), depth_m), depth_m)
    depth_m = 1 / _smoothed(1 / depth_m, ~is_narrow, _DEPTH_TICKS).clip(1e-3)
    # A box to one side also takes in the vehicle's flank, up to its far corner.
    left_m = left * (depth_m + prior.length_m * (left > 0))
    right_m = right * (depth_m + prior.length_m * (right < 0))
    center_m = (
        depth_m + prior.length_m / 2 - 1j * _smoothed((left_m + right_m) / 2, ~is_narrow, _SIDEWAYS_TICKS)
    )
    center_m[is_narrow] = np.nan

    # Of one that is cut off at a side, the far corner slides along a line beside the camera.
    for side, inner, inner_m, is_cut in ((1, left, left_m, is_cut_right), (-1, right, right_m, is_cut_left)):
        rows = is_cut & (side * inner > 0.1)
        if rows.any() and prior.length_m > 1:
            is_beside = ~is_narrow & (side * inner > 0)
            apart_m = _nearest(side * inner_m, is_beside, _NEXT_LANE_M)
            beside_m = _nearest(center_m.imag, is_beside, -side * (_NEXT_LANE_M + prior.width_m / 2))
            ahead_m = apart_m / np.maximum(side * inner, 0.1) - prior.length_m / 2
            center_m[rows] = (_smoothed(ahead_m, rows, _SIDEWAYS_TICKS) + 1j * beside_m)[rows]
    return center_m


def stands_on_the_road(track: pd.DataFrame, calibration: GroundCalibration) -> bool:
    """Tell whether a track is tall enough for where it is seen. One on the car's own dashboard is not."""
    top_y, foot_y = track[["top", "bottom"]].to_numpy().T * calibration.aspect
    below = foot_y - calibration.view.horizon_y
    height_m = calibration.height_m * (foot_y - top_y) / np.maximum(below - 3 * _HORIZON_ERROR, 1e-6)
    usual_m = size_prior(track["category"].iat[0], track["body"].iat[0]).height_m
    return bool(np.median(height_m) > _LEAST_HEIGHT_SHARE * usual_m)


def _height_m(prior: SizePrior, top: np.ndarray, bottom: np.ndarray, calibration: GroundCalibration) -> float:
    """Return a road user's height: its kind's, moved toward what its nearest views above the road show."""
    near = np.argsort(bottom)[-max(len(bottom) // 4, 1) :]
    if not len(bottom) or (below := np.median(bottom[near])) <= 0:
        return prior.height_m
    measured_m = calibration.height_m * np.median(bottom[near] - top[near]) / below
    # The camera's own height is unsure too.
    error_m = prior.height_m * np.hypot(_HORIZON_ERROR / calibration.view.focal / below, 0.1)
    trust = prior.height_spread_m**2 / (prior.height_spread_m**2 + error_m**2)
    return prior.height_m + np.clip(
        trust * (measured_m - prior.height_m), *(2 * prior.height_spread_m * np.array([-1, 1]))
    )


def _nearest(values: np.ndarray, is_known: np.ndarray, default: float) -> np.ndarray:
    """Return the values, with each unknown one taken from the known ones beside it."""
    if not is_known.any():
        return np.full(len(values), default)
    return np.interp(np.arange(len(values)), np.flatnonzero(is_known), values[is_known])


def _smoothed(values: np.ndarray, is_known: np.ndarray, reach: int) -> np.ndarray:
    return fit_lines(np.where(is_known, values, 0), is_known, reach)[0]
