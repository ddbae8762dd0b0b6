"""`drivecap traffic`: movement counts and the traffic study of fixed cameras, with no library."""

from pathlib import Path

import click

from drivecap.cli.setup import configured, settings_options


@click.command()
@click.argument("path")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .csv or .parquet file for the counts, or an .html file for the whole study.",
)
@click.option(
    "--every",
    "every_s",
    type=float,
    default=900,
    metavar="S",
    help="The seconds in an interval. Default: 900.",
)
@settings_options
def traffic(path: str, out: Path, every_s: float, env: str | None, params: tuple[str, ...]) -> None:
    """Count road users by movement, category and interval, in fixed cameras' videos at or under PATH."""
    from drivecap.cli.traffic_job import traffic_to_file

    if not traffic_to_file(path, out.expanduser(), every_s, configured(env, params).parameters):
        raise SystemExit(1)
