"""The speed of indexing: of mostly still footage, and of busy real footage."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import run_measured, scratch_library, settings_arguments, timed
from benchmarks.still_footage import write_still_footage
from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.evaluation.search import benchmark_moments, frame_a_second
from drivecap.library.folder import Library
from drivecap.models.image_text import load_encoder
from drivecap.models.objects import load_detector
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import clock
from drivecap.searching.engine import Searcher
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.plan import IndexPlan
from drivecap.searching.index.updating import add_sources
from drivecap.sources import Source, find_sources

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
    library: Library, plan: IndexPlan, sources: Sequence[Source], options: Sequence[str], against: Path | None
) -> Iterator[dict]:
    """Time indexing real videos with tracking, beside decoding them and a plain loop over the same models.

    The plain loop detects as often as tracking does and embeds a frame a second, in torch.
    It costs the same for every second, so it runs on the first video and is scaled up. `drivecap index`
    runs in a process of its own, with the `options` that gave the plan. `against` is the command of another
    installation, which runs with its defaults.
    """
    scenes = [source.read() for source in sources]
    played_s = sum(scene.duration_s for scene in scenes)

    def row(method: str, seconds: float) -> dict:
        return {"method": method, "seconds": seconds, "share_of_playing_time": seconds / played_s}

    started_s = time.perf_counter()
    for scene in scenes:
        deque(scene.footage[FRONT].frames(clock(scene.duration_s).tolist(), _FRAME_SIDE_PX), maxlen=0)
    yield row("decoding", time.perf_counter() - started_s)

    detector = load_detector(plan.perception.detector, False)
    encoder = load_encoder(plan.models.encoder(plan.index.encoder))
    first = scenes[0]
    times_s = np.arange(0, first.duration_s, 1 / plan.perception.detections_per_s).tolist()
    started_s = time.perf_counter()
    for _, picture in filter(None, first.footage[FRONT].frames(times_s, _FRAME_SIDE_PX)):
        detector.objects(np.asarray(picture), plan.perception.sure_score)
    frame_a_second(first.footage[FRONT], first.duration_s, encoder)
    yield row("plain loop", (time.perf_counter() - started_s) * played_s / first.duration_s)

    del detector, encoder
    index = ["index", *(str(source.path) for source in sources), "--library"]
    if against:
        yield row(
            "the other installation", run_measured([*index, str(library.root / "other")], against).wall_s
        )
    yield row("drivecap", run_measured([*index, str(library.root / "own"), *options]).wall_s)


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--minutes", type=click.FloatRange(0.5, 600), default=60, show_default=True)
@click.option("--baseline-minutes", type=click.FloatRange(0.1), default=10, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option(
    "--against",
    type=click.Path(exists=True, dir_okay=False, executable=True, resolve_path=True, path_type=Path),
    metavar="PROGRAM",
    help="Also time another installation's drivecap command on PATH.",
)
@library_options
def main(
    path: Path | None,
    minutes: float,
    baseline_minutes: float,
    seed: int,
    against: Path | None,
    **options: Any,
) -> None:
    """Time indexing the videos under PATH, or rendered footage of a quiet road and finding what passes."""
    if against and path is None:
        raise click.UsageError("--against needs the PATH of some videos.")
    setup = configured(**options)
    typed = settings_arguments(options["env"], options["params"])
    plan = setup.parameters.index_plan()
    with scratch_library() as library:
        if path is None:
            rows = [benchmark_indexing(library, plan, 60 * minutes, 60 * baseline_minutes, seed)]
        elif sources := [each for each in find_sources(path) if each.is_video]:
            rows = list(benchmark_busy_indexing(library, plan, sources, typed, against))
        else:
            raise click.ClickException(f"There is no video under {path}.")
    report(setup, "indexing", plan.index.encoder, rows)
