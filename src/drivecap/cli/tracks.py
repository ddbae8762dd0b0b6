"""`drivecap tracks`: the road users of logs and videos, with no library."""

from pathlib import Path

import click

from drivecap.cli.setup import configured, settings_options

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("path")
@click.option("--out", required=True, type=_FILE, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--video", type=_FILE, metavar="FILE", help="Draw the tracks of one source in this .mp4 file.")
@click.option(
    "--counts", type=_FILE, metavar="FILE", help="Write counts by category, line and direction here."
)
@click.option(
    "--every",
    "every_s",
    type=click.FloatRange(1, 1e9),
    default=60,
    metavar="S",
    help="The seconds in each row of --counts. Default: 60.",
)
@settings_options
def tracks(
    path: str,
    out: Path,
    video: Path | None,
    counts: Path | None,
    every_s: float,
    env: str | None,
    params: tuple[str, ...],
) -> None:
    """List the road users in the logs and videos at or under PATH."""
    from drivecap.cli.tracks_job import TrackFiles, tracks_to_files

    files = TrackFiles(out.expanduser(), video and video.expanduser(), counts and counts.expanduser())
    if not tracks_to_files(path, files, every_s, configured(env, params).parameters):
        raise SystemExit(1)
