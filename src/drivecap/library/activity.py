"""An estimate of how much of some footage is busy, since still footage costs the models little."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from drivecap.errors import InputError
from drivecap.library.recordings import Recording
from drivecap.scene.activity import Activity, sampled

_RECORDINGS_SAMPLED = 6
# Shorter footage is done before a guess would help.
_SHORT_S = 120.0
_STILL_COST = 0.02
# Tracking a second of busy footage typically takes this many seconds.
TRACKING_PACE = 0.2


def busy_seconds(recordings: Sequence[Recording], with_scan: bool = False) -> int:
    """Return how many seconds of busy footage would take as long as all of these.

    `with_scan` counts the decoding of still footage too, which is most of its cost if its frames are large.
    """
    long_ones = [each for each in recordings if each.duration_s > _SHORT_S]
    samples = [_sample(each) for each in long_ones[:: max(1, len(long_ones) // _RECORDINGS_SAMPLED)]]
    busy, decoding_pace = np.mean(samples or [Activity(1, 0)], axis=0)
    share = busy + (1 - busy) * (_STILL_COST + with_scan * decoding_pace / TRACKING_PACE)
    return round(sum(each.duration_s * (share if each.duration_s > _SHORT_S else 1) for each in recordings))


def _sample(recording: Recording) -> Activity:
    with suppress(InputError, OSError, StopIteration):  # The work itself names the cause.
        return sampled(next(iter(recording.scene().footage.values())), recording.duration_s)
    return Activity(1.0, 0.0)
