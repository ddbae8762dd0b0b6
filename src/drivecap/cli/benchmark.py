"""`drivecap benchmark`: measurements on your own data and machine."""

from pathlib import Path

import click

from drivecap.errors import InputError, describe


@click.group()
def benchmark() -> None:
    """Measure drivecap on your own data and machine."""


@benchmark.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--logs", type=click.IntRange(1), default=20, show_default=True, help="The most logs to time.")
@click.option("--repeats", type=click.IntRange(1), default=15, show_default=True, help="Rounds for each log.")
def detection(path: Path, logs: int, repeats: int) -> None:
    """Time reading and detecting the logs under PATH, against merely parsing their files."""
    from drivecap.benchmarks.detection import Cost, measure_cost
    from drivecap.maneuvers import DetectionSettings
    from drivecap.sources import find_sources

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


@benchmark.command("long-drive")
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
def long_drive(minutes: tuple[float, ...], tracks_per_s: float, lanes: int) -> None:
    """Measure the CPU time and peak memory of `drivecap detect` on generated town drives."""
    from drivecap.benchmarks.long_drives import measure_drive

    click.echo("minutes  track_rows  events    cpu_s  cpu_ratio  peak_mb")
    costs = []
    for length in minutes:
        costs.append(cost := measure_drive(60 * length, tracks_per_s, lanes))
        click.echo(
            f"{length:7g}{cost.track_rows:12d}{cost.events:8d}{cost.cpu_s:9.1f}"
            f"{cost.cpu_s / costs[0].cpu_s:11.1f}{cost.peak_memory_mb:9.0f}"
        )


@benchmark.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
def mapless(paths: tuple[Path, ...]) -> None:
    """Score detection with the maps removed, against the labels.csv in each of PATHS, all taken together."""
    from drivecap.benchmarks.mapless import score_without_maps

    click.echo(score_without_maps(paths).to_string(index=False, float_format="%.2f"))


@benchmark.command()
@click.argument("path", type=click.Path(path_type=Path))
def coarse(path: Path) -> None:
    """Count the events of the logs under PATH that survive a lower rate, rounding and missing columns."""
    from drivecap.benchmarks.coarse import count_surviving_events
    from drivecap.sources import find_sources

    logs = (source for source in find_sources(path) if not source.is_video)
    click.echo(count_surviving_events(logs).to_string(index=False))
