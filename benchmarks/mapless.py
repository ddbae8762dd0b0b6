"""Scores of the kinds that need lanes, on labelled logs whose maps are removed."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click
import pandas as pd

from drivecap.cli.benchmark import show
from drivecap.errors import InputError
from drivecap.evaluation.detection import score_detection
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources import find_sources
from drivecap.sources.labels import read_labels


def is_set_aside(log_id: str) -> bool:
    """Tell whether a log is in the third on which the inference of lanes is never tuned."""
    return int(hashlib.sha256(log_id.encode()).hexdigest(), 16) % 3 == 0


def score_without_maps(folders: Iterable[Path]) -> pd.DataFrame:
    """Return each kind's scores on all logs, and on those set aside. An event called unknown is a miss."""
    events = {}
    tables = []
    for folder in folders:
        if not (folder / "labels.csv").is_file():
            raise InputError(f"There is no labels.csv in {folder}.")
        tables.append(read_labels(folder / "labels.csv"))
        for source in find_sources(folder):
            events[source.log_id] = detect(replace(source.read(), lanes=None), DetectionSettings())
    labels = pd.concat(tables)
    parts = {"all": list(events)}
    aside = [log_id for log_id in events if is_set_aside(log_id)]
    if labels["log_id"].isin(aside).any():
        parts["set aside"] = aside
    scores = {
        name: score_detection(pd.concat(events.values()), labels, log_ids, {})
        for name, log_ids in parts.items()
    }
    return pd.concat(scores, names=["logs"]).reset_index("logs")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
def main(paths: tuple[Path, ...]) -> None:
    """Score detection with the maps removed, against the labels.csv in each of PATHS, all taken together."""
    show(score_without_maps(paths))
