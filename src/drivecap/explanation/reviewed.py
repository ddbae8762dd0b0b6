"""What a library adds to an explanation: people's rejections, and the road users found in footage."""

from functools import partial
from pathlib import Path

import pandas as pd

from drivecap.explanation.logged import EventFilter
from drivecap.files import LIBRARY_MARK
from drivecap.library.jobs import Failures, Partitions
from drivecap.library.notes import read_notes
from drivecap.library.observations import Observed
from drivecap.library.opening import open_or_start
from drivecap.library.registration import identify
from drivecap.library.reviews import not_rejected
from drivecap.library.stages import OBSERVATIONS, PLANS
from drivecap.library.store import Store
from drivecap.scene import Scene
from drivecap.sources import Source


def rejection_filter(labels: pd.DataFrame, recording_id: str) -> EventFilter:
    """Return the filter of one recording's events, given a library's labels."""
    return partial(_without_rejected, labels[labels["recording_id"] == recording_id], recording_id)


def _without_rejected(labels: pd.DataFrame, recording_id: str, events: pd.DataFrame) -> pd.DataFrame:
    return not_rejected(events.assign(recording_id=recording_id), labels)


def as_stored(source: Source, scene: Scene, root: Path) -> tuple[Scene, EventFilter | None]:
    """Return a source's scene and its filter, with what a library at `root` knows of it, if there is one."""
    if not (root.expanduser() / LIBRARY_MARK).exists():
        return scene, None
    store = Store(open_or_start(root.expanduser()))
    labels = read_notes(store).labels
    lacks_tracks = scene.needs_perception and scene.ego is not None
    if labels.empty and not lacks_tracks:
        return scene, None
    recording_id = identify([source], Failures(PLANS)).get(source, "")
    recording = store.recordings().get(recording_id)
    if (
        lacks_tracks
        and recording
        and (observed := Observed.of(recording, Partitions(store.library, OBSERVATIONS)))
    ):
        scene = observed.fill(scene)
    return scene, None if labels.empty else rejection_filter(labels, recording_id)
