"""Large libraries that are made of copies of a small one's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from drivecap.errors import InputError
from drivecap.files import atomic
from drivecap.library.folder import Library
from drivecap.library.ingest import ingest
from drivecap.library.jobs import StageResult
from drivecap.library.observations import Perceiver
from drivecap.library.schemas import EVENTS, STATES_TABLE
from drivecap.library.states import states_slot
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.sources import Source


def grown_to(sizes: Sequence[int], sources: Sequence[Source], library: Library) -> Iterator[int]:
    """Fill the library with so many copies of the sources, for each size in turn, and yield that size."""
    store = Store(library)
    found, _ = ingest(sources, store, Perceiver(PerceptionSettings()), DetectionSettings())
    events = StageResult(store.rows(EVENTS), store.progress(EVENTS.name))
    states = store.progress(STATES_TABLE)
    if not (originals := [each for each in found if each.id in states]):
        raise InputError("None of the logs could be read.")
    rows_of = dict(list(events.rows.groupby("recording_id")))
    files = {each.id: states_slot(library, each, states[each.id]).path.read_bytes() for each in originals}
    for size in sorted(sizes):
        copies = [(originals[number % len(originals)], f"copy-{number}") for number in range(size)]
        recordings = [
            replace(each, id=name, log_id=name, first_id=name, first_name=name) for each, name in copies
        ]
        store.save_recordings(recordings)
        for (original, _), recording in zip(copies, recordings, strict=True):
            if not (path := states_slot(library, recording, states[original.id]).path).exists():
                with atomic(path) as scratch:
                    scratch.write_bytes(files[original.id])
        store.save_progress(STATES_TABLE, {name: states[each.id] for each, name in copies})
        rows = [
            rows_of[each.id].assign(recording_id=name, log_id=name)
            for each, name in copies
            if each.id in rows_of
        ]
        progress = {
            name: replace(
                events.progress[each.id], details=events.progress[each.id].details | {"recording_id": name}
            )
            for each, name in copies
        }
        store.save(EVENTS, StageResult(pd.concat(rows) if rows else events.rows, progress))
        yield size
