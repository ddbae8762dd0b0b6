"""The options with which a command chooses its library and configuration."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from drivecap.cli.options import parse_params

if TYPE_CHECKING:
    from drivecap.parameters import Setup


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options --env and --params."""
    params = click.option(
        "--params", multiple=True, metavar="NAME=VALUE,...", help="Such as detection.range_m=30."
    )
    return click.option("--env", help="base, demo, gpu, thesis, or a folder with your own parameters.yml.")(
        params(command)
    )


def library_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options --library, --env and --params."""
    library = click.option(
        "--library", type=click.Path(path_type=Path), metavar="DIR", help="Default: ./data."
    )
    return library(settings_options(command))


def configured(env: str | None, params: tuple[str, ...], library: Path | None = None) -> "Setup":
    """Load the Setup that a command's options ask for, and send drivecap's messages to standard error."""
    from drivecap.parameters import Setup

    logging.basicConfig(format="%(message)s")
    logging.getLogger("drivecap").setLevel(logging.INFO)
    return Setup.load(env, parse_params(",".join(params)), library)


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a name or a model's words cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
