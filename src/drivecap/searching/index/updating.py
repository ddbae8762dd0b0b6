"""What `drivecap index` and the app do to add sources to the search, and to take them out."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from drivecap.captions.clips.settings import ClipSettings
from drivecap.captions.clips.windows import frame_jobs
from drivecap.errors import InputError
from drivecap.library.ingest import ingest
from drivecap.library.jobs import FAILURE_COLUMNS, Partitions
from drivecap.library.notes import settle_notes
from drivecap.library.recordings import Recording, without_locations
from drivecap.library.registration import with_unique_names
from drivecap.library.schemas import CLIPS
from drivecap.library.stages import FRAMES
from drivecap.library.store import Store
from drivecap.searching.index.indexer import Indexer
from drivecap.sources import Source
from drivecap.tables import joined


def add_sources(
    indexer: Indexer, sources: Sequence[Source], searched: Sequence[Path] | None = ()
) -> pd.DataFrame:
    """Make the sources searchable, and let go of those deleted from under `searched`. Return the failures."""
    store, plan = indexer.store, indexer.plan
    found, failures = ingest(sources, store, indexer.perceiver(), plan.detection, plan.stated, searched)
    _cut_lost_frames(found, store, plan.clips)
    return joined([failures, indexer.update(found)], FAILURE_COLUMNS)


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


def _cut_lost_frames(recordings: Sequence[Recording], store: Store, settings: ClipSettings) -> None:
    """Store again the frames of clips that were cut with these settings, if they are gone."""
    frames, entries = Partitions(store.library, FRAMES), store.entries(CLIPS.name)
    jobs = frame_jobs([each for each in recordings if each.id in entries], settings, frames)
    slots = ((job, frames.slot(job.recording, *job.inputs)) for job in jobs)
    frames.finish(
        [job for job, slot in slots if slot.key == entries[job.recording.id].key and not slot.is_filled]
    )
