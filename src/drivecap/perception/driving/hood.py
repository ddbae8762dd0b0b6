"""The line at which the road comes into view over the car's own hood."""

from collections.abc import Sequence

import cv2
import numpy as np

from drivecap.perception.driving.view import PinholeView

# Lengths are in camera heights.
_RIGHT = np.arange(-0.6, 0.61, 0.05)
_CELL = 0.08
_FARTHEST = 8.0
_EDGE_LEVELS = 16.0  # as Sobel's filter gives them, which is 8 for each level a cell


def nearest_road(frames: Sequence[np.ndarray], masks: Sequence[np.ndarray], view: PinholeView) -> float:
    """Return how far ahead the road begins, from gray frames in which the car drives, and their scenery.

    An edge across the road that never moves is the hood's, or the dashboard's reflection.
    """
    foot = view.nearest_ground(frames[0].shape)
    ahead = np.arange(foot, max(_FARTHEST, foot + 1), _CELL)
    edges = np.array(
        [
            cv2.Sobel(view.from_above(frame, _RIGHT, ahead), cv2.CV_32F, 0, 1)
            * (view.from_above(mask, _RIGHT, ahead) == 255)
            for frame, mask in zip(frames, masks, strict=True)
        ]
    )
    lasting = np.abs(np.median(edges, axis=0))
    rows = np.flatnonzero((lasting > _EDGE_LEVELS).mean(axis=1) > 0.5)
    return float(ahead[rows[-1]] + 2 * _CELL) if len(rows) else foot
