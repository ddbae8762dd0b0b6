"""The names of a folder's files. Thousands of videos can share one listing."""

import os
import time
from functools import lru_cache
from pathlib import Path


def names_in(folder: Path) -> frozenset[str]:
    """Return the names of the files in a folder, or none if it cannot be listed."""
    try:
        changed_ns = folder.stat().st_mtime_ns
        # A folder's time is too coarse to show a second change that follows at once.
        is_settled = time.time_ns() - changed_ns > 3e9
        return (_names if is_settled else _names.__wrapped__)(folder, changed_ns)
    except OSError:
        return frozenset()


@lru_cache(maxsize=64)
def _names(folder: Path, _changed_ns: int) -> frozenset[str]:
    with os.scandir(folder) as entries:
        return frozenset(each.name for each in entries if each.is_file())
