"""This module measures how the time and memory of `drivecap detect` grow with the length of a drive."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet

from drivecap.benchmarks.town import Town
from drivecap.errors import InputError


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
        command = [sys.executable, "-m", "drivecap", "detect", str(log), "--out", str(events)]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            messages = process.stderr.read() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            cause = messages.strip().rpartition("\n")[2] or f"its exit status is {process.returncode}"
            raise InputError(f"Detection failed on the generated drive ({cause.rstrip('.')}).")
        track_rows, found = (
            pyarrow.parquet.read_metadata(path).num_rows for path in (log / "tracks.parquet", events)
        )
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return DriveCost(track_rows, found, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)
