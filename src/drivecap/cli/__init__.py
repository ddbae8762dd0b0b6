"""The `drivecap` command. Commands import their jobs when they run, so that each starts quickly."""

import click

from drivecap.cli import benchmark_models
from drivecap.cli.benchmark import benchmark
from drivecap.cli.detect import detect
from drivecap.cli.run import run


@click.group()
@click.version_option(package_name="drivecap")
def main() -> None:
    """Find and describe what happens in driving video."""


benchmark.add_command(benchmark_models.captioning)
benchmark.add_command(benchmark_models.motion)
benchmark.add_command(benchmark_models.training)
main.add_command(benchmark)
main.add_command(detect)
main.add_command(run)

# Kedro looks here for a project's additions to the `kedro` command, and fails if the name is missing.
cli = click.Group()
