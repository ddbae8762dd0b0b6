"""The `drivecap` command. Commands import their jobs when they run, so that each starts quickly."""

import click

from drivecap.cli.ask import ask
from drivecap.cli.benchmark import benchmark
from drivecap.cli.concepts import concepts
from drivecap.cli.detect import detect
from drivecap.cli.download import download
from drivecap.cli.explain import explain
from drivecap.cli.labels import labels
from drivecap.cli.locate import locate
from drivecap.cli.mcp import mcp
from drivecap.cli.reproduce import reproduce
from drivecap.cli.run import run
from drivecap.cli.sample import sample
from drivecap.cli.search import export, index, query, search
from drivecap.cli.serve import serve
from drivecap.cli.stats import stats
from drivecap.cli.tags import tags
from drivecap.cli.tracks import tracks
from drivecap.cli.traffic import traffic
from drivecap.errors import stop_with_one_sentence


class Commands(click.Group):
    """A group of commands that report bad input in one sentence."""

    def invoke(self, context: click.Context) -> object:
        """Run the chosen command."""
        try:
            return super().invoke(context)
        except Exception as error:
            stop_with_one_sentence(error)
            raise


@click.group(cls=Commands)
@click.version_option(package_name="drivecap")
def main() -> None:
    """Find and describe what happens in driving video."""


for command in (
    ask,
    benchmark,
    concepts,
    detect,
    download,
    explain,
    export,
    index,
    labels,
    locate,
    mcp,
    query,
    reproduce,
    run,
    sample,
    search,
    serve,
    stats,
    tags,
    tracks,
    traffic,
):
    main.add_command(command)

# Kedro looks here for a project's additions to the `kedro` command, and fails if the name is missing.
cli = click.Group()
