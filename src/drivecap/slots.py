"""A stored result: one table and the files that belong to it, under the key of its inputs."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from drivecap.files import PARTIAL, atomic, read_json, write_json
from drivecap.tables import write_parquet_parts

# A table that may not fit in memory comes in parts.
Rows: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

# Readers of a folder of Parquet files pass over a name that starts with an underscore.
_DETAILS = "_details.json"


@dataclass(frozen=True)
class Slot:
    """The place of one table and the files that belong to it. It keeps only the latest result."""

    folder: Path
    key: str

    @property
    def path(self) -> Path:
        """The table is stored here. It is written last, so it vouches for the files."""
        return self.folder / f"{self.key}.parquet"

    @property
    def files(self) -> Path:
        """The table's pictures and other files go into this folder."""
        return self.folder / self.key

    @property
    def is_filled(self) -> bool:
        """Whether the result for this key is stored."""
        return self.path.exists()

    def fill(self, compute: Callable[["Slot"], Rows]) -> None:
        """Store what `compute` returns, unless the slot is filled, and delete the results of other keys."""
        if not self.is_filled:
            for left_by_a_kill in self.files.glob(f"{PARTIAL}*"):
                left_by_a_kill.unlink()
            rows = compute(self)
            with atomic(self.path) as scratch:
                write_parquet_parts(scratch, [rows] if isinstance(rows, pd.DataFrame) else rows)
        empty_folder(self.folder, spared=self.key)

    def table(self, compute: Callable[["Slot"], Rows]) -> pd.DataFrame:
        """Return the stored table, after computing it if it is missing or stale."""
        self.fill(compute)
        return pd.read_parquet(self.path)

    def write_details(self, details: Mapping[str, Any]) -> None:
        """Keep, beside the table, what is true of the result as a whole."""
        write_json(self.files / _DETAILS, details)

    def details(self) -> dict[str, Any]:
        """Return what `write_details` kept."""
        return read_json(self.files / _DETAILS) if (self.files / _DETAILS).exists() else {}


def empty_folder(folder: Path, spared: str = "") -> None:
    """Delete tables before their files, so that a kill leaves no table whose files are gone."""
    for path in list(folder.glob("*.parquet")):
        if path.stem != spared:
            path.unlink()
    for path in list(folder.glob("*/")):
        if path.name != spared:
            shutil.rmtree(path)
