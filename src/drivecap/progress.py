"""Progress of long work: an estimate of its time, and bars for a terminal or for the app."""

import io
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from tqdm import tqdm

from drivecap.files import digest, read_json, write_json

_log = logging.getLogger(__name__)

_WORTH_SAYING_S = 3
# All work that is timed begins by loading a model.
_LOADING_S = 8

# A watcher is told what is being done, and the share of it that is finished if that is known.
Watcher = Callable[[str, float | None], None]

_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class _Watched(tqdm):
    def __init__(self, watcher: Watcher, *arguments: Any, **options: Any) -> None:
        self._watcher = watcher
        options.update(file=io.StringIO(), delay=0, disable=False)
        super().__init__(*arguments, **options)

    def display(self, *_: Any, **__: Any) -> None:
        self._watcher(self.desc, self.n / self.total if self.total else None)


def progress_bar(*arguments: Any, is_wanted: bool = True, **options: Any) -> tqdm:
    """Return a `tqdm` that stays out of a log to which standard error is redirected."""
    if is_wanted and (watcher := _WATCHER.get()):
        return _Watched(watcher, *arguments, **options)
    options["disable"] = None if is_wanted else True
    return tqdm(*arguments, **options)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Send the progress of this thread's work to `watcher` in place of the terminal."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


@contextmanager
def paced(records: Path, work: str, count: int, kind: object, typical_s: float) -> Iterator[None]:
    """Say how long `count` items of `work` will take, at the last pace of their `kind` if known.

    The paces are kept in the folder `records`.
    """
    record = records / f"{digest(kind)}.json"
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
