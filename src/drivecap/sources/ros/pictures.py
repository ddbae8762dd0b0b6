"""The pictures of one image topic, read from the bag by time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene.camera import TimedPictures
from drivecap.sources.decoding.images import read_photo
from drivecap.sources.limits import check_picture_size
from drivecap.sources.ros.bag import Bag, open_bag
from drivecap.sources.ros.clock import Clock

# A picture is recorded within this long of the pose that has the same stamp.
_LATENCY_S = 1.0
_WORTH_SEEKING_S = 4.0
# These are FFmpeg's names for the encodings of raw images.
_PIXEL_FORMATS = {
    "rgb8": "rgb24",
    "bgr8": "bgr24",
    "8uc3": "bgr24",
    "rgba8": "rgba",
    "bgra8": "bgra",
    "8uc4": "bgra",
    "mono8": "gray",
    "8uc1": "gray",
    "mono16": "gray16",
    "rgb16": "rgb48",
    "bgr16": "bgr48",
    "yuv422": "uyvy422",
    "uyvy": "uyvy422",
    "yuv422_yuy2": "yuyv422",
    "yuyv": "yuyv422",
    **{
        f"bayer_{order}{bits}": f"bayer_{order}{bits}"
        for order in ("rggb", "bggr", "gbrg", "grbg")
        for bits in (8, 16)
    },
}


def encoding_of(message: Any) -> str:
    """Return how an Image or CompressedImage is stored, in lower case."""
    return (message.format if hasattr(message, "format") else message.encoding).lower()


def is_decodable(message: Any) -> bool:
    """Return whether an Image or CompressedImage is in an encoding that can be read."""
    if hasattr(message, "format"):
        return message.data[:4].tobytes().startswith((b"\xff\xd8", b"\x89PNG", b"RIFF", b"II*", b"MM\0"))
    return encoding_of(message) in _PIXEL_FORMATS


@dataclass(frozen=True)
class TopicFootage:
    """Footage from an image topic, with two pictures in memory at a time."""

    path: Path
    topic: str
    clock: Clock
    reach_s: float  # how far from a time its picture may be
    file_count: int = 1  # of a split bag that begins with the file at `path`

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of the rising `times_s`, or None in a gap."""
        with open_bag(self.path, self.file_count) as bag:
            pictures: Iterator[tuple[float, Any]] | None = None
            current = upcoming = None
            for time_s in times_s:
                if pictures is None or (upcoming and time_s - upcoming[0] > _WORTH_SEEKING_S):
                    pictures = self._from(bag, time_s - self.reach_s - _LATENCY_S)
                    current = next(pictures, None)
                    upcoming = next(pictures, None)
                while current and upcoming and (current[0] + upcoming[0]) / 2 < time_s:
                    current = upcoming
                    upcoming = next(pictures, None)
                if current and abs(current[0] - time_s) <= self.reach_s:
                    yield current[0], self._picture(current[1], longest_side_px)
                else:
                    yield None

    def _from(self, bag: Bag, time_s: float) -> Iterator[tuple[float, Any]]:
        for recorded_ns, message in bag.messages(self.topic, max(self.clock.recorded_ns(time_s), 0)):
            yield self.clock.time_of_s(message, recorded_ns), message

    def _picture(self, message: Any, longest_side_px: int) -> Image.Image:
        name = f"A picture in {self.topic}"
        if hasattr(message, "format"):
            return read_photo(BytesIO(message.data.tobytes()), name, longest_side_px)
        check_picture_size(name, (message.width, message.height))
        picture = _raw_picture(message, name)
        picture.thumbnail((longest_side_px, longest_side_px))
        return picture


def _raw_picture(message: Any, name: str) -> Image.Image:
    from av import VideoFormat, VideoFrame
    from av.video.reformatter import VideoReformatter

    pixel_format = _PIXEL_FORMATS.get(encoding_of(message))
    if pixel_format is None:
        raise InputError(f"{name} has the encoding {message.encoding}, which cannot be read.")
    if pixel_format.endswith(("16", "48")):
        pixel_format += "be" if message.is_bigendian else "le"
    row_bytes = message.width * VideoFormat(pixel_format).bits_per_pixel // 8
    if not 0 < row_bytes <= message.step or not 0 < message.height * message.step <= len(message.data):
        raise InputError(f"{name} has too few bytes for {message.width} x {message.height} pixels.")
    frame = VideoFrame(message.width, message.height, pixel_format)
    (plane,) = frame.planes
    rows = np.frombuffer(cast(bytes, plane), np.uint8)[: message.height * plane.line_size]
    sent = message.data[: message.height * message.step].reshape(message.height, -1)
    rows.reshape(message.height, -1)[:, :row_bytes] = sent[:, :row_bytes]
    # PyAV's shared converter has threads, for which a forked worker would wait for ever.
    return Image.fromarray(VideoReformatter().reformat(frame, format="rgb24", threads=1).to_ndarray())
