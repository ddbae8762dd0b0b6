"""The picture in one message, whether raw or compressed."""

import re
from io import BytesIO
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.sources.decoding.images import read_photo
from drivecap.sources.decoding.levels import bit_depth, highest_bits, stored_levels
from drivecap.sources.limits import check_picture_size

if TYPE_CHECKING:
    from av import VideoFrame

_BAYER = "bayer_(?:rggb|bggr|gbrg|grbg)"
# These are FFmpeg's names for the encodings of raw images.
_PIXEL_FORMATS = {
    **dict.fromkeys(("mono8", "8uc1"), "gray"),
    **dict.fromkeys(("bgr8", "8uc3"), "bgr24"),
    **dict.fromkeys(("bgra8", "8uc4"), "bgra"),
    "rgb8": "rgb24",
    "rgba8": "rgba",
    **dict.fromkeys(("yuv422", "uyvy"), "uyvy422"),
    **dict.fromkeys(("yuv422_yuy2", "yuyv", "yuy2"), "yuyv422"),
    "yvyu": "yvyu422",
    **dict.fromkeys(("i420", "yu12", "yv12", "yuv420", "yuv420p"), "yuv420p"),
    **{name: name for name in ("nv12", "nv21", "nv16", "nv24", "nv42", "yuv422p", "yuv444p")},
    **{f"bayer_{order}8": f"bayer_{order}8" for order in ("rggb", "bggr", "gbrg", "grbg")},
}
_DEEP = re.compile(rf"(?:(mono|rgba?|bgra?|{_BAYER})(1[0246])|16(uc[134]))")


def encoding_of(message: Any) -> str:
    """Return how a message's picture is stored, in lower case."""
    return (message.format if hasattr(message, "format") else message.encoding).lower().strip()


def depth_of(message: Any, name: str) -> int | None:
    """Return how many bits a picture that is stored in 16 uses, or None for any other picture."""
    if hasattr(message, "format"):
        levels = _unpacked(message, name)
    elif deep := _DEEP.fullmatch(encoding_of(message)):
        levels = _deep_levels(message, name, deep)
    else:
        return None
    if levels is None or levels.itemsize != 2:
        return None
    stated = re.match(r"[a-z_]+(1[024])\b", encoding_of(message))
    return max(bit_depth(levels), int(stated[1]) if stated else 8)


def picture_of(message: Any, name: str, longest_side_px: int, least_bits: int = 8) -> Image.Image:
    """Return a message's picture. `least_bits` is the camera's depth, which a dark picture does not show."""
    encoding = encoding_of(message)
    if hasattr(message, "format"):
        levels = _unpacked(message, name)
        if levels is None:
            return read_photo(BytesIO(message.data.tobytes()), name, longest_side_px)
        height, width = levels.shape[:2]
        # A mosaic may have been saved as three equal channels, or turned into color before.
        is_gray = levels.ndim == 2 or (levels == levels[..., :1]).all()
        mosaic = re.search(_BAYER, encoding)
        encoding = "rgb8" if not is_gray else f"{mosaic[0]}8" if mosaic else "mono8"
        levels = np.atleast_3d(levels)[..., : 1 if is_gray else 3].reshape(height, -1)
    elif deep := _DEEP.fullmatch(encoding):
        levels = _deep_levels(message, name, deep)
        height, width = message.height, message.width
        encoding = _shallow(deep)
    else:
        frame = _frame(message.data, encoding, (message.width, message.height), message.step, name)
        return frame_picture(frame, name, longest_side_px)
    if levels.itemsize == 2:
        levels = highest_bits(levels, max(least_bits, bit_depth(levels)))
    frame = _frame(levels.ravel(), encoding, (width, height), levels.shape[1], name)
    return frame_picture(frame, name, longest_side_px)


def frame_picture(frame: "VideoFrame", name: str, longest_side_px: int) -> Image.Image:
    """Return a frame as RGB, shrunk to at most the longest side."""
    from av.video.reformatter import VideoReformatter

    check_picture_size(name, (frame.width, frame.height))
    # PyAV's shared converter has threads, for which a forked worker would wait for ever.
    picture = Image.fromarray(VideoReformatter().reformat(frame, format="rgb24", threads=1).to_ndarray())
    picture.thumbnail((longest_side_px, longest_side_px))
    return picture


def _unpacked(message: Any, name: str) -> np.ndarray | None:
    """Return the levels of a compressed mosaic or 16-bit PNG, or None for a picture that needs no more."""
    content = message.data.tobytes()
    is_deep = content.startswith(b"\x89PNG") and content[24:25] == b"\x10"
    if not (is_deep or re.search(_BAYER, encoding_of(message))):
        return None
    read_photo(BytesIO(content), name, 8)  # This refuses what is damaged or too large.
    return stored_levels(content)


def _shallow(deep: re.Match[str]) -> str:
    """Return the 8-bit encoding that has the same channels."""
    return f"{deep[1]}8" if deep[1] else f"8{deep[3]}"


def _deep_levels(message: Any, name: str, deep: re.Match[str]) -> np.ndarray:
    """Return the rows of a raw picture that has two bytes for each level."""
    check_picture_size(name, (message.width, message.height))
    channels = {"bgr24": 3, "rgb24": 3, "bgra": 4, "rgba": 4}.get(_PIXEL_FORMATS[_shallow(deep)], 1)
    rows = _rows(message.data, message.height, message.step, 2 * channels * message.width, name)
    return np.ascontiguousarray(rows).view(">u2" if getattr(message, "is_bigendian", False) else "<u2")


def _rows(data: np.ndarray, count: int, step: int, row_bytes: int, name: str) -> np.ndarray:
    if not 0 < row_bytes <= step or not 0 < count * step <= len(data):
        raise InputError(f"{name} has too few bytes for its size and encoding.")
    return data[: count * step].reshape(count, step)[:, :row_bytes]


def _frame(data: np.ndarray, encoding: str, size_px: tuple[int, int], step: int, name: str) -> "VideoFrame":
    from av import VideoFormat, VideoFrame

    if encoding not in _PIXEL_FORMATS:
        raise InputError(f"{name} has the encoding {encoding!r}, which cannot be read.")
    check_picture_size(name, size_px)
    width, height = size_px
    layout = VideoFormat(_PIXEL_FORMATS[encoding])
    bits = layout.bits_per_pixel
    if layout.is_planar and len(data) == height * step:
        # To keep ROS's rule for the size, drivers count the color planes into the step or into the height.
        if step * 8 >= width * bits:
            step = step * 8 // bits
        elif height * 8 % bits == 0:
            height = height * 8 // bits
    if not width or not height:
        raise InputError(f"{name} has no pixels.")
    frame = VideoFrame(width, height, layout.name)
    planes = [frame.planes[index] for index in (0, 2, 1)] if encoding == "yv12" else frame.planes
    for index, plane in enumerate(planes):
        pixel_bytes = bits // 8 if len(planes) == 1 else 2 if index and len(planes) == 2 else 1
        row_bytes = plane.width * pixel_bytes
        plane_step = step * row_bytes // width if index else step
        rows = np.frombuffer(cast(bytes, plane), np.uint8)[: plane.height * plane.line_size]
        rows.reshape(plane.height, -1)[:, :row_bytes] = _rows(data, plane.height, plane_step, row_bytes, name)
        data = data[plane.height * plane_step :]
    return frame
