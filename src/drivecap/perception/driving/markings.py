"""The painted lines on either side of the car, followed over time."""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage

from drivecap.perception.driving.view import PinholeView
from drivecap.perception.driving.viterbi import viterbi_path

# Lengths are in camera heights.
_CELL = 0.04
_RIGHT = np.arange(-110, 111) * _CELL
_ROWS = 48
_REACH = 7.0
_PAINT_CELLS = 9  # a line, or a double line, is narrower than this
_SLANTS = np.linspace(-0.3, 0.3, 31)  # how far right a line runs for each unit ahead
_FAINTEST = 0.06  # of the road's brightness
_CLEAR = 0.25
_SLANT_COST = 0.08
_SWING_COST = 1.2
_WIDTHS = np.arange(1.4, 3.7, 0.15)
_PLACES = np.arange(32) / 32  # of the camera across its lane, from the left line
# A state is a place across a lane of some width.
_LEFT = -np.outer(_WIDTHS, _PLACES).ravel()
_WIDTH = np.repeat(_WIDTHS, len(_PLACES))
_DRIFT_STEP = 0.05
_USUAL_WIDTH = 2.5
# One dash in view paints about this much of its line, and counts in full.
_FULL_STRENGTH = 0.4
_SHIFT_COST = 10.0  # for the square of a line's move between two frames
_WIDENING_COST = 4.0
_SEEN_OVER_FRAMES = 13
_SEEN = 0.42


def line_strengths(gray: np.ndarray, is_scenery: np.ndarray, view: PinholeView, nearest: float) -> np.ndarray:
    """Return (slant, right) how much of each straight line on the road is painted, from 0 to 1.

    A line's place is where it passes the camera. `nearest` is where the road comes into view.
    """
    ahead = np.linspace(nearest, nearest + _REACH, _ROWS)
    road = cv2.blur(view.from_above(gray, _RIGHT, ahead).astype(np.float32), (2, 1), anchor=(0, 0))
    is_road = cv2.erode(view.from_above(is_scenery, _RIGHT, ahead), np.ones((1, _PAINT_CELLS))) == 255
    around = cv2.morphologyEx(road, cv2.MORPH_OPEN, np.ones((1, _PAINT_CELLS)))
    # A sunlit strip between two shadows is no brighter than the open road, but paint is.
    around = np.maximum(around, np.median(road[:, np.abs(_RIGHT) < 1.5], axis=1, keepdims=True))
    contrast = (road - around) / (around + 30)
    paint = ((contrast - _FAINTEST) / (_CLEAR - _FAINTEST)).clip(0, 1) * is_road
    strengths = []
    for slant in _SLANTS:
        shear = np.array([[1, slant * (ahead[1] - ahead[0]) / _CELL, slant * nearest / _CELL], [0, 1, 0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        strengths.append(cv2.warpAffine(paint, shear, paint.shape[::-1], flags=flags).mean(axis=0))
    # Patches of sun make every line a little bright, but paint stands out from the lines beside it.
    return np.array(strengths) - ndimage.grey_opening(strengths, (1, _PAINT_CELLS + 2))


def lane_lines(strengths: np.ndarray, travel: np.ndarray, yaw_rad: np.ndarray) -> np.ndarray:
    """Return (frames, 2) how far right of the camera its lane's left and right lines lie, or NaN if unseen.

    `strengths` are the `line_strengths` of consecutive frames. The others say how far the car went and
    turned on its way to each.
    """
    profiles, slants = _along_the_road(strengths, yaw_rad)
    # A car that drives at a slant to the lines moves across them.
    drifts = np.trunc(travel * slants / _DRIFT_STEP).clip(-6, 6) * _DRIFT_STEP
    left, width = _LEFT, _WIDTH
    left_cell, right_cell = (np.rint((line - _RIGHT[0]) / _CELL).astype(int) for line in (left, left + width))
    near_paint = ndimage.maximum_filter1d(profiles, 3, axis=1)
    total = profiles.cumsum(axis=1)
    # A lane has no line of its own within it.
    within = (total[:, right_cell - _PAINT_CELLS] - total[:, left_cell + _PAINT_CELLS]) / _PAINT_CELLS
    scores = near_paint[:, left_cell] + near_paint[:, right_cell] - 0.5 * within
    states = viterbi_path(
        scores - 0.3 * np.log(width / _USUAL_WIDTH) ** 2, lambda frame: _change_costs(drifts[frame])
    )
    frames = np.arange(len(states))
    painted = [near_paint[frames, cell[states]] for cell in (left_cell, right_cell)]
    clutter = np.quantile(near_paint, 0.6, axis=1)
    clarity = ndimage.uniform_filter1d(np.array(painted) - clutter, _SEEN_OVER_FRAMES, axis=1)
    lines = np.column_stack([left[states], left[states] + width[states]])
    # The nearer line must be seen, since crossing it is what changes the lane.
    is_near = np.abs(lines.T) < 0.2 * width[states]
    is_seen = (clarity.max(axis=0) >= _SEEN) & ~(is_near & (clarity < _SEEN / 2)).any(axis=0)
    lines[~is_seen] = np.nan
    return lines


def _along_the_road(strengths: np.ndarray, yaw_rad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (frames, right) the paint at the slant that each frame's lines share, and that slant."""
    sharpness = (strengths**2).sum(axis=2)
    sharpness /= sharpness.max(axis=1, keepdims=True) + 0.3
    step = _SLANTS[1] - _SLANTS[0]
    change = (_SLANTS[:, None] - _SLANTS) / step

    def costs(frame: int) -> np.ndarray:
        # The road swings in the picture only as far as the car turns. An exit's line swings by itself.
        low, high = sorted((0, yaw_rad[frame] / step))
        return _SLANT_COST * np.abs(change) + _SWING_COST * (change - change.clip(low - 0.5, high + 0.5)) ** 2

    slant = viterbi_path(sharpness, costs)
    return (strengths[np.arange(len(slant)), slant] / _FULL_STRENGTH).clip(0, 1), _SLANTS[slant]


@cache
def _change_costs(drift: float) -> np.ndarray:
    """Return the cost of going from each state to each, where the lines should move right by `drift`."""
    right = _LEFT + _WIDTH

    def miss(to: np.ndarray, start: np.ndarray) -> np.ndarray:
        return (to[:, None] - start - drift) ** 2

    in_lane = (miss(_LEFT, _LEFT) + miss(right, right)) / 2
    over_a_line = np.minimum(miss(_LEFT, right), miss(right, _LEFT))
    # The drift rests on the speed, which is rough.
    shift = np.minimum(in_lane, over_a_line) / (1 + (drift / (2 * _DRIFT_STEP)) ** 2)
    widening = np.abs(_WIDTH[:, None] - _WIDTH)
    return (_SHIFT_COST * shift + np.sqrt(shift) + _WIDENING_COST * widening).astype(np.float32)
