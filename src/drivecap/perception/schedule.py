"""The detector's schedule: a few times a second, and seldom while the picture stays the same."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image
from supervision import box_iou_batch

from drivecap.models.objects import ObjectDetector
from drivecap.parallel.threads import ahead
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.candidates import Detections, classes_of, road_users
from drivecap.scene import STEP_S, Footage
from drivecap.scene.camera import shrunk
from drivecap.scene.changes import SIDE_PX, ClockFinder, SmallFrame, changes
from drivecap.scene.views import SHORTEST_STILL_S

PICTURE_PX = 1280
_SMALL_PX = 640
# A small or faint road user changes too little of the picture to count, so the detector looks all the same.
_LONGEST_REST_S = 10.0
_STILL_CHECK_S = 30.0
_SAME_IOU = 0.5

NewFrame = tuple[int, float, Image.Image]  # its tick, its time and its picture


class ScheduledFrame(NamedTuple):
    """One frame, and what is to be done with it."""

    tick: int
    time_s: float
    picture: Image.Image
    small: np.ndarray  # its pixels, shrunk for following points
    is_due: bool  # tracking needs its road users
    is_still: bool  # it is as the detector last saw it


def detect_on_schedule(
    frames: Iterable[NewFrame], last_tick: int, detector: ObjectDetector, settings: PerceptionSettings
) -> Iterator[tuple[ScheduledFrame, Detections | None]]:
    """Yield each frame, with its road users if they are due. The detector works a few frames ahead."""
    find = finder(detector, settings)
    period_ticks = round(1 / (settings.detections_per_s * STEP_S))

    def detect(frame: ScheduledFrame) -> Detections | None:
        if frame.is_still or not frame.is_due:
            return None
        return find(frame.picture)

    last = None
    scheduled = _scheduled(frames, last_tick, period_ticks)
    for frame, found in ahead(detect, scheduled, detector.streams, 2 * detector.streams * period_ticks):
        last = last if found is None else found
        yield frame, last if frame.is_due else None


def confirmed_stills(
    stills: Sequence[tuple[float, float]],
    footage: Footage,
    detector: ObjectDetector,
    settings: PerceptionSettings,
) -> list[tuple[float, float]]:
    """Return the parts of still stretches in which the detector, too, keeps finding the same road users."""
    find = finder(detector, settings)

    def detect(frame: tuple[float, Image.Image] | None) -> Detections | None:
        return frame and find(frame[1])

    checks_s = [
        np.linspace(start_s, end_s - 0.5, math.ceil((end_s - start_s) / _STILL_CHECK_S) + 1).tolist()
        for start_s, end_s in stills
    ]
    frames = footage.frames(list(chain(*checks_s)), PICTURE_PX) if stills else ()
    looks = (found for _, found in ahead(detect, frames, detector.streams, 2 * detector.streams))
    parts = []
    for (start_s, end_s), times_s in zip(stills, checks_s, strict=True):
        for (before_s, before), (after_s, after) in pairwise(zip(times_s, looks, strict=False)):
            if not _are_alike(before, after, settings.sure_score):
                parts.append((start_s, before_s))
                # Tracking must get to look again after the change.
                start_s = after_s + _LONGEST_REST_S
        parts.append((start_s, end_s))
    return [(start_s, end_s) for start_s, end_s in parts if end_s - start_s >= SHORTEST_STILL_S]


def finder(detector: ObjectDetector, settings: PerceptionSettings) -> Callable[[Image.Image], Detections]:
    """Return the function that finds a picture's road users, the faint ones included."""
    classes = classes_of(detector)
    return lambda picture: road_users(detector.objects(np.asarray(picture), settings.sure_score / 2), classes)


def _are_alike(one: Detections | None, other: Detections | None, confidence_threshold: float) -> bool:
    """Tell whether each look has at least a faint box wherever the other has a sure one."""
    if one is None or other is None:
        return False
    is_same = box_iou_batch(one.boxes, other.boxes) >= _SAME_IOU
    return bool(
        is_same[one.scores >= confidence_threshold].any(axis=1).all()
        and is_same[:, other.scores >= confidence_threshold].any(axis=0).all()
    )


def _scheduled(frames: Iterable[NewFrame], last_tick: int, period_ticks: int) -> Iterator[ScheduledFrame]:
    due_tick = 0
    second = -1
    clocks = None
    watched = np.array(True)
    seen: SmallFrame | None = None
    has_rested = False  # at a later time that was due, the picture was still as it was seen
    for tick, time_s, picture in frames:
        small = shrunk(np.asarray(picture), _SMALL_PX)
        now = SmallFrame.of(tick * STEP_S, shrunk(small, SIDE_PX))
        clocks = clocks or ClockFinder(now)
        if int(now.time_s) > second:
            second = int(now.time_s)
            watched = clocks.elsewhere(now)
        is_same = seen is not None and not changes(seen, now, watched).any()
        if is_due := tick >= due_tick or tick == last_tick:
            due_tick = tick + period_ticks
            has_rested = seen is not None and is_same and now.time_s - seen.time_s < _LONGEST_REST_S
            seen = seen if has_rested else now
        yield ScheduledFrame(tick, time_s, picture, small, is_due, is_same and has_rested)


def new_frames(nearest: Iterable[tuple[float, Image.Image] | None], ticks: range) -> Iterator[NewFrame]:
    """Yield each tick that has a frame of its own, with that frame's time and picture, all of one size."""
    last_s = -np.inf
    size = None
    for tick, frame in zip(ticks, nearest, strict=True):
        # A slow camera's frame is the nearest to many ticks, and belongs to the piece that holds its time.
        if frame and frame[0] > last_s and max(round(frame[0] / STEP_S), 0) in ticks:
            last_s, picture = frame
            size = size or picture.size
            yield tick, last_s, picture if picture.size == size else picture.resize(size)
