"""The `drivecap` command. Commands import their jobs when they run, so that each starts quickly."""

from typing import Any

import click

from drivecap.cli.benchmark import benchmark
from drivecap.cli.detect import detect
from drivecap.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="drivecap")
def main() -> None:
    """Find and describe what happens in driving video."""


main.add_command(benchmark)
main.add_command(detect)
