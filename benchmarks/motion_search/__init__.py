"""The motion model on what it never saw: real logs, real videos and other wordings."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from benchmarks.motion_search.logs import filmed_logs
from benchmarks.motion_search.scores import (
    SEALED,
    TUNING,
    Row,
    Scorer,
    figures,
    half_of,
    reliability,
    window_starts_s,
)
from benchmarks.motion_search.videos import video_labels, zero_shot
from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.library.cache import Cache
from drivecap.library.observations import Perceiver
from drivecap.library.opening import open_or_start
from drivecap.library.store import Store
from drivecap.retrieval.motion.model import SHIPPED, MotionModel
from drivecap.retrieval.motion.tokens import CAMERA, Filmed, window_ticks
from drivecap.scene import STEP_S
from drivecap.searching.index.motion import stored_footage
from drivecap.searching.ranking.picture_index import PictureIndex

_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.option("--logs", multiple=True, type=_PATH, help="A folder of logs, whose boxes are projected.")
@click.option("--filmed-logs", "filmed", multiple=True, type=_PATH, help="One whose pictures are tracked.")
@click.option("--videos", type=(_PATH, _PATH), metavar="DATA LIBRARY", help="A library of DATA's videos.")
@click.option("--half", type=click.Choice([TUNING, SEALED]), default=TUNING, show_default=True)
@click.option("--weights", type=_PATH, default=SHIPPED, help="In place of the shipped ones.")
@settings_options
def main(
    logs: tuple[Path, ...],
    filmed: tuple[Path, ...],
    videos: tuple[Path, Path] | None,
    half: str,
    weights: Path,
    **options: Any,
) -> None:
    """Score the model of tracks and camera motion on in or out, side, mAP and new wordings."""
    parameters, model = configured(**options).parameters, MotionModel(weights)
    rows: list[Row] = []
    bands: list[Row] = []

    def add(test: str, footage: Mapping[str, Filmed], labels: pd.DataFrame) -> None:
        starts_s = {name: window_ticks(len(each.speed_mps)) * STEP_S for name, each in footage.items()}
        if labels["clear"].any():
            score = scorer(model, footage)
            rows.append({"test": test, "sources": len(footage)} | figures(score, starts_s, labels))
            bands.extend({"test": test} | each for each in reliability(score, starts_s, labels))

    for test, folders, perceiver in (
        ("logs", logs, None),
        ("filmed logs", filmed, Perceiver(parameters.perception)),
    ):
        if seen := [each for folder in folders for each in filmed_logs(folder, half, perceiver)]:
            labels = pd.concat([its for _, _, its in seen]).astype({"clear": bool})
            add(test, {name: its for name, its, _ in seen}, labels)
    if videos:
        store = Store(open_or_start(videos[1]))
        named = {each.source.path.name: each for each in store.recordings().values()}
        stored = {
            name: stored_footage(named[name], Cache(store.library)) for name in named if half_of(name) == half
        }
        named = {name: named[name] for name, its in stored.items() if its}
        labels = video_labels(videos[0], named)
        add("videos", {name: its for name, its in stored.items() if its}, labels)
        starts_s = {name: window_starts_s(each.duration_s) for name, each in named.items()}
        score = zero_shot(PictureIndex(store, parameters.index.encoder), named, starts_s)
        rows.append({"test": "videos, zero-shot", "sources": len(named)} | figures(score, starts_s, labels))
    for each in filter(None, (rows, bands)):
        show(pd.DataFrame(each))
    read = pd.DataFrame(read_wordings(model, half))
    show(read.groupby("tells_of_motion")["right"].agg(texts="size", right="sum").reset_index())


def scorer(model: MotionModel, footage: Mapping[str, Filmed]) -> Scorer:
    """Return a scorer by the best token of each window."""
    embedded = {name: list(model.embed(each)) for name, each in footage.items()}

    @cache
    def score(text: str) -> dict[str, np.ndarray]:
        query, scores = model.query(text), {}
        for name, parts in embedded.items():
            vectors, ticks, tracks = map(np.concatenate, zip(*parts, strict=True))
            chances = query.chances(vectors, tracks == CAMERA) if query else np.zeros(len(ticks))
            scores[name] = np.maximum.reduceat(chances, np.unique(ticks, return_index=True)[1])
        return scores

    return score


def read_wordings(model: MotionModel, half: str) -> Iterator[Row]:
    """Yield whether each text gives nearly the chances that its plain wording does, on generated drives."""
    from drivecap.retrieval.motion.examples import draw_windows

    windows = draw_windows(200, seed=1)
    vectors = model.vectors(windows.tokens)
    for text, means in pd.read_csv(Path(__file__).with_name("wordings.csv")).fillna("").to_numpy():
        if half_of(text) == half:
            queries = model.query(text), model.query(means)
            chances = [each.chances(vectors, windows.classes == CAMERA) for each in queries if each]
            is_alike = len(chances) == 2 and np.corrcoef(chances)[0, 1] > 0.7
            yield {"text": text, "tells_of_motion": bool(means), "right": is_alike if means else not chances}
