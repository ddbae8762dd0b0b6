"""Reading a recording once, to store its tracks and to learn what it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet

from drivecap.library.cache import Cache
from drivecap.library.jobs import Failures, Job, Partitions
from drivecap.library.recordings import RENDERED, Recording, origin_of
from drivecap.library.schemas import TRACK_COLUMNS
from drivecap.library.stages import TRACKS
from drivecap.scene import Scene, Tracks
from drivecap.slots import Slot, reading
from drivecap.tables import joined, table

_FIELDS = ("duration_s", "origin", "clock_start_s")
_ROWS_PER_PART = 200_000
# A speed is taken over less than this on either side.
_SPEED_WITHIN_S = 0.5


def store_tracks(recordings: Sequence[Recording], tracks: Partitions) -> Failures:
    """Read the recordings whose tracks are not stored yet."""
    return tracks.finish([Job(each, (), partial(_tracks_of, recording_id=each.id)) for each in recordings])


def as_read(recordings: Sequence[Recording], tracks: Partitions) -> list[Recording]:
    """Return those of the recordings that could be read, with their length, origin and clock."""
    details = ((each, slot.details()) for each in recordings if (slot := tracks.slot(each)).is_filled)
    return [replace(each, **{name: its[name] for name in _FIELDS}) for each, its in details]


def needs_perception(recording: Recording, tracks: Partitions) -> bool:
    """Tell whether a recording has footage and lacks tracks, without reading it."""
    if recording.source.is_video:
        return True
    return recording.origin != RENDERED and bool(tracks.slot(recording).details().get("untracked"))


def stored_tracks(recording: Recording, cache: Cache) -> pd.DataFrame:
    """Return a row for each road user, the ego included, and each tick at which it is known."""
    slot = _slot(recording, cache)
    return slot.read() if slot else table([], TRACK_COLUMNS)


def stored_tracks_between(recording: Recording, cache: Cache, start_s: float, end_s: float) -> pd.DataFrame:
    """Return the rows of `stored_tracks` from `start_s` to `end_s`, without reading the others."""
    slot = _slot(recording, cache)
    during = [("time_s", ">=", start_s), ("time_s", "<=", end_s)]
    return slot.read(filters=during) if slot else table([], TRACK_COLUMNS)


def stored_track_parts(recording: Recording, cache: Cache) -> Iterator[pd.DataFrame]:
    """Yield the rows of `stored_tracks` in parts of bounded size."""
    if slot := _slot(recording, cache):
        with reading(slot.path), pyarrow.parquet.ParquetFile(slot.path, pre_buffer=False) as file:
            yield from (batch.to_pandas() for batch in file.iter_batches(_ROWS_PER_PART))


def track_parts(tracks: Tracks) -> Iterator[pd.DataFrame]:
    """Yield a row for each track and tick at which it is known, with its speed, in parts of bounded size."""
    return (_with_speeds(tracks, *span_s) for span_s in tracks.spans_s())


def _slot(recording: Recording, cache: Cache) -> Slot | None:
    """Return the place of a recording's tracks, or None if they are gone and its source is out of reach."""
    slot = Partitions(cache.library, TRACKS).slot(recording)
    return slot if slot.is_filled or (recording.checksum and recording.is_reachable) else None


def _tracks_of(scene: Scene, slot: Slot, recording_id: str) -> Iterator[pd.DataFrame]:
    values = (scene.duration_s, origin_of(scene), scene.clock_start_s)
    slot.write_details(dict(zip(_FIELDS, values, strict=True)) | {"untracked": scene.needs_perception})
    yield table([], TRACK_COLUMNS)  # A video has no rows, and still needs the columns.
    for tracks in filter(None, (scene.ego, scene.tracks)):
        for rows in filter(len, track_parts(tracks)):
            yield joined([rows.assign(recording_id=recording_id)], TRACK_COLUMNS)


def _with_speeds(tracks: Tracks, start_s: float, end_s: float) -> pd.DataFrame:
    tracks = tracks.window(start_s - _SPEED_WITHIN_S, end_s + _SPEED_WITHIN_S)
    rows = tracks.to_frame().assign(speed_mps=np.linalg.norm(tracks.velocity_mps[tracks.valid], axis=1))
    return rows[rows["time_s"].between(start_s, end_s)]
