"""The speed of indexing: of mostly still footage, and of busy real footage."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.common import CommandCost, run_measured, scratch_library, settings_arguments, timed
from benchmarks.still_footage import write_still_footage
from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.evaluation.search import benchmark_moments, frame_a_second
from drivecap.library.folder import Library
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import clock
from drivecap.searching.engine import Searcher
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.plan import IndexPlan
from drivecap.searching.index.updating import add_sources
from drivecap.sources import find_sources

_FRAME_SIDE_PX = 1280


def benchmark_indexing(
    library: Library, plan: IndexPlan, duration_s: float, baseline_s: float, seed: int
) -> dict[str, float]:
    """Time indexing a quiet road. The baseline runs on the first `baseline_s`, and is scaled up."""
    path = library.root / "01_raw" / "still.mp4"
    passes = write_still_footage(path, duration_s, seed)
    searcher = Searcher(library, plan.index.encoder)
    encoder = searcher.pictures.encoder(plan.models.encoder(plan.index.encoder))
    (source,) = find_sources(path)
    footage = source.read().footage[FRONT]
    baseline_s = min(baseline_s, duration_s)
    frame_a_second(footage, min(8, duration_s), encoder)

    plain_s = timed(frame_a_second, footage, baseline_s, encoder)[1] * duration_s / baseline_s
    started_s = time.perf_counter()
    add_sources(Indexer(searcher.store, plan, searcher.pictures.encoder), [source])
    ours_s = time.perf_counter() - started_s
    return {"plain_s": plain_s, "ours_s": ours_s, "speedup": plain_s / ours_s} | benchmark_moments(
        passes, searcher
    )


def benchmark_busy_indexing(
    library: Library, paths: Sequence[Path], options: Sequence[str], against: Path | None
) -> Iterator[dict]:
    """Measure `drivecap index` on real videos with these `options`, beside decoding them.

    `against` is the command of another installation, which runs with its defaults.
    """
    scenes = [each.read() for path in paths for each in find_sources(path) if each.is_video]
    if not (played_s := sum(scene.duration_s for scene in scenes)):
        raise click.ClickException(f"There is no video under {paths[0]}.")

    def row(method: str, cost: CommandCost) -> dict:
        return {"method": method, **cost._asdict(), "cpu_s_per_s": cost.cpu_s / played_s}

    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    for scene in scenes:
        deque(scene.footage[FRONT].frames(clock(scene.duration_s).tolist(), _FRAME_SIDE_PX), maxlen=0)
    yield row(
        "decoding", CommandCost(time.perf_counter() - started_s, time.process_time() - started_cpu_s, 0)
    )
    index = ["index", *map(str, paths), "--library"]
    if against:
        yield row("the other installation", run_measured([*index, str(library.root / "other")], against))
    yield row("drivecap", run_measured([*index, str(library.root / "own"), *options]))


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--minutes", type=click.FloatRange(0.5, 600), default=60, show_default=True)
@click.option("--baseline-minutes", type=click.FloatRange(0.1), default=10, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option(
    "--against",
    type=click.Path(exists=True, dir_okay=False, executable=True, resolve_path=True, path_type=Path),
    metavar="PROGRAM",
    help="Also time another installation's drivecap command on PATHS.",
)
@library_options
def main(
    paths: tuple[Path, ...],
    minutes: float,
    baseline_minutes: float,
    seed: int,
    against: Path | None,
    **options: Any,
) -> None:
    """Time indexing the videos under PATHS, or rendered footage of a quiet road and finding what passes."""
    if against and not paths:
        raise click.UsageError("--against needs the PATHS of some videos.")
    setup = configured(**options)
    typed = settings_arguments(options["env"], options["params"])
    plan = setup.parameters.index_plan()
    with scratch_library() as library:
        if paths:
            rows = list(benchmark_busy_indexing(library, paths, typed, against))
        else:
            rows = [benchmark_indexing(library, plan, 60 * minutes, 60 * baseline_minutes, seed)]
    report(setup, "indexing", plan.index.encoder, rows)
