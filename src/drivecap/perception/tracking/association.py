"""Matching each frame's boxes to tracks: ByteTrack, with BoT-SORT's Kalman filter and C-BIoU's buffers."""

from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment
from supervision import box_iou_batch, xcycwh_to_xyxy

from drivecap.scene import STEP_S

NO_ID = -1
_MAX_UNMATCHED_S = 1.0
_HIGH_SCORE_SHARE = 0.75  # of the score that begins a track
_MIN_SCORE = 0.1
_MIN_HIGH_SIMILARITY = 0.25
_MIN_LOW_SIMILARITY = 0.3
_BUFFER = 0.2
# Someone who runs moves by more than their own width between two looks.
_WIDE_BUFFER = 0.8
# Standard deviations of position and velocity for one step, as shares of the box's size.
_NOISE = np.array([1 / 20, 1 / 160])
_FIRST_NOISE = _NOISE * (2, 10)
_STEP_TOLERANCE_S = 0.004
_MIN_SIZE_PX = 0.001


class _BoxFilter:
    """A constant-velocity Kalman filter for each of a box's center x, center y, width and height."""

    def __init__(self, box: np.ndarray) -> None:
        self.track_id = NO_ID
        self.unmatched_frames = 0
        self.unmatched_s = 0.0
        self._mean = np.column_stack([_center_and_size(box), np.zeros(4)])
        self._covariance = self._scaled(np.diag(_FIRST_NOISE**2))

    @property
    def center_and_size(self) -> np.ndarray:
        """The estimated center x, center y, width and height."""
        return self._mean[:, 0]

    def predict(self, elapsed_s: float) -> None:
        """Move the box on by this much time."""
        steps = elapsed_s / STEP_S
        if abs(elapsed_s - STEP_S) <= _STEP_TOLERANCE_S:
            noise = np.diag(_NOISE**2)
        else:
            effect_of_acceleration = _NOISE[1] * np.array([steps**2 / 2, steps])
            noise = np.outer(effect_of_acceleration, effect_of_acceleration)
        motion = np.array([[1, steps], [0, 1]])
        self._covariance = motion @ self._covariance @ motion.T + self._scaled(noise)
        self._mean = self._mean @ motion.T
        self._mean[2:, 0] = self._mean[2:, 0].clip(_MIN_SIZE_PX)
        self.unmatched_frames += 1
        self.unmatched_s += elapsed_s

    def correct(self, box: np.ndarray) -> None:
        """Take in a measured box."""
        with_position = self._covariance[:, 0]
        gain = with_position / (with_position[:, :1] + self._scaled(_NOISE[0] ** 2)[:, 0])
        self._mean += gain * (_center_and_size(box) - self.center_and_size)[:, None]
        self._covariance = self._covariance - gain[:, :, None] * with_position[:, None]
        self.unmatched_frames = 0
        self.unmatched_s = 0.0

    def _scaled(self, relative_variance: np.ndarray) -> np.ndarray:
        sizes = self.center_and_size[[2, 3, 2, 3]].clip(_MIN_SIZE_PX)
        return sizes[:, None, None] ** 2 * relative_variance


class ByteTracker:
    """A tracker of boxes in pixels. A faint box can continue a track, but only a confident one begins it."""

    def __init__(self, confidence_threshold: float, is_agile: bool = False) -> None:
        """Take the score that begins a track. Of agile things, boxes that lie apart are matched too."""
        self._is_agile = is_agile
        self._confidence_threshold = confidence_threshold
        self._tracks: list[_BoxFilter] = []
        self._ids = count()
        self._time_s: float | None = None

    def update(self, time_s: float, boxes: np.ndarray, scores: np.ndarray) -> list[tuple[int, int]]:
        """Take in a frame's (N, 4) boxes, and return the track id and the row of each that has a track.

        After the first frame, a new track has `NO_ID` until its second box.
        """
        is_first_frame = self._time_s is None
        for track in self._tracks:
            track.predict(time_s - (self._time_s or 0))
        self._time_s = time_s
        self._tracks = [track for track in self._tracks if track.unmatched_s <= _MAX_UNMATCHED_S]

        is_high = scores >= _HIGH_SCORE_SHARE * self._confidence_threshold
        recent_first = sorted(self._tracks, key=lambda track: track.unmatched_frames > 1)
        matches = _assign(recent_first, boxes, is_high, scores, _MIN_HIGH_SIMILARITY)
        if self._is_agile:
            is_left = is_high & ~np.isin(np.arange(len(boxes)), list(matches))
            left = [
                each for each in self._tracks if each.unmatched_frames <= 3 and each not in matches.values()
            ]
            matches |= _assign(left, boxes, is_left, scores, _MIN_HIGH_SIMILARITY, _WIDE_BUFFER)
        left = [each for each in self._tracks if each.unmatched_frames == 1 and each not in matches.values()]
        is_low = ~is_high & (scores > _MIN_SCORE)
        matches |= _assign(left, boxes, is_low, np.ones_like(scores), _MIN_LOW_SIMILARITY)
        for row, track in matches.items():
            track.correct(boxes[row])

        confident = np.flatnonzero(scores >= self._confidence_threshold).tolist()
        new = {row: _BoxFilter(boxes[row]) for row in confident if row not in matches}
        self._tracks += new.values()
        for track in (new if is_first_frame else matches).values():
            if track.track_id == NO_ID:
                track.track_id = next(self._ids)
        return [(track.track_id, row) for row, track in (matches | new).items()]


def _assign(
    tracks: list[_BoxFilter],
    boxes: np.ndarray,
    is_offered: np.ndarray,
    weights: np.ndarray,
    minimum: float,
    buffer: float = _BUFFER,
) -> dict[int, _BoxFilter]:
    """Return the track of each offered row that gets one, in the assignment with the most weighted IoU."""
    rows = np.flatnonzero(is_offered)
    if not (tracks and rows.size):
        return {}
    predicted = np.array([track.center_and_size for track in tracks])
    similarity = box_iou_batch(_buffered(predicted, buffer), _buffered(_center_and_size(boxes[rows]), buffer))
    similarity *= weights[rows]
    pairs = zip(*linear_sum_assignment(similarity, maximize=True), strict=True)
    return {int(rows[box]): tracks[track] for track, box in pairs if similarity[track, box] >= minimum}


def _center_and_size(boxes: np.ndarray) -> np.ndarray:
    low, high = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([(low + high) / 2, high - low], axis=-1)


def _buffered(centers_and_sizes: np.ndarray, buffer: float) -> np.ndarray:
    """Return the edges of boxes that are widened on every side, so that fast ones still overlap."""
    return xcycwh_to_xyxy(centers_and_sizes * (1, 1, 1 + 2 * buffer, 1 + 2 * buffer))
