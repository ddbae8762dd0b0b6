"""`drivecap sample`: a synthetic traffic camera to try the commands on."""

from pathlib import Path

import click

from drivecap.cli.setup import printable


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def sample(folder: Path) -> None:
    """Draw a synthetic traffic camera into FOLDER: a video of a junction, its lines, and who truly passes."""
    from drivecap.library.outputs import writing_to
    from drivecap.sources.sample.traffic_camera import write_traffic_camera

    with writing_to(folder := folder.expanduser()):
        video = write_traffic_camera(folder)
    click.echo(printable(f"The synthetic video is at {video}, beside its lines and the truth."), err=True)
