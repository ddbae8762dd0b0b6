"""Sampling one stream of a video file by time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.camera import MAX_OFFSET_S, TimedPictures
from drivecap.sources.decoding.container import opened_stream, stream_period_s
from drivecap.sources.decoding.frames import Decoder, TimedFrame, with_times
from drivecap.sources.decoding.pictures import PictureMaker
from drivecap.sources.decoding.timing import frame_times_s

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

_WORTH_SEEKING_S = 10.0


@dataclass(frozen=True)
class VideoFile:
    """Footage from a video file."""

    path: Path
    start_s: float = 0.0  # the scene's time at the start of the stream
    seekable: bool = False  # its stamps tell the time, so frames need not be counted from the start
    # Whether a frame stays until the next, as in a player. Beside a log's tracks that would mislead.
    fills_gaps: bool = False
    stream: int | None = None  # its index in the file; None stands for the first camera
    gaps_s: tuple[tuple[float, float], ...] = ()  # stretches that are too long to be filled
    step_s: float = 0.0  # the usual time between frames, if it has been measured

    @cached_property
    def picture_times_s(self) -> np.ndarray | None:
        """The times of its frames, or None if each stays until the next, and only `gaps_s` have none."""
        return None if self.fills_gaps else self.start_s + frame_times_s(self.path, self.stream)

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest frame and its time for each of the rising `times_s`, or None if none is near."""
        with opened_stream(self.path, self.stream) as (container, stream):
            decoded = Decoder(container, stream).timed_frames(self.start_s)
            current = next(decoded, None)
            upcoming = next(decoded, None)
            if current is None:
                raise InputError("it holds no frame that can be decoded")
            maker = PictureMaker(stream, current[1], longest_side_px)
            reach_s = max(MAX_OFFSET_S, stream_period_s(stream), self.step_s)
            first_s = current[0]
            first_stamp_s = current[1].time if self.seekable else None
            for time_s in times_s:
                if first_stamp_s is not None and upcoming and time_s - upcoming[0] > _WORTH_SEEKING_S:
                    decoded = self._from_before(container, stream, time_s, first_s, first_stamp_s)
                    current = next(decoded, current)
                    upcoming = next(decoded, None)
                while upcoming and abs(upcoming[0] - time_s) <= abs(current[0] - time_s):
                    if self.fills_gaps and upcoming[0] > time_s + MAX_OFFSET_S:
                        break
                    current = upcoming
                    upcoming = next(decoded, None)
                # A player shows the first frame that it can decode from the start.
                is_held = 0 <= time_s < first_s or (upcoming is not None and current[0] <= time_s)
                if abs(current[0] - time_s) <= reach_s or (is_held and self._is_filled(time_s)):
                    yield current[0], maker.picture(current[1])
                else:
                    yield None

    def _is_filled(self, time_s: float) -> bool:
        return self.fills_gaps and not any(start_s <= time_s < end_s for start_s, end_s in self.gaps_s)

    def _from_before(
        self,
        container: "InputContainer",
        stream: "VideoStream",
        time_s: float,
        first_s: float,
        first_stamp_s: float,
    ) -> Iterator[TimedFrame]:
        """Yield frames from `time_s` or earlier. A seek can miss silently, so each one is checked."""
        from av import FFmpegError

        stamp_s = time_s - first_s + first_stamp_s
        early_s = 0.0
        while stamp_s - early_s > first_stamp_s:
            with suppress(FFmpegError):
                container.seek(int((stamp_s - early_s) / float(stream.time_base or 1)), stream=stream)
                frames = Decoder(container, stream).frames()
                landed = next(frames, None)
                if landed and landed.key_frame and landed.time is not None and landed.time <= stamp_s:
                    start_s = first_s + landed.time - first_stamp_s
                    yield from with_times(chain([landed], frames), stream_period_s(stream), start_s)
                    return
            early_s = max(2.0, early_s * 4)
        with opened_stream(self.path, self.stream) as (container, stream):
            yield from Decoder(container, stream).timed_frames(self.start_s)
