"""The cost of detection, next to the least that any tool must spend: reading the same files."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd

from drivecap.cli.benchmark import show
from drivecap.errors import InputError, describe
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources import Source, find_sources

# One thread, since idle workers would add to the baseline's CPU time and flatter the ratio.
_PARSERS: dict[str, Callable[[Path], object]] = {
    ".feather": lambda path: pd.read_feather(path, use_threads=False),
    ".parquet": lambda path: pd.read_parquet(path, use_threads=False),
    ".csv": pd.read_csv,
    ".json": lambda path: json.loads(path.read_bytes()),
    ".geojson": lambda path: json.loads(path.read_bytes()),
}


def measure_cost(source: Source, settings: DetectionSettings, repeats: int) -> np.ndarray:
    """Return the median CPU milliseconds of parsing a log's files, reading its Scene, and the rules."""
    paths = _data_files(source.path)
    rounds = []
    # The three are timed in turn, so that a busy spell on the machine slows them alike.
    for _ in range(repeats + 1):
        started_s = time.process_time()
        for path in paths:
            _PARSERS[path.suffix.lower()](path)
        parsed_s = time.process_time()
        scene = source.read()
        read_s = time.process_time()
        detect(scene, settings)
        rounds.append((parsed_s - started_s, read_s - parsed_s, time.process_time() - read_s))
    # The first round pays for imports and a cold disk.
    return 1000 * np.median(rounds[1:], axis=0)


def _data_files(folder: Path) -> list[Path]:
    """Return the files to parse. A Sensor log's are the annotations, the poses and the map."""
    paths = [*folder.iterdir(), *folder.glob("map/log_map_archive_*.json")]
    return [path for path in paths if path.suffix.lower() in _PARSERS]


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--logs", type=click.IntRange(1), default=20, show_default=True, help="The most logs to time.")
@click.option("--repeats", type=click.IntRange(1), default=15, show_default=True, help="Rounds for each log.")
def main(path: Path, logs: int, repeats: int) -> None:
    """Time reading and detecting the logs under PATH, against merely parsing their files."""
    sources = [source for source in find_sources(path) if source.path.is_dir()][:logs]
    if not sources:
        raise InputError(f"There are only videos in {path}, and detection needs driving logs.")
    names, costs = [], []
    for source in sources:
        try:
            costs.append(measure_cost(source, DetectionSettings(), repeats))
            names.append(source.log_id[-36:])
        except (InputError, OSError, ValueError) as error:
            click.echo(f"Skipped {source.path}: {describe(error).rstrip('.')}.", err=True)
    if costs:
        rows = pd.DataFrame([*costs, np.mean(costs, axis=0)], columns=["files_ms", "scene_ms", "rules_ms"])
        rows.insert(0, "log", [*names, "mean"])
        total_ms = rows["scene_ms"] + rows["rules_ms"]
        show(rows.assign(total_ms=total_ms, ratio=total_ms / rows["files_ms"]))
    if len(costs) < len(sources):
        raise SystemExit(1)
