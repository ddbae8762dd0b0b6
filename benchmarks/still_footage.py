"""Rendered footage of a quiet road from a fixed camera, with noise, a clock and a few passing vehicles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from drivecap.maneuvers.language.sentences import indefinite
from drivecap.progress import progress_bar
from drivecap.rendering.driver_view import DriverView, Solid
from drivecap.scene import SE3, Camera
from drivecap.sources.sample.drives import BODIES, COLORS, draw_drive
from drivecap.sources.sample.world import build_world
from drivecap.sources.video.writer import write_mp4

_RATE_HZ, _SIZE_PX = 15, (352, 288)
_NOUNS = {"sedan": "car", "truck": "truck", "bus": "bus"}
_LOOKING_ACROSS = Rotation.from_euler("x", -108, degrees=True).as_matrix()
_CAMERA = Camera(*_SIZE_PX, 330, 330, 176, 144, SE3(_LOOKING_ACROSS, np.array([30.0, -20.0, 8.0])))
_HALF_VIEW_M = 11.0


def write_still_footage(path: Path, duration_s: float, seed: int) -> pd.DataFrame:
    """Write the footage, and return its passes as timed queries: 21 vehicles an hour, for 1 to 4 s each."""
    rng = np.random.default_rng(seed)
    vehicles = rng.permutation(list(product(COLORS, _NOUNS)))[: max(2, round(21 * duration_s / 3600))]
    starts_s = (np.arange(len(vehicles)) + rng.uniform(0.2, 0.7, len(vehicles))) * duration_s / len(vehicles)
    passes = pd.DataFrame(vehicles, columns=["color", "body"]).assign(
        start_s=starts_s, end_s=starts_s + rng.choice([1, 1, 2, 4], len(vehicles)), source=path.name
    )
    write_mp4(path, _pictures(passes, duration_s, rng), _RATE_HZ, quality=28)
    return passes.assign(query=[indefinite(f"{color} {_NOUNS[body]}") for color, body in vehicles])


def _pictures(passes: pd.DataFrame, duration_s: float, rng: np.random.Generator) -> Iterator[Image.Image]:
    drive = replace(draw_drive(0, 3), light="day", setting="open", curvature_per_m=0.0, winding=False)
    scene, look = build_world(drive)
    assert scene.poses is not None
    ego, noise = scene.poses.at(0), rng.normal(0, 3, (7, *_SIZE_PX[::-1], 1))
    scene = replace(scene, tracks=None)

    def drawn(*solids: Solid) -> np.ndarray:
        return np.asarray(DriverView(scene, _CAMERA, replace(look, scenery=solids)).draw(0, max(_SIZE_PX)))

    def noisy(pixels: np.ndarray, number: int) -> Image.Image:
        return Image.fromarray((pixels + noise[number % len(noise)]).clip(0, 255).astype(np.uint8))

    empty, upcoming = [noisy(drawn(), number) for number in range(len(noise))], list(passes.itertuples())
    for number in progress_bar(range(round(duration_s * _RATE_HZ)), desc="Drawing footage", unit="frame"):
        time_s, picture = number / _RATE_HZ, empty[number % len(empty)].copy()
        upcoming = [each for each in upcoming if each.end_s > time_s]
        if upcoming and (now := upcoming[0]).start_s <= time_s:
            size_m, share = BODIES[now.body][1], (time_s - now.start_s) / (now.end_s - now.start_s)
            along_m = _CAMERA.ego_SE3_camera.translation_m[0] + (2 * share - 1) * (
                _HALF_VIEW_M + size_m[0] / 2
            )
            x_m, y_m, _ = ego.apply(np.array([along_m, 0, 0]))
            picture = noisy(
                drawn(Solid(now.body, COLORS[now.color], (x_m, y_m), float(ego.yaw_rad), size_m)), number
            )
        if number % _RATE_HZ == 0:
            clock = Image.new("RGB", (72, 18))
            ImageDraw.Draw(clock).text(
                (4, 0), f"12:{time_s // 60 % 60:02.0f}:{time_s % 60:02.0f}", font_size=15
            )
        picture.paste(clock)
        yield picture
