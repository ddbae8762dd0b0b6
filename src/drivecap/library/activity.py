"""This module guesses how much of some footage is busy, since still footage costs the models little."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from drivecap.errors import InputError
from drivecap.library.recordings import Recording
from drivecap.scene.changes import SIDE_PX, SmallFrame, changes

_RECORDINGS_SAMPLED = 6
_LOOKS = 10
# Shorter footage is done before a guess would help. A file that cannot be sought in is looked at this far.
_SHORT_S = 120.0
_STILL_COST = 0.1


def busy_seconds(recordings: Sequence[Recording]) -> int:
    """Return how many seconds of busy footage would take as long as all of these."""
    long_ones = [each for each in recordings if each.duration_s > _SHORT_S]
    sampled = long_ones[:: max(1, len(long_ones) // _RECORDINGS_SAMPLED)]
    share = max(_STILL_COST, float(np.mean([_busy_share(each) for each in sampled] or [1])))
    return round(sum(each.duration_s * (share if each.duration_s > _SHORT_S else 1) for each in recordings))


def _busy_share(recording: Recording) -> float:
    with suppress(InputError, OSError, StopIteration):  # The work itself names the cause.
        footage = next(iter(recording.scene().footage.values()))
        span_s = recording.duration_s if getattr(footage, "seekable", True) else _SHORT_S
        times_s = np.add.outer(np.linspace(0, span_s - 2, _LOOKS), (0, 1)).ravel().tolist()
        frames = [
            frame and SmallFrame.of(frame[0], np.asarray(frame[1]))
            for frame in footage.frames(times_s, SIDE_PX)
        ]
        pairs = zip(frames[::2], frames[1::2], strict=True)
        return float(
            np.mean([bool(before and after and _has_changed(before, after)) for before, after in pairs])
        )
    return 1.0


def _has_changed(before: SmallFrame, after: SmallFrame) -> bool:
    return before.pixels.shape != after.pixels.shape or bool(changes(before, after, ~after.clock_band).any())
