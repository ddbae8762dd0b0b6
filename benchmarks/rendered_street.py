"""A street's boxes as a video, which is tracked with a detector of colors in place of a trained one."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from drivecap.library.observations import Perceiver
from drivecap.parameters import Setup
from drivecap.scene import Scene
from drivecap.scene.perception import EDGES
from drivecap.sources import find_sources
from tests.videos import COLORS, ColorDetector, ColorEncoder, write_video

_SIZE_PX = (960, 540)
_PAINTS = {"first": COLORS["red"], "second": COLORS["green"], "walker": COLORS["blue"]}


def tracked(scene: Scene, random: np.random.Generator) -> Scene:
    """Draw each box as a mottled block, nearer ones in front, and return what tracking makes of that."""
    assert scene.perception
    true = scene.perception.boxes
    ground, mottle = (random.integers(-25, 25, size).astype(np.int16) for size in ((54, 96, 1), (6, 6, 1)))
    road = (100 + np.kron(ground, np.ones((10, 10, 3), np.int16))).astype(np.uint8)

    def draw(time_s: float) -> np.ndarray:
        picture = road.copy()
        for box in true[np.isclose(true["time_s"], time_s)].sort_values("bottom").to_dict("records"):
            left, top, right, bottom = np.rint([box[each] for each in EDGES] * np.tile(_SIZE_PX, 2)).astype(
                int
            )
            rows, columns = (np.arange(size) * 6 // size for size in (bottom - top, right - left))
            picture[top:bottom, left:right] = (_PAINTS[box["track_id"]] + mottle[rows][:, columns]).clip(0)
        return picture

    detector = ColorDetector()
    detector.labels = ("car", "car", "person")
    with (
        TemporaryDirectory() as folder,
        patch("drivecap.perception.observing.load_detector", lambda *_: detector),
        patch("drivecap.perception.observing.load_encoder", ColorEncoder),
    ):
        times_ms = range(0, round(1000 * scene.duration_s) + 1, 100)
        path = write_video(Path(folder) / "street.mp4", times_ms, draw=draw, encoding={"preset": "ultrafast"})
        settings = Setup.load(None, {"perception.mount": "fixed"}, None).parameters.perception
        seen = Perceiver(settings).perceived(find_sources(path)[0].read()).perception
    assert seen
    return replace(scene, perception=replace(scene.perception, boxes=_named(seen.boxes, true)))


def _named(boxes: pd.DataFrame, true: pd.DataFrame) -> pd.DataFrame:
    """Give each road user's name to the longest track that lies nearest to it."""
    pairs = boxes.round({"time_s": 1}).merge(true.round({"time_s": 1}), on="time_s", suffixes=("", "_true"))
    pairs["apart"] = sum((pairs[each] - pairs[f"{each}_true"]).abs() for each in EDGES)
    nearest = pairs.loc[pairs.groupby(["track_id", "time_s"])["apart"].idxmin()]
    votes = nearest.value_counts(["track_id", "track_id_true"]).reset_index()
    names = votes.drop_duplicates("track_id").drop_duplicates("track_id_true").set_index("track_id")
    return boxes.assign(track_id=boxes["track_id"].replace(names["track_id_true"].to_dict()))
