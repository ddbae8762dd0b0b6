"""Saying how long work will take before it starts."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from drivecap.files import digest, read_json, write_json
from drivecap.library.folder import Library

_log = logging.getLogger(__name__)

_WORTH_SAYING_S = 3
# All such work begins by loading a model.
_LOADING_S = 8


@contextmanager
def paced(library: Library, work: str, count: int, kind: object, typical_s: float) -> Iterator[None]:
    """Say how long `count` items of `work` will take, at the last pace of their `kind` if known."""
    record = library.root / "02_intermediate" / "pace" / f"{digest(kind)}.json"
    each_s, basis = (read_json(record), "the last run's") if record.exists() else (typical_s, "a typical")
    if count * each_s >= _WORTH_SAYING_S:
        _log.info("%s: about %s at %s pace.", work, spoken_duration(_LOADING_S + count * each_s), basis)
    started_s = time.monotonic()
    yield
    # Loading a model would swamp the pace of a short job.
    if count >= 10:
        write_json(record, (time.monotonic() - started_s) / count)


def spoken_duration(seconds: float) -> str:
    """Return a rough length of time, such as "3 min"."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
