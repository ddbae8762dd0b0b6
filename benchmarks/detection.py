"""What detection costs, next to the least that any tool must spend: reading the same files."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click
import pandas as pd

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


@dataclass(frozen=True)
class Cost:
    """Median CPU time for one log, in milliseconds."""

    files_ms: float  # parsing its tables with pandas and its map with `json`, and nothing else
    scene_ms: float  # reading it into a Scene
    rules_ms: float

    @property
    def total_ms(self) -> float:
        """This is the time to read the log and run the rules."""
        return self.scene_ms + self.rules_ms

    @property
    def ratio(self) -> float:
        """This is the total as a multiple of merely parsing the files."""
        return self.total_ms / self.files_ms


def measure_cost(source: Source, settings: DetectionSettings, repeats: int) -> Cost:
    """Time parsing, reading and detecting one log."""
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
    return Cost(*(1000 * median(times_s) for times_s in zip(*rounds[1:], strict=True)))


def _data_files(folder: Path) -> list[Path]:
    """For a Sensor log: the annotations, the poses and the map."""
    paths = [*folder.iterdir(), *folder.glob("map/log_map_archive_*.json")]
    return [path for path in paths if path.suffix.lower() in _PARSERS]


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--logs", type=click.IntRange(1), default=20, show_default=True, help="The most logs to time.")
@click.option("--repeats", type=click.IntRange(1), default=15, show_default=True, help="Rounds for each log.")
def main(path: Path, logs: int, repeats: int) -> None:
    """Time reading and detecting the logs under PATH, against merely parsing their files."""

    def show(name: str, cost: Cost) -> None:
        times_ms = (cost.files_ms, cost.scene_ms, cost.rules_ms, cost.total_ms)
        click.echo(f"{name[-36:]:36}{''.join(f'{ms:10.1f}' for ms in times_ms)}{cost.ratio:8.1f}")

    sources = [source for source in find_sources(path) if source.path.is_dir()][:logs]
    if not sources:
        raise InputError(f"There are only videos in {path}, and detection needs driving logs.")
    click.echo(f"{'log':36}  files_ms  scene_ms  rules_ms  total_ms   ratio")
    costs = []
    for source in sources:
        try:
            costs.append(measure_cost(source, DetectionSettings(), repeats))
        except (InputError, OSError, ValueError) as error:
            click.echo(f"Skipped {source.path}: {describe(error).rstrip('.')}.", err=True)
        else:
            show(source.log_id, costs[-1])
    if costs:
        columns = zip(*((cost.files_ms, cost.scene_ms, cost.rules_ms) for cost in costs), strict=True)
        show("mean", Cost(*(sum(times_ms) / len(costs) for times_ms in columns)))
    if len(costs) < len(sources):
        raise SystemExit(1)
