"""Decoding a stream's frames in the order of display, each with its time."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

from drivecap.sources.decoding.container import (
    first_stamp_s,
    has_display_stamps,
    is_bare_stream,
    stream_period_s,
)
from drivecap.sources.limits import MAX_VIDEO_HOURS

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

TimedFrame = tuple[float, "VideoFrame"]

# A step that no video could span means that the recorder's clock was set, as from 1970 to today.
CLOCK_RESET_S = MAX_VIDEO_HOURS * 3600
_B_FRAME = 3  # FFmpeg's AV_PICTURE_TYPE_B
_MOST_PENDING_STAMPS = 256


class StampOrder:
    """The repair of a stream whose recorder stamped its frames in the order of decoding.

    The stamps of a sound stream with B-frames go back and forth from packet to packet. If they only rise,
    they are the right times on the wrong frames, and are dealt out again in the order of display.
    """

    def __init__(self) -> None:
        self.is_mending = False
        self._is_sound = False
        self._last: tuple[int, int] | None = None
        self._pending: deque[int] = deque(maxlen=_MOST_PENDING_STAMPS)

    def note(self, packet: "Packet") -> None:
        """Take in a packet that is about to be decoded."""
        if self._is_sound or packet.pts is None or not packet.size:
            return
        dts = packet.pts if packet.dts is None else packet.dts
        # Where recordings were joined, both stamps go back, and do so at a key frame.
        if self._last and packet.pts < self._last[0] and (dts >= self._last[1] or not packet.is_keyframe):
            self._is_sound = True
            self.is_mending = False
        self._last = packet.pts, dts
        if not packet.is_discard:
            self._pending.append(packet.pts)

    def stamp(self, frame: "VideoFrame") -> int | None:
        """Return the right stamp for the next frame that the decoder gives."""
        if self._is_sound or frame.pts is None:
            return frame.pts
        self.is_mending = self.is_mending or frame.pict_type == _B_FRAME
        if self.is_mending and not frame.key_frame:
            return self._pending.popleft() if self._pending else frame.pts
        if frame.pts not in self._pending:
            return self._pending.popleft() if self.is_mending and self._pending else frame.pts
        # The stamps before this frame's own belong to frames that could not be decoded.
        while self._pending.popleft() != frame.pts:
            pass
        return frame.pts


class Decoder:
    """A decoder that starts where its container stands. A damaged packet costs only what depends on it."""

    def __init__(self, container: "InputContainer", stream: "VideoStream") -> None:
        self.order = StampOrder()
        self._container = container
        self._stream = stream
        self.packets_before_key_frame = 0

    def frames(self) -> Iterator["VideoFrame"]:
        """Yield the frames that can be decoded."""
        from av import InvalidDataError

        is_avi = self._container.format.name == "avi"
        has_key_frame = False
        for packet in self._container.demux(self._stream):
            if not packet.size and packet.dts is not None:
                continue  # It says that a frame repeats, and a decoder would refuse it.
            has_key_frame = has_key_frame or packet.is_keyframe
            self.packets_before_key_frame += not has_key_frame
            self.order.note(packet)
            with suppress(InvalidDataError):
                for frame in packet.decode():
                    # AVI stamps frames in the order of decoding, which is not that of display.
                    frame.pts = frame.dts if is_avi else self.order.stamp(frame)
                    yield frame

    def timed_frames(self, start_s: float) -> Iterator[TimedFrame]:
        """Yield the frames of a stream that has not been read yet, and that starts at `start_s`."""
        frames = self.frames()
        if (first := next(frames, None)) is not None:
            period_s = stream_period_s(self._stream)
            yield from with_times(chain([first], frames), period_s, start_s + self._lost_start_s(first))

    def _lost_start_s(self, first: "VideoFrame") -> float:
        """Return how much of the stream cannot be decoded, because it starts between key frames."""
        if not self.packets_before_key_frame or is_bare_stream(self._container):
            return 0.0
        start_s = first_stamp_s(self._stream)
        if has_display_stamps(self._container) and start_s is not None and first.time is not None:
            return max(0.0, first.time - start_s)
        return self.packets_before_key_frame * stream_period_s(self._stream) if first.key_frame else 0.0


def with_times(frames: Iterable["VideoFrame"], period_s: float, start_s: float) -> Iterator[TimedFrame]:
    """Yield frames with rising times. Where a stamp is missing or the clock was set, one period passes."""
    time_s = start_s - period_s
    last_stamp_s = None
    for frame in frames:
        stamp_s = frame.time
        if stamp_s is not None and last_stamp_s is not None and 0 < stamp_s - last_stamp_s < CLOCK_RESET_S:
            time_s += stamp_s - last_stamp_s
        else:
            time_s += period_s
        last_stamp_s = stamp_s
        yield time_s, frame
