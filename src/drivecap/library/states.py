"""Storing what each road user does twice a second, which is the table that queries run over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow.parquet

from drivecap.library.folder import Library
from drivecap.library.jobs import Partitions
from drivecap.library.ledger import DONE, Progress
from drivecap.library.observations import perceived_job
from drivecap.library.recordings import Recording
from drivecap.library.schemas import STATES_TABLE
from drivecap.library.stages import STATES
from drivecap.library.store import Store
from drivecap.maneuvers.states.columns import VIEW_COLUMNS
from drivecap.scene import Scene
from drivecap.slots import Slot
from drivecap.tables import write_parquet

# Beside the states: the best view of each road user.
VIEWS = "views.parquet"
_FULLY_LABELLED_FORMATS = ("av2_sensor",)


def store_states(
    recordings: Sequence[Recording], observations: Partitions, states: Partitions
) -> pd.DataFrame:
    """Work out the states of those recordings whose stored ones are missing or stale. Return the failures."""
    store = Store(states.library)
    earlier = store.progress(STATES_TABLE)
    jobs = [perceived_job(each, observations, (), partial(states_of, each)) for each in recordings]
    failures = states.finish(jobs)
    slots = ((job.recording, states.slot(job.recording, *job.inputs)) for job in jobs)
    finished = {
        each.id: states_entry(slot)
        for each, slot in slots
        if each.source not in failures.causes
        if replace(earlier.get(each.id, Progress("")), details={}) != Progress(DONE, slot.key)
    }
    if finished:
        store.save_progress(STATES_TABLE, finished)
    return failures.table()


def states_entry(slot: Slot) -> Progress:
    """Return the ledger's entry for stored states, with what they cannot tell."""
    return Progress(
        DONE, slot.key, slot.details() | {"rows": pyarrow.parquet.read_metadata(slot.path).num_rows}
    )


def states_slot(library: Library, recording: Recording, progress: Progress) -> Slot:
    """Return the place of the states that `progress` names."""
    return Slot(library.root, f"{STATES.area}/{recording.folder}", progress.key)


def states_of(recording: Recording, scene: Scene, slot: Slot) -> Iterator[pd.DataFrame]:
    """Return a scene's states, after storing its best views and what it cannot tell."""
    from drivecap.maneuvers.states.table import best_views, state_parts, what_is_lacking

    if len(views := best_views(scene)):
        write_parquet(slot.files / VIEWS, views, VIEW_COLUMNS)
    is_fully_labelled = recording.source.format in _FULLY_LABELLED_FORMATS
    categories = set(scene.tracks.categories) if scene.tracks is not None else set()
    slot.write_details(
        {
            "lacks": what_is_lacking(scene),
            "categories": None if is_fully_labelled and not scene.perception else sorted(categories),
            "views": len(views),
        }
    )
    return state_parts(scene)
