"""`drivecap serve`: the web app."""

import socket
from pathlib import Path
from typing import Any

import click

from drivecap.cli.setup import configured, library_options
from drivecap.errors import InputError


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs a token."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8642, show_default=True, help="0: any free one."
)
@click.option(
    "--token", envvar="DRIVECAP_TOKEN", show_envvar=True, help="Default: a new one, where one is needed."
)
@click.option("--gallery", type=click.Path(path_type=Path), metavar="PATH", help="Aerial tiles to locate on.")
@library_options
def serve(host: str, port: int, token: str | None, gallery: Path | None, **options: Any) -> None:
    """Search, watch, question and label a library in the browser."""
    import uvicorn

    from drivecap.app.guard import token_for
    from drivecap.app.server import create_app
    from drivecap.geolocalization.locating import read_gallery
    from drivecap.library.opening import open_or_start

    setup, token = configured(**options), token_for(host, token)
    parameters, places = setup.parameters, setup.parameters.geolocalization
    if gallery:
        read_gallery(gallery, places)
        places = places.model_copy(update={"gallery": str(gallery)})
        parameters = parameters.model_copy(update={"geolocalization": places})
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"Port {port} of {host} cannot be used: {error.strerror}.") from error
    app = create_app(open_or_start(setup.library), parameters, setup.api_key, token)
    shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    click.echo(f"Open http://{shown}:{listener.getsockname()[1]}/{f'?token={token}' if token else ''}")
    # An access log would hold the token.
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
