"""Drawing road users' boxes, and a camera's lines and zones, on a frame."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from drivecap.scene.perception import Place

_COLORS = ("#ffd23f", "#3bceac", "#ff6b6b", "#4dabf7", "#f783ff", "#a9e34b", "#ff922b", "#b197fc")
_PLACE_COLOR = "white"
_SMALLEST_SIDE_PX = 720
_NAMES = {"REGULAR_VEHICLE": "car", "BICYCLIST": "cyclist", "MOTORCYCLIST": "motorcycle"}
# A smaller box gets only its number, or the labels would hide the picture.
_LABELLED_SHARE = 0.05


def with_boxes(picture: Image.Image, boxes: pd.DataFrame, places: Sequence[Place] = ()) -> Image.Image:
    """Return a copy of `picture` with each row's box and what is known of it. A small one is enlarged."""
    scale = max(_SMALLEST_SIDE_PX / max(picture.size), 1)
    result = picture.resize((round(picture.width * scale), round(picture.height * scale)))
    width, height = result.size
    draw = ImageDraw.Draw(result)
    font = ImageFont.load_default(max(max(result.size) // 80, 12))

    def write(x: float, y: float, text: str, color: str) -> None:
        x = max(min(x, width - draw.textlength(text, font) - 2), 2)
        draw.text((x, max(y - 2, 16)), text, color, font, "ld", stroke_width=2, stroke_fill="black")

    for place in places:
        points = [(x * width, y * height) for x, y in place.points.tolist()]
        draw.line([*points, points[0]], _PLACE_COLOR, 2)
        write(*points[0], place.name, _PLACE_COLOR)
    for box in boxes.dropna(subset="left").to_dict("records"):
        color = _COLORS[zlib.crc32(box["track_id"].encode()) % len(_COLORS)]
        left, top = box["left"] * width, box["top"] * height
        draw.rectangle((left, top, box["right"] * width, box["bottom"] * height), outline=color, width=2)
        is_large = max(box["right"] - box["left"], box["bottom"] - box["top"]) > _LABELLED_SHARE
        write(left, top, _label(box) if is_large or len(boxes) == 1 else box["track_id"][:6], color)
    return result


def category_name(category: str) -> str:
    """Return a category's everyday name."""
    return _NAMES.get(category, category.lower().replace("_", " "))


def _label(box: Mapping[Any, Any]) -> str:
    name = box.get("body") or category_name(box["category"])
    distance_m = math.hypot(box["ahead_m"], box["left_m"])
    about = "" if box.get("evidence") == "tracks" else "~"
    words = (
        box["track_id"][:6],
        box.get("color"),
        name,
        f"{about}{distance_m:.0f} m" if math.isfinite(distance_m) else "",
        box.get("direction") if box.get("state") == "moving" else box.get("state"),
    )
    return " ".join(filter(None, words))
