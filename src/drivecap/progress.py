"""Progress bars, which are drawn only on a terminal, or handed to whoever watches the work."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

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
