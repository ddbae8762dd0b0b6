"""The stored vectors of whole frames and of road users' best views, read in bulk."""

from collections.abc import Collection, Iterator
from sqlite3 import Row

import numpy as np
import pandas as pd
import pyarrow as pa

from drivecap.errors import InputError
from drivecap.library.recordings import Recording
from drivecap.library.schemas import STATES_TABLE
from drivecap.maneuvers.states.columns import VIEW_COLUMNS
from drivecap.scene.views import WHOLE
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.crops import crops_slot
from drivecap.searching.index.tuned import TUNED
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.slots import reading
from drivecap.tables import joined

TIMES = ["time_s", "start_s", "end_s"]
_NAMES = {"log_id": "str", "recording_id": "str"}
FRAME_COLUMNS = {**_NAMES, "camera": "str", **dict.fromkeys(TIMES, "float64"), "vector": "object"}
CROP_COLUMNS = {**_NAMES, **VIEW_COLUMNS, "vector": "object"}
_BATCH_ROWS = 8192

Frames = tuple[pd.DataFrame, np.ndarray]  # each one's `entry` and TIMES, and its vector


def image_model(index: PictureIndex, name: str | None) -> Row | None:
    """Return the indexed image encoder of that name, or the default one, if there is any."""
    models = {each: model for each, model in index.indexed_models().items() if each != TUNED}
    if name is not None and name not in models:
        raise InputError(
            f"No frames are indexed with '{name}'; the library has {', '.join(models) or 'none'}."
        )
    return models[name] if name else next(iter(models.values()), None)


class StoredFrames:
    """One model's vectors of whole frames. `entries` has the recording's id and the camera of each entry."""

    def __init__(self, index: PictureIndex, model: Row, recording_ids: Collection[str] | None = None) -> None:
        self._index, self._model = index, model
        with index.database() as sql:
            query = "SELECT id, recording_id, camera FROM entries WHERE live AND model_key = ? ORDER BY id"
            self.entries: dict[int, tuple[str, str]] = {
                entry: (recording_id, camera)
                for entry, recording_id, camera in sql.execute(query, [model["key"]])
                if recording_ids is None or recording_id in recording_ids
            }

    def count(self) -> int:
        """Count the rows of the model's table, which also has parts of frames."""
        return self._index.read(self._model, lambda vectors: vectors.table.count_rows())

    def batches(self) -> Iterator[Frames]:
        """Yield all of the frames, some thousands at a time."""
        if self.entries:
            vectors = self._index.read(self._model, lambda each: each)
            where = f"region = {WHOLE} AND entry IN ({', '.join(map(str, self.entries))})"
            with reading(vectors.path):
                for batch in vectors.table.search().where(where).limit(None).to_batches(_BATCH_ROWS):
                    yield self._frames(pa.Table.from_batches([batch]))

    def sample(self, size: int) -> Frames:
        """Return the frames among `size` rows that are drawn by lot, the same ones each time."""
        count = self.count()
        offsets = np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False)).tolist()
        vectors = self._index.read(self._model, lambda each: each)
        with reading(vectors.path):
            return self._frames(vectors.table.take_offsets(offsets).to_arrow())

    def _frames(self, rows: pa.Table) -> Frames:
        places = rows.select(["entry", "region", *TIMES]).to_pandas()
        column = rows["vector"].combine_chunks()
        vectors = column.flatten().to_numpy().reshape(len(rows), column.type.list_size)
        counts = ((places.pop("region") == WHOLE) & places["entry"].isin(self.entries.keys())).to_numpy()
        return places[counts].reset_index(drop=True), vectors if counts.all() else vectors[counts]


def frame_vectors(index: PictureIndex, model: Row | None, recordings: Collection[Recording]) -> pd.DataFrame:
    """Return a row of FRAME_COLUMNS for each stretch of the recordings that one embedded frame stands for."""
    if model is None:
        return joined([], FRAME_COLUMNS)
    by_id = {each.id: each for each in recordings}
    frames = StoredFrames(index, model, by_id)
    entries = pd.DataFrame(
        [
            (entry, by_id[each].log_id, each, camera or shown_camera(index.store, by_id[each]))
            for entry, (each, camera) in frames.entries.items()
        ],
        columns=["entry", *_NAMES, "camera"],
    )
    parts = (places.assign(vector=list(vectors)).merge(entries) for places, vectors in frames.batches())
    rows = joined((part[list(FRAME_COLUMNS)] for part in parts), FRAME_COLUMNS).round(dict.fromkeys(TIMES, 3))
    return rows.sort_values(["log_id", "camera", "start_s"], ignore_index=True)


def crop_vectors(index: PictureIndex, model: Row | None, recordings: Collection[Recording]) -> pd.DataFrame:
    """Return a row of CROP_COLUMNS for each of the recordings' road users whose best view is embedded."""
    progress, parts = index.store.progress(STATES_TABLE), []
    for recording in recordings:
        if model and (states := progress.get(recording.id)):
            slot = crops_slot(index.store.library, recording, states, model["key"])
            if slot.is_filled:
                rows = slot.read().assign(log_id=recording.log_id, recording_id=recording.id)
                parts.append(rows[list(CROP_COLUMNS)])
    return joined(parts, CROP_COLUMNS)
