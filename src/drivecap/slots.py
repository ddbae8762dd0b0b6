"""A stored result: one table and the files that belong to it, under the key of its inputs."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from drivecap.errors import DamagedError, InputError
from drivecap.files import PARTIAL, atomic, read_json, write_json
from drivecap.tables import checked_parquet, write_parquet_parts

if TYPE_CHECKING:
    from PIL import Image

# A table that may not fit in memory comes in parts.
Rows: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

# Readers of a folder of Parquet files pass over a name that starts with an underscore.
DETAILS = "_details.json"
# The time that a file is given when it cannot be read.
SUSPECT_S = 10**9


@dataclass(frozen=True)
class Slot:
    """The place of one table and the files that belong to it. It keeps only the latest result."""

    root: Path  # of the library
    name: str  # its folder there
    key: str

    @property
    def path(self) -> Path:
        """The table's file. It is written last, so it vouches for the other files."""
        return self.root / self.name / f"{self.key}.parquet"

    @property
    def files(self) -> Path:
        """The folder of the table's pictures and other files."""
        return self.root / self.name / self.key

    @property
    def is_filled(self) -> bool:
        """Whether the result for this key is stored."""
        return self.path.exists()

    def part(self, name: str, key: str) -> "Slot":
        """Return a slot among this one's files, for a part of the work that is kept by itself."""
        return Slot(self.root, f"{self.name}/{self.key}/{name}", key)

    def fill(self, compute: Callable[["Slot"], Rows]) -> None:
        """Store what `compute` returns, unless the slot is filled, and delete the results of other keys."""
        if not self.is_filled:
            for left_by_a_kill in self.files.glob(f"{PARTIAL}*"):
                left_by_a_kill.unlink()
            rows = compute(self)
            with atomic(self.path) as scratch:
                write_parquet_parts(scratch, [rows] if isinstance(rows, pd.DataFrame) else rows)
        empty_folder(self.path.parent, spared=self.key)

    def read(self, **options: Any) -> pd.DataFrame:
        """Return the stored table. `options` are those of `pandas.read_parquet`."""
        with reading(self.path):
            return checked_parquet(self.path, **options)

    def table(self, compute: Callable[["Slot"], Rows]) -> pd.DataFrame:
        """Return the stored table, after computing it if it is missing or stale."""
        self.fill(compute)
        return self.read()

    def write_picture(self, picture: "Image.Image", name: str, **options: Any) -> str:
        """Keep a picture beside the table, and return its path inside the library."""
        with atomic(self.files / name) as scratch:
            picture.save(scratch, **options)
        return f"{self.name}/{self.key}/{name}"

    def write_details(self, details: Mapping[str, Any]) -> None:
        """Keep, beside the table, what is true of the result as a whole."""
        write_json(self.files / DETAILS, details)

    def details(self) -> dict[str, Any]:
        """Return what `write_details` kept."""
        with reading(path := self.files / DETAILS):
            return read_json(path) if path.exists() else {}


@contextmanager
def reading(path: Path, remedy: str = "run `drivecap index` to make it again") -> Iterator[None]:
    """Turn a failure to read a derived file into one sentence. The block should do nothing but read it."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:
        # A disk that is barred or out of reach says nothing about the file.
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT, errno.EINVAL):
            raise
        # The next writer checks only the files whose time has changed. A fixed time changes it just once.
        with suppress(OSError):
            os.utime(next((each for each in path.rglob("*") if each.is_file()), path), (SUSPECT_S, SUSPECT_S))
        raise DamagedError(f"{path} is missing or damaged; {remedy}.") from error


def empty_folder(folder: Path, spared: str = "") -> None:
    """Delete the slots in a folder, tables first, so that a kill leaves no table whose files are gone."""
    for path in list(folder.glob("*.parquet")):
        if path.stem != spared:
            path.unlink()
    for path in list(folder.glob("*/")):
        if path.name != spared:
            shutil.rmtree(path)
