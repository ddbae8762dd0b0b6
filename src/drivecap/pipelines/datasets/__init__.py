"""The catalog's datasets. Every write is atomic."""

from pathlib import Path
from typing import Any

import pandas as pd
from kedro.io import AbstractDataset, DatasetError
from kedro.utils import load_obj
from pydantic import SecretStr

from drivecap.files import write_text
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import StageResult
from drivecap.library.notes import read_notes, settle_notes
from drivecap.library.recordings import Recording
from drivecap.library.registration import Registration
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import LOGS_PATH, TABLES
from drivecap.library.store import Store
from drivecap.tables import read_parquet, write_parquet


class _FileDataset(AbstractDataset):
    def __init__(self, filepath: str | Path, metadata: dict[str, Any] | None = None) -> None:
        self.path = Path(filepath)
        self.metadata = metadata

    def _describe(self) -> dict[str, Any]:
        return {"filepath": str(self.path)}

    def _exists(self) -> bool:
        return self.path.exists()


class TableDataset(_FileDataset):
    """A Parquet table about one run, with declared columns. It loads empty until it is written."""

    def __init__(self, filepath: str, schema: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(filepath, metadata)
        self._schema = load_obj(schema)

    def load(self) -> pd.DataFrame:
        """Read the table."""
        return read_parquet(self.path, self._schema)

    def save(self, data: pd.DataFrame) -> None:
        """Replace the table."""
        write_parquet(self.path, data, self._schema)


class PageDataset(_FileDataset):
    """A UTF-8 text file."""

    def load(self) -> str:
        """Read the page."""
        return self.path.read_text(encoding="utf-8")

    def save(self, data: str) -> None:
        """Replace the page."""
        write_text(self.path, data)


class _LibraryDataset(_FileDataset):
    """A part of a library. It is read-only unless a subclass can save it."""

    part = ""

    def __init__(self, library: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(Path(library) / self.part, metadata)
        self._root = Path(library)

    def _store(self) -> Store:
        return Store(Library.open(self._root))

    def save(self, data: Any) -> None:
        """Refuse, since no pipeline writes this part."""
        raise DatasetError(f"{type(self).__name__} is read-only.")


class LibraryTableDataset(_LibraryDataset):
    """One of the tables that cover every recording of the library."""

    def __init__(self, library: str, table: str, metadata: dict[str, Any] | None = None) -> None:
        self._table = TABLES[table]
        self.part = self._table.path
        super().__init__(library, metadata)

    def load(self) -> pd.DataFrame:
        """Read the rows of all recordings."""
        return self._store().rows(self._table)

    def save(self, data: StageResult) -> None:
        """Replace the rows of the recordings that a stage has finished."""
        self._store().save(self._table, data)


class ScenesDataset(_LibraryDataset):
    """The latest run's scenes, by log id. Each is read from its source when a node asks for it."""

    part = LOGS_PATH

    def load(self) -> Scenes:
        """Return the scenes."""
        return Scenes.of_latest_run(self._store())

    def save(self, data: Registration) -> None:
        """Enter a run's recordings into the library."""
        store = self._store()
        store.save_recordings(data.recordings)
        settle_notes(store)


class RecordingsDataset(_LibraryDataset):
    """Every recording that the library holds."""

    part = LOGS_PATH

    def load(self) -> list[Recording]:
        """Return the recordings, in the order in which they entered."""
        return list(self._store().recordings().values())


class LabelsDataset(_LibraryDataset):
    """The labels that people gave in the app."""

    part = "notes.db"

    def load(self) -> pd.DataFrame:
        """Return the labels, each on the clock that its recording has now."""
        return read_notes(self._store()).labels


class CacheDataset(_LibraryDataset):
    """The cache, in which a node finds and keeps the work on each recording."""

    def load(self) -> Cache:
        """Return the cache."""
        return Cache(Library.open(self._root))


class ApiKeyDataset(AbstractDataset):
    """A key from the credentials. Unlike a parameter, it reaches no log and no MLflow run."""

    def __init__(self, credentials: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        self._key = SecretStr(str(credentials.get("api_key") or "").strip())
        self.metadata = metadata

    def load(self) -> SecretStr:
        """Return the key, which is empty if none is set."""
        return self._key

    def save(self, data: SecretStr) -> None:
        """Refuse, since a key is set in the credentials."""
        raise DatasetError("A key is set in the credentials, not saved.")

    def _describe(self) -> dict[str, Any]:
        return {}
