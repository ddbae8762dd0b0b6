"""The labelled motion in real dashcam videos, and an image-text encoder's zero-shot scores of them."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.motion_search.logs import QUERIES
from benchmarks.motion_search.scores import LABEL_COLUMNS, WINDOW_S, Scorer
from drivecap.evaluation.annotations import read_cvat_boxes, read_cvat_extent
from drivecap.library.recordings import Recording
from drivecap.searching.ranking.picture_index import PictureIndex

_SIDES = ("left", "right")


def video_labels(data: Path, recordings: Mapping[str, Recording]) -> pd.DataFrame:
    """Return the labels of those videos, which are named by their files."""
    rows = [*_crossings(data, recordings), *_incidents(data), *_events(data)]
    ours = pd.read_csv(Path(__file__).with_name("labels.csv"))
    labels = pd.concat([pd.DataFrame(rows, columns=LABEL_COLUMNS), ours]).astype({"clear": bool})
    return labels[labels["source"].isin(list(recordings))]


def zero_shot(
    index: PictureIndex, recordings: Mapping[str, Recording], starts_s: Mapping[str, np.ndarray]
) -> Scorer:
    """Return a scorer by the mean of each window's frames, as the library's encoder has indexed them."""
    model = next(iter(index.indexed_models().values()))

    def mean(name: str, start_s: float) -> np.ndarray:
        stretch = recordings[name].id, start_s, start_s + WINDOW_S, ""
        vector = index.read(model, lambda table: table.vectors_of(*stretch)).mean(axis=0)
        return vector / np.linalg.norm(vector)

    means = {name: np.array([mean(name, each) for each in its]) for name, its in starts_s.items()}
    return cache(
        lambda text: {name: its @ index.embed_texts(model, [text])[0] for name, its in means.items()}
    )


def _crossings(data: Path, recordings: Mapping[str, Recording]) -> Iterator[tuple]:
    """Yield JAAD's crossings. One is clear if it passes the picture's middle, and none goes the other way."""
    for path in sorted(data.glob("jaad/annotations/*.xml")):
        if (name := f"{path.stem}.mp4") not in recordings:
            continue
        (width_px, _, frames), boxes = read_cvat_extent(path), read_cvat_boxes(path)
        boxes["time_s"] = boxes["frame"] * recordings[name].duration_s / frames
        boxes["is_left"] = boxes["left"] + boxes["right"] < width_px
        passes = []
        for _, track in boxes[boxes["is_crossing"].astype(bool)].groupby("track"):
            side = _SIDES[not track["is_left"].iat[0]]
            yield name, QUERIES["pedestrian_crossing"].format(side), *track["time_s"].iloc[[0, -1]], False
            if track["is_left"].iat[0] != track["is_left"].iat[-1]:
                passes.append((track.loc[track["is_left"] != track["is_left"].iat[0], "time_s"].iat[0], side))
        last_s = -np.inf
        for time_s, side in sorted(passes):
            # People who cross together are one event.
            if time_s - last_s > WINDOW_S and all(
                its == side or abs(at - time_s) > WINDOW_S for at, its in passes
            ):
                last_s = time_s
                yield name, QUERIES["pedestrian_crossing"].format(side), time_s - 1, time_s + 1, True


def _incidents(data: Path) -> Iterator[tuple]:
    for clip in pd.read_csv(data / "danger" / "labels.csv").itertuples():
        yield clip.clip, "a near miss or a crash", clip.begins_s, clip.ends_s, True


def _events(data: Path) -> Iterator[tuple]:
    for event in pd.read_csv(data / "video_events.csv").itertuples():
        kind, _, side = event.event.removeprefix("ego_").replace("_from", "").rpartition("_")
        if query := QUERIES.get(kind or side):
            # A stop's label lasts for as long as the car stands.
            end_s = event.end_s if kind else event.start_s
            yield Path(event.file).name, query.format(side), event.start_s, end_s, event.clear
