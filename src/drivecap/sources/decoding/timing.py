"""Measuring how long a video lasts and where it has no pictures, from its packets alone."""

import logging
import math
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.camera import MAX_OFFSET_S
from drivecap.sources.decoding.container import (
    camera_streams,
    first_stamp_s,
    has_display_stamps,
    is_bare_stream,
    opened,
    opened_stream,
    stream_period_s,
)
from drivecap.sources.decoding.frames import CLOCK_RESET_S
from drivecap.sources.decoding.recognition import is_cut_mp4
from drivecap.sources.limits import check_video_length

if TYPE_CHECKING:
    from av import Packet, VideoStream
    from av.container import InputContainer

_log = logging.getLogger(__name__)

# A shorter pause is a still scene at a variable rate, and a slow camera's usual step is no gap either.
_SHORTEST_GAP_S = 20.0
_SHORTEST_GAP_STEPS = 10
# Encoders start the sound a few frames before the pictures. That is no part of the recording.
_ENCODER_DELAY_S = 0.2


class Timing(NamedTuple):
    """The clock of one video stream. Its times count from the start of the file."""

    duration_s: float
    on_one_clock: bool  # whether its stamps can be used for seeking
    stream: int  # its index in the file
    start_s: float  # above 0 if the sound or another camera starts first
    gaps_s: tuple[tuple[float, float], ...]  # the start and end of each long stretch without a picture

    def gaps_until(self, end_s: float) -> tuple[tuple[float, float], ...]:
        """Return the gaps up to the end of the file, which another of its cameras may set."""
        return (
            (*self.gaps_s, (self.duration_s, math.inf))
            if end_s - self.duration_s > MAX_OFFSET_S
            else self.gaps_s
        )


def measure_timing(path: Path) -> Timing:
    """Measure the first camera of a video."""
    return measure_streams(path)[0]


def measure_streams(path: Path) -> list[Timing]:
    """Measure each camera of a video from its packets, since a header can be missing or wrong."""
    with opened(path) as container:
        streams = camera_streams(path, container)
        meters = {stream.index: _StreamMeter(container, stream) for stream in streams}
        for packet in container.demux(streams):
            meters[packet.stream.index].add(packet)
        timings = [meter.timing(path) for meter in meters.values()]
    report_if_cut_short(path)
    return timings


def frame_times_s(path: Path, stream_index: int | None = None) -> np.ndarray:
    """Return the time of each of a stream's frames since its first, without decoding any."""
    with opened_stream(path, stream_index) as (container, stream):
        meter = _StreamMeter(container, stream)
        for packet in container.demux(stream):
            meter.add(packet)
        return meter.frame_times_s()


def report_if_cut_short(path: Path) -> None:
    """Tell the user if an MP4 that can be opened ends before it should."""
    if is_cut_mp4(path):
        _log.warning("%s is an unfinished MP4 that is cut short; only the part that is there is read.", path)


def find_gaps(times_s: np.ndarray) -> Iterator[tuple[float, float]]:
    """Yield the start and end of each long stretch without a picture, given the pictures' rising times."""
    steps_s = np.diff(times_s)
    if len(steps_s):
        usual_s = float(np.median(steps_s))
        for before in np.flatnonzero(steps_s > max(_SHORTEST_GAP_S, _SHORTEST_GAP_STEPS * usual_s)):
            yield round(float(times_s[before]) + usual_s, 3), round(float(times_s[before + 1]), 3)


def report_gaps(path: Path, gaps_s: tuple[tuple[float, float], ...]) -> None:
    """Tell the user where the footage at `path` has no pictures."""
    if gaps_s:
        others = f", and {len(gaps_s) - 1:,} more after it" if gaps_s[1:] else ""
        _log.warning("%s has a gap with no pictures from %.1f to %.1f s%s.", path, *gaps_s[0], others)


class _Run:
    """A run of packets on one clock. The clock restarts where recordings were joined."""

    def __init__(self) -> None:
        self.frames = 0
        self.first_s = math.inf
        self.last_s = -math.inf
        self.stamps_s = array("d")

    @property
    def is_all_stamped(self) -> bool:
        """Whether every packet has a time."""
        return len(self.stamps_s) == self.frames

    def add(self, packet: "Packet") -> None:
        """Count a packet, and widen the span of time to include it."""
        self.frames += 1
        # Decoding stamps lag behind display stamps by a few frames; at a variable rate, by seconds.
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            stamp_s = float(stamp * packet.time_base)
            self.first_s = min(self.first_s, stamp_s)
            self.last_s = max(self.last_s, stamp_s)
            self.stamps_s.append(stamp_s)

    def duration_s(self, period_s: float) -> float:
        """Return how long the packets last, by their stamps or else by their number."""
        return max(
            self.last_s - self.first_s + period_s, 0 if self.is_all_stamped else self.frames * period_s
        )


class _StreamMeter:
    """A meter of one stream's timing, fed with its packets."""

    def __init__(self, container: "InputContainer", stream: "VideoStream") -> None:
        self._container = container
        self._stream = stream
        self._period_s = stream_period_s(stream)
        self._stated_frames = stream.frames
        self._runs = [_Run()]
        self._last_dts: int | None = None
        self._awaits_key_frame = is_bare_stream(container)
        self._is_indexed = "mp4" in container.format.name  # Only there can the header be trusted.
        if self._is_indexed:
            check_video_length(float((stream.duration or 0) * (stream.time_base or 0)))

    def add(self, packet: "Packet") -> None:
        """Take in the next packet."""
        if not packet.size or packet.is_discard:
            self._stated_frames -= packet.is_discard
            return
        if self._awaits_key_frame and packet.is_keyframe:
            self._awaits_key_frame = False
            self._runs = [_Run()]
        if packet.dts is not None:
            if self._last_dts is not None and packet.dts < self._last_dts:
                self._runs.append(_Run())
            self._last_dts = packet.dts
        run = self._runs[-1]
        if run.stamps_s and (packet.pts or 0) * float(packet.time_base or 0) - run.last_s >= CLOCK_RESET_S:
            self._runs.append(run := _Run())
        run.add(packet)
        check_video_length(run.duration_s(self._period_s))

    def frame_times_s(self) -> np.ndarray:
        """Return the time of each packet since the first."""
        parts, end_s = [], 0.0
        for run in self._runs:
            counted_s = np.arange(run.frames) * self._period_s
            parts.append(end_s + (np.sort(run.stamps_s) - run.first_s if run.is_all_stamped else counted_s))
            end_s += run.duration_s(self._period_s)
        return np.concatenate(parts)

    def timing(self, path: Path) -> Timing:
        """Return the timing of all the packets, and name what is missing from the file at `path`."""
        count = sum(run.frames for run in self._runs)
        if not count:
            raise InputError("it holds no frames")
        if count == 1 and self._container.format.name.endswith(("_pipe", "image2", "mjpeg")):
            raise InputError("it is a single picture, not a video")
        if self._is_indexed and count < self._stated_frames - 1:
            raise InputError(
                f"it is an unfinished MP4, cut short at {count} of its {self._stated_frames} frames"
            )
        start_s = end_s = late_start_s(self._container, self._stream)
        gaps_s: list[tuple[float, float]] = []
        for run in self._runs:
            if run.is_all_stamped:
                gaps_s += find_gaps(np.sort(run.stamps_s) - run.first_s + end_s)
            end_s += run.duration_s(self._period_s)
        check_video_length(end_s)
        if end_s - start_s < 0.9 * (stated_s := self._stated_s()) - 1:
            _log.warning("%s seems cut short: %.0f of its %.0f s are there.", path, end_s - start_s, stated_s)
        report_gaps(path, tuple(gaps_s))
        is_seekable = len(self._runs) == 1 and self._runs[0].is_all_stamped
        return Timing(
            end_s,
            is_seekable and has_display_stamps(self._container),
            self._stream.index,
            start_s,
            tuple(gaps_s),
        )

    def _stated_s(self) -> float:
        if self._container.format.name == "avi":
            return float(self._stream.frames * (self._stream.time_base or 0))
        if "matroska" in self._container.format.name and len(self._runs) == 1:
            return (self._container.duration or 0) / 1e6 - min(self._runs[0].first_s, 1e9)
        return 0.0


def late_start_s(container: "InputContainer", stream: "VideoStream") -> float:
    """Return how long after the start of its file a stream starts. Players count from the file's start."""
    start_s = first_stamp_s(stream)
    if start_s is None or container.start_time is None or not has_display_stamps(container):
        return 0.0
    late_s = round(start_s - container.start_time / 1e6, 6)
    # A stream that is further off than the shortest gap keeps a clock of its own.
    return late_s if _ENCODER_DELAY_S <= late_s < _SHORTEST_GAP_S else 0.0
