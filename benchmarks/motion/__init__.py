"""The motion study: a fine-tuned model's sense of the direction of a maneuver."""

from pathlib import Path
from typing import Any

import click

from benchmarks.motion import data
from benchmarks.motion.real import benchmark_real_motion
from benchmarks.motion.synthetic import benchmark_motion
from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.library.features import FrozenEncoder
from drivecap.library.opening import open_or_start

_POOLINGS = ("mean", "temporal")


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--library", "root", required=True, type=click.Path(path_type=Path), help="Where to keep the work."
)
@click.option("--train-logs", type=click.IntRange(2), default=504, show_default=True)
@click.option(
    "--test-worlds", type=click.IntRange(1), default=50, show_default=True, help="Four events each."
)
@click.option("--test-seed", type=click.IntRange(2), default=3, show_default=True)
@click.option("--pooling", "poolings", multiple=True, type=click.Choice(_POOLINGS), default=_POOLINGS)
@click.option(
    "--real",
    type=click.Path(path_type=Path),
    metavar="DATA",
    help="Also score, and learn from, its real clips.",
)
@settings_options
def main(
    path: Path | None,
    root: Path,
    train_logs: int,
    test_worlds: int,
    test_seed: int,
    poolings: tuple[str, ...],
    real: Path | None,
    **options: Any,
) -> None:
    """Train on synthetic drives; tell in from out and left from right on unseen ones, and on PATH's logs."""
    parameters = configured(**options).parameters

    library = open_or_start(root)
    click.get_current_context().with_resource(library.writing())
    others = {path.name: data.single_cuts(data.labelled_clips(path, library))} if path else {}
    if path and others[path.name].clips.empty:
        raise click.ClickException(f"No clip in {path} shows exactly one cut-in or cut-out.")
    tests = {"matched synthetic": data.matched_test_drives(library, test_worlds, test_seed), **others}
    training_clips = data.training_drives(library, train_logs, seed=1)
    frozen = FrozenEncoder(parameters.encoder, library)
    show(benchmark_motion(training_clips, tests, frozen, parameters.finetuning, poolings))
    if real:
        show(benchmark_real_motion(real, training_clips, frozen, parameters.finetuning))
