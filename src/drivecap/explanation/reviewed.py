"""Filters that leave the events that people have rejected out of an explanation."""

from functools import partial
from pathlib import Path

import pandas as pd

from drivecap.explanation.logged import EventFilter
from drivecap.files import LIBRARY_MARK
from drivecap.library.jobs import Failures
from drivecap.library.notes import read_notes
from drivecap.library.opening import open_or_start
from drivecap.library.registration import identify
from drivecap.library.reviews import not_rejected
from drivecap.library.stages import PLANS
from drivecap.library.store import Store
from drivecap.sources import Source


def rejection_filter(labels: pd.DataFrame, recording_id: str) -> EventFilter:
    """Return the filter of one recording's events, given a library's labels."""
    return partial(_without_rejected, labels[labels["recording_id"] == recording_id], recording_id)


def _without_rejected(labels: pd.DataFrame, recording_id: str, events: pd.DataFrame) -> pd.DataFrame:
    return not_rejected(events.assign(recording_id=recording_id), labels)


def stored_rejection_filter(source: Source, root: Path) -> EventFilter | None:
    """Return that filter for a source, if there is a library at `root` and it has labels."""
    if not (root.expanduser() / LIBRARY_MARK).exists():
        return None
    labels = read_notes(Store(open_or_start(root.expanduser()))).labels
    if labels.empty:
        return None
    return rejection_filter(labels, identify([source], Failures(PLANS)).get(source, ""))
