"""A library's folder: its mark, its paths, and the right to write to it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from drivecap.errors import BusyError, InputError
from drivecap.files import (
    LIBRARY_MARK,
    read_json,
    remove_abandoned_in_library,
    remove_partial_files,
    write_json,
)

FORMAT_VERSION = 3
# What drivecap itself keeps under 01_raw. Anything else there is the user's.
SAMPLE, S3_COPIES, UPLOADS = "01_raw/sample", "01_raw/s3", "01_raw/uploads"
# Second copies of the library's tables, and the lists of its files.
SPARES = "spares"
# The workers of a killed run hold its lock a moment longer.
_SHUTDOWN_WAIT_S = 1


@dataclass(frozen=True)
class Library:
    """The one folder in which drivecap keeps all that it makes."""

    root: Path

    def format_version(self) -> int:
        """Return the format that the library's mark states."""
        try:
            return int(read_json(self.root / LIBRARY_MARK)["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.root / LIBRARY_MARK} is damaged; restore it from a backup.") from error

    def write_mark(self, version: int) -> None:
        """Mark the folder as a library of that format."""
        write_json(self.root / LIBRARY_MARK, {"format_version": version})

    @property
    def tracking_file(self) -> Path:
        """MLflow's store."""
        return self.root / "mlflow.db"

    @property
    def tracking_uri(self) -> str:
        """The address by which MLflow opens its store."""
        return f"sqlite:///{self.tracking_file.as_posix()}"

    @property
    def paces(self) -> Path:
        """The folder of measured speeds, from which the time of later work is estimated."""
        return self.root / "02_intermediate" / "pace"

    def relative(self, path: Path) -> str:
        """Return a path inside the library as tables hold it, so that the library can be moved."""
        return path.relative_to(self.root).as_posix()

    def stored_path(self, source: Path) -> str:
        """Return a source's path as it is kept: relative if it lies in the library, and absolute if not."""
        return self.relative(source) if source.is_relative_to(self.root) else str(source)

    @property
    def is_writable(self) -> bool:
        """Whether this process may add files to the library."""
        return os.access(self.root, os.W_OK | os.X_OK)

    def check_writable(self) -> None:
        """Refuse a library that is read-only."""
        if not self.is_writable:
            raise InputError(f"The library {self.root} is read-only, so it can be searched but not changed.")

    @contextmanager
    def writing(self, wait: bool = False) -> Iterator[None]:
        """Hold the right to write. A second writer is refused, unless it will `wait`."""
        self.check_writable()
        try:
            lock = FileLock(self.root / ".lock").acquire(timeout=-1 if wait else _SHUTDOWN_WAIT_S)
        except Timeout:
            raise BusyError(
                f"Another run is writing to {self.root}; wait for it, or use another library."
            ) from None
        with lock:
            # A run that ends by itself, in whatever way, removes this mark and its unfinished files.
            mark = self.root / ".writing"
            if mark.exists():
                remove_partial_files(self.root)
            remove_abandoned_in_library(self.root)
            mark.touch()
            try:
                yield
            finally:
                mark.unlink(missing_ok=True)

    def start(self) -> None:
        """Make the folder a new library, unless it holds files that one could write over."""
        if foreign := next(self._foreign_files(), None):
            raise InputError(
                f"{self.root} holds other files, such as {self.relative(foreign)}; "
                "choose an empty or new folder as the library."
            )
        self.write_mark(FORMAT_VERSION)

    def _foreign_files(self) -> Iterator[Path]:
        """Yield what a library here could write over. Kedro's empty layers and raw data are not at risk."""
        for entry in sorted(self.root.iterdir()) if self.root.exists() else ():
            if entry.name == "01_raw" and entry.is_dir():
                ours = (self.root / folder for folder in (SAMPLE, S3_COPIES, UPLOADS))
                yield from (folder for folder in ours if folder.exists())
            elif re.match(r"0[2-8]_", entry.name) and entry.is_dir():
                yield from sorted(entry.glob("[!.]*"))
            elif not entry.name.startswith("."):
                yield entry
