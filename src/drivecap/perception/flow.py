"""This module follows points from one gray frame to the next."""

import cv2
import numpy as np

_MOST_RETURN_ERROR_PX = 1.0


def follow(
    before: np.ndarray, after: np.ndarray, points_px: np.ndarray, window_px: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return where (N, 2) points have moved to, and which of them lead back to where they began."""
    if not len(points_px):
        return points_px, np.zeros(0, dtype=bool)

    def moved(start: np.ndarray, end: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The last iterations move a point by less than the noise does.
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)
        there, status, _ = cv2.calcOpticalFlowPyrLK(
            start, end, points, points.copy(), winSize=(window_px, window_px), maxLevel=3, criteria=stop
        )
        return there, status[:, 0] > 0

    there_px, is_found = moved(before, after, points_px.astype(np.float32))
    back_px, is_back = moved(after, before, there_px)
    returns = np.linalg.norm(back_px - points_px, axis=1) < _MOST_RETURN_ERROR_PX
    return there_px.astype(float), is_found & is_back & returns
