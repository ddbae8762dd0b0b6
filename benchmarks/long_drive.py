"""The growth of the time and memory of `drivecap detect` with the length of a drive."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd
import pyarrow.parquet

from benchmarks.common import run_measured
from benchmarks.town import Town
from drivecap.cli.benchmark import show


def measure_drive(duration_s: float, tracks_per_s: float, lanes: int) -> dict[str, float]:
    """Write a town drive to a temporary folder, and detect its events in a process of its own."""
    with TemporaryDirectory(prefix="drivecap-town-") as folder:
        log = Path(folder) / "town"
        events = Path(folder) / "events.parquet"
        Town(duration_s, lanes).write(log, tracks_per_s)
        cost = run_measured(["detect", str(log), "--out", str(events)])
        track_rows, found = (
            pyarrow.parquet.read_metadata(path).num_rows for path in (log / "tracks.parquet", events)
        )
    return {"track_rows": track_rows, "events": found, "cpu_s": cost.cpu_s, "peak_mb": cost.peak_memory_mb}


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
    rows = pd.DataFrame({"minutes": each} | measure_drive(60 * each, tracks_per_s, lanes) for each in minutes)
    rows.insert(4, "cpu_ratio", rows["cpu_s"] / rows["cpu_s"][0])
    show(rows)
