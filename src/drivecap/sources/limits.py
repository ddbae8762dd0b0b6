"""The sizes past which a source is refused at once, before it exhausts memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drivecap.errors import InputError

MAX_LOG_DURATION_S = 24 * 3600.0
# Samples wait on disk, but each track's id and size stay in memory.
MAX_TRACKS = 1_000_000
_SPARSEST_POSES_S = 4.0
MAX_PICTURE_PIXELS = 80_000_000
MAX_VIDEO_HOURS = 48
# Videos and a log's long tables are read as streams. Other files are read whole, and JSON then takes about
# 14 times its size.
MAX_FILE_GB = 0.2
MAX_STREAMED_FILE_GB = 500
# Poses stay in memory. This many last 11 hours at 100 a second.
MAX_POSES = 4_000_000
# These hold for a table that is read whole, such as labels.
MAX_TABLE_MB = 200
MAX_TABLE_ROWS = 1_000_000
MAX_UNPACKED_MB = 400
MAX_COLUMNS = 2000
MAX_LINE_CHARACTERS = 2**20


def check_file_size(name: str, size: int, is_streamed: bool = False) -> None:
    """Refuse a file that is too large. One that is read as a stream may be much larger."""
    if size > (most_gb := MAX_STREAMED_FILE_GB if is_streamed else MAX_FILE_GB) * 1e9:
        raise InputError(f"{name} has {round(size / 1e9, 3):,} GB, and {most_gb} GB is the most; split it")


@contextmanager
def reading(path: Path, is_streamed: bool = False, name: str = "") -> Iterator[tuple[int, int]]:
    """Refuse a file that is too large, and name any failure to read it within the block.

    What it yields is the file's size and time of change, which serve as the key of a cache.
    """
    name = name or path.name
    try:
        stat = path.stat()
        check_file_size(name, stat.st_size, is_streamed)
        yield stat.st_size, stat.st_mtime_ns
    except FileNotFoundError as error:
        raise InputError(f"{name} is missing") from error
    except OSError as error:
        raise InputError(f"{name} cannot be read ({error.strerror})") from error


def check_table_size(name: str, size: int, rows: int = 0) -> None:
    """Refuse a table that is too large to read whole, by the bytes of its file or of its cells."""
    if size > MAX_TABLE_MB * 1e6 or rows > MAX_TABLE_ROWS:
        raise InputError(
            f"{name} is too large; it may have {MAX_TABLE_ROWS:,} rows and {MAX_TABLE_MB} MB at most"
        )


def check_unpacked_size(name: str, size: int) -> None:
    """Refuse a compressed file whose columns take too much memory."""
    if size > MAX_UNPACKED_MB * 1e6:
        raise InputError(f"{name} unpacks to over {MAX_UNPACKED_MB} MB, which is the most; split it")


def check_pose_count(name: str, count: int) -> None:
    """Refuse a table that has too many poses."""
    if count > MAX_POSES:
        raise InputError(f"{name} has over {MAX_POSES:,} poses, which is the most; ten a second are enough")


def check_video_length(duration_s: float) -> None:
    """Refuse a video that lasts too long."""
    if duration_s > MAX_VIDEO_HOURS * 3600:
        raise InputError(f"it lasts over {MAX_VIDEO_HOURS} hours, which is the most for a video; split it")


def check_picture_size(name: str, size: tuple[int, int]) -> None:
    """Refuse a picture that has too many pixels."""
    if size[0] * size[1] > MAX_PICTURE_PIXELS:
        raise InputError(f"{name} has {size[0]} x {size[1]} pixels, and {MAX_PICTURE_PIXELS:,} is the most.")


def check_duration(duration_s: float) -> float:
    """Return a log's duration, and refuse one that is too long."""
    if duration_s > MAX_LOG_DURATION_S:
        raise InputError(
            f"its times span {duration_s:,.0f} s, and a log may last {MAX_LOG_DURATION_S:,.0f} s at most; "
            "check their unit, or split it"
        )
    return duration_s


def check_pose_rate(duration_s: float, poses: int) -> None:
    """Refuse a long log with very few poses, since its times are then in the wrong unit or one is stray."""
    if duration_s > 3600 and duration_s > poses * _SPARSEST_POSES_S:
        raise InputError(
            f"its times span {duration_s:,.0f} s with only {poses:,} poses; check their unit, "
            "and that no row has a stray time"
        )


def check_track_count(tracks: int) -> None:
    """Refuse a log that has too many tracks."""
    if tracks > MAX_TRACKS:
        raise InputError(
            f"it has {tracks:,} tracks, and a log may have {MAX_TRACKS:,} at most; "
            "check that a road user keeps its id, or split the log"
        )
