"""Choosing logs of the public Argoverse 2 datasets."""

import re
from collections.abc import Sequence

from drivecap.errors import InputError, NotFoundError
from drivecap.sources.s3.bucket import PUBLIC_BUCKET, SCHEME, Bucket
from drivecap.sources.s3.logs import RemoteLog, find_logs

PUBLIC_COPY = f"{SCHEME}{PUBLIC_BUCKET}/datasets/av2"
LICENSE = "Argoverse 2 is licensed under CC BY-NC-SA 4.0: give credit, share alike, and no commercial use."


def choose_logs(
    bucket: Bucket, split: str, count: int | None, log_ids: Sequence[str], cameras: Sequence[str]
) -> list[RemoteLog]:
    """Return logs from the folder `split`: those in `log_ids`, or else the first `count`, or else all."""
    if odd := [log_id for log_id in log_ids if not re.fullmatch(r"\w[\w.-]*", log_id)]:
        raise InputError(f"'{odd[0]}' is not a log id.")
    try:
        names = list(dict.fromkeys(log_ids)) or bucket.listing(split).folders[:count]
        logs = find_logs(bucket, [f"{split}/{name}" for name in names], cameras)
    except NotFoundError as error:
        raise InputError(f"{error.message} Check the dataset, the split and any log id.") from error
    if not logs:
        raise InputError(f"There are no logs in {SCHEME}{split}.")
    return logs


def without_camera(logs: Sequence[RemoteLog], camera: str) -> list[str]:
    """Return the names of the logs that have no pictures from `camera`."""
    return [log.name for log in logs if not any(f"/{camera}/" in name for name in log.files)]
