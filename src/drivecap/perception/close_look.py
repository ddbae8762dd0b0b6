"""A close look at the seconds in which the car's path suddenly changes, where incidents are."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks
from scipy.special import expit, logit
from supervision import box_iou_batch

from drivecap.models.image_text import ImageTextEncoder
from drivecap.models.zero_shot import EmbedTexts, chances
from drivecap.perception.driving.odometry import Frame
from drivecap.perception.tracking.candidates import Detections
from drivecap.perception.tracking.finishing import whole_tracks
from drivecap.perception.tracking.tracklets import Tracker, Tracklet
from drivecap.scene.camera import HeldFootage
from drivecap.scene.perception import NEAR_HEIGHT, is_in_front

_LEAST_SURGE = 1.7
_LEAST_CHANGE = 7.0
_PEAKS_APART_STEPS = 20
# The usual change is this quantile of the steps within this time in which the car moves.
_USUAL_QUANTILE = 0.3
_USUAL_WITHIN_S = 10.0
# Wipers, and the shadows of a row of trees, give this many like peaks in that time.
_RHYTHM_PEAKS = 4
_CONTROL_S = 3.0
_BEFORE_S, _AFTER_S = 1.5, 0.5
# The detector is unsure of those who are very near or blurred, so here a fainter box begins a track.
_LOWERED_SCORE = 0.75
_SAME_IOU = 0.3
_RIGHT_IN_FRONT = {
    "a person right in front of a car, seen by its dashcam": True,
    "a motorcyclist right in front of a car, seen by its dashcam": True,
    "a vehicle very close in front of the dashcam": True,
    "a traffic accident": True,
    "an empty road seen by a dashcam": False,
    "traffic on a road ahead seen by a dashcam": False,
    "a windshield wiper": False,
    "a road under a bridge": False,
    "a city street seen by a dashcam": False,
}


def surges(steps: pd.DataFrame) -> pd.Series:
    """Return how many times the usual the path's change is at each of its peaks, by the step's index."""
    times_s = steps["time_s"].to_numpy()
    # A cut in the footage changes one step alone, which the median passes over.
    change = uniform_filter1d(median_filter(steps["path_change"].to_numpy(), 3, mode="mirror"), 3)
    moves = (steps["speed"] != 0).to_numpy()
    peaks = find_peaks(change, height=_LEAST_CHANGE, distance=_PEAKS_APART_STEPS)[0]
    found = {}
    for peak in peaks:
        is_near = np.abs(times_s - times_s[peak]) <= _USUAL_WITHIN_S
        alike = np.count_nonzero(is_near[peaks] & (change[peaks] > 0.75 * change[peak]))
        if (is_near & moves).any() and alike < _RHYTHM_PEAKS:
            found[peak] = change[peak] / (np.quantile(change[is_near & moves], _USUAL_QUANTILE) + 1)
    every = pd.Series(found, dtype=float)
    return every[every >= _LEAST_SURGE]


def closeness(time_s: float, held: HeldFootage, encoder: ImageTextEncoder, embed: EmbedTexts) -> float:
    """Return how much the frames at a time and just before look like someone right in front of the car.

    The encoder sees danger in all of some cameras' pictures, so an earlier frame's odds are taken off.
    """
    frames = held.frames([max(time_s - _CONTROL_S, held.times_s[0]), time_s - 0.3, time_s], 1000)
    rows = encoder.pictures([frame[1] for frame in frames if frame])
    each = np.array([chances(row, list(_RIGHT_IN_FRONT), embed) for row in rows])
    control, *now = logit((each @ np.array(list(_RIGHT_IN_FRONT.values()))).clip(1e-4, 1 - 1e-4))
    return float(expit(max(now, default=control) - max(control, 0)))


def missed_tracks(
    time_s: float,
    held: HeldFootage,
    frames: Sequence[Frame],
    find: Callable[[Image.Image], Detections],
    sure_score: float,
    known: Sequence[Tracklet],
) -> Iterator[Tracklet]:
    """Detect in every frame around a time, and yield those right in front that the `known` tracks lack."""
    tracker = Tracker(_LOWERED_SCORE * sure_score)
    for frame, pixels in zip(frames, held.pictures, strict=True):
        if -_BEFORE_S <= frame.time_s - time_s <= _AFTER_S:
            picture = Image.fromarray(pixels)
            tracker.update(frame.time_s, picture, frame.gray, find(picture))
    for track in whole_tracks(tracker.tracklets(), _LOWERED_SCORE * sure_score):
        boxes = np.array(track.boxes)
        is_near = is_in_front(boxes) & (boxes[:, 3] - boxes[:, 1] >= NEAR_HEIGHT)
        if is_near.any() and not any(_follows(each, track, is_near) for each in known):
            yield track


def _follows(known: Tracklet, track: Tracklet, is_wanted: np.ndarray) -> bool:
    """Tell whether a known track has at least half of the wanted boxes of another."""
    _, rows, known_rows = np.intersect1d(
        np.array(track.times_s)[is_wanted], known.times_s, return_indices=True
    )
    overlaps = box_iou_batch(np.array(track.boxes)[is_wanted][rows], np.array(known.boxes)[known_rows])
    return 2 * np.count_nonzero(overlaps.diagonal() > _SAME_IOU) >= is_wanted.sum()
