"""Pointing out a road user in a camera picture."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Box = tuple[float, float, float, float]

_CROP_SIDE_PX = 384
# Hardly any vehicle has this color, so a caption that names it has described the mark.
_MARK_COLOR = (255, 0, 255)
_ACTOR_COLOR = "#ff8a2b"  # as in the player


def marked(picture: Image.Image, boxes_px: Mapping[str, Box]) -> Image.Image:
    """Return a copy of `picture` with each box outlined and lettered."""
    result = picture.copy()
    draw = ImageDraw.Draw(result)
    letter_px = max(picture.size) // 26
    for letter, (left, top, right, bottom) in boxes_px.items():
        draw.rectangle((left - 3, top - 3, right + 3, bottom + 3), outline=_MARK_COLOR, width=2)
        position = (max(left, 2), max(top - letter_px - 8, 0))
        font = ImageFont.load_default(letter_px)
        draw.text(position, letter, fill="white", font=font, stroke_width=2, stroke_fill=_MARK_COLOR)
    return result


def with_actors(picture: Image.Image, edges: np.ndarray) -> Image.Image:
    """Return a copy of a small picture with a frame around each of (N, 4) boxes, given as its shares."""
    result = picture.convert("RGB")
    draw = ImageDraw.Draw(result)
    for box_px in edges * np.tile(result.size, 2) + (-3, -3, 3, 3):
        draw.rectangle(box_px.tolist(), outline=_ACTOR_COLOR, width=3 if result.height > 160 else 2)
    return result


def crop(picture: Image.Image, box_px: Box) -> Image.Image:
    """Return the part of `picture` in the box, with a little of its surroundings."""
    left, top, right, bottom = box_px
    pad_px = 0.12 * max(right - left, bottom - top)
    start = (max(0, int(left - pad_px)), max(0, int(top - pad_px)))
    end = (min(picture.width, int(right + pad_px) + 1), min(picture.height, int(bottom + pad_px) + 1))
    part = picture.crop((*start, *end))
    part.thumbnail((_CROP_SIDE_PX, _CROP_SIDE_PX))
    return part
