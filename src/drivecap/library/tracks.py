"""Reading a recording once, to store its tracks and to learn what it holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet

from drivecap.errors import DamagedError
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Failures, Job, Partitions
from drivecap.library.recordings import CLOCK_COLUMNS, RENDERED, Recording, origin_of
from drivecap.library.schemas import TRACK_COLUMNS
from drivecap.library.stages import EARLIER_TRACKS, TRACKS
from drivecap.scene import Scene, Tracks
from drivecap.scene.world import Route
from drivecap.slots import Slot, reading
from drivecap.tables import joined, table

_FIELDS = ("duration_s", "origin", "clock_start_s", *CLOCK_COLUMNS)
_ROWS_PER_PART = 200_000
# A speed is taken over less than this on either side.
_SPEED_WITHIN_S = 0.5


def store_tracks(recordings: Sequence[Recording], tracks: Partitions) -> Failures:
    """Read the recordings whose tracks are not stored yet."""
    return tracks.finish([Job(each, (), partial(_tracks_of, recording_id=each.id)) for each in recordings])


def as_read(recordings: Sequence[Recording], tracks: Partitions) -> list[Recording]:
    """Return those of the recordings that could be read, with their length, origin and clock."""
    details = ((each, slot.details()) for each in recordings if (slot := tracks.slot(each)).is_filled)
    return [replace(each, **{name: its[name] for name in _FIELDS if name in its}) for each, its in details]


def earlier_tracks(recording: Recording, library: Library) -> Slot | None:
    """Return the place of the tracks that an earlier release has read, unless this one has too."""
    earlier, present = (Partitions(library, stage).slot(recording) for stage in (EARLIER_TRACKS, TRACKS))
    return earlier if earlier.is_filled and not present.is_filled else None


def stored_route(recording: Recording, library: Library) -> Route | None:
    """Return where a recording's car was, or None if that is unknown or its file is damaged."""
    slot = _route_slot(Partitions(library, TRACKS).slot(recording))
    with suppress(DamagedError):
        return Route(*slot.read().to_numpy().T) if slot.is_filled else None
    return None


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
    slot = earlier_tracks(recording, cache.library) or Partitions(cache.library, TRACKS).slot(recording)
    return slot if slot.is_filled or (recording.checksum and recording.is_reachable) else None


def _tracks_of(scene: Scene, slot: Slot, recording_id: str) -> Iterator[pd.DataFrame]:
    if route := scene.route:
        _route_slot(slot).fill(lambda _: pd.DataFrame(vars(route)))
    start = (clock.at(0), clock.guessed_from) if (clock := scene.wall_clock) else ("", "")
    values = (scene.duration_s, origin_of(scene), scene.clock_start_s, *start)
    slot.write_details(dict(zip(_FIELDS, values, strict=True)) | {"untracked": scene.needs_perception})
    yield table([], TRACK_COLUMNS)  # A video has no rows, and still needs the columns.
    for tracks in filter(None, (scene.ego, scene.tracks)):
        for rows in filter(len, track_parts(tracks)):
            yield joined([rows.assign(recording_id=recording_id)], TRACK_COLUMNS)


def _route_slot(tracks: Slot) -> Slot:
    # Readers of a folder of Parquet files pass over a name that starts with an underscore.
    return tracks.part("_route", "route")


def _with_speeds(tracks: Tracks, start_s: float, end_s: float) -> pd.DataFrame:
    tracks = tracks.window(start_s - _SPEED_WITHIN_S, end_s + _SPEED_WITHIN_S)
    rows = tracks.to_frame().assign(speed_mps=np.linalg.norm(tracks.velocity_mps[tracks.valid], axis=1))
    return rows[rows["time_s"].between(start_s, end_s)]
