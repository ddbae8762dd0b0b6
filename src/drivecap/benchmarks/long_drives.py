"""This module measures how the time and memory of `drivecap detect` grow with the length of a drive."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet

from drivecap.benchmarks.commands import run_measured
from drivecap.benchmarks.town import Town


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
