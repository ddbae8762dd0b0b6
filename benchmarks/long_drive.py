"""This module measures how the time and memory of `drivecap detect` grow with the length of a drive."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pyarrow.parquet

from benchmarks.common import run_measured
from benchmarks.town import Town


@dataclass(frozen=True)
class DriveCost:
    """Holds what one run of `drivecap detect` found and took, its start-up included."""

    track_rows: int
    events: int
    cpu_s: float
    peak_memory_mb: float


def measure_drive(duration_s: float, tracks_per_s: float, lanes: int) -> DriveCost:
    """Write a town drive to a temporary folder, and detect its events in a process of its own."""
    with TemporaryDirectory(prefix="drivecap-town-") as folder:
        log = Path(folder) / "town"
        events = Path(folder) / "events.parquet"
        Town(duration_s, lanes).write(log, tracks_per_s)
        cost = run_measured(["detect", str(log), "--out", str(events)])
        track_rows, found = (
            pyarrow.parquet.read_metadata(path).num_rows for path in (log / "tracks.parquet", events)
        )
    return DriveCost(track_rows, found, cost.cpu_s, cost.peak_memory_mb)


@click.command()
@click.option(
    "--minutes",
    type=click.FloatRange(1, 1440),
    multiple=True,
    default=(6, 60),
    show_default=True,
    help="The length of a drive. Repeat it for each drive.",
)
@click.option(
    "--tracks-per-s",
    type=click.FloatRange(0.1, 20),
    default=6,
    show_default=True,
    help="How many new tracks begin each second.",
)
@click.option(
    "--lanes",
    type=click.IntRange(1000, 200_000),
    default=20_000,
    show_default=True,
    help="About how many lanes the map has.",
)
def main(minutes: tuple[float, ...], tracks_per_s: float, lanes: int) -> None:
    """Measure the CPU time and peak memory of `drivecap detect` on generated town drives."""

    click.echo("minutes  track_rows  events    cpu_s  cpu_ratio  peak_mb")
    costs = []
    for length in minutes:
        costs.append(cost := measure_drive(60 * length, tracks_per_s, lanes))
        click.echo(
            f"{length:7g}{cost.track_rows:12d}{cost.events:8d}{cost.cpu_s:9.1f}"
            f"{cost.cpu_s / costs[0].cpu_s:11.1f}{cost.peak_memory_mb:9.0f}"
        )
