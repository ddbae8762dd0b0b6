"""What a video's name and header say of its time and size."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from math import nan
from pathlib import Path
from typing import NamedTuple

from drivecap.errors import InputError
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.decoding.timing import measure_timing

# Such as 20250615_120000, 2025_0615_120000, 2025-06-15T12-00-00 and 250615-120000.
TIME_IN_NAME = re.compile(
    r"(?<!\d)(?:20(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_. Tt]{0,3}| at )|(\d\d)(\d\d)(\d\d)[-_])"
    r"([0-2]\d)[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)"
)
_CREATION_KEYS = ("com.apple.quicktime.creationdate", "creation_time")


class Header(NamedTuple):
    """What a video file states about itself. An unreadable file has NaN and no size."""

    created: tuple[str, ...] = ()  # the times of its creation, as written
    duration_s: float = nan
    size_px: tuple[int, int] | None = None
    comment: str = ""


def named_time_s(stem: str) -> float | None:
    """Return the date and time in a file's name as if they were in UTC, or None."""
    if not (match := TIME_IN_NAME.search(stem)):
        return None
    try:
        moment = datetime.strptime("".join(filter(None, match.groups())), "%y%m%d%H%M%S")
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp()


def header_of(path: Path) -> Header:
    """Return what a video states about itself. Each version of a file is opened once."""
    try:
        stat = path.stat()
        return _header(path, stat.st_size, stat.st_mtime_ns)
    except OSError:
        return Header()


@lru_cache(maxsize=20_000)
def _header(path: Path, _size: int, _modified_ns: int) -> Header:
    try:
        with opened_stream(path) as (container, stream):
            metadata = stream.metadata | container.metadata
            created = tuple(metadata.get(key, "").strip() for key in _CREATION_KEYS)
            duration_s = container.duration / 1e6 if container.duration else measure_timing(path).duration_s
            return Header(created, duration_s, (stream.width, stream.height), metadata.get("comment", ""))
    except InputError:
        return Header()  # Reading the video names the cause.
