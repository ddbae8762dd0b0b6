"""The `drivecap benchmark` commands that run models."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from drivecap.cli.options import parse_params

if TYPE_CHECKING:
    import pandas as pd

    from drivecap.library import Library
    from drivecap.pipelines.configuration import Parameters

_params = click.option("--params", multiple=True, metavar="NAME=VALUE,...", help="As for `drivecap run`.")


def _parameters(params: tuple[str, ...]) -> "Parameters":
    from drivecap.pipelines.configuration import Parameters

    logging.basicConfig(format="%(message)s")
    logging.getLogger("drivecap").setLevel(logging.INFO)
    return Parameters.parse(parse_params(",".join(params)))


@contextmanager
def _scratch_library() -> Iterator["Library"]:
    from drivecap.library import Library

    with TemporaryDirectory() as folder:
        yield Library.open(Path(folder))


def _show(results: "pd.DataFrame") -> None:
    click.echo(results.to_string(index=False, float_format="{:.2f}".format))


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--logs", type=click.IntRange(1), default=2, show_default=True, help="How many logs to caption."
)
@_params
def captioning(path: Path | None, logs: int, params: tuple[str, ...]) -> None:
    """Captioning speed against a plain generate loop, on the logs under PATH or on synthetic ones."""
    settings = _parameters(params).captioning
    from drivecap.benchmarks.captioning import benchmark_captioning
    from drivecap.pipelines.configuration import packaged_prompts

    with _scratch_library() as library:
        _show(benchmark_captioning(path, logs, library, packaged_prompts(), settings))


@click.command()
@click.option(
    "--steps", type=click.IntRange(1), default=3, show_default=True, help="Timed steps of each loop."
)
@_params
def training(steps: int, params: tuple[str, ...]) -> None:
    """Training speed against a plain fp32 open_clip loop, on full-size synthetic JPEGs."""
    parameters = _parameters(params)
    from drivecap.benchmarks.training import benchmark_training

    with _scratch_library() as library:
        _show(benchmark_training(library, parameters.encoder, parameters.finetuning, steps))


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--library", "root", required=True, type=click.Path(path_type=Path), help="Where to keep the work."
)
@click.option("--train-logs", type=click.IntRange(2), default=280, show_default=True)
@click.option(
    "--test-worlds", type=click.IntRange(1), default=50, show_default=True, help="Four events each."
)
@click.option("--test-seed", type=click.IntRange(2), default=3, show_default=True)
@_params
def motion(
    path: Path | None, root: Path, train_logs: int, test_worlds: int, test_seed: int, params: tuple[str, ...]
) -> None:
    """Train on synthetic drives; tell in from out and left from right on unseen ones, and on PATH's logs."""
    parameters = _parameters(params)
    from drivecap.benchmarks import motion_data
    from drivecap.benchmarks.motion import benchmark_motion
    from drivecap.library import Library
    from drivecap.models.frozen import FrozenEncoder

    library = Library.open(root)
    others = {path.name: motion_data.single_cuts(motion_data.labelled_clips(path, library))} if path else {}
    if path and others[path.name].clips.empty:
        raise click.ClickException(f"No clip in {path} shows exactly one cut-in or cut-out.")
    tests = {"matched synthetic": motion_data.matched_test_drives(library, test_worlds, test_seed), **others}
    training_clips = motion_data.training_drives(library, train_logs, seed=1)
    _show(
        benchmark_motion(
            training_clips, tests, FrozenEncoder(parameters.encoder, library), parameters.finetuning
        )
    )
