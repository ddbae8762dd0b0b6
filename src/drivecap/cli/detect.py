"""`drivecap detect`: events straight from the logs, with no library and no model."""

from pathlib import Path

import click

from drivecap.cli.options import parse_params


@click.command()
@click.argument("path")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .csv or .parquet file.")
@click.option("--viewpoint", metavar="TRACK", help="Treat this vehicle as the ego.")
@click.option("--params", multiple=True, metavar="NAME=VALUE,...", help="Such as detection.range_m=30.")
@click.option("--pictures", type=click.Path(path_type=Path), metavar="DIR", help="Draw each event here.")
def detect(
    path: str, out: Path, viewpoint: str | None, params: tuple[str, ...], pictures: Path | None
) -> None:
    """Find the maneuvers in the logs at or under PATH."""
    from drivecap.cli.detect_job import detect_to_file, detection_settings

    settings = detection_settings(parse_params(",".join(params)), viewpoint)
    if not detect_to_file(path, out.expanduser(), settings, pictures and pictures.expanduser()):
        raise SystemExit(1)
