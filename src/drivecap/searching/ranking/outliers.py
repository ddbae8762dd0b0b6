"""How far each indexed frame is from the most alike frame elsewhere in the library.

A small library is compared with all of itself. A large one is compared with a sample, which is the outlier
score of Sugiyama and Borgwardt (2013), and the outcome is kept until its index changes.
"""

from contextlib import suppress
from sqlite3 import Row

import numpy as np
import pandas as pd
import pyarrow as pa

from drivecap.files import digest, staged
from drivecap.progress import progress_bar
from drivecap.searching.index.database import INDEX
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.stored_vectors import StoredFrames

# Frames of one recording that are closer than this show the same occasion.
APART_S = 30
_MOST_PAIRS = 4e8
_SAMPLE_ROWS = (512, 4096)


def frame_outliers(index: PictureIndex, model: Row) -> dict[str, pd.DataFrame]:
    """Return each recording's frames that have another to be compared with, the rarest first.

    A row has the frame's times and `camera`, its `likeness` to the frame at `other_s` of the recording
    `other_id`, and its `rarity`, which is the share of all frames that have a closer one.
    """
    frames = StoredFrames(index, model)

    def rate() -> dict[str, pd.DataFrame]:
        if (rows := _kept_or_compared(index, model, frames)).empty:
            return {}
        ids, cameras = ({entry: its[place] for entry, its in frames.entries.items()} for place in (0, 1))
        rows = rows.assign(
            camera=rows["entry"].map(cameras),
            other_id=rows["other"].map(ids),
            rarity=(rows["likeness"].rank(ascending=False, method="min") - 1) / len(rows),
        ).sort_values(["likeness", "start_s"])
        return {str(recording_id): its for recording_id, its in rows.groupby(rows["entry"].map(ids))}

    return index.store.remembered(("outliers", model["key"]), [], rate, also=frames.entries)


def _kept_or_compared(index: PictureIndex, model: Row, frames: StoredFrames) -> pd.DataFrame:
    library = index.store.library
    path, key = library.root / INDEX / f"outliers-{model['key']}.cache", digest([*frames.entries.items()])
    with suppress(OSError, ValueError, pa.ArrowException):
        if (rows := pd.read_parquet(path, page_checksum_verification=True)).attrs.get("key") == key:
            return rows
    rows = _compared(frames)
    rows.attrs["key"] = key
    if library.is_writable and len(rows) > _SAMPLE_ROWS[1]:
        # A search goes on without its cache.
        with suppress(OSError), staged(path) as scratch:
            rows.to_parquet(scratch, index=False, write_page_checksum=True)
    return rows


def _compared(frames: StoredFrames) -> pd.DataFrame:
    others, other_vectors = frames.sample(int(np.clip(_MOST_PAIRS / max(frames.count(), 1), *_SAMPLE_ROWS)))
    if others.empty:
        return pd.DataFrame()
    recording_of = pd.Series([each for each, _ in frames.entries.values()], frames.entries).rank(
        method="dense"
    )
    other_recordings, other_s = recording_of[others["entry"]].to_numpy(), others["time_s"].to_numpy()
    parts = []
    for places, vectors in progress_bar(frames.batches(), "Comparing frames", unit="batch", delay=2):
        likeness = vectors @ other_vectors.T
        own, other = np.nonzero(recording_of[places["entry"]].to_numpy()[:, None] == other_recordings)
        is_near = np.abs(places["time_s"].to_numpy()[own] - other_s[other]) < APART_S
        likeness[own[is_near], other[is_near]] = -np.inf
        best = likeness.argmax(axis=1)
        places["likeness"] = likeness[np.arange(len(best)), best]
        parts.append(places.assign(other=others["entry"].to_numpy()[best], other_s=other_s[best]))
    rows = pd.concat(parts, ignore_index=True)
    return rows[np.isfinite(rows["likeness"])]
