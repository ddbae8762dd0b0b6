"""Reading a recording once, to store its tracks and to learn what it holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from drivecap.errors import DamagedError
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Failures, Job, Partitions
from drivecap.library.recordings import CLOCK_COLUMNS, RENDERED, Recording, origin_of
from drivecap.library.schemas import TRACK_COLUMNS
from drivecap.library.stages import TRACKS
from drivecap.parallel import map_logs
from drivecap.scene import Scene, Tracks
from drivecap.scene.world import Route
from drivecap.slots import Slot, reading
from drivecap.tables import joined, table

_FIELDS = ("duration_s", "origin", "clock_start_s")
_ROWS_PER_PART = 200_000
# A speed is taken over less than this on either side.
_SPEED_WITHIN_S = 0.5


def store_tracks(recordings: Sequence[Recording], tracks: Partitions) -> Failures:
    """Read the recordings whose tracks are not stored yet."""
    slots = ((each, tracks.slot(each)) for each in recordings)
    # Release 0.2 kept no clock and no route. A source that cannot be read now goes on without them.
    if earlier := [(it, slot) for it, slot in slots if slot.is_filled and "start_time" not in slot.details()]:
        list(map_logs(_add_time_and_place, earlier, "Reading clocks", lambda pair: pair[0].source.path))
    return tracks.finish([Job(each, (), partial(_tracks_of, recording_id=each.id)) for each in recordings])


def as_read(recordings: Sequence[Recording], tracks: Partitions) -> list[Recording]:
    """Return those of the recordings that could be read, with their length, origin and clock."""
    details = ((each, slot.details()) for each in recordings if (slot := tracks.slot(each)).is_filled)
    names = (*_FIELDS, *CLOCK_COLUMNS)
    return [replace(each, **{name: its[name] for name in names if name in its}) for each, its in details]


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
    slot = Partitions(cache.library, TRACKS).slot(recording)
    return slot if slot.is_filled or (recording.checksum and recording.is_reachable) else None


def _tracks_of(scene: Scene, slot: Slot, recording_id: str) -> Iterator[pd.DataFrame]:
    values = (scene.duration_s, origin_of(scene), scene.clock_start_s)
    _write_details(
        scene, slot, dict(zip(_FIELDS, values, strict=True)) | {"untracked": scene.needs_perception}
    )
    yield table([], TRACK_COLUMNS)  # A video has no rows, and still needs the columns.
    for tracks in filter(None, (scene.ego, scene.tracks)):
        for rows in filter(len, track_parts(tracks)):
            yield joined([rows.assign(recording_id=recording_id)], TRACK_COLUMNS)


def _add_time_and_place(stored: tuple[Recording, Slot]) -> None:
    recording, slot = stored
    _write_details(recording.readable_source().read(), slot, slot.details())


def _write_details(scene: Scene, slot: Slot, details: dict[str, Any]) -> None:
    """Store the scene's route, and then the details with its clock."""
    if route := scene.route:
        _route_slot(slot).fill(lambda _: pd.DataFrame(vars(route)))
    clock = scene.wall_clock
    values = (clock.at(0), clock.guessed_from) if clock else ("", "")
    slot.write_details(details | dict(zip(CLOCK_COLUMNS, values, strict=True)))


def _route_slot(tracks: Slot) -> Slot:
    # Readers of a folder of Parquet files pass over a name that starts with an underscore.
    return tracks.part("_route", "route")


def _with_speeds(tracks: Tracks, start_s: float, end_s: float) -> pd.DataFrame:
    tracks = tracks.window(start_s - _SPEED_WITHIN_S, end_s + _SPEED_WITHIN_S)
    rows = tracks.to_frame().assign(speed_mps=np.linalg.norm(tracks.velocity_mps[tracks.valid], axis=1))
    return rows[rows["time_s"].between(start_s, end_s)]
