"""The synthetic junction on disk: a fixed camera's video, with its lines, its start and the truth."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from PIL import Image, ImageDraw

from drivecap.errors import InputError
from drivecap.files import check_folder, write_text
from drivecap.rendering.driver_view import DriverView
from drivecap.scene import STEP_S
from drivecap.scene.directions import DIRECTION_WORDS
from drivecap.sources.conventions import SYNTHETIC_COMMENT
from drivecap.sources.sample.junction import ARMS, CAMERA, CORNER_M, LANE_M, TRIPS, build_junction
from drivecap.sources.video.writer import comment_of, write_mp4

_NAME = "synthetic-junction"
_START = "2025-06-10 08:00:00+00:00"
_LINE_M = CORNER_M + 1  # from the middle of the junction


def write_traffic_camera(folder: Path) -> Path:
    """Write the video and its files into `folder`, and return the video. What is there already is kept."""
    check_folder(folder)
    video = folder / f"{_NAME}.mp4"
    if video.exists() and comment_of(video) != SYNTHETIC_COMMENT:
        raise InputError(f"{video} exists and is not the sample's; choose another folder.")
    truth = pd.DataFrame(TRIPS).assign(category=[trip.category for trip in TRIPS])
    texts = {
        "zones.yml": yaml.safe_dump(_zones(), default_flow_style=None, sort_keys=False),
        "start.yml": f"start: {_START} # made up\n",
        "truth.csv": truth.rename(columns={"origin": "from", "destination": "to"}).to_csv(index=False),
    }
    for ending, text in texts.items():
        # The user may have moved the lines.
        if not (path := folder / f"{_NAME}.{ending}").exists():
            write_text(path, text)
    if not video.exists():
        write_mp4(video, _pictures(), round(1 / STEP_S), comment=SYNTHETIC_COMMENT)
    return video


def _pictures() -> Iterator[Image.Image]:
    scene, look = build_junction()
    times_s = np.arange(0, scene.duration_s, STEP_S).round(1).tolist()
    for _, picture in DriverView(scene, CAMERA, look).frames(times_s, CAMERA.width_px):
        ImageDraw.Draw(picture).text(
            (12, CAMERA.height_px - 12), "SYNTHETIC", "white", anchor="lb", font_size=16
        )
        yield picture


def _zones() -> dict[str, Any]:
    """Return a line across each arm, and the ends of the lanes' edge lines as ground points."""
    lines = {}
    for (name, arm), opposite in zip(ARMS.items(), np.roll(list(ARMS), 2), strict=True):
        ends = [_pixel(arm * (_LINE_M + 1j * side * (LANE_M + 1.5))) for side in (1, -1)]
        is_far = _pixel(arm * _LINE_M)[1] < _pixel(0j)[1]
        away, toward = (name, opposite) if is_far else (opposite, name)
        lines[name] = {
            "points": ends,
            DIRECTION_WORDS["away_from_camera"]: f"{away}bound",
            DIRECTION_WORDS["toward_camera"]: f"{toward}bound",
        }
    marks_m = [arm * (CORNER_M + 1j * side * LANE_M) for arm in ARMS.values() for side in (1, -1)]
    ground = {
        name: {"at": _pixel(mark_m), "meters": [mark_m.real, mark_m.imag]}
        for name, mark_m in zip("ABCDEFGH", marks_m, strict=True)
    }
    return {"size": [CAMERA.width_px, CAMERA.height_px], "lines": lines, "ground": ground}


def _pixel(place_m: complex) -> list[int]:
    point_m = CAMERA.ego_SE3_camera.inverse().apply(np.array([place_m.real, place_m.imag, 0]))
    return [round(each) for each in CAMERA.project(point_m)]
