"""Opening a video file, and choosing the streams in it that are footage."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from drivecap.errors import InputError
from drivecap.sources.decoding.recognition import is_unfinished_mp4
from drivecap.sources.limits import check_file_size, check_picture_size

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

_UNSTATED_RATE_HZ = 25
# These hold no display times. FFmpeg makes some up, and makes them up differently after a seek.
_BARE_FORMATS = ("h264", "hevc", "mjpeg", "mpegvideo")
_UNSTAMPED_FORMATS = ("avi", *_BARE_FORMATS)
_PACKETS_TO_FIND_CAMERAS = 3000


@contextmanager
def opened(path: Path) -> Iterator["InputContainer"]:
    """Open a video file. An FFmpeg error inside the block becomes an InputError that names the cause."""
    import av  # This takes a tenth of a second, which `drivecap detect` need not pay for most logs.

    if path.is_file():
        check_file_size(path.name, path.stat().st_size, is_streamed=True)
    try:
        # A playlist under a video's name must not make FFmpeg open an address.
        with av.open(
            str(path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="replace"
        ) as container:
            if not container.streams.video:
                raise InputError(_cause(path, "it has no video stream"))
            yield container
    except av.FFmpegError as error:
        raise InputError(_cause(path, f"it is not a readable video ({error.strerror})")) from error


def _cause(path: Path, general_cause: str) -> str:
    if is_unfinished_mp4(path):
        return (
            "it is an unfinished MP4 with no index, as a power cut or an interrupted copy leaves one; "
            "copy it again, or repair it"
        )
    return general_cause


def camera_streams(path: Path, container: "InputContainer") -> list["VideoStream"]:
    """Return the video streams of the open file at `path` that are footage, and not a cover picture."""
    from av.stream import Disposition

    covers = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & covers]
    if len(streams) > 1:
        moving = _moving_streams(path, [stream.index for stream in streams])
        streams = [stream for stream in streams if stream.index in moving] or streams[:1]
    if not streams:
        raise InputError("it has a cover picture but no video stream")
    for stream in streams:
        check_picture_size(path.name, (stream.width, stream.height))
    return streams


def _moving_streams(path: Path, indexes: list[int]) -> set[int]:
    """Return the streams that hold more than one picture. Some writers do not mark a cover as one."""
    with opened(path) as container:
        counts = Counter({index: container.streams[index].frames for index in indexes})
        uncounted = [index for index in indexes if not counts[index]]
        if uncounted:
            for packet in islice(container.demux(streams=uncounted), _PACKETS_TO_FIND_CAMERAS):
                counts[packet.stream.index] += bool(packet.size)
                if all(counts[index] > 1 for index in uncounted):
                    break
    return {index for index in indexes if counts[index] > 1}


@contextmanager
def opened_stream(path: Path, index: int | None = None) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """Open the stream with this index for decoding, or the file's first camera if there is no index."""
    with opened(path) as container:
        if index is None:
            stream = camera_streams(path, container)[0]
        else:
            stream = next(stream for stream in container.streams.video if stream.index == index)
        stream.thread_type = "AUTO"
        yield container, stream


def stream_period_s(stream: "VideoStream") -> float:
    """Return the time between frames that a stream states."""
    return float(1 / (stream.guessed_rate or stream.average_rate or _UNSTATED_RATE_HZ))


def has_display_stamps(container: "InputContainer") -> bool:
    """Return whether the file's format stores the time at which each frame is shown."""
    return container.format.name not in _UNSTAMPED_FORMATS


def is_bare_stream(container: "InputContainer") -> bool:
    """Return whether the file has no container, and so no clock before its first key frame."""
    return container.format.name in _BARE_FORMATS


def first_stamp_s(stream: "VideoStream") -> float | None:
    """Return the stamp at which a stream starts, whether or not its first frames can be decoded."""
    if stream.start_time is None or not stream.time_base:
        return None
    return float(stream.start_time * stream.time_base)
