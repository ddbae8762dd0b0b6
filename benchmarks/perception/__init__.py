"""Scores of what perception finds in real footage against labels that it has not seen."""

from pathlib import Path

import click
import pandas as pd

from benchmarks.common import settings_arguments
from benchmarks.perception import crossings, danger, events, geometry, speed, tracking, traffic
from benchmarks.perception.bench import DEVELOPMENT, SET_ASIDE, Bench
from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.errors import InputError
from drivecap.library.observations import Perceiver

_PARTS = ("crossings", "tracking", "events", "crashes", "ordinary", "traffic", "distances", "cuts", "speed")


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--part", "parts", multiple=True, type=click.Choice(_PARTS), help="Default: all.")
@click.option("--tuning", is_flag=True, help="Leave out the clips that are set aside.")
@click.option(
    "--logs",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Logs with a labels.csv, for the part cuts. Default: DATA/av2_simulated.",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0.01, 1440),
    multiple=True,
    default=(1, 10),
    show_default=True,
    help="The length of a video for the part speed. Repeat it for each video.",
)
@settings_options
def main(
    data: Path,
    parts: tuple[str, ...],
    tuning: bool,
    logs: tuple[Path, ...],
    minutes: tuple[float, ...],
    env: str | None,
    params: tuple[str, ...],
) -> None:
    """Score tracks and maneuvers from video alone on the labelled sets in DATA, and time the tracking."""
    parameters = configured(env, params).parameters
    perceiver = Perceiver(parameters.perception.model_copy(update={"enabled": True}))
    bench = Bench(
        data, perceiver, parameters.detection, [DEVELOPMENT] if tuning else [DEVELOPMENT, SET_ASIDE]
    )
    measures = {
        "crossings": crossings.score_crossings(bench),
        "tracking": tracking.score_tracking(bench),
        "events": events.score_events(bench),
        "crashes": danger.score_crashes(bench),
        "ordinary": danger.score_ordinary(bench),
        "traffic": traffic.score_traffic(bench),
        "distances": geometry.score_distances(bench),
        "cuts": geometry.score_cuts(bench, list(logs or data.glob("av2_simulated"))),
        "speed": speed.measure_speed(bench, minutes, settings_arguments(env, params)),
    }
    shown = 0
    for part in parts or _PARTS:
        if len(rows := pd.DataFrame(measures[part])):
            click.echo(f"\n{part}")
            show(rows.sort_values("set", kind="stable") if "set" in rows else rows)
            shown += 1
    if not shown:
        raise InputError(f"{data} holds none of the sets that benchmarks/README.md names for this benchmark.")
