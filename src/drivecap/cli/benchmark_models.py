"""The `drivecap benchmark` commands for captioning and training."""

from pathlib import Path
from typing import Any

import click

from drivecap.cli.benchmark_output import scratch_library, show
from drivecap.cli.setup import configured, settings_options

_POOLINGS = ("mean", "temporal")


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--logs", type=click.IntRange(1), default=2, show_default=True, help="How many logs to caption."
)
@settings_options
def captioning(path: Path | None, logs: int, **options: Any) -> None:
    """Time captioning against a plain generate loop, on the logs under PATH or on synthetic ones."""
    settings = configured(**options).parameters.captioning
    from drivecap.benchmarks.captioning import benchmark_captioning
    from drivecap.parameters import packaged_prompts

    with scratch_library() as library:
        show(benchmark_captioning(path, logs, library, packaged_prompts(), settings))


@click.command()
@click.option(
    "--steps", type=click.IntRange(1), default=3, show_default=True, help="Timed steps of each loop."
)
@settings_options
def training(steps: int, **options: Any) -> None:
    """Time training against a plain fp32 open_clip loop, on full-size synthetic JPEGs."""
    parameters = configured(**options).parameters
    from drivecap.benchmarks.training import benchmark_training

    with scratch_library() as library:
        show(benchmark_training(library, parameters.encoder, parameters.finetuning, steps))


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
def motion(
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
    from drivecap.benchmarks import motion_data
    from drivecap.benchmarks.motion import benchmark_motion
    from drivecap.benchmarks.real_motion import benchmark_real_motion
    from drivecap.library.features import FrozenEncoder
    from drivecap.library.folder import Library

    library = Library.open(root)
    click.get_current_context().with_resource(library.writing())
    others = {path.name: motion_data.single_cuts(motion_data.labelled_clips(path, library))} if path else {}
    if path and others[path.name].clips.empty:
        raise click.ClickException(f"No clip in {path} shows exactly one cut-in or cut-out.")
    tests = {"matched synthetic": motion_data.matched_test_drives(library, test_worlds, test_seed), **others}
    training_clips = motion_data.training_drives(library, train_logs, seed=1)
    frozen = FrozenEncoder(parameters.encoder, library)
    show(benchmark_motion(training_clips, tests, frozen, parameters.finetuning, poolings))
    if real:
        show(benchmark_real_motion(real, training_clips, frozen, parameters.finetuning))
