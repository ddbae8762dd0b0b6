"""Scores of maneuvers from video alone against video_events.csv, as filmed and degraded."""

import io
from collections.abc import Iterator
from typing import Any

import pandas as pd
from PIL import Image, ImageFilter, ImageOps

from benchmarks.perception.bench import Bench, Edit, Row

_TOLERANCE_S = 1.0
_NEVER_FALSELY = ("lane_change", "cut_in", "turn")
_MIRRORED = {"left": "right", "right": "left", "": ""}


def _compressed(_: float, picture: Image.Image) -> Image.Image:
    picture.save(file := io.BytesIO(), "JPEG", quality=15)
    return Image.open(file).convert("RGB")


def _tilted(_: float, picture: Image.Image) -> Image.Image:
    return ImageOps.crop(picture.rotate(3, Image.Resampling.BILINEAR), round(0.025 * picture.width))


DEGRADATIONS: dict[str, Edit] = {
    "mirrored": lambda _, picture: ImageOps.mirror(picture),
    "small": lambda _, picture: ImageOps.contain(picture, (400, 400)),
    "blurred": lambda _, picture: picture.filter(ImageFilter.BoxBlur(picture.width / 400)),
    "compressed": _compressed,
    "tilted": _tilted,
    "off center": lambda _, picture: picture.crop((round(0.2 * picture.width), 0, *picture.size)),
}


def score_events(bench: Bench) -> Iterator[Row]:
    """Yield a row for each clear label, and for each clip that has no lane change, cut-in or turn."""
    if not (path := bench.data / "video_events.csv").is_file():
        return
    labels = pd.read_csv(path).query("clear == 1")
    quiet = [*bench.data.glob("dashcam/none_*.mp4"), *bench.data.glob("video/dashcam/*.mp4")]
    for video, row in bench.among({*(bench.data / name for name in labels["file"]), *quiet}):
        views = {
            name: bench.events(video, edit) for name, edit in {"as filmed": None, **DEGRADATIONS}.items()
        }
        views["mirrored"]["side"] = views["mirrored"]["side"].map(_MIRRORED)
        if video in quiet:
            yield (
                row
                | {"labelled": "none"}
                | {name: not each["kind"].isin(_NEVER_FALSELY).any() for name, each in views.items()}
            )
        for label in labels[labels["file"] == video.relative_to(bench.data).as_posix()].itertuples():
            yield (
                row | {"labelled": label.event} | {name: _holds(each, label) for name, each in views.items()}
            )


def _holds(events: pd.DataFrame, label: Any) -> bool:
    """Tell whether an event fits a label such as ego_lane_change_left or cut_in_from_right."""
    names = (events["kind"] + "_" + events["side"]).str.rstrip("_")
    is_named = names == label.event.removeprefix("ego_").replace("_from_", "_")
    return bool(
        (is_named & events["time_s"].between(label.start_s - _TOLERANCE_S, label.end_s + _TOLERANCE_S)).any()
    )
