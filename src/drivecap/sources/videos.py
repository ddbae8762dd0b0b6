"""Video files, decoded as a stream and sampled by time. Any format may use them as its footage."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from drivecap.errors import InputError
from drivecap.sources.limits import check_file_size, check_picture_size, check_video_length

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

_log = logging.getLogger(__name__)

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
_WORTH_SEEKING_S = 10.0


def is_video(name: str) -> bool:
    """Return whether a file's name has a video's suffix and is not hidden."""
    return not name.startswith(".") and Path(name).suffix.lower() in VIDEO_SUFFIXES


def plays_in_browsers(path: Path) -> bool:
    """Return whether a browser shows the file as it is, with the same times as ours."""
    with _opened(path) as (container, stream):
        return (
            path.suffix.lower() in (".mp4", ".m4v")
            and "mp4" in container.format.name
            and stream.codec_context.name == "h264"
            and stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
            and (stream.start_time or 0) * (stream.time_base or 0) < 0.2
        )


def frame_period_s(path: Path) -> float:
    """Return the time between two frames, by the rate that the file states."""
    with _opened(path) as (_, stream):
        return _period_s(stream)


@dataclass(frozen=True)
class VideoFile:
    """Gives footage from a video file."""

    path: Path
    start_s: float = 0.0  # the scene's time at the first frame
    seekable: bool = False  # its stamps tell the time, so frames need not be counted from the start
    # Whether to repeat a frame through a gap, as a player does. Beside a log's tracks that would mislead.
    fills_gaps: bool = False

    def frames(
        self, times_s: Sequence[float], longest_side_px: int
    ) -> Iterator[tuple[float, Image.Image] | None]:
        """Yield the nearest frame and its time for each of the rising `times_s`, or None if none is near."""
        from av.video.reformatter import VideoReformatter

        with _opened(self.path) as (container, stream):
            decoded = _timed_frames(container, stream, self.start_s)
            current, upcoming = next(decoded, None), next(decoded, None)
            if current is None:
                raise InputError("it holds no frame that can be decoded")
            scaler = VideoReformatter()  # setting one up takes longer than using it
            first_stamp_s = current[1].time if self.seekable else None
            for time_s in times_s:
                if first_stamp_s is not None and upcoming and time_s - upcoming[0] > _WORTH_SEEKING_S:
                    decoded = self._from_before(container, stream, time_s, first_stamp_s)
                    current, upcoming = next(decoded, current), next(decoded, None)
                while upcoming and abs(upcoming[0] - time_s) <= abs(current[0] - time_s):
                    if self.fills_gaps and upcoming[0] > time_s + _MAX_OFFSET_S:
                        break
                    current, upcoming = upcoming, next(decoded, None)
                is_in_gap = self.fills_gaps and upcoming is not None and current[0] <= time_s
                if abs(current[0] - time_s) > _MAX_OFFSET_S and not is_in_gap:
                    yield None
                else:
                    yield current[0], _picture(current[1], stream, longest_side_px, scaler)

    def _from_before(
        self, container: "InputContainer", stream: "VideoStream", time_s: float, first_stamp_s: float
    ) -> Iterator[tuple[float, "VideoFrame"]]:
        """Yield frames from `time_s` or earlier. A seek can miss silently, so each one is checked."""
        from av import FFmpegError

        stamp_s = time_s - self.start_s + first_stamp_s
        early_s = 0.0
        while stamp_s - early_s > first_stamp_s:
            with suppress(FFmpegError):
                container.seek(int((stamp_s - early_s) / float(stream.time_base or 1)), stream=stream)
                frames = _decoded(container, stream)
                landed = next(frames, None)
                if landed and landed.key_frame and landed.time is not None and landed.time <= stamp_s:
                    start_s = self.start_s + landed.time - first_stamp_s
                    yield from _with_times(chain([landed], frames), _period_s(stream), start_s)
                    return
            early_s = max(2.0, early_s * 4)
        with _opened(self.path) as (container, stream):
            yield from _timed_frames(container, stream, self.start_s)


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av  # a tenth of a second that `drivecap detect` need not pay for logs

    if path.is_file():
        check_file_size(path.name, path.stat().st_size, is_streamed=True)
    try:
        # A playlist under a video's name must not make FFmpeg open an address.
        with av.open(
            str(path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="replace"
        ) as container:
            if not container.streams.video:
                raise InputError("it has no video stream")
            stream = container.streams.video[0]
            check_picture_size(path.name, (stream.width, stream.height))
            stream.thread_type = "AUTO"
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(f"it is not a readable video ({error.strerror})") from error


def _period_s(stream: "VideoStream") -> float:
    return float(1 / (stream.guessed_rate or stream.average_rate or _UNSTATED_RATE_HZ))


def _decoded(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
    """Yield the frames that can be decoded. A damaged packet costs only those that depend on it."""
    from av import InvalidDataError

    is_avi = container.format.name == "avi"
    for packet in container.demux(stream):
        with suppress(InvalidDataError):
            for frame in packet.decode():
                # AVI stamps frames in the order of decoding, which is not that of display.
                frame.pts = frame.dts if is_avi else frame.pts
                yield frame


def _timed_frames(
    container: "InputContainer", stream: "VideoStream", start_s: float
) -> Iterator[tuple[float, "VideoFrame"]]:
    return _with_times(_decoded(container, stream), _period_s(stream), start_s)


def _with_times(
    frames: Iterator["VideoFrame"], period_s: float, start_s: float
) -> Iterator[tuple[float, "VideoFrame"]]:
    """Yield frames with rising times. Where a stamp is missing or runs backward, one period passes."""
    time_s = start_s - period_s
    last_stamp_s = None
    for frame in frames:
        stamp_s = frame.time
        if stamp_s is not None and last_stamp_s is not None and stamp_s > last_stamp_s:
            time_s += stamp_s - last_stamp_s
        else:
            time_s += period_s
        last_stamp_s = stamp_s
        yield time_s, frame


@dataclass
class _Recording:
    """Sums up a run of packets on one clock. The clock restarts where recordings were joined."""

    frames: int = 0
    first_s: float = math.inf
    last_s: float = -math.inf
    all_stamped: bool = True

    def add(self, packet: "Packet") -> None:
        """Count a packet, and widen the span of time to include it."""
        self.frames += 1
        # Decoding stamps lag behind display stamps by a few frames; at a variable rate, by seconds.
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or not packet.time_base:
            self.all_stamped = False
        else:
            stamp_s = float(stamp * packet.time_base)
            self.first_s, self.last_s = min(self.first_s, stamp_s), max(self.last_s, stamp_s)

    def duration_s(self, period_s: float) -> float:
        """Return how long the packets last, by their stamps or else by their number."""
        return max(self.last_s - self.first_s + period_s, 0 if self.all_stamped else self.frames * period_s)


class Timing(NamedTuple):
    """Says how long a video lasts, and whether its time stamps can be used for seeking."""

    duration_s: float
    on_one_clock: bool


def measure_timing(path: Path) -> Timing:
    """Measure a video's length from its packets, since a header can be missing or wrong."""
    with _opened(path) as (container, stream):
        period_s = _period_s(stream)
        stated_frames = stream.frames
        recordings = [_Recording()]
        last_dts = None
        if indexed := "mp4" in container.format.name:  # only there can the header be trusted
            check_video_length(float((stream.duration or 0) * (stream.time_base or 0)))
        for packet in container.demux(stream):
            if not packet.size or packet.is_discard:
                stated_frames -= packet.is_discard
                continue
            if packet.dts is not None and last_dts is not None and packet.dts < last_dts:
                recordings.append(_Recording())
            last_dts = last_dts if packet.dts is None else packet.dts
            recordings[-1].add(packet)
            check_video_length(recordings[-1].duration_s(period_s))
        stated_s = 0.0
        if container.format.name == "avi":
            stated_s = float(stream.frames * (stream.time_base or 0))
        elif "matroska" in container.format.name:
            stated_s = (container.duration or 0) / 1e6 - min(recordings[0].first_s, 1e9)
        # AVI and raw streams hold no display times; FFmpeg makes some up, differently after a seek.
        stamped = container.format.name not in ("avi", "h264", "hevc")
    count = sum(recording.frames for recording in recordings)
    if not count:
        raise InputError("it holds no frames")
    if indexed and count < stated_frames - 1:
        raise InputError(f"it is cut short: {count} of its {stated_frames} frames are there")
    duration_s = sum(recording.duration_s(period_s) for recording in recordings)
    check_video_length(duration_s)
    if duration_s < 0.9 * stated_s - 1:
        _log.warning("%s seems cut short: %.0f of its %.0f s are there.", path, duration_s, stated_s)
    return Timing(duration_s, stamped and len(recordings) == 1 and recordings[0].all_stamped)


def _picture(
    frame: "VideoFrame", stream: "VideoStream", longest_side_px: int, scaler: "VideoReformatter"
) -> Image.Image:
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(1.0, longest_side_px / max(width, frame.height))
    size_px = max(1, round(width * scale)), max(1, round(frame.height * scale))
    image = Image.fromarray(scaler.reformat(frame, *size_px, "rgb24", interpolation="AREA").to_ndarray())
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image
