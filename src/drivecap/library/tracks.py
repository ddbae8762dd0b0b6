"""Reading a recording once, to store its tracks and to learn what it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet

from drivecap.library.cache import Cache
from drivecap.library.jobs import Failures, Job, finish_jobs
from drivecap.library.recordings import RENDERED, Recording, origin_of
from drivecap.library.schemas import TRACK_COLUMNS
from drivecap.library.stages import TRACKS
from drivecap.scene import Scene, Tracks
from drivecap.slots import Slot
from drivecap.tables import joined, read_parquet, table

_FIELDS = ("duration_s", "origin", "clock_start_s")
_ROWS_PER_PART = 200_000
# A speed is taken over less than this on either side.
_SPEED_WITHIN_S = 0.5


def read_recordings(recordings: Sequence[Recording], cache: Cache) -> tuple[list[Recording], Failures]:
    """Read those that are not stored yet. Return the readable ones with their length, origin and clock."""
    jobs = [_job(recording) for recording in recordings]
    failures = finish_jobs(jobs, cache, TRACKS)
    readable = [job for job in jobs if job.recording.source not in failures.causes]
    details = ((job.recording, job.slot(cache, TRACKS).details()) for job in readable)
    return [replace(each, **{name: its[name] for name in _FIELDS}) for each, its in details], failures


def needs_perception(recording: Recording, cache: Cache) -> bool:
    """Tell whether a recording has footage and lacks tracks, without reading it."""
    if recording.source.is_video:
        return True
    return recording.origin != RENDERED and bool(
        _job(recording).slot(cache, TRACKS).details().get("untracked")
    )


def stored_tracks(recording: Recording, cache: Cache) -> pd.DataFrame:
    """Return a row for each road user, the ego included, and each tick at which it is known."""
    return read_parquet(_job(recording).slot(cache, TRACKS).path, TRACK_COLUMNS)


def stored_tracks_between(recording: Recording, cache: Cache, start_s: float, end_s: float) -> pd.DataFrame:
    """Return the rows of `stored_tracks` from `start_s` to `end_s`, without reading the others."""
    path = _job(recording).slot(cache, TRACKS).path
    if not path.exists():
        return table([], TRACK_COLUMNS)
    return pd.read_parquet(path, filters=[("time_s", ">=", start_s), ("time_s", "<=", end_s)])


def stored_track_parts(recording: Recording, cache: Cache) -> Iterator[pd.DataFrame]:
    """Yield the rows of `stored_tracks` in parts of bounded size."""
    path = _job(recording).slot(cache, TRACKS).path
    if path.exists():
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
            yield from (batch.to_pandas() for batch in file.iter_batches(_ROWS_PER_PART))


def track_parts(tracks: Tracks) -> Iterator[pd.DataFrame]:
    """Yield a row for each track and tick at which it is known, with its speed, in parts of bounded size."""
    return (_with_speeds(tracks, *span_s) for span_s in tracks.spans_s())


def _job(recording: Recording) -> Job:
    return Job(recording, (), partial(_tracks_of, recording_id=recording.id))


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
