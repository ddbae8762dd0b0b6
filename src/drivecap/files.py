"""Writes that neither a crash nor a power cut can leave half done, and digests that name stored work."""

import errno
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from drivecap.errors import InputError

# How the name of a file begins that is not yet whole.
PARTIAL = ".partial-"
# The file that marks a folder as a library.
LIBRARY_MARK = "drivecap-library.json"
_SCRATCH_NAME = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{32}}(\.[^.]*)?")
_LOCK, _WORK = ".lock", "work"
# A scratch file that has no lock counts as abandoned once nothing has touched it for this long.
_ABANDONED_AFTER_S = 24 * 3600


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes.

    The content reaches the disk before the name does, so after a power cut the file is whole or absent.
    """
    with atomic_together([path]) as (scratch,):
        yield scratch


@contextmanager
def atomic_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Do as `atomic` does for several files. None is renamed until all are on the disk."""
    for path in paths:
        make_folder(path.parent)
    scratches = [path.with_name(f"{PARTIAL}{uuid.uuid4().hex}{path.suffix}") for path in paths]
    try:
        yield scratches
        _put_in_place(scratches, paths)
    finally:
        for scratch in scratches:
            scratch.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Do as `atomic` does, for a writer that does not hold a library's lock. See `scratch_folder`."""
    with scratch_folder(path.parent) as folder:
        yield folder / path.name
        _put_in_place([folder / path.name], [path])


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder under `parent`, after clearing away those that killed writers left there.

    It has a lock, which the system releases however its process ends.
    """
    make_folder(parent)
    remove_abandoned(parent)
    (holder := parent / f"{PARTIAL}{uuid.uuid4().hex}").mkdir()
    try:
        # An upload's folder is made in one request's thread, and given up in another's.
        with FileLock(holder / _LOCK, thread_local=False):
            (holder / _WORK).mkdir()
            yield holder / _WORK
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def remove_abandoned(folder: Path) -> bool:
    """Delete the scratch in a folder whose writers are dead, and tell whether there was any."""
    removed = False
    for path in folder.glob(f"{PARTIAL}*"):
        # A lock that is held raises an OSError, as does scratch that is another user's or has just gone.
        with suppress(OSError):
            if _is_abandoned(path):
                (shutil.rmtree if path.is_dir() else os.unlink)(path)
                removed = True
    return removed


def remove_abandoned_in_library(library_root: Path) -> None:
    """Delete what killed writers left of uploads, previews and backups of the notes."""
    remove_abandoned(library_root)
    remove_abandoned(library_root / "01_raw/uploads")
    for area in ("01_raw/uploads", "index/previews"):
        for folder in {path.parent for path in library_root.glob(f"{area}/*/{PARTIAL}*")}:
            if remove_abandoned(folder):
                with suppress(OSError):
                    folder.rmdir()


def remove_partial_files(library_root: Path) -> None:
    """Delete the unfinished files that a killed holder of a library's lock left. Only the next one may."""
    for path in [*library_root.glob(f"{PARTIAL}*"), *library_root.glob(f"0[2-8]_*/**/{PARTIAL}*")]:
        if path.is_file() and _SCRATCH_NAME.fullmatch(path.name):
            path.unlink(missing_ok=True)


def _is_abandoned(path: Path) -> bool:
    # Earlier releases made a folder export under the name that `tempfile` chose.
    is_old_export = re.fullmatch(rf"{re.escape(PARTIAL)}\w{{8}}", path.name) and (path / "export").is_dir()
    if path.is_symlink() or not (is_old_export or _SCRATCH_NAME.fullmatch(path.name)):
        return False
    if (path / _WORK).is_dir():
        with FileLock(path / _LOCK, timeout=0):
            return True
    touched_s = max(each.stat().st_mtime for each in (path, *path.rglob("*")))
    return time.time() - touched_s > _ABANDONED_AFTER_S


def _put_in_place(scratches: Sequence[Path], paths: Sequence[Path]) -> None:
    for scratch in scratches:
        force_to_disk(scratch)
    for scratch, path in zip(scratches, paths, strict=True):
        scratch.replace(path)
    for folder in {path.parent for path in paths}:
        force_to_disk(folder)


def make_folder(folder: Path) -> None:
    """Make a folder and its missing parents, so that they outlast a power cut."""
    missing = [place for place in (folder, *folder.parents) if not place.is_dir()]
    folder.mkdir(parents=True, exist_ok=True)
    for place in missing:
        force_to_disk(place.parent)


def force_to_disk(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    is_windows = os.name == "nt"
    if is_windows and path.is_dir():
        return  # Windows cannot open a folder.
    descriptor = os.open(path, os.O_RDWR if is_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems do not offer this for folders.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def force_tree_to_disk(folder: Path) -> None:
    """Force every file and folder at or under `folder` to the disk."""
    for path in (*folder.rglob("*"), folder):
        force_to_disk(path)


def nearest_existing(path: Path) -> Path:
    """Return `path` if it exists, and otherwise the closest folder above it that does."""
    return next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))


def check_folder(folder: Path) -> None:
    """Refuse a folder that can be neither made nor written to."""
    existing = nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"Nothing can be written in {folder}, because {existing} is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {existing}.")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    """Write a value as JSON, atomically."""
    write_text(path, json.dumps(value, indent=1))


def read_json(path: Path) -> Any:
    """Return the value that a JSON file holds."""
    return json.loads(path.read_bytes())


def digest(*inputs: Any) -> str:
    """Return a short key that changes whenever any of the JSON-like `inputs` does."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_digest(path: Path, first_bytes: int | None = None) -> str:
    """Return a digest of a file's content, or of its `first_bytes`. The file is read as a stream."""
    with path.open("rb") as file:
        if first_bytes is None:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
        content = hashlib.sha256()
        while piece := file.read(min(2**20, first_bytes - file.tell())):
            content.update(piece)
        return content.hexdigest()[:24]
