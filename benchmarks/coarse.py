"""The events that survive when logs are saved as plain logs with less in them."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from drivecap.cli.benchmark import show
from drivecap.errors import InputError
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import STEP_S, Scene
from drivecap.sources import Source, find_one_scene, find_sources, write_plain_log

_IDENTITY = ["kind", "track_id", "side"]


def keep_only_the_shapes_of_lanes(folder: Path) -> None:
    """Take the links, markings and junction flags out of a plain log's map."""
    if (path := folder / "lanes.geojson").exists():
        document = json.loads(path.read_text())
        for feature in document["features"]:
            feature["properties"] = {"type": feature["properties"]["type"]}
        path.write_text(json.dumps(document))


def _change_tables(change: Callable[[pd.DataFrame], pd.DataFrame], folder: Path) -> None:
    for path in (folder / "poses.csv", folder / "tracks.csv"):
        if path.exists():
            change(pd.read_csv(path, dtype={"track_id": str})).to_csv(path, index=False)


def _without_headings_or_sizes(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=rows.filter(regex="_rad$|^(length|width|height)_m$").columns)


def _at_rate(rate_hz: float, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows["time_s"] / STEP_S).round() % round(1 / rate_hz / STEP_S) == 0]


_CHANGES: dict[str, Callable[[Path], None]] = {
    "none": lambda _: None,
    "two decimals": partial(_change_tables, lambda rows: rows.round(2)),
    "only the shapes of lanes": keep_only_the_shapes_of_lanes,
    "no headings or sizes": partial(_change_tables, _without_headings_or_sizes),
    "2 Hz": partial(_change_tables, partial(_at_rate, 2)),
    "0.5 Hz": partial(_change_tables, partial(_at_rate, 0.5)),
}


def count_surviving_events(sources: Iterable[Source]) -> pd.DataFrame:
    """Return for each change how many events are the same, lost and new, by kind, road user and side."""
    rows = []
    for source in sources:
        scene = source.read()
        expected = _event_counts(scene)
        for name, change in _CHANGES.items():
            with TemporaryDirectory() as scratch:
                write_plain_log(scene, scratch)
                change(Path(scratch))
                surplus = _event_counts(find_one_scene(Path(scratch))).sub(expected, fill_value=0)
            lost = -surplus.clip(upper=0).sum()
            rows.append((name, expected.sum() - lost, lost, surplus.clip(lower=0).sum()))
    if not rows:
        raise InputError("There are only videos there, and this benchmark needs driving logs.")
    counts = pd.DataFrame(rows, columns=["change", "same", "lost", "new"])
    return counts.groupby("change", sort=False).sum().astype(int).reset_index()


def _event_counts(scene: Scene) -> pd.Series:
    return detect(scene, DetectionSettings()).value_counts(_IDENTITY)


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
def main(path: Path) -> None:
    """Count the events of the logs under PATH that survive a lower rate, rounding and missing columns."""
    logs = (source for source in find_sources(path) if not source.is_video)
    show(count_surviving_events(logs))
