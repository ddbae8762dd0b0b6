"""A few looks at footage, which tell whether it is busy or quiet."""

import time
from typing import NamedTuple

import numpy as np

from drivecap.scene.camera import Footage
from drivecap.scene.changes import SIDE_PX, SmallFrame, changes

# A look can cost the decoding of ten seconds.
_LOOK_EVERY_S = 120
_MOST_LOOKS = 10
# A file that cannot be sought in is looked at this far.
_UNSOUGHT_S = 120.0


class Activity(NamedTuple):
    """How much happens in some footage."""

    busy_share: float
    decoding_pace: float  # how long decoding one of its seconds takes

    @property
    def is_quiet(self) -> bool:
        """Whether finding its still stretches first saves more than it costs."""
        return self.busy_share <= 0.5


def sampled(footage: Footage, duration_s: float) -> Activity:
    """Return the activity of footage, from pairs of frames that lie a second apart."""
    span_s = duration_s if getattr(footage, "seekable", True) else min(duration_s, _UNSOUGHT_S)
    count = min(1 + int(duration_s / _LOOK_EVERY_S), _MOST_LOOKS)
    times_s = np.add.outer(np.linspace(0, span_s - 2, count), (0, 1)).ravel().tolist()
    frames = (
        frame and SmallFrame.of(frame[0], np.asarray(frame[1])) for frame in footage.frames(times_s, SIDE_PX)
    )
    looks = []
    for before in frames:
        started_s = time.perf_counter()
        after = next(frames)
        looks.append(
            (bool(before and after and _has_changed(before, after)), time.perf_counter() - started_s)
        )
    return Activity(*np.mean(looks, axis=0).tolist())


def _has_changed(before: SmallFrame, after: SmallFrame) -> bool:
    return before.pixels.shape != after.pixels.shape or bool(changes(before, after, ~after.clock_band).any())
