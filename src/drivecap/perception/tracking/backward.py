"""Tracks extended back from their first confident detection, while fainter ones confirm them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from supervision import box_iou_batch

from drivecap.perception.flow import propagate_boxes
from drivecap.perception.tracking.candidates import FOUR_WHEELED, Detections
from drivecap.perception.tracking.tracklets import Tracklet

_SAME_IOU = 0.3
_TAKEN_IOU = 0.5
# The detector may miss it once on the way.
_LONGEST_UNCONFIRMED_S = 0.65
_PACE_OVER_FRAMES = 4


def extend_backward(
    tracks: Sequence[Tracklet],
    times_s: Sequence[float],
    grays: Sequence[np.ndarray],
    detections: Sequence[Detections | None],
) -> None:
    """Give the tracks their earlier boxes, given each frame's time, picture and detections."""
    taken = defaultdict(list)
    beginning = defaultdict(list)
    for track in tracks:
        beginning[track.times_s[0]].append(track)
        for time_s, box in zip(track.times_s, track.boxes, strict=True):
            taken[time_s].append(box)
    followed: list[Tracklet] = []
    for frame in range(len(times_s) - 1, 0, -1):
        followed += beginning[times_s[frame]]
        carried = propagate_boxes(
            grays[frame], grays[frame - 1], np.reshape([each.boxes[0] for each in followed], (-1, 4))
        )
        time_s = times_s[frame - 1]
        for track, box in zip(followed, carried, strict=True):
            box = box if np.isfinite(box[0]) else _at_its_pace(track, time_s)
            box, score = _confirmed(track, box, detections[frame - 1])
            is_recent = track.times_s[_first_detected(track)] - time_s <= _LONGEST_UNCONFIRMED_S
            is_in_view = (box[2:] > box[:2]).all()
            if is_recent and is_in_view and _overlaps(box, taken[time_s]).max(initial=0) < _TAKEN_IOU:
                track.times_s.insert(0, time_s)
                track.boxes.insert(0, box)
                track.scores.insert(0, score)
                taken[time_s].append(box)
        followed = [track for track in followed if track.times_s[0] == time_s]
    for track in tracks:
        unconfirmed = _first_detected(track)
        del track.times_s[:unconfirmed], track.boxes[:unconfirmed], track.scores[:unconfirmed]


def _first_detected(track: Tracklet) -> int:
    return int(np.isfinite(track.scores).argmax())


def _at_its_pace(track: Tracklet, time_s: float) -> np.ndarray:
    """Return where a track would have been just before its start. Flow loses dark and swinging shapes."""
    later = min(_PACE_OVER_FRAMES, len(track.boxes) - 1)
    step = (track.boxes[later] - track.boxes[0]).reshape(2, 2).mean(axis=0)
    share = (time_s - track.times_s[0]) / (track.times_s[later] - track.times_s[0]) if later else 0
    return (track.boxes[0] + share * np.tile(step, 2)).clip(0, 1)


def _confirmed(track: Tracklet, box: np.ndarray, found: Detections | None) -> tuple[np.ndarray, float]:
    """Return the detection at a carried box with its score, or else that box with NaN."""
    if found is None:
        return box, np.nan
    alike = found.select(np.isin(found.classes, FOUR_WHEELED) == (track.votes.argmax() in FOUR_WHEELED))
    overlaps = _overlaps(box, list(alike.boxes))
    if overlaps.max(initial=0) < _SAME_IOU:
        return box, np.nan
    return alike.boxes[overlaps.argmax()], alike.scores[overlaps.argmax()]


def _overlaps(box: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    return box_iou_batch(box[None], np.reshape(others, (-1, 4)))[0]
