"""Optical flow of points and of boxes, from one gray frame to the next."""

import cv2
import numpy as np

_MOST_RETURN_ERROR_PX = 1.0
_STEPS = np.linspace(0.2, 0.8, 4)
_GRID = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
_FIRST, _SECOND = np.triu_indices(len(_GRID), 1)
_FEWEST_POINTS = 5
_WINDOW_PX = 9
_MOST_GROWTH = 1.25


def track_points(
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


def propagate_boxes(before: np.ndarray, after: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return (N, 4) boxes of one gray frame as they lie in the next, or NaN for those that are lost."""
    size_px = np.array(before.shape[::-1])
    corners_px = boxes.reshape(-1, 2, 2) * size_px
    starts_px = corners_px[:, :1] + _GRID * (corners_px[:, 1:] - corners_px[:, :1])
    ends_px, is_followed = track_points(before, after, starts_px.reshape(-1, 2), _WINDOW_PX)
    ends_px = ends_px.reshape(starts_px.shape)
    is_followed = is_followed.reshape(starts_px.shape[:2])
    is_held = is_followed.sum(axis=1) >= _FEWEST_POINTS
    start_px, end_px = starts_px[is_held], np.where(is_followed[..., None], ends_px, np.nan)[is_held]
    spread, new_spread = (
        np.linalg.norm(each[:, _FIRST] - each[:, _SECOND], axis=2) for each in (start_px, end_px)
    )
    growth = _medians(new_spread / spread).clip(1 / _MOST_GROWTH, _MOST_GROWTH)[:, None, None]
    shift_px = _medians((end_px - growth * start_px).swapaxes(1, 2))[:, None]
    moved = np.full(boxes.shape, np.nan)
    moved[is_held] = ((growth * corners_px[is_held] + shift_px) / size_px).reshape(-1, 4)
    # Where a box is cut off by the picture's edge, more of the road user lies beyond it.
    at_edge = np.hstack([boxes[:, :2] < 0.003, boxes[:, 2:] > 0.997]) & np.isfinite(moved)
    moved = np.where(at_edge, boxes, moved).clip(0, 1)
    moved[~((moved[:, 2:] - moved[:, :2]) * size_px > 2).all(axis=1)] = np.nan
    return moved


def _medians(values: np.ndarray) -> np.ndarray:
    """Do as `np.nanmedian` does along the last axis. That is slow on small arrays."""
    last = np.isfinite(values).sum(axis=-1, keepdims=True) - 1
    middles = np.concatenate([last // 2, (last + 1) // 2], axis=-1)
    return np.take_along_axis(np.sort(values), middles, axis=-1).mean(axis=-1)
