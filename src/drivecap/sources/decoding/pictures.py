"""Turning a decoded frame into the picture that a player shows: its shape, orientation and colors."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from drivecap.sources.decoding.hdr import BT709_PRIMARIES, HLG, PQ, tone_mapped

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream


class Orientation(NamedTuple):
    """The turns and flips that prepare a stored frame for display, in the order in which they apply."""

    swaps_axes: bool = False
    flips_across: bool = False
    flips_down: bool = False
    tilt_deg: int = 0  # a counterclockwise turn that is no multiple of 90 degrees

    @classmethod
    def of(cls, frame: "VideoFrame") -> "Orientation":
        """Read a frame's display matrix, which maps (x, y) to (a x + c y, b x + d y)."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if a * d == b * c:  # Some recorders leave the matrix empty.
            return cls()
        turn_deg = -round(math.degrees(math.atan2(b / math.hypot(b, d), a / math.hypot(a, c))))
        if turn_deg % 90:
            return cls(tilt_deg=turn_deg)
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @property
    def is_plain_turn(self) -> bool:
        """Whether it is a whole number of quarter turns, with no mirror."""
        return not self.tilt_deg and (self.swaps_axes + self.flips_across + self.flips_down) % 2 == 0

    def apply(self, picture: Image.Image) -> Image.Image:
        """Return the picture as it is displayed. A tilted one keeps its size, as it does in FFmpeg."""
        for is_wanted, step in (
            (self.swaps_axes, Image.Transpose.TRANSPOSE),
            (self.flips_across, Image.Transpose.FLIP_LEFT_RIGHT),
            (self.flips_down, Image.Transpose.FLIP_TOP_BOTTOM),
        ):
            picture = picture.transpose(step) if is_wanted else picture
        return picture.rotate(self.tilt_deg, Image.Resampling.BILINEAR) if self.tilt_deg else picture


def is_hdr(frame: "VideoFrame") -> bool:
    """Return whether a frame has a high dynamic range."""
    return frame.color_trc in (PQ, HLG)


class PictureMaker:
    """A maker of RGB pictures from one stream's frames, which are all oriented as its `first` is."""

    def __init__(self, stream: "VideoStream", first: "VideoFrame", longest_side_px: int) -> None:
        from av.video.reformatter import VideoReformatter

        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._orientation = Orientation.of(first)
        self._longest_side_px = longest_side_px
        self._scaler = VideoReformatter()  # Setting one up takes longer than using it.

    def picture(self, frame: "VideoFrame") -> Image.Image:
        """Return a frame as it is displayed, shrunk to at most the longest side."""
        width = frame.width * self._pixel_aspect
        scale = min(1.0, self._longest_side_px / max(width, frame.height))
        size_px = max(1, round(width * scale)), max(1, round(frame.height * scale))
        pixel_format = "rgb48le" if is_hdr(frame) else "rgb24"
        pixels = self._scaler.reformat(frame, *size_px, pixel_format, interpolation="AREA").to_ndarray()
        if is_hdr(frame):
            pixels = tone_mapped(pixels, frame.color_trc, frame.color_primaries != BT709_PRIMARIES)
        return self._orientation.apply(Image.fromarray(pixels))
