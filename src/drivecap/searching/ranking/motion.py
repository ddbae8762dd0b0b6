"""Hits from how road users move in a dashcam's picture, and how the camera does."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from drivecap.counting import counted
from drivecap.library.recordings import Recording
from drivecap.library.stages import PERCEIVED_TRACKS
from drivecap.maneuvers.language.sentences import indefinite, noun
from drivecap.retrieval.motion.model import shipped_model
from drivecap.retrieval.motion.network import WIDTH
from drivecap.retrieval.motion.tokens import WINDOW_TICKS
from drivecap.scene import STEP_S
from drivecap.searching.candidates import Hit
from drivecap.searching.facts.matches import Facts
from drivecap.searching.index.motion import motion_slot
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.slots import Slot, reading

_log = logging.getLogger(__name__)

MOTION = "motion"
WINDOW_S = WINDOW_TICKS * STEP_S
WEAKEST = 0.05
_MOST_HITS, _MOST_TOKENS = 200, 4000


def motion_hits(index: PictureIndex, facts: Facts, text: str, chosen: Collection[str] | None) -> list[Hit]:
    """Return the stretches of the `chosen` recordings, or of all, that move as a text says, best first.

    Each one's strength is the chance that it does. None overlaps another, and there are none
    for a text that tells of no motion that the model knows.
    """
    if (query := shipped_model().query(text)) is None or (held := _vectors_of(index, facts)) is None:
        return []
    chances = query.chances(held.vectors, held.is_camera)
    rows = np.flatnonzero(chances >= WEAKEST)
    if chosen is not None:
        wanted = set(chosen)
        rows = rows[np.array([each.id in wanted for each in held.recordings])[held.sources[rows]]]
    rows = rows[np.argsort(-chances[rows], kind="stable")[:_MOST_TOKENS]]
    hits: list[Hit] = []
    taken: dict[int, list[float]] = {}
    for row in rows.tolist():
        start_s, starts_s = round(float(held.starts_s[row]), 1), taken.setdefault(held.sources[row], [])
        if all(abs(start_s - each) >= WINDOW_S for each in starts_s):
            starts_s.append(start_s)
            hits.append(held.hit(row, start_s, float(chances[row])))
            if len(hits) == _MOST_HITS:
                break
    return hits


class _Vectors:
    """Some recordings' motion vectors, in memory."""

    def __init__(self, recordings: list[Recording], tables: list[pa.Table]) -> None:
        self.recordings = recordings
        self.sources = np.repeat(np.arange(len(tables)), [len(each) for each in tables])
        rows = pa.concat_tables(tables)
        packed = b"".join(b"".join(each["vector"].to_pylist()) for each in tables)
        self.vectors = np.frombuffer(packed, "<f2").reshape(-1, WIDTH).astype(np.float32)
        self._actors = rows.select(["track_id", "category"]).combine_chunks()
        self.starts_s = rows["start_s"].to_numpy()
        self.is_camera = (rows["category"].to_pandas() == "").to_numpy()

    def hit(self, row: int, start_s: float, chance: float) -> Hit:
        recording = self.recordings[self.sources[row]]
        track_id, category = (column[row].as_py() for column in self._actors.columns)
        end_s = min(round(start_s + WINDOW_S, 1), recording.duration_s)
        reason = f"{indefinite(noun(category)) if category else 'the camera'} moves like that".capitalize()
        time_s = round((start_s + end_s) / 2, 1)
        return Hit(MOTION, recording.id, start_s, end_s, time_s, chance, reason, track_id=track_id)


@dataclass
class _Loaded:
    """What was read for one snapshot of a library."""

    facts: Facts
    keys: list[tuple[str, str]]  # each recording's id and slot
    lacking: list[Slot]
    vectors: _Vectors | None


_LOADED: WeakKeyDictionary[PictureIndex, _Loaded] = WeakKeyDictionary()


def _vectors_of(index: PictureIndex, facts: Facts) -> _Vectors | None:
    """Return the snapshot's vectors. They are read again only when there are others."""
    before = _LOADED.get(index)
    if before and before.facts is facts and not any(slot.is_filled for slot in before.lacking):
        return before.vectors
    library, recordings = index.store.library, list(facts.contents.recordings.values())
    tracked = {path.name for path in (library.root / PERCEIVED_TRACKS.area).glob("*")}
    filled, lacking = [], []
    for source, states in facts.progress.items():
        if (recording := recordings[source]).folder in tracked:
            if (slot := motion_slot(library, recording, states)).is_filled:
                filled.append((recording, slot))
            else:
                lacking.append(slot)
    if lacking and not (before and before.lacking):
        _log.warning(
            "The motion of %s is not indexed; run `drivecap index`.", counted(len(lacking), "source")
        )
    keys = [(recording.id, slot.key) for recording, slot in filled]
    if before and before.keys == keys:
        vectors = before.vectors
    else:
        read = [(recording, rows) for recording, slot in filled if len(rows := _read(slot))]
        vectors = _Vectors([each for each, _ in read], [rows for _, rows in read]) if read else None
    _LOADED[index] = _Loaded(facts, keys, lacking, vectors)
    return vectors


def _read(slot: Slot) -> pa.Table:
    # This is several times quicker than `Slot.read`, which counts over thousands of small files.
    with reading(slot.path), pyarrow.parquet.ParquetFile(slot.path, page_checksum_verification=True) as file:
        return file.read(use_threads=False)
