"""Video files, decoded as a stream and sampled by time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from drivecap.errors import InputError
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset(
    {
        ".264",
        ".avi",
        ".h264",
        ".m2ts",
        ".m4v",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpeg",
        ".mpg",
        ".mts",
        ".ts",
        ".webm",
    }
)
# Traffic cameras can be as slow as a frame a second.
_MAX_OFFSET_S = 1.0
_UNSTATED_RATE_HZ = 25


def read_video(path: Path, log_id: str) -> Scene:
    return Scene(log_id, _duration_s(path), footage={FRONT: VideoFile(path)})


@dataclass(frozen=True)
class VideoFile:
    path: Path
    start_s: float = 0.0  # the scene's time at the first frame

    def frames(
        self, times_s: Sequence[float], longest_side_px: int
    ) -> Iterator[tuple[float, Image.Image] | None]:
        with _opened(self.path) as (container, stream):
            decoded = _timed_frames(container, stream, self.start_s)
            current, upcoming = next(decoded, None), next(decoded, None)
            if current is None:
                raise InputError("it holds no frame that can be decoded")
            for time_s in times_s:
                while upcoming and abs(upcoming[0] - time_s) <= abs(current[0] - time_s):
                    current, upcoming = upcoming, next(decoded, None)
                if abs(current[0] - time_s) > _MAX_OFFSET_S:
                    yield None
                else:
                    yield current[0], _picture(current[1], stream, longest_side_px)


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av  # a tenth of a second that `drivecap detect` need not pay for logs

    try:
        # A playlist under a video's name must not make FFmpeg open an address.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise InputError("it has no video stream")
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f"it is not a readable video ({error.strerror})") from error


def _period_s(stream: "VideoStream") -> float:
    return float(1 / (stream.guessed_rate or stream.average_rate or _UNSTATED_RATE_HZ))


def _timed_frames(
    container: "InputContainer", stream: "VideoStream", start_s: float
) -> Iterator[tuple[float, "VideoFrame"]]:
    """Frames with rising times. Where a stamp is missing or runs backward, one period passes."""
    time_s, last_stamp_s = start_s - _period_s(stream), None
    for frame in container.decode(stream):
        stamp_s = frame.time
        if stamp_s is not None and last_stamp_s is not None and stamp_s > last_stamp_s:
            time_s += stamp_s - last_stamp_s
        else:
            time_s += _period_s(stream)
        last_stamp_s = stamp_s
        yield time_s, frame


def _duration_s(path: Path) -> float:
    """Measured from the packets, since a header can be missing or wrong."""
    with _opened(path) as (container, stream):
        period_s, stated_frames = _period_s(stream), stream.frames
        duration_s, count, last_stamp = 0.0, 0, None
        for packet in container.demux(stream):
            if not packet.size or packet.is_discard:
                stated_frames -= packet.is_discard
                continue
            stamp = packet.dts
            if stamp is not None and last_stamp is not None and stamp > last_stamp and packet.time_base:
                duration_s += float((stamp - last_stamp) * packet.time_base)
            else:
                duration_s += period_s
            count, last_stamp = count + 1, stamp
        indexed = "mp4" in container.format.name
    if not count:
        raise InputError("it holds no frames")
    if indexed and count < stated_frames - 1:
        raise InputError(f"it is cut short: {count} of its {stated_frames} frames are there")
    return duration_s


def _picture(frame: "VideoFrame", stream: "VideoStream", longest_side_px: int) -> Image.Image:
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(1.0, longest_side_px / max(width, frame.height))
    image = frame.to_image(
        width=max(1, round(width * scale)), height=max(1, round(frame.height * scale)), interpolation="AREA"
    )
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image
