"""This module tracks the footage of a library's recordings, and gives their scenes with what was found."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from drivecap.counting import counted
from drivecap.files import file_digest
from drivecap.library.activity import TRACKING_PACE, busy_seconds
from drivecap.library.cache import Cache
from drivecap.library.jobs import FAILURE_COLUMNS, Failures, Job, finish_jobs
from drivecap.library.recordings import Recording
from drivecap.library.scans import stored_scan
from drivecap.library.schemas import PERCEIVED_COLUMNS
from drivecap.library.stages import OBSERVATIONS, PERCEIVED_TRACKS
from drivecap.library.tracks import needs_perception
from drivecap.models.image_text import ImageTextEncoder
from drivecap.parallel import Lazy, map_logs
from drivecap.perception.pieces import lazy_models, observe_pieces, pieces_of
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.zones import zones_file
from drivecap.progress import paced
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.slots import Rows, Slot
from drivecap.tables import joined, table

if TYPE_CHECKING:
    from drivecap.perception.observing import Models

SUMMARY_COLUMNS = {"log_id": "str", "recording_id": "str", "mount": "str", "road_users": "int64"}


@dataclass(frozen=True)
class Observed:
    """A recording's stored observations, from which its scene can be filled with no model."""

    slot: Slot
    zones: Path | None

    @classmethod
    def of(cls, recording: Recording, cache: Cache) -> "Observed | None":
        """Return a recording's observations, whichever settings they were made with, if it has any."""
        slot = cache.latest(OBSERVATIONS, recording.folder)
        if slot is None or slot.details().get("made_from") != [recording.id, OBSERVATIONS.version]:
            return None
        return cls(slot, zones_file(recording.source))

    def key(self) -> tuple[str, ...]:
        """Return all that the filled scene depends on."""
        return self.slot.key, PERCEIVED_TRACKS.version, file_digest(self.zones) if self.zones else ""

    def crops(self, duration_s: float, encoder_key: str) -> pd.DataFrame | None:
        """Return the crops that tracking has embedded, if it did so with that encoder."""
        from drivecap.perception.observation import read_crops

        if (
            PerceptionSettings.parse(self.slot.details()["settings"], "perception").encoder.key()
            != encoder_key
        ):
            return None
        parts = [read_crops(piece.slot) for piece in pieces_of(duration_s, self.slot.files)]
        parts = [part for part in parts if part is not None]
        return pd.concat(parts, ignore_index=True) if parts else None

    def fill(self, scene: Scene) -> Scene:
        """Return the recording's scene with what was observed."""
        from drivecap.perception.filling import filled_scene
        from drivecap.perception.observation import Observation

        settings = PerceptionSettings.parse(self.slot.details()["settings"], "perception")
        pieces = pieces_of(scene.duration_s, self.slot.files)
        return filled_scene(scene, [Observation.load(piece.slot) for piece in pieces], settings, self.zones)


def perceive_recordings(
    recordings: Iterable[Recording],
    cache: Cache,
    settings: PerceptionSettings,
    keep: bool = False,
    encoder: Lazy[ImageTextEncoder] | None = None,
) -> pd.DataFrame:
    """Track the footage of those recordings that lack tracks, store the tracks, and return the failures.

    With `keep`, what was tracked with other settings is not tracked again. `encoder` is that of
    the settings, if the caller will need it too.
    """
    untracked = [each for each in recordings if needs_perception(each, cache)]
    due = [
        each
        for each in (untracked if settings.enabled else ())
        if not (_slot(each, cache, settings).is_filled or (keep and Observed.of(each, cache)))
    ]
    unobserved = _observe_all(due, cache, settings, lazy_models(settings, encoder))
    jobs = [job for each in untracked if (job := _table_job(each, cache))]
    return joined([unobserved.table(), finish_jobs(jobs, cache, PERCEIVED_TRACKS).table()], FAILURE_COLUMNS)


def perceived_job(
    recording: Recording, cache: Cache, inputs: tuple[Any, ...], compute: Callable[[Scene, Slot], Rows]
) -> Job:
    """Return a job that is given the recording's scene with what was observed in its footage, if anything."""
    if observed := Observed.of(recording, cache):
        return Job(recording, (*inputs, observed.key()), partial(_computed_on, observed, compute))
    return Job(recording, inputs, compute)


def perceived_tracks(recording: Recording, cache: Cache) -> pd.DataFrame:
    """Return the stored rows of PERCEIVED_COLUMNS, of which there are none unless it was tracked."""
    slot = _table_slot(recording, cache)
    return _stored_rows(slot.path).copy(deep=False) if slot else table([], PERCEIVED_COLUMNS)


def summary(recordings: Iterable[Recording], cache: Cache) -> pd.DataFrame:
    """Return a row of SUMMARY_COLUMNS for each recording that was tracked."""
    slots = ((each, _table_slot(each, cache)) for each in recordings)
    rows = (
        {"log_id": each.log_id, "recording_id": each.id, **slot.details()} for each, slot in slots if slot
    )
    return table(rows, SUMMARY_COLUMNS)


@lru_cache(maxsize=4)
def _stored_rows(path: Path) -> pd.DataFrame:
    """A player asks for the same table every few seconds. The file's name says what it holds."""
    return pd.read_parquet(path)


def _computed_on(
    observed: Observed, compute: Callable[[Scene, Slot], Rows], scene: Scene, slot: Slot
) -> Rows:
    return compute(observed.fill(scene), slot)


def _slot(recording: Recording, cache: Cache, settings: PerceptionSettings) -> Slot:
    return cache.slot(OBSERVATIONS, recording.folder, recording.id, settings.key())


def _observe_all(
    recordings: Sequence[Recording], cache: Cache, settings: PerceptionSettings, models: "Lazy[Models]"
) -> Failures:
    failures = Failures(OBSERVATIONS)
    if not recordings:
        return failures
    seconds = round(sum(each.duration_s for each in recordings))
    task = f"Tracking road users in {seconds:,} s of footage from {counted(len(recordings), 'source')}"
    work = partial(_observe, models, cache, settings)
    outcomes = map_logs(work, recordings, OBSERVATIONS.label, attrgetter("source.path"), True, "source")
    kind = (settings.key(), OBSERVATIONS.label, "busy")
    with (
        paced(cache.library.paces, task, busy_seconds(recordings, with_scan=True), kind, TRACKING_PACE),
        closing(outcomes),
    ):
        for recording, outcome in outcomes:
            failures.value(recording.source, outcome)
    return failures


def _observe(
    models: "Lazy[Models]", cache: Cache, settings: PerceptionSettings, recording: Recording
) -> None:
    def pieces_table(slot: Slot) -> pd.DataFrame:
        scene = recording.readable_source().read()
        pieces = pieces_of(scene.duration_s, slot.files)
        scanned = partial(stored_scan, recording, FRONT, scene.footage[FRONT], cache)
        observe_pieces(scene, pieces, scanned, models, settings)
        made_from = [recording.id, OBSERVATIONS.version]
        slot.write_details({"made_from": made_from, "settings": settings.model_dump(mode="json")})
        return pd.DataFrame({"first_tick": [piece.ticks.start for piece in pieces]})

    _slot(recording, cache, settings).fill(pieces_table)


def _table_job(recording: Recording, cache: Cache) -> Job | None:
    if not (observed := Observed.of(recording, cache)):
        return None
    # Lines and zones change events, and not tracks.
    return Job(recording, (observed.slot.key,), partial(_table_of, Observed(observed.slot, None)))


def _table_slot(recording: Recording, cache: Cache) -> Slot | None:
    job = _table_job(recording, cache)
    return slot if job and (slot := job.slot(cache, PERCEIVED_TRACKS)).is_filled else None


def _table_of(observed: Observed, scene: Scene, slot: Slot) -> pd.DataFrame:
    from drivecap.library.perceived_rows import perceived_rows

    scene = observed.fill(scene)
    seen = scene.perception
    slot.write_details(
        {
            "mount": seen.mount if seen else "other",
            "road_users": seen.boxes["track_id"].nunique() if seen else 0,
        }
    )
    return perceived_rows(scene)
