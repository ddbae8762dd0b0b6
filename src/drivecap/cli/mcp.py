"""`drivecap mcp`: the library as tools for an assistant."""

from typing import Any

import click

from drivecap.cli.setup import configured, library_options


@click.command()
@library_options
def mcp(**options: Any) -> None:
    """Let an assistant search a library, by the Model Context Protocol on standard input and output."""
    from drivecap.api import OpenLibrary
    from drivecap.library.opening import open_existing
    from drivecap.mcp_server import create_server

    setup = configured(**options)
    create_server(OpenLibrary(open_existing(setup.library), setup)).run("stdio")
