"""Copying logs from a bucket. Each is gathered in a hidden folder, and appears only when it is whole."""

import os
import shutil
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from tqdm import tqdm

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import (
    check_folder,
    digest,
    force_to_disk,
    force_tree_to_disk,
    make_folder,
    nearest_existing,
    read_json,
    write_json,
)
from drivecap.parallel.work import attempt
from drivecap.progress import progress_bar
from drivecap.sources.limits import check_file_size
from drivecap.sources.s3.bucket import SCHEME, Bucket, RemoteFile, UnreachableError
from drivecap.sources.s3.logs import RemoteLog

_STAGING = ".partial"
_PIECE_BYTES = 8 * 2**20
# Without a connection, trying each of thousands of files would take hours.
_MOST_UNANSWERED = 32
_SERVER_SILENT = "the server stopped answering"

Destinations = Mapping[Path, RemoteLog]


def bytes_to_copy(logs: Destinations) -> int:
    """Return how many bytes remain to be fetched, leaving out logs that are too large to read."""
    return sum(
        file.size - _saved_bytes(_piece_file(staged, file))
        for path, log in logs.items()
        if not attempt(_check_sizes, log).error
        for name, file in _missing(path, log).items()
        if not _is_current(staged := _stage(path) / name, file)
    )


def spoken_size(size: float) -> str:
    """Return a number of bytes as text, in MB or GB."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def check_room(folder: Path, size: int) -> None:
    """Refuse a folder that cannot be written to, or that has less than `size` bytes free."""
    check_folder(folder)
    free = shutil.disk_usage(nearest_existing(folder)).free
    if size > free:
        raise InputError(f"The copy takes {spoken_size(size)}, and {folder} has {spoken_size(free)} free.")


def copy_logs(bucket: Bucket, logs: Destinations) -> dict[str, str]:
    """Copy what is missing or has changed, and return the cause of each failure by the log's name."""
    outdated = {path: log for path, log in logs.items() if _missing(path, log)}
    if not outdated:
        return {}
    failures: dict[str, str] = {}
    with closing(_Copier(bucket, bytes_to_copy(outdated))) as copier:
        outcomes = copier.by_log.map(partial(attempt, copier.copy_log), outdated.items())
        for log, outcome in zip(outdated.values(), outcomes, strict=True):
            if outcome.error:
                if outcome.error != _SERVER_SILENT:
                    tqdm.write(f"{SCHEME}{log.place}: {outcome.error}", file=sys.stderr)
                failures[log.name] = outcome.error
    if untried := sum(cause == _SERVER_SILENT for cause in failures.values()):
        tqdm.write(f"Left {counted(untried, 'more log')} uncopied, as {_SERVER_SILENT}.", file=sys.stderr)
    for folder in {path.parent / _STAGING for path in outdated}:
        with suppress(OSError):
            folder.rmdir()
    return failures


class _Copier:
    def __init__(self, bucket: Bucket, size: int) -> None:
        self._bucket = bucket
        self._unanswered = 0
        self._is_closed = False
        self.by_log, self._by_file = (ThreadPoolExecutor(bucket.connections) for _ in range(2))
        self._progress = progress_bar(desc="Downloading", total=size, unit="B", unit_scale=True)

    def close(self) -> None:
        """Stop the copies in progress, and wait for their threads to end."""
        self._is_closed = True
        self.by_log.shutdown(wait=False, cancel_futures=True)
        self._by_file.shutdown(cancel_futures=True)
        self.by_log.shutdown()
        self._progress.close()

    def copy_log(self, job: tuple[Path, RemoteLog]) -> None:
        """Fetch a log's missing files into a hidden folder, then move them into place."""
        path, log = job
        _check_sizes(log)
        staged = {_stage(path) / name: file for name, file in _missing(path, log).items()}
        list(self._by_file.map(self._copy_file, staged, staged.values()))
        # An earlier try may have left half of another camera.
        drop_other_files(_stage(path), set(staged))
        force_tree_to_disk(_stage(path))
        _move_in(_stage(path), path)
        shutil.rmtree(_stage(path).parent)

    def _copy_file(self, staged: Path, file: RemoteFile) -> None:
        if _is_current(staged, file):
            return
        make_folder(staged.parent)
        pieces = _piece_file(staged, file)
        saved = _saved_bytes(pieces)
        with pieces.open("ab") as out:
            out.truncate(saved)
            while saved < file.size:
                written = out.write(self._piece(file, saved))
                saved += written
                self._progress.update(written)
                if saved < file.size:
                    out.flush()
                    force_to_disk(pieces)
                    write_json(_record_file(pieces), saved)
        os.utime(pieces, (file.modified_s, file.modified_s))
        force_to_disk(pieces)
        _record_file(pieces).unlink(missing_ok=True)
        pieces.replace(staged)

    def _piece(self, file: RemoteFile, start: int) -> bytes:
        if self._is_closed or self._unanswered >= _MOST_UNANSWERED:
            raise InputError(_SERVER_SILENT)
        try:
            piece = self._bucket.read(file, start, min(start + _PIECE_BYTES, file.size))
        except UnreachableError:
            self._unanswered += 1
            raise
        self._unanswered = 0
        return piece


def _check_sizes(log: RemoteLog) -> None:
    for file in log.files.values():
        name = file.place.rpartition("/")[2]
        check_file_size(name, file.size, log.reader.is_streamed(name))


def drop_other_files(folder: Path, wanted: set[Path]) -> None:
    """Delete the files under `folder` that are not `wanted`, and the folders that this leaves empty.

    Unfinished downloads are kept, so that they can be resumed.
    """
    for place, _, names in os.walk(folder, topdown=False):
        if _STAGING not in Path(place).relative_to(folder).parts:
            for path in {Path(place, name) for name in names} - wanted:
                path.unlink()
            with suppress(OSError):
                Path(place).rmdir()


def _missing(path: Path, log: RemoteLog) -> dict[str, RemoteFile]:
    return {name: file for name, file in log.files.items() if not _is_current(path / name, file)}


def _is_current(path: Path, file: RemoteFile) -> bool:
    # Some file systems keep times to two seconds only.
    return path.is_file() and _size(path) == file.size and abs(path.stat().st_mtime - file.modified_s) < 2


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _stage(path: Path) -> Path:
    return path.parent / _STAGING / digest(path.name) / "log"


def _piece_file(staged: Path, file: RemoteFile) -> Path:
    """Return where a file's pieces gather. The name depends on the version, so two are never joined."""
    return staged.with_name(f".{digest(file.place, file.size, file.modified_s)}")


def _record_file(pieces: Path) -> Path:
    return pieces.with_name(f"{pieces.name}.saved")


def _saved_bytes(pieces: Path) -> int:
    """Return how much of an unfinished file is known to be on the disk.

    Its size does not tell: after a power cut, a file can be longer than the data that reached the disk.
    """
    try:
        saved = read_json(_record_file(pieces))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return 0
    return saved if saved <= _size(pieces) else 0


def _move_in(staged: Path, path: Path) -> None:
    """Move staged files into place. A new log, or a new camera of a log, appears in one step."""
    if staged.is_dir() and path.is_dir():
        for entry in list(staged.iterdir()):
            _move_in(entry, path / entry.name)
    else:
        staged.replace(path)
        force_to_disk(path.parent)
