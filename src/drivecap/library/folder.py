"""A library's folder: opening it, and taking the right to write to it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from drivecap.errors import InputError
from drivecap.files import (
    LIBRARY_MARK,
    read_json,
    remove_abandoned_in_library,
    remove_partial_files,
    write_json,
)

FORMAT_VERSION = 2
# This folder exists only while a library is being brought to the current format.
MIGRATION_FOLDER = ".migration"
# What drivecap itself keeps under 01_raw. Anything else there is the user's.
SAMPLE, S3_COPIES, UPLOADS = "01_raw/sample", "01_raw/s3", "01_raw/uploads"
# The workers of a killed run hold its lock a moment longer.
_SHUTDOWN_WAIT_S = 1


@dataclass(frozen=True)
class Library:
    """The one folder in which drivecap keeps all that it makes."""

    root: Path

    @classmethod
    def open(cls, root: Path) -> "Library":
        """Open the library at `root`, or start one there. One of an earlier format is migrated first."""
        library = cls(Path(os.path.abspath(root.expanduser())))  # noqa: PTH100 - links keep their names
        try:
            if not (library.root / LIBRARY_MARK).exists():
                library._start()
            version = library.format_version()
        except OSError as error:
            raise InputError(f"{library.root} cannot be used as a library: {error.strerror}.") from error
        if version > FORMAT_VERSION:
            raise InputError(f"The library {library.root} has format {version}; upgrade drivecap to open it.")
        if version < FORMAT_VERSION or (library.root / MIGRATION_FOLDER).exists():
            from drivecap.library.migrations import migrate

            migrate(library)
        return library

    @classmethod
    def existing(cls, root: Path) -> "Library":
        """Open the library at `root`, and refuse to start one."""
        if not (root.expanduser() / LIBRARY_MARK).exists():
            raise InputError(f"There is no library at {root}; make one with `drivecap index PATH`.")
        return cls.open(root)

    def format_version(self) -> int:
        """Return the format that the library's mark states."""
        try:
            return int(read_json(self.root / LIBRARY_MARK)["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.root / LIBRARY_MARK} is damaged; restore it from a backup.") from error

    def write_mark(self) -> None:
        """Mark the folder as a library of the current format."""
        write_json(self.root / LIBRARY_MARK, {"format_version": FORMAT_VERSION})

    @property
    def tracking_file(self) -> Path:
        """This is MLflow's store."""
        return self.root / "mlflow.db"

    @property
    def tracking_uri(self) -> str:
        """MLflow opens its store by this address."""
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
            raise InputError(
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

    def _start(self) -> None:
        if foreign := next(self._foreign_files(), None):
            raise InputError(
                f"{self.root} holds other files, such as {self.relative(foreign)}; "
                "choose an empty or new folder as the library."
            )
        self.write_mark()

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
