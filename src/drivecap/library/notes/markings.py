"""The line or zone of a label, which may since have been renamed or deleted.

Beside the name, as `marking`, a label keeps an `outline`: a digest of the points; the names of its twins,
which are the other lines or zones that the digest does not tell from it; and a line's course from its first
point to its second, along which the label's `side` is seen.
"""

import json

import numpy as np
import pandas as pd

from drivecap.library.notes.database import Note
from drivecap.library.schemas import EVENTS, LOGS_PATH
from drivecap.library.store import Store
from drivecap.maneuvers.roadside.zones import AT_PLACES, LINE_CROSSING, ZONE_VISIT

# A line or zone that has only been renamed has its events at the very same times.
_SAME_TIME_S = 0.01
_OTHER_SIDE = {"left": "right", "right": "left", "": ""}


def detected_events(store: Store, recording_id: str) -> pd.DataFrame:
    """Return one recording's detected events, at a cost that the other recordings do not add to."""

    def grouped() -> tuple[pd.DataFrame, dict[str, list[int]]]:
        events = store.rows(EVENTS)
        return events, events.groupby("recording_id").indices

    events, positions = store.remembered("events by recording", [LOGS_PATH, EVENTS.path], grouped)
    return events.iloc[positions.get(recording_id, [])]


def marking_now(label: Note, store: Store) -> str | None:
    """Return the name that a placed label's line or zone has now, or None if it is gone."""
    name = label["marking"]
    if not name or (shapes := _shapes(label, store)) is None:
        return name
    shape, twins = json.loads(label["outline"] or '["", []]')[:2]
    if shape and all(shapes.values()):
        alike = [each for each in shapes if shapes[each] == shape]
        # If one of the twins is gone, nothing tells whose new name this is.
        renamed = set(alike) - set(twins) if len(alike) > len(twins) and name not in alike else set()
    elif name in shapes:
        return name
    else:
        events = detected_events(store, label["recording_id"])
        is_alike = (events["kind"] == label["kind"]) & (events["time_s"] - label["time_s"]).abs().le(
            _SAME_TIME_S
        )
        renamed = (set(events.loc[is_alike, "marking"]) & set(shapes)) - set(twins)
    if len(renamed) == 1:
        return renamed.pop()
    # The marking of a user's own kind of event need not be a line or zone.
    return name if name in shapes or not (label["outline"] or label["kind"] in AT_PLACES) else None


def side_now(label: Note, store: Store) -> str:
    """Return a placed label's side as seen along its line now, whose ends may have changed places."""
    if label["kind"] == LINE_CROSSING.name and label["outline"]:
        then, now = json.loads(label["outline"])[2:], _course(label, store)
        if then and now and np.dot(then, now) < 0:
            return _OTHER_SIDE[label["side"]]
    return label["side"]


def outline_of(label: Note, store: Store) -> str:
    """Return what recognizes a placed label's line or zone, or nothing if it is at none."""
    shapes = _shapes(label, store) or {}
    if (shape := shapes.get(label["marking"])) is None:
        return ""
    twins = sorted(each for each in shapes if shapes[each] == shape and each != label["marking"])
    return json.dumps([shape, twins, *_course(label, store)])


def _course(label: Note, store: Store) -> list[float]:
    """Return the step from the first point of a label's line to its second, or nothing if it has no line."""
    progress = store.progress(EVENTS.name).get(label["recording_id"])
    return progress.details.get("courses", {}).get(label["marking"], []) if progress else []


def _shapes(label: Note, store: Store) -> dict[str, str] | None:
    """Return the digest of each line or zone that the label could be at, or None before detection.

    The digests are empty for events that were detected before those were kept.
    """
    progress = store.progress(EVENTS.name).get(label["recording_id"])
    if progress is None or progress.details.get("recording_id") != label["recording_id"]:
        return None
    if (places := progress.details.get("places")) is None:
        return None
    return {
        name: shape
        for (name, is_zone), shape in zip(
            places, progress.details.get("shapes", [""] * len(places)), strict=True
        )
        if label["kind"] not in AT_PLACES or is_zone == (label["kind"] == ZONE_VISIT.name)
    }
