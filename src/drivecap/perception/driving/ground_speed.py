"""The car's speed, from how the road slides under the camera."""

import cv2
import numpy as np
from scipy import fft

from drivecap.perception.driving.view import PinholeView
from drivecap.perception.driving.viterbi import viterbi_path

# Lengths are in camera heights.
_CELL = 0.05
_RIGHT = np.arange(-2.5, 2.51, 0.0625)
_ROWS = 200
_TRAVELS = np.arange(130) * _CELL
_SPEEDS = np.linspace(0, 6, 81) ** 2  # a second; finer where they are low
# Where the road has no texture, the scenery's growth gives the speed, as if it stood this far away.
_SCENERY_DISTANCE = 10.0
_SCENERY_WEIGHT = 0.04
_CHANGE_COST = 0.12  # for each camera height a second that the speed changes by


def travel_scores(
    frames: tuple[np.ndarray, np.ndarray],
    is_scenery: np.ndarray,
    view: PinholeView,
    nearest: float,
    turn_rad: np.ndarray,
) -> np.ndarray:
    """Return how well the road in two frames agrees, for each distance that the car may have gone.

    Each frame has had an earlier one taken off, which removes reflections and unbroken lines.
    `nearest` is where the road comes into view.
    """
    ahead = nearest + np.arange(_ROWS) * _CELL
    is_road = view.from_above(is_scenery, _RIGHT, ahead) == 255
    before = _texture(view.from_above(frames[0], _RIGHT, ahead), is_road)
    after = _texture(view.from_above(frames[1], _RIGHT, ahead, turn_rad), is_road)
    spectrum = (fft.rfft(before, 2 * _ROWS, axis=0) * fft.rfft(after, 2 * _ROWS, axis=0).conj()).sum(axis=1)
    energy_before = np.cumsum((before**2).sum(axis=1)[::-1])[::-1]
    energy_after = np.cumsum((after**2).sum(axis=1))[::-1]
    scores = fft.irfft(spectrum)[:_ROWS] / np.sqrt(energy_before * energy_after + 1)
    return scores[: len(_TRAVELS)]


def speeds(scores: np.ndarray, growth: np.ndarray, elapsed_s: np.ndarray, stands: np.ndarray) -> np.ndarray:
    """Return the speed at each step, in camera heights a second.

    Each step has its `travel_scores`, the growth of its scenery (NaN if unknown), and whether that is still.
    """
    on_road = np.array(
        [np.interp(_SPEEDS * each_s, _TRAVELS, row) for each_s, row in zip(elapsed_s, scores, strict=True)]
    )
    rough = np.maximum(growth / elapsed_s * _SCENERY_DISTANCE, 0.1)[:, None]
    misfit = np.nan_to_num(np.log((_SPEEDS + 0.01) / rough))
    # What travels with the car agrees best at no speed, so far less than the scenery shows is ruled out.
    evidence = on_road - _SCENERY_WEIGHT * np.abs(misfit) - (-misfit - 1).clip(0)
    evidence[stands] = -np.minimum(_SPEEDS, 1)
    costs = _CHANGE_COST * np.abs(_SPEEDS[:, None] - _SPEEDS)
    return _SPEEDS[viterbi_path(evidence, lambda _: costs)]


def _texture(road: np.ndarray, is_road: np.ndarray) -> np.ndarray:
    """Return the edges that run across the road. The root keeps one bright edge from deciding alone."""
    edges = cv2.Sobel(cv2.GaussianBlur(road, (0, 0), 1.0), cv2.CV_32F, 0, 1)
    return np.sign(edges) * np.sqrt(np.abs(edges)) * cv2.erode(is_road.astype(np.uint8), np.ones((7, 3)))
