"""What `drivecap index` and uploads do: the pipelines' own steps, less clips and captions."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library import stages
from drivecap.library.cache import Cache
from drivecap.library.events import detect_in_recordings, detection_jobs
from drivecap.library.jobs import DONE, FAILURE_COLUMNS, Failures, Progress
from drivecap.library.notes import follow_markings, settle_notes
from drivecap.library.perceived import perceive_recordings
from drivecap.library.recordings import Recording, without_locations
from drivecap.library.registration import register, with_unique_names
from drivecap.library.schemas import CAPTIONS, EVENTS
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.plan import IndexPlan
from drivecap.sources import Source
from drivecap.tables import joined

_log = logging.getLogger(__name__)


def add_sources(
    indexer: Indexer, sources: Sequence[Source], searched: Sequence[Path] | None = ()
) -> pd.DataFrame:
    """Make the sources searchable, and let go of those deleted from under `searched`. Return the failures."""
    store = indexer.store
    follow_markings(store)
    registration = register(sources, list(store.recordings().values()), Cache(store.library), searched)
    store.save_recordings(registration.recordings)
    plan = indexer.plan
    keep = "perception" not in plan.stated
    untracked = perceive_recordings(
        registration.found, Cache(store.library), plan.perception, keep, indexer.tracking_encoder
    )
    undetected = list(_detect(registration.found, store, plan))
    settle_notes(store)
    unindexed = indexer.update(registration.found)
    return joined([registration.failures, untracked, *undetected, unindexed], FAILURE_COLUMNS)


def sources_at_hand(store: Store) -> list[Source]:
    """Return every source of the library, copies included, whose files are there."""
    return [
        location.source(location.name if number else recording.log_id)
        for recording in store.recordings().values()
        for number, location in enumerate(recording.locations)
        if location.is_reachable
    ]


def remove_under(indexer: Indexer, roots: Sequence[Path]) -> None:
    """Take the sources at or under `roots` out of the library. One with a copy at hand elsewhere stays."""
    recordings = indexer.store.recordings().values()
    locations = [location for recording in recordings for location in recording.locations]
    for root in roots:
        if not any(location.path.is_relative_to(root) for location in locations):
            raise InputError(f"The library holds nothing at or under {root}.")
    lost = {location for location in locations if any(location.path.is_relative_to(root) for root in roots)}
    kept = []
    for recording in recordings:
        rest = without_locations(recording, lost.intersection(recording.locations))
        if rest and (rest == recording or rest.is_reachable):
            kept.append(rest)
    _keep_only(indexer, with_unique_names(kept, list(recordings)))


def remove_recording(indexer: Indexer, recording_id: str) -> None:
    """Take a recording out of the library. Its files and people's notes on it stay."""
    _keep_only(indexer, [each for each in indexer.store.recordings().values() if each.id != recording_id])


def _keep_only(indexer: Indexer, recordings: Sequence[Recording]) -> None:
    indexer.store.save_recordings(recordings)
    settle_notes(indexer.store)
    indexer.update()


def _detect(recordings: Sequence[Recording], store: Store, plan: IndexPlan) -> Iterator[pd.DataFrame]:
    """Detect where that is due, and yield the failures.

    A recording keeps the settings that a command once chose for it, unless this command states its own.
    """
    progress = store.progress(EVENTS.name)
    is_stated = "detection" in plan.stated
    by_settings: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        earlier = progress.get(recording.id, Progress(""))
        if is_stated or "settings" not in earlier.details:
            by_settings[""].append(recording)
        elif (chosen := earlier.details["settings"]) is not None:
            by_settings[json.dumps(chosen)].append(recording)
        elif earlier.state != DONE:
            # The settings of its events are not known, and they cannot be kept either.
            by_settings[""].append(recording)
    captions_before = len(store.rows(CAPTIONS, ["text"]))
    for chosen, group in by_settings.items():
        settings = DetectionSettings.parse(json.loads(chosen), "detection") if chosen else plan.detection
        yield _detect_with(
            settings.model_copy(update={"viewpoint": None}), bool(chosen), is_stated, group, store
        )
    if lost := captions_before - len(store.rows(CAPTIONS, ["text"])):
        _log.info(
            "The new events outdate %s; the captioning pipeline writes new ones.", counted(lost, "caption")
        )


def _detect_with(
    settings: DetectionSettings, is_kept: bool, is_stated: bool, recordings: Sequence[Recording], store: Store
) -> pd.DataFrame:
    cache = Cache(store.library)
    progress = store.progress(EVENTS.name)
    keys = {each: earlier.key for each, earlier in progress.items() if earlier.state == DONE}
    try:
        jobs = detection_jobs(recordings, cache, settings)
    except InputError as error:
        if not is_kept:
            raise
        # The user's rule is not at hand in this folder. Events that it has already found are kept.
        failures = Failures(stages.EVENTS)
        for recording in (each for each in recordings if each.id not in keys):
            failures.add(recording.source, error.message)
        return failures.table()
    due = [
        job.recording
        for job in jobs
        if is_stated or keys.get(job.recording.id) != job.slot(cache, stages.EVENTS).key
    ]
    result = detect_in_recordings(due, cache, settings, is_chosen=is_kept or is_stated)
    if due:
        store.save(EVENTS, result)
    return result.failures
