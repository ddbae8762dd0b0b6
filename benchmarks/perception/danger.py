"""Incidents from video alone: in crash clips, and in ordinary footage as filmed and disturbed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks.perception.bench import Bench, Edit, Row

_ORDINARY = ("jaad/JAAD_clips/*.mp4", "dashcam/none_*.mp4", "kitti_raw/**/*.mp4", "video/dashcam/*.mp4")
_DISTURBED = ("dashcam/none_*.mp4", "kitti_raw/**/*.mp4", "video/dashcam/*.mp4")
_BEGINS_S = 3.0
# An incident this long after its labelled span, or before it, is in the clip's calm seconds.
_CALM_FROM_S = 1.0


def _bump(time_s: float, picture: Image.Image) -> Image.Image:
    since_s = max(time_s - _BEGINS_S, 0)
    lift = 0.03 * np.exp(-3 * since_s) * np.sin(2 * np.pi * 2.5 * since_s)
    return picture.rotate(0, translate=(0, lift * picture.height))


def _wiper(time_s: float, picture: Image.Image) -> Image.Image:
    angle_rad = np.pi * (1 - abs((time_s - _BEGINS_S) % 2.5 / 0.5 - 1))
    picture, pivot = picture.copy(), complex(0.55 * picture.width, 1.1 * picture.height)
    if time_s > _BEGINS_S and angle_rad > 0:
        tip = pivot + picture.width * np.exp(-1j * angle_rad)
        ImageDraw.Draw(picture).line(
            [pivot.real, pivot.imag, tip.real, tip.imag], "black", picture.width // 25
        )
    return picture


def _tunnel(time_s: float, picture: Image.Image) -> Image.Image:
    light = np.interp(time_s - _BEGINS_S, [0, 0.3, 1.5, 2.5, 2.8, 3.5], [1, 0.25, 0.6, 0.6, 2, 1])
    return ImageEnhance.Brightness(picture).enhance(light)


def _headlights(time_s: float, picture: Image.Image) -> Image.Image:
    nearness = np.interp(time_s - _BEGINS_S, [-1.5, 0, 0.4], [0, 1, 0]) ** 2
    glare = Image.new("RGB", (160, 90))
    ImageDraw.Draw(glare).circle((75 - 25 * nearness, 50), 30 * nearness, "white")
    return ImageChops.screen(picture, glare.filter(ImageFilter.GaussianBlur(6)).resize(picture.size))


DISTURBANCES: dict[str, Edit] = {
    "bump": _bump,
    "wiper": _wiper,
    "tunnel": _tunnel,
    "cut": lambda time_s, picture: ImageOps.mirror(picture) if time_s > _BEGINS_S else picture,
    "headlights": _headlights,
}


def score_crashes(bench: Bench) -> Iterator[Row]:
    """Yield whether each crash clip has an incident in its labelled span, and how many lie far outside."""
    if not (path := bench.data / "danger/labels.csv").is_file():
        return
    labels = pd.read_csv(path, index_col="clip")
    for video, row in bench.among(path.parent / name for name in labels.index):
        begins_s, ends_s = labels.loc[video.name, ["begins_s", "ends_s"]]
        times_s = bench.events(video).query("kind == 'incident'")["time_s"]
        is_calm = ~times_s.between(begins_s - _CALM_FROM_S, ends_s + _CALM_FROM_S)
        yield row | {"found": times_s.between(begins_s, ends_s).any(), "false": is_calm.sum()}


def score_ordinary(bench: Bench) -> Iterator[Row]:
    """Yield the false incidents of each ordinary dashcam clip, and of some with each disturbance."""
    disturbed = {path for pattern in _DISTURBED for path in bench.data.glob(pattern)}
    for video, row in bench.among(path for pattern in _ORDINARY for path in bench.data.glob(pattern)):
        edits = {"as filmed": None, **(DISTURBANCES if video in disturbed else {})}
        counts = {
            name: bench.events(video, edit)["kind"].eq("incident").sum() for name, edit in edits.items()
        }
        yield row | {"seconds": bench.scene(video).duration_s} | counts
