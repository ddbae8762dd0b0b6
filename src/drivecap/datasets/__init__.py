"""The catalog's datasets. Every write is atomic."""

from pathlib import Path
from typing import Any

import pandas as pd
from kedro.io import AbstractDataset, DatasetError
from kedro.utils import load_obj
from pydantic import SecretStr

from drivecap.clips.logs import LOG_COLUMNS, Scenes
from drivecap.files import atomic, write_text
from drivecap.library.folder import Library
from drivecap.library.notes import read_labels
from drivecap.tables import Schema, table


class _FileDataset(AbstractDataset):
    def __init__(self, filepath: str, metadata: dict[str, Any] | None = None) -> None:
        self.path, self.metadata = Path(filepath), metadata

    def _describe(self) -> dict[str, Any]:
        return {"filepath": str(self.path)}

    def _exists(self) -> bool:
        return self.path.exists()


def _read(path: Path, schema: Schema) -> pd.DataFrame:
    return pd.read_parquet(path) if path.exists() else table([], schema)


def _write(path: Path, data: pd.DataFrame, schema: Schema) -> None:
    with atomic(path) as scratch:
        data[list(schema)].astype(dict(schema)).to_parquet(scratch, index=False)


class TableDataset(_FileDataset):
    """A Parquet table with declared columns. It loads empty until it is written."""

    def __init__(self, filepath: str, schema: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(filepath, metadata)
        self._schema = load_obj(schema)

    def load(self) -> pd.DataFrame:
        return _read(self.path, self._schema)

    def save(self, data: pd.DataFrame) -> None:
        _write(self.path, data, self._schema)


class ScenesDataset(_FileDataset):
    """Scenes by log id. Only their list is stored: reading a source again is as quick as reading a copy."""

    def load(self) -> Scenes:
        return Scenes(_read(self.path, LOG_COLUMNS), Library(self.path.parents[1]))

    def save(self, data: Scenes) -> None:
        _write(self.path, data.logs, LOG_COLUMNS)


class PageDataset(_FileDataset):
    def load(self) -> str:
        return self.path.read_text(encoding="utf-8")

    def save(self, data: str) -> None:
        write_text(self.path, data)


class LibraryDataset(_FileDataset):
    """The library itself, in which nodes keep their work on each log."""

    def load(self) -> Library:
        return Library.open(self.path)

    def save(self, data: Library) -> None:
        raise DatasetError("The library is opened, not saved.")


class ReviewsDataset(_FileDataset):
    """The labels that people gave in the app. `filepath` is the library."""

    def load(self) -> pd.DataFrame:
        return read_labels(Library.open(self.path))

    def save(self, data: pd.DataFrame) -> None:
        raise DatasetError("Labels are given in the app, not saved by a pipeline.")


class ApiKeyDataset(AbstractDataset):
    """A key from the credentials. Unlike a parameter, it reaches no log and no MLflow run."""

    def __init__(self, credentials: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        self._key, self.metadata = SecretStr(str(credentials.get("api_key") or "").strip()), metadata

    def load(self) -> SecretStr:
        return self._key

    def save(self, data: SecretStr) -> None:
        raise DatasetError("A key is set in the credentials, not saved.")

    def _describe(self) -> dict[str, Any]:
        return {}
