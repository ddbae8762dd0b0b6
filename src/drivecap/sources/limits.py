"""Sizes past which a source is refused at once rather than exhausting memory."""

from drivecap.errors import InputError

MAX_LOG_DURATION_S = 3600.0
# Every track is held at every tick, which takes about 150 bytes each while a log is read.
MAX_TRACK_TICKS = 10_000_000
MAX_PICTURE_PIXELS = 80_000_000
MAX_VIDEO_HOURS = 48
# Most files are read whole, but a video is read as a stream.
MAX_FILE_GB = 2
MAX_STREAMED_FILE_GB = 500


def check_file_size(name: str, size: int, is_streamed: bool = False) -> None:
    """Refuse a file that is too large. One that is read as a stream may be much larger."""
    if size > (most_gb := MAX_STREAMED_FILE_GB if is_streamed else MAX_FILE_GB) * 1e9:
        raise InputError(f"{name} has {size / 1e9:,.1f} GB, and {most_gb} GB is the most; split it")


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


def check_track_count(tracks: int, ticks: int) -> None:
    """Refuse a log that has too many tracks for its length."""
    if tracks * ticks > MAX_TRACK_TICKS:
        raise InputError(
            f"it has {tracks:,} tracks, and a log of its length may have {MAX_TRACK_TICKS // ticks:,} "
            "at most; split it into shorter logs"
        )
