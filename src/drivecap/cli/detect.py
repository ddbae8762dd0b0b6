"""`drivecap detect`: events straight from logs and videos, with no library."""

from pathlib import Path

import click

from drivecap.cli.setup import configured, settings_options


@click.command()
@click.argument("path")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A .csv, .parquet or .geojson file."
)
@click.option("--viewpoint", metavar="TRACK", help="Treat this vehicle as the ego.")
@click.option("--pictures", type=click.Path(path_type=Path), metavar="DIR", help="Draw each event here.")
@settings_options
def detect(
    path: str,
    out: Path,
    viewpoint: str | None,
    pictures: Path | None,
    env: str | None,
    params: tuple[str, ...],
) -> None:
    """Find the maneuvers in the logs and videos at or under PATH."""
    from drivecap.cli.detect_job import detect_to_file

    parameters = configured(env, params).parameters
    settings = parameters.detection
    if viewpoint is not None:
        settings = settings.model_copy(update={"viewpoint": viewpoint})
    pictures = pictures and pictures.expanduser()
    if not detect_to_file(path, out.expanduser(), settings, pictures, parameters):
        raise SystemExit(1)
