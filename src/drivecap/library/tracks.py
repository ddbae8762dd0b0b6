"""Reading a recording once, to store its tracks and to learn what it holds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from drivecap.library.cache import Cache, Slot
from drivecap.library.jobs import Failures, Job, finish_jobs
from drivecap.library.recordings import Recording, origin_of
from drivecap.library.schemas import TRACK_COLUMNS
from drivecap.library.stages import TRACKS
from drivecap.scene import Scene, Tracks
from drivecap.tables import joined, read_parquet


def read_recordings(recordings: Sequence[Recording], cache: Cache) -> tuple[list[Recording], Failures]:
    """Read those that are not stored yet. Return the readable ones with their length, origin and clock."""
    jobs = [_job(recording) for recording in recordings]
    failures = finish_jobs(jobs, cache, TRACKS)
    readable = [job for job in jobs if job.recording.source not in failures.causes]
    return [replace(job.recording, **job.slot(cache, TRACKS).details()) for job in readable], failures


def stored_tracks(recording: Recording, cache: Cache) -> pd.DataFrame:
    """Return a row for each road user, the ego included, and each tick at which it is known."""
    return read_parquet(_job(recording).slot(cache, TRACKS).path, TRACK_COLUMNS)


def _job(recording: Recording) -> Job:
    return Job(recording, (), partial(_tracks_of, recording_id=recording.id))


def _tracks_of(scene: Scene, slot: Slot, recording_id: str) -> pd.DataFrame:
    slot.write_details(
        {"duration_s": scene.duration_s, "origin": origin_of(scene), "clock_start_s": scene.clock_start_s}
    )
    known = [tracks for tracks in (scene.ego, scene.tracks) if tracks]
    return joined((_with_speeds(tracks).assign(recording_id=recording_id) for tracks in known), TRACK_COLUMNS)


def _with_speeds(tracks: Tracks) -> pd.DataFrame:
    return tracks.to_frame().assign(speed_mps=np.linalg.norm(tracks.velocity_mps[tracks.valid], axis=1))
