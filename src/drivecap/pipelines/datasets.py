"""The catalog's own datasets, which are the parts of a library. Every write is atomic.

As with Kedro's PartitionedDataset, a node may return a function in place of costly data. Saving calls it with
the dataset's own place in the library, so that only what is missing there is computed.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.io import AbstractDataset, DatasetError
from kedro.utils import load_obj
from pydantic import SecretStr

from drivecap.files import read_json
from drivecap.library import schemas, stages
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.notes import read_notes, settle_notes
from drivecap.library.opening import open_or_start
from drivecap.library.registration import Registration
from drivecap.library.scenes import Scenes
from drivecap.library.spares import read_stored
from drivecap.library.store import Store
from drivecap.pipelines.failures import save_failures
from drivecap.pipelines.mlflow_runs import HISTORY, RUN, is_trained
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.repair import repaired_index
from drivecap.slots import reading
from drivecap.tables import table, write_parquet

# Each of these returns the failures.
StageWork = Callable[[Partitions], pd.DataFrame]
IndexWork = Callable[[IndexDatabase], pd.DataFrame | None]
TableWork = Callable[[Partitions], StageResult]


@dataclass(frozen=True)
class Training:
    """One model that is to be in a WeightsDataset."""

    name: str
    inputs: tuple[Any, ...]  # all that its weights depend on
    fit: Callable[[Path], None]  # trains it, and writes its weights to that file
    row: dict[str, Any]  # what the table says of it


class _LibraryPart(AbstractDataset):
    """A part of a library. It is read-only unless a subclass can save it."""

    def __init__(self, library: str, metadata: dict[str, Any] | None = None) -> None:
        self._root = Path(library)
        self.metadata = metadata
        self.failed: set[str] = set()  # the sources that saving has left out

    @property
    def library(self) -> Library:
        """The library, which is opened only when a dataset is used."""
        return open_or_start(self._root)

    def save(self, data: Any) -> None:
        """Refuse, since no pipeline writes this part."""
        raise DatasetError(f"{type(self).__name__} is read-only.")

    def _note(self, stage: stages.Stage, failures: pd.DataFrame) -> None:
        self.failed = set(failures["log_id"])
        save_failures(self.library, stage, failures)

    def _describe(self) -> dict[str, Any]:
        return {"library": str(self._root)}


class HoldingsDataset(_LibraryPart):
    """What the library holds before a run adds to it."""

    def load(self) -> Store:
        """Return its tables."""
        return Store(self.library)


class LabelsDataset(_LibraryPart):
    """The labels that people gave in the app."""

    def load(self) -> pd.DataFrame:
        """Return the labels, each on the clock that its recording has now."""
        return read_notes(Store(self.library)).labels


class ModelCacheDataset(_LibraryPart):
    """What models have answered before, by the content of the question, so that none is asked twice."""

    def load(self) -> Cache:
        """Return the cache."""
        return Cache(self.library)


class ScenesDataset(_LibraryPart):
    """The latest run's scenes, by log id. Each is read from its source when a node asks for it."""

    def load(self) -> Scenes:
        """Return the scenes."""
        return Scenes.of_latest_run(Store(self.library))

    def save(self, data: Callable[[Partitions], Registration]) -> None:
        """Enter into the library those of a run's recordings whose tracks could be read."""
        store = Store(self.library)
        store.save_recordings(data(Partitions(store.library, stages.TRACKS)).recordings)
        settle_notes(store)


class StageDataset(_LibraryPart):
    """One stage's result for each recording. `stage` is a name in `drivecap.library.stages`."""

    def __init__(self, library: str, stage: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(library, metadata)
        self.stage = getattr(stages, stage)

    def load(self) -> Any:
        """Return the stored results, which are read when a node asks for them."""
        return Partitions(self.library, self.stage)

    def save(self, data: StageWork) -> None:
        """Compute and store the results that are missing."""
        self._note(self.stage, data(Partitions(self.library, self.stage)))


class LibraryTableDataset(StageDataset):
    """A table that covers every recording, and the stage whose results it joins."""

    def __init__(self, library: str, table: str, stage: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(library, stage, metadata)
        self._table = schemas.TABLES[table]
        self.path = self._root / self._table.path

    def load(self) -> pd.DataFrame:
        """Read the rows of all recordings."""
        return Store(self.library).rows(self._table)

    def save(self, data: StageResult | TableWork) -> None:
        """Replace the rows of the recordings that were finished."""
        if callable(data):
            data = data(Partitions(self.library, self.stage))
            self._note(self.stage, data.failures)
        Store(self.library).save(self._table, data)


class RunTableDataset(_LibraryPart):
    """A table about the latest run, with the columns that `schema` names. It is empty until it is written.

    One that is made by a `stage` also stores that stage's result for each recording.
    """

    def __init__(
        self,
        library: str,
        file: str,
        schema: str,
        stage: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(library, metadata)
        self.path = self._root / file
        self.stage: Any = stage and getattr(stages, stage)
        self._schema = load_obj(schema)
        self._in_ledger = next((each for each in schemas.RUN_TABLES if each.path == file), None)

    def load(self) -> pd.DataFrame:
        """Read the table. One that the ledger follows is empty while it is stale."""
        if self._in_ledger:
            return Scenes.of_latest_run(Store(self.library)).current_rows(self._in_ledger)
        with reading(self.path, "run the pipeline that makes it"):
            return read_stored(self.path, self._schema)

    def save(self, data: pd.DataFrame | TableWork) -> None:
        """Replace the table."""
        if callable(data):
            result = data(Partitions(self.library, self.stage))
            self._note(self.stage, result.failures)
            data = result.rows
        write_parquet(self.path, data, self._schema)
        if self._in_ledger:
            Scenes.of_latest_run(Store(self.library)).note_as_current(self._in_ledger)


class WeightsDataset(RunTableDataset):
    """Trained models as safetensors files, and a table with the `path` of each."""

    def load(self) -> pd.DataFrame:
        """Return a row for each model whose weights are there."""
        rows = super().load()
        return rows.loc[[(self._root / path).exists() for path in rows["path"]]]

    def save(self, data: Sequence[Training]) -> None:  # type: ignore[override]
        """Train the models that are not stored yet, and list them all."""
        library, rows = self.library, []
        for training in data:
            weights = Cache(library).weights(training.name, *training.inputs)
            if not is_trained(weights):
                training.fit(weights)
            history = json.dumps(read_json(weights.with_name(HISTORY)))
            run = {"run_id": read_json(weights.with_name(RUN)), "history": history}
            rows.append(training.row | run | {"path": library.relative(weights)})
        super().save(table(rows, self._schema))


class IndexDataset(_LibraryPart):
    """A part of the search index."""

    def load(self) -> IndexDatabase:
        """Return the index."""
        return IndexDatabase(self.library)

    def save(self, data: IndexWork) -> None:
        """Mend the index, and add what it lacks."""
        with repaired_index(database := self.load()):
            if (failures := data(database)) is not None:
                self._note(stages.VECTORS, failures)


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
