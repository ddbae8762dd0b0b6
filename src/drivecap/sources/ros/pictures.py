"""The pictures of one image or video topic, read from the bag by time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene.camera import TimedPictures
from drivecap.sources.decoding.images import MAX_OFFSET_S
from drivecap.sources.decoding.packets import codec_named, decode_packets, parameter_sets
from drivecap.sources.ros.bag import Bag, open_bag
from drivecap.sources.ros.clock import Clock, stamp_of_ns
from drivecap.sources.ros.encodings import depth_of, encoding_of, frame_picture, picture_of

# A picture is recorded within this long of the pose that has the same stamp.
_LATENCY_S = 1.0
_WORTH_SEEKING_S = 4.0
_OPENING_MESSAGES = 8
_MOST_BEFORE_KEY_FRAME = 3000
_DEPTH_SAMPLES = 8


def check_decodable(bag: Bag, topic: str) -> None:
    """Raise an `InputError` with the cause unless a topic's opening gives a picture."""
    encoding = encoding_of(bag.first(topic))
    if codec := codec_named(encoding):
        packets = enumerate(_opening_packets(bag, topic))
        if next(decode_packets(codec, _parameter_sets(bag, topic, codec), packets), None) is None:
            raise InputError(f"its {encoding!r} video has no key frame that can be decoded")
        return
    causes = []
    for _, message in islice(bag.messages(topic), _OPENING_MESSAGES):
        try:
            picture_of(message, f"its {encoding!r} picture", 8)
        except InputError as error:
            causes.append(error)
        else:
            return
    raise causes[0]


@dataclass(frozen=True)
class TopicFootage:
    """Footage from a topic, with two pictures in memory at a time besides those that a decoder keeps."""

    path: Path
    topic: str
    clock: Clock
    reach_s: float  # how far from a time its picture may be
    file_count: int = 1  # of a split bag that begins with the file at `path`
    codec: str | None = None  # of a video
    parameter_sets: bytes = b""
    bits: int = 8  # how many of 16 the camera uses
    encoding: str = ""  # of single pictures

    @classmethod
    def of(cls, bag: Bag, topic: str, clock: Clock) -> "TopicFootage":
        """Return the footage of a topic."""
        opening = islice(bag.messages(topic), _OPENING_MESSAGES)
        steps_ns = np.diff(np.unique([stamp_of_ns(message, at_ns) for at_ns, message in opening]))
        # A slow camera has no gap between two pictures.
        period_s = np.median(steps_ns) / 1e9 if len(steps_ns) else 0.0
        reach_s = float(np.clip(0.55 * period_s, MAX_OFFSET_S, 1.1))
        if codec := codec_named(encoding := encoding_of(bag.first(topic))):
            return cls(
                bag.path, topic, clock, reach_s, bag.file_count, codec, _parameter_sets(bag, topic, codec)
            )
        return cls(
            bag.path, topic, clock, reach_s, bag.file_count, bits=_bits(bag, topic, clock), encoding=encoding
        )

    @cached_property
    def picture_times_s(self) -> np.ndarray:
        """The times of its messages."""
        with open_bag(self.path, self.file_count) as bag:
            return np.array([time_s for time_s, _ in self._messages(bag, None)])

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of the rising `times_s`, or None in a gap."""
        with open_bag(self.path, self.file_count) as bag:
            pictures: Iterator[tuple[float, Any]] | None = None
            current = upcoming = None
            lead_s = 0.0
            for time_s in times_s:
                if pictures is None or (upcoming and time_s - upcoming[0] > max(_WORTH_SEEKING_S, lead_s)):
                    pictures, lead_s = self._seek(bag, time_s)
                    current = next(pictures, None)
                    upcoming = next(pictures, None)
                while current and upcoming and (current[0] + upcoming[0]) / 2 < time_s:
                    current = upcoming
                    upcoming = next(pictures, None)
                if current and abs(current[0] - time_s) <= self.reach_s:
                    yield current[0], self._picture(current[1], longest_side_px)
                else:
                    yield None

    def _seek(self, bag: Bag, time_s: float) -> tuple[Iterator[tuple[float, Any]], float]:
        """Return the timed messages or frames from before a time on, and how long before it they start."""
        lead_s = self.reach_s + _LATENCY_S
        if self.codec is None:
            return self._messages(bag, time_s - lead_s), lead_s
        # A bag does not list its key frames, so ever earlier starts are tried.
        while lead_s < time_s:
            frames = self._decoded(bag, self.codec, time_s - lead_s, time_s + self.reach_s + _LATENCY_S)
            if (first := next(frames, None)) and first[0] <= time_s:
                return chain([first], frames), lead_s
            lead_s *= 3
        return self._decoded(bag, self.codec, None, np.inf), lead_s

    def _decoded(
        self, bag: Bag, codec: str, from_s: float | None, give_up_s: float
    ) -> Iterator[tuple[float, Any]]:
        """Yield a video's frames, or none if it has no key frame between the two times."""

        def packets() -> Iterator[tuple[float, bytes]]:
            for time_s, message in self._messages(bag, from_s):
                if time_s > give_up_s:
                    return
                yield time_s, message.data.tobytes()

        for frame in decode_packets(codec, self.parameter_sets, packets()):
            give_up_s = np.inf
            yield frame

    def _messages(self, bag: Bag, from_s: float | None) -> Iterator[tuple[float, Any]]:
        from_ns = None if from_s is None else max(self.clock.recorded_ns(from_s), 0)
        for recorded_ns, message in bag.messages(self.topic, from_ns):
            yield self.clock.time_of_s(message, recorded_ns), message

    def _picture(self, content: Any, longest_side_px: int) -> Image.Image:
        name = f"A picture in {self.topic}"
        if self.codec:
            return frame_picture(content, name, longest_side_px)
        return picture_of(content, name, longest_side_px, self.bits)


def _opening_packets(bag: Bag, topic: str) -> Iterator[bytes]:
    return (message.data.tobytes() for _, message in islice(bag.messages(topic), _MOST_BEFORE_KEY_FRAME))


def _parameter_sets(bag: Bag, topic: str, codec: str) -> bytes:
    """Return the sets that come first, from one message or from several in a row."""
    sets = b""
    for content in _opening_packets(bag, topic):
        if not (more := parameter_sets(codec, content)) and sets:
            break
        sets += more
        if len(more) < len(content) / 2 and sets:  # A frame came with them.
            break
    return sets


def _bits(bag: Bag, topic: str, clock: Clock) -> int:
    """Return the depth of a camera, by pictures from all over the drive, so that a tunnel stays dark."""
    depths = [8]
    for time_s in np.linspace(0, clock.duration_s, _DEPTH_SAMPLES, endpoint=False):
        with suppress(InputError):  # It is named when that picture is asked for.
            for _, message in islice(bag.messages(topic, max(clock.recorded_ns(time_s), 0)), 1):
                if (depth := depth_of(message, topic)) is None:
                    return 8
                depths.append(depth)
    return max(depths)
