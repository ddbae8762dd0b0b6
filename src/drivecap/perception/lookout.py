"""This module runs the detector a few times a second, and not at all while the picture stays the same."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from drivecap.models.objects import ObjectDetector
from drivecap.parallel.threads import ahead
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.candidates import Candidates, classes_of, road_users
from drivecap.scene import STEP_S
from drivecap.scene.changes import SIDE_PX, ClockFinder, SmallFrame, changes

_SMALL_PX = 640
# Changes can be too small or too slow to count as one.
_LONGEST_REST_S = 30.0


class Sight(NamedTuple):
    """This is one frame, and what is to be done with it."""

    tick: int
    time_s: float
    picture: Image.Image
    small: np.ndarray  # its pixels, shrunk for following points
    is_due: bool  # tracking needs its road users
    is_still: bool  # it is as the detector last saw it


def watch(
    nearest: Iterable[tuple[float, Image.Image] | None],
    ticks: range,
    detector: ObjectDetector,
    settings: PerceptionSettings,
) -> Iterator[tuple[Sight, Candidates | None]]:
    """Yield each new frame, with its road users if they are due. The detector works a few frames ahead."""
    classes = classes_of(detector)
    period_ticks = round(1 / (settings.detections_per_s * STEP_S))

    def detect(sight: Sight) -> Candidates | None:
        if sight.is_still or not sight.is_due:
            return None
        return road_users(detector.objects(np.asarray(sight.picture), settings.sure_score / 2), classes)

    last = None
    sights = _sights(nearest, ticks, period_ticks)
    for sight, found in ahead(detect, sights, detector.streams, 2 * detector.streams * period_ticks):
        last = last if found is None else found
        yield sight, last if sight.is_due else None


def _sights(
    nearest: Iterable[tuple[float, Image.Image] | None], ticks: range, period_ticks: int
) -> Iterator[Sight]:
    due_tick = 0
    second = -1
    clocks = None
    watched = np.array(True)
    seen: SmallFrame | None = None
    has_rested = False  # at a later time that was due, the picture was still as it was seen
    for tick, time_s, picture in _new_frames(nearest, ticks):
        small = _shrunk(np.asarray(picture), _SMALL_PX)
        now = SmallFrame.of(tick * STEP_S, _shrunk(small, SIDE_PX))
        clocks = clocks or ClockFinder(now)
        if int(now.time_s) > second:
            second = int(now.time_s)
            watched = clocks.elsewhere(now)
        is_same = seen is not None and not changes(seen, now, watched).any()
        if is_due := tick >= due_tick or tick == ticks[-1]:
            due_tick = tick + period_ticks
            has_rested = seen is not None and is_same and now.time_s - seen.time_s < _LONGEST_REST_S
            seen = seen if has_rested else now
        yield Sight(tick, time_s, picture, small, is_due, is_same and has_rested)


def _new_frames(
    nearest: Iterable[tuple[float, Image.Image] | None], ticks: range
) -> Iterator[tuple[int, float, Image.Image]]:
    """Yield each tick that has a frame of its own, with that frame's time and picture, all of one size."""
    last_s = -np.inf
    size = None
    for tick, frame in zip(ticks, nearest, strict=True):
        # A slow camera's frame is the nearest to many ticks, and belongs to the piece that holds its time.
        if frame and frame[0] > last_s and max(round(frame[0] / STEP_S), 0) in ticks:
            last_s, picture = frame
            size = size or picture.size
            yield tick, last_s, picture if picture.size == size else picture.resize(size)


def _shrunk(pixels: np.ndarray, longest_side_px: int) -> np.ndarray:
    scale = longest_side_px / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
