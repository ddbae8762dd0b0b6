"""Making a PATH that may be an s3:// address available as a folder on this machine."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from drivecap.errors import InputError
from drivecap.files import read_json, write_json
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.sources import Source
from drivecap.sources.discovery import read_one_source, source_root
from drivecap.sources.s3.bucket import SCHEME, Bucket, bucket_place, is_remote
from drivecap.sources.s3.copying import bytes_to_copy, check_room, copy_logs, drop_other_files, spoken_size
from drivecap.sources.s3.logs import RemoteLog, find_logs
from drivecap.sources.settings import RosSettings

_log = logging.getLogger(__name__)

_MIRROR = "01_raw/s3"


def source_name(source: str) -> str:
    """Return a name for a path or address that is the same however it was written."""
    return SCHEME + bucket_place(source) if is_remote(source) else str(source_root(source))


def source_folder(source: str, library_root: Path) -> Path:
    """Return where a source lies on this machine. An s3:// source is copied into the library."""
    return source_root(library_root / _MIRROR / bucket_place(source) if is_remote(source) else source)


def update_mirror(source: str, library_root: Path, *wanted_cameras: str) -> dict[str, str]:
    """Bring the library's copy of an s3:// source up to date, and return each failure's cause by log."""
    if not is_remote(source):
        return {}
    mirror = library_root / _MIRROR
    # A camera that an earlier run used stays, or the work on it would be stale.
    record = mirror / ".cameras.json"
    earlier = read_json(record) if record.exists() else []
    bucket, logs = _logs_at(source, cameras := sorted({*wanted_cameras, FRONT, *earlier}))
    if cameras != earlier:
        write_json(record, cameras)
    failures = _copy(bucket, logs, mirror)
    wanted = {mirror / log.place / name for log in logs for name in log.files}
    # A log that could not be updated stays as it was.
    wanted.update(path for log in logs if log.name in failures for path in (mirror / log.place).rglob("*"))
    drop_other_files(source_folder(source, library_root), wanted)
    return failures


@contextmanager
def at_hand(source: str, cameras: Sequence[str], only_one: bool = False) -> Iterator[tuple[Path, int]]:
    """Yield a local path for `source`, and the number of logs that could not be copied there.

    This is for commands that keep no library: an s3:// source is copied into a temporary folder.
    """
    if not is_remote(source):
        yield Path(source), 0
        return
    bucket, logs = _logs_at(source, cameras)
    if only_one and len(logs) > 1:
        raise InputError(f"{source} holds {len(logs)} logs and videos; name one of them.")
    with TemporaryDirectory(prefix="drivecap-") as folder:
        failures = _copy(bucket, logs, Path(folder))
        yield Path(folder, bucket_place(source)), len(failures)


@contextmanager
def one_scene(source: str, camera: str, ros: RosSettings) -> Iterator[tuple[Source, Scene]]:
    """Yield the only source at a path or s3:// address, and its scene. Both hold within the block."""
    with at_hand(source, sorted({camera, FRONT}), only_one=True) as (path, _):
        yield read_one_source(path, ros)


def _logs_at(source: str, cameras: Sequence[str]) -> tuple[Bucket, list[RemoteLog]]:
    place = bucket_place(source)
    if not (logs := find_logs(bucket := Bucket(place), [place], cameras)):
        raise InputError(f"There are no driving logs{' or videos' if cameras else ''} in {source}.")
    return bucket, logs


def _copy(bucket: Bucket, logs: Sequence[RemoteLog], folder: Path) -> dict[str, str]:
    destinations = {folder / log.place: log for log in logs}
    if size := bytes_to_copy(destinations):
        check_room(folder, size)
        _log.info("Copying %s from S3 to %s.", spoken_size(size), folder)
    failures = copy_logs(bucket, destinations)
    if not any(path.exists() for path in destinations):
        raise InputError("None of the logs or videos could be copied.")
    return failures
