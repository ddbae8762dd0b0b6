"""When a video starts by its camera's clock, as its name or its header tells."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from math import isfinite, nan
from pathlib import Path
from typing import NamedTuple

from drivecap.errors import InputError
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.decoding.timing import measure_timing
from drivecap.sources.video.sidecars import unix_time_s

# Such as 20250615_120000, 2025_0615_120000, 2025-06-15T12-00-00 and 250615-120000.
TIME_IN_NAME = re.compile(
    r"(?<!\d)(?:20(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_ Tt]?|(\d\d)(\d\d)(\d\d)[-_])"
    r"([0-2]\d)[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)"
)
_ZONE_STEP_S = 900
_SAME_MOMENT_S = 5


class VideoStart(NamedTuple):
    """The time of a video's first frame."""

    time_s: float  # a Unix time, if the clock showed UTC
    is_local: bool  # only the name tells it; a header claims UTC, though many cameras write local time


class Header(NamedTuple):
    """What a video file states about itself. An unreadable file has NaN and no size."""

    created_s: float = nan
    duration_s: float = nan
    size_px: tuple[int, int] | None = None


def video_start(path: Path) -> VideoStart | None:
    """Return when a video starts, or None. The name wins, since some headers tell when the file ended."""
    created_s, named_s = header_of(path).created_s, named_time_s(path.stem)
    if named_s is None:
        return VideoStart(created_s, is_local=False) if isfinite(created_s) else None
    ahead_s = (created_s - named_s + _SAME_MOMENT_S) % _ZONE_STEP_S - _SAME_MOMENT_S
    if ahead_s <= _SAME_MOMENT_S and abs(created_s - named_s) < 15 * 3600:
        return VideoStart(created_s - ahead_s, is_local=False)
    return VideoStart(named_s, is_local=True)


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
            created_s = unix_time_s((stream.metadata | container.metadata).get("creation_time", ""))
            duration_s = container.duration / 1e6 if container.duration else measure_timing(path).duration_s
            return Header(created_s, duration_s, (stream.width, stream.height))
    except InputError:
        return Header()  # Reading the video names the cause.
