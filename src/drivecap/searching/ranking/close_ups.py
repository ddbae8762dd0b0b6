"""A closer look at a search's best frames. Their parts are embedded then, and kept for later searches."""

import io
from collections.abc import Mapping
from contextlib import suppress
from sqlite3 import Row
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from drivecap.files import digest, staged
from drivecap.library.cache import Cache
from drivecap.library.recordings import Recording
from drivecap.library.schemas import INDEX_TABLE
from drivecap.library.stages import CLOSE_UPS
from drivecap.scene.views import REGIONS, WHOLE, cropped
from drivecap.searching.index.cameras import has_regions
from drivecap.searching.ranking.picture_index import PictureIndex

# Their parts take about 3 s on two cores.
_FRAMES = 6
# Frames of one camera that are closer than this show much the same.
_STRETCH_S = 20
_CANDIDATES = 200


def stretch_numbers(places: pd.DataFrame) -> np.ndarray:
    """Return the number of each place's stretch of footage, from 0."""
    return pd.factorize(places["entry"].to_numpy(int) * 2**24 + places["time_s"].to_numpy(int) // _STRETCH_S)[
        0
    ]


class CloseUps:
    """The closer look at one model's frames."""

    def __init__(self, index: PictureIndex, model: Row, recordings: Mapping[str, Recording]) -> None:
        self._index = index
        self._model = model
        self._recordings = recordings

    def parts_of(self, places: pd.DataFrame) -> pd.DataFrame:
        """Return the parts of the best frames among places of `VectorTable.nearest`, with their vectors."""
        frames = places[places["region"] == WHOLE].head(_CANDIDATES)
        frames = frames[np.array([self._has_regions(each) for each in frames["recording_id"]], bool)]
        best = frames.iloc[np.unique(stretch_numbers(frames), return_index=True)[1][:_FRAMES]]
        return pd.DataFrame(
            frame._asdict() | {"region": region, "vector": part}
            for frame in best.itertuples(index=False)
            for region, part in enumerate(self._embedded(frame), 1)
        )

    def _has_regions(self, recording_id: str) -> bool:
        indexed = self._index.store.progress(INDEX_TABLE).get(recording_id)
        regions = indexed.details.get("regions", "videos") if indexed else "none"
        return recording_id in self._recordings and has_regions(self._recordings[recording_id], regions)

    def _embedded(self, frame: Any) -> np.ndarray:
        """Return the vector of each part. They come from the stored thumbnail, so no source is opened."""
        with self._index.database() as sql:
            query = "SELECT jpeg FROM thumbnails WHERE entry = ? AND abs(time_s - ?) < 0.01"
            if not (stored := sql.execute(query, [frame.entry, frame.time_s]).fetchone()):
                return np.zeros(0)
        folder = self._recordings[frame.recording_id].folder
        path = Cache(self._index.store.library).file(
            CLOSE_UPS, self._model["key"], digest(stored[0].hex()), suffix=".npy", folder=folder
        )
        with suppress(OSError, ValueError, EOFError):
            return np.load(path)
        picture = Image.open(io.BytesIO(stored[0]))
        encoder = self._index.encoder_of(self._model, int8=True)
        parts = encoder.pictures([cropped(picture, region) for region in REGIONS[1:]]).astype(np.float32)
        if self._index.store.library.is_writable:
            # A search goes on without its cache, as when the source has just been removed.
            with suppress(OSError), staged(path) as scratch:
                np.save(scratch, parts)
        return parts
