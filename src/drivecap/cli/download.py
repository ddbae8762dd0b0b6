"""`drivecap download`: Argoverse 2 logs from the public bucket."""

import re
from pathlib import Path

import click

from drivecap.counting import counted
from drivecap.errors import InputError

_CAMERAS = (
    *(f"ring_front_{side}" for side in ("center", "left", "right")),
    *(
        f"{mount}_{side}"
        for mount in ("ring_side", "ring_rear", "stereo_front")
        for side in ("left", "right")
    ),
)


@click.command()
@click.argument("dataset", type=click.Choice(["sensor", "motion-forecasting"], case_sensitive=False))
@click.argument("split", type=click.Choice(["train", "val", "test"], case_sensitive=False))
@click.option("--count", "-n", type=click.IntRange(1), help="The first so many logs.")
@click.option("--log", "log_ids", multiple=True, metavar="ID,...", help="These logs.")
@click.option("--all", "everything", is_flag=True, help="The whole split.")
@click.option(
    "--camera",
    "cameras",
    multiple=True,
    type=click.Choice([*_CAMERAS, "none"], case_sensitive=False),
    default=_CAMERAS[:1],
    metavar="NAME",
    help="May be given several times; none is enough for detection. Default: ring_front_center.",
)
@click.option("--out", type=click.Path(path_type=Path), default="av2", show_default=True, metavar="DIR")
@click.option("--from", "copy", metavar="s3://...", help="Your own copy of the bucket's datasets/av2.")
@click.option("--connections", type=click.IntRange(1, 128), default=16, show_default=True)
@click.option("--yes", "-y", is_flag=True, help="Do not ask after showing the size and the license.")
def download(
    dataset: str,
    split: str,
    count: int | None,
    log_ids: tuple[str, ...],
    everything: bool,
    cameras: tuple[str, ...],
    out: Path,
    copy: str | None,
    connections: int,
    yes: bool,
) -> None:
    """Fetch the files that drivecap reads of Argoverse 2 logs, into DIR/DATASET/SPLIT."""
    from filelock import FileLock, Timeout

    from drivecap.library.outputs import check_output_folder, writing_to
    from drivecap.sources.s3 import argoverse
    from drivecap.sources.s3.bucket import Bucket, bucket_place
    from drivecap.sources.s3.copying import bytes_to_copy, check_room, copy_logs, spoken_size

    names = re.findall(r"[^\s,;]+", " ".join(log_ids))
    if sum(map(bool, (count, names, everything))) != 1:
        raise InputError("Give one of --count N, --log ID and --all.")
    folder = out.expanduser().absolute() / dataset / split
    check_output_folder(folder)
    cameras = tuple(camera for camera in cameras if camera != "none" and dataset == "sensor")
    place = f"{bucket_place(copy or argoverse.PUBLIC_COPY)}/{dataset}/{split}"
    logs = argoverse.choose_logs(bucket := Bucket(place, connections), place, count, names, cameras)
    if count and len(logs) < count:
        click.echo(f"The split has only {counted(len(logs), 'log')}.", err=True)
    for camera in cameras:
        if lacking := argoverse.without_camera(logs, camera):
            click.echo(
                f"No {camera} pictures in {counted(len(lacking), 'log')}, such as {lacking[0]}.", err=True
            )

    destinations = {folder / log.name: log for log in logs}
    sizes = [file.size for log in logs for file in log.files.values()]
    left = bytes_to_copy(destinations)
    click.echo(
        f"{counted(len(logs), 'log')}, {counted(len(sizes), 'file')}, {spoken_size(sum(sizes))}; "
        f"{spoken_size(left)} to fetch.\n{argoverse.LICENSE}",
        err=True,
    )
    check_room(folder, left)
    if left and not yes:
        click.confirm("Download?", abort=True, err=True)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(folder / ".lock", timeout=0):
                failures = copy_logs(bucket, destinations)
        except Timeout:
            raise InputError(f"Another download is writing to {folder}; wait for it.") from None
    click.echo(f"{counted(len(logs) - len(failures), 'log')} complete in {folder}")
    if failures:
        raise InputError(f"{counted(len(failures), 'log')} incomplete; run the command again to go on.")
