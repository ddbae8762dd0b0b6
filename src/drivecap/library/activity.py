"""An estimate of how much of some footage is busy, since still footage costs the models little."""

import time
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
_STILL_COST = 0.02
# Tracking a second of busy footage typically takes this many seconds.
TRACKING_PACE = 0.4


def busy_seconds(recordings: Sequence[Recording], with_scan: bool = False) -> int:
    """Return how many seconds of busy footage would take as long as all of these.

    `with_scan` counts the decoding of still footage too, which is most of its cost if its frames are large.
    """
    long_ones = [each for each in recordings if each.duration_s > _SHORT_S]
    samples = [_sample(each) for each in long_ones[:: max(1, len(long_ones) // _RECORDINGS_SAMPLED)]]
    busy, decoding_pace = np.mean(samples or [(1, 0)], axis=0)
    share = busy + (1 - busy) * (_STILL_COST + with_scan * decoding_pace / TRACKING_PACE)
    return round(sum(each.duration_s * (share if each.duration_s > _SHORT_S else 1) for each in recordings))


def _sample(recording: Recording) -> tuple[float, float]:
    """Return the share of a recording that is busy, and how long decoding one of its seconds takes."""
    with suppress(InputError, OSError, StopIteration):  # The work itself names the cause.
        footage = next(iter(recording.scene().footage.values()))
        span_s = recording.duration_s if getattr(footage, "seekable", True) else _SHORT_S
        times_s = np.add.outer(np.linspace(0, span_s - 2, _LOOKS), (0, 1)).ravel().tolist()
        frames = (
            frame and SmallFrame.of(frame[0], np.asarray(frame[1]))
            for frame in footage.frames(times_s, SIDE_PX)
        )
        looks = []
        for before in frames:
            started_s = time.perf_counter()
            after = next(frames)
            looks.append(
                (bool(before and after and _has_changed(before, after)), time.perf_counter() - started_s)
            )
        busy, decoding_pace = np.mean(looks, axis=0)
        return float(busy), float(decoding_pace)
    return 1.0, 0.0


def _has_changed(before: SmallFrame, after: SmallFrame) -> bool:
    return before.pixels.shape != after.pixels.shape or bool(changes(before, after, ~after.clock_band).any())
