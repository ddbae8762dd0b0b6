"""`drivecap detect` on a dashcam's one-minute files with one GPX track, against the drive as a whole."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import click
import numpy as np
import pandas as pd
from pyproj import Geod

from benchmarks.common import run_measured
from drivecap.cli.benchmark import show
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import STEP_S, Scene
from drivecap.scene.tracks import clock
from drivecap.sources.parts.gps import Fixes
from drivecap.sources.video.header import named_time_s
from drivecap.sources.video.motion import with_fixes

START_S = datetime(2025, 6, 15, 7, tzinfo=UTC).timestamp()
FILE_S = 60
# The car brakes hard, stands, pulls away and turns once in this time, so the cuts fall on every phase of it.
_ROUND_S = 76.1
_NOISE_M = 0.3
_SAME_EVENT_S = 1.0


def write_day(folder: Path, files: int) -> Fixes:
    """Write loop files that are named by local time, UTC+2, and their track. Return that, from time 0."""
    time_s = clock(files * FILE_S)
    rounds, phase_s = np.divmod(time_s, _ROUND_S)
    speed_mps = np.interp(phase_s, [0, 10, 13, 28, 33, 46, 56], [15, 15, 0, 0, 7, 7, 15])
    turned = np.interp(phase_s, [40, 44], [0, 1])
    heading_rad = np.pi / 2 * np.where(rounds % 2, 1 - turned, turned)
    place_m = (np.cumsum(speed_mps * np.exp(1j * heading_rad)) * STEP_S)[::10]
    place_m += np.random.default_rng(0).normal(0, _NOISE_M, (len(place_m), 2)) @ (1, 1j)
    origin_deg = np.full(len(place_m), 9.0), np.full(len(place_m), 47.0)
    moved = Geod(ellps="WGS84").fwd(*origin_deg, 90 - np.angle(place_m, deg=True), np.abs(place_m))
    fixes = Fixes(time_s[::10].round(), moved[1].round(7), moved[0].round(7))
    points = "".join(
        f'<trkpt lat="{latitude}" lon="{longitude}">'
        f"<time>{datetime.fromtimestamp(START_S + at_s, UTC).isoformat()}</time></trkpt>\n"
        for at_s, latitude, longitude in zip(
            fixes.time_s, fixes.latitude_deg, fixes.longitude_deg, strict=True
        )
    )
    (folder / "day.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    first, *others = (
        folder / f"{datetime.fromtimestamp(START_S + 7200 + number * FILE_S, UTC):%Y%m%d_%H%M%S}.mp4"
        for number in range(files)
    )
    with av.open(str(first), "w") as container:
        stream = container.add_stream("libx264", rate=1, width=64, height=48)
        for _ in range(FILE_S):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        container.mux(stream.encode())
    for path in others:
        shutil.copy(first, path)
    return fixes


def compared(events: pd.DataFrame, fixes: Fixes) -> dict[str, int]:
    """Count the files' events against those that one scene of the whole track gives."""
    whole = detect(with_fixes(Scene("day", float(fixes.time_s[-1])), fixes), DetectionSettings())
    events = events.assign(time_s=events["time_s"] + events["log_id"].map(named_time_s) - START_S - 7200)
    is_same = (
        np.abs(np.subtract.outer(whole["time_s"].to_numpy(), events["time_s"].to_numpy())) <= _SAME_EVENT_S
    )
    for column in ("kind", "side"):
        is_same &= np.equal.outer(whole[column].to_numpy(), events[column].to_numpy())
    matched = int(is_same.any(axis=1).sum())
    return {
        "whole_drive": len(whole),
        "over_a_cut": int((whole["start_s"] // FILE_S != whole["end_s"] // FILE_S).sum()),
        "missed": len(whole) - matched,
        "extra": len(events) - matched,
    }


@click.command()
@click.option(
    "--files",
    type=click.IntRange(2, 1000),
    multiple=True,
    default=(30, 300),
    show_default=True,
    help="The number of one-minute files. Repeat it for each day.",
)
def main(files: tuple[int, ...]) -> None:
    """Measure the events, time and peak memory of `drivecap detect` on generated loop files."""
    runs = []
    for count in files:
        with TemporaryDirectory(prefix="drivecap-loop-") as folder:
            fixes, out = write_day(Path(folder), count), Path(folder) / "events.parquet"
            cost = run_measured(["detect", folder, "--out", str(out), "--params=perception.enabled=false"])
            runs.append((count, pd.read_parquet(out), fixes, cost))
    # A child's peak memory starts at its parent's, so the whole drives are examined last.
    show(
        pd.DataFrame(
            {"files": count, **compared(events, fixes), "cpu_s": cost.cpu_s, "peak_mb": cost.peak_memory_mb}
            for count, events, fixes, cost in runs
        )
    )
