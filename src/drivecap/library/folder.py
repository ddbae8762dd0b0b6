"""A library: the one folder in which drivecap keeps all that it makes."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from drivecap.errors import InputError
from drivecap.files import PARTIAL, atomic, digest, read_json, write_json

FORMAT_VERSION = 1
MARK = "drivecap-library.json"
# The workers of a killed run hold its lock a moment longer.
_LAST_BREATH_S = 1

# Folders that hold one subfolder for each log.
SUMMARIES = "02_intermediate/logs"
FRAMES = "03_primary/frames"
EVENTS = "03_primary/events"
FACTS = "04_feature/facts"
CAPTIONS = "04_feature/captions"
FEATURES = "04_feature/features"
PLANS = "04_feature/plans"
_PER_LOG = (PLANS, FRAMES, EVENTS, FACTS, CAPTIONS, FEATURES, SUMMARIES)


@dataclass(frozen=True)
class Library:
    root: Path

    @classmethod
    def open(cls, root: Path) -> "Library":
        """Open the library at `root`, or start one there. A folder that is something else is refused."""
        root = Path(os.path.abspath(root.expanduser()))  # noqa: PTH100 - as the paths of sources are
        try:
            if (root / MARK).exists():
                version = read_json(root / MARK)["format_version"]
                if version > FORMAT_VERSION:
                    raise InputError(f"The library {root} has format {version}; upgrade drivecap to open it.")
            elif root.exists() and any(not re.match(r"\.|0[1-8]_", entry.name) for entry in root.iterdir()):
                raise InputError(f"{root} holds other files; choose an empty or new folder as the library.")
            else:
                write_json(root / MARK, {"format_version": FORMAT_VERSION})
        except OSError as error:
            raise InputError(f"{root} cannot be used as a library: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{root / MARK} is damaged; restore it from a backup.") from error
        return cls(root)

    @classmethod
    def existing(cls, root: Path) -> "Library":
        if not (root.expanduser() / MARK).exists():
            raise InputError(f"There is no library at {root}; make one with `drivecap index PATH`.")
        return cls.open(root)

    @property
    def tracking_file(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def tracking_uri(self) -> str:
        return f"sqlite:///{self.tracking_file.as_posix()}"

    def log_folder(self, area: str, log_id: str) -> Path:
        readable = re.sub(r"[^A-Za-z0-9-]+", "_", log_id)[:48]
        return self.root / area / f"{readable}-{digest(log_id)[:8]}"

    def relative(self, path: Path) -> str:
        """Tables hold paths in this form, so that a library can be moved."""
        return path.relative_to(self.root).as_posix()

    def stored_path(self, source: Path) -> str:
        """A source's path as it is kept: relative if it lies in the library, and absolute if not."""
        return self.relative(source) if source.is_relative_to(self.root) else str(source)

    @contextmanager
    def writing(self, wait: bool = False) -> Iterator[None]:
        """Hold the right to write. A second writer is refused, unless it will `wait`."""
        try:
            lock = FileLock(self.root / ".lock").acquire(timeout=-1 if wait else _LAST_BREATH_S)
        except Timeout:
            raise InputError(
                f"Another run is writing to {self.root}; wait for it, or use another library."
            ) from None
        with lock:
            # A run that ends by itself, in whatever way, removes this mark and its unfinished files.
            mark = self.root / ".writing"
            if mark.exists():
                self.drop_partial_files()
            mark.touch()
            try:
                yield
            finally:
                mark.unlink(missing_ok=True)

    def drop_partial_files(self) -> None:
        """Not those of the app, which writes uploads and previews without the lock."""
        for path in [*self.root.glob(f"{PARTIAL}*"), *self.root.glob(f"0[2-8]_*/**/{PARTIAL}*")]:
            path.unlink(missing_ok=True)

    def note_source(self, log_id: str, path: Path) -> None:
        note, record = (
            self.log_folder(SUMMARIES, log_id) / "source.json",
            {"log_id": log_id, "path": self.stored_path(path)},
        )
        if not note.exists() or read_json(note) != record:
            write_json(note, record)

    def drop_removed_logs(self, root: Path) -> None:
        """Delete the work on logs that were under `root` and are gone. Other sources' work stays."""
        for note in list((self.root / SUMMARIES).glob("*/source.json")):
            record = read_json(note)
            path = self.root / record["path"]
            if path.is_relative_to(root) and not path.exists():
                for area in _PER_LOG:
                    shutil.rmtree(self.log_folder(area, record["log_id"]), ignore_errors=True)


def is_stored(folder: Path, key: str) -> bool:
    return (folder / f"{key}.parquet").exists()


def stored_table(folder: Path, key: str, compute: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """The table kept in `folder` under `key`, computed if it is missing or stale.

    `compute` gets a folder for any files that belong to the table. They go when the table does.
    """
    path = folder / f"{key}.parquet"
    if not is_stored(folder, key):
        for left_by_a_kill in (folder / key).glob(f"{PARTIAL}*"):
            left_by_a_kill.unlink()
        table = compute(folder / key)
        with atomic(path) as scratch:
            table.to_parquet(scratch, index=False)
    for entry in folder.iterdir():
        if entry.suffix == ".parquet" and entry != path:
            entry.unlink()
    for entry in folder.glob("*/"):
        if entry.name != key:
            shutil.rmtree(entry)
    return pd.read_parquet(path)
