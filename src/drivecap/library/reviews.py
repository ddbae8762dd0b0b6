"""People's verdicts on the detected events, and the captions that those events still bear out."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from drivecap.files import digest
from drivecap.maneuvers.estimates import VIDEO

ACCEPTED, REJECTED = "accepted", "rejected"
# This verdict is about no detected event, however near one lies.
ADDED = "added"
# A label is about an event of its kind, side and actor that lies this near.
SAME_EVENT_S = 1.0
# No two events of a recording agree in all of these.
IDENTITY = ("kind", "side", "track_id", "category", "marking", "time_s")
# These kinds can have only one category of road user.
ONLY_ACTORS = {"pedestrian_crossing": "PEDESTRIAN", "cyclist_pass": "BICYCLIST"}
# An event that a person added is taken to last this long before and after its time.
_ADDED_SPAN_S = 1.0
# A label that was carried over is on two recordings, and has an event in each.
_PLACED_LABEL = ["recording_id", "label_id"]
_TOLD = ("kind", "side", "track_id", "category")


def labelled_pairs(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return each label beside the index, as `event`, of the one event that it fits best, if it fits any.

    A label that leaves the side, the actor or the line or zone empty fits any. Footage that is tracked again
    has other track ids, so there a label also fits the only event of its kind, side and category at its time.

    Of the labels on one event, the deciding one comes first. One that names the actor outranks one that does
    not, and a later one an earlier one.
    """
    shared = ["recording_id", *IDENTITY]
    pairs = (
        events[[*shared, "evidence"]]
        .reset_index(names="event")
        .merge(
            labels.loc[labels["verdict"] != ADDED, [*shared, "label_id", "verdict"]],
            on=shared[:2],
            suffixes=("_of_event", ""),
        )
    )
    pairs = pairs.assign(gap_s=(pairs["time_s"] - pairs["time_s_of_event"]).abs())
    pairs = pairs[pairs["gap_s"] <= SAME_EVENT_S]
    for name in ("side", "marking"):
        pairs = pairs[(pairs[name] == "") | (pairs[name] == pairs[f"{name}_of_event"])]
    pairs = pairs.assign(
        other_category=pairs["category"] != pairs["category_of_event"],
        other_side=pairs["side"] != pairs["side_of_event"],
        names_actor=pairs["track_id"] != "",
    )
    has_actor = ~pairs["names_actor"] | (pairs["track_id"] == pairs["track_id_of_event"])
    is_alike = (pairs["evidence"] == VIDEO) & ~pairs["other_category"]
    is_renumbered = is_alike & ~pairs.duplicated(_PLACED_LABEL, keep=False)
    best_first = ["other_category", "gap_s", "other_side", "marking_of_event", "track_id_of_event"]
    pairs = pairs[has_actor | is_renumbered].sort_values(best_first).drop_duplicates(_PLACED_LABEL)
    deciding_first = pairs.sort_values(["names_actor", "label_id"], ascending=False)
    return deciding_first[["event", "recording_id", "label_id", "verdict"]]


def with_verdicts(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the detected events with their `verdict` and `label_id`, and then the events that people added.

    An accepted label adds an event, whose `detected` is false, unless it is about one that stands.
    """
    pairs = labelled_pairs(events, labels)
    best = pairs.drop_duplicates("event").set_index("event").reindex(events.index)
    judged = events.assign(
        detected=True,
        verdict=best["verdict"].fillna("").astype("str"),
        label_id=best["label_id"].astype("Int64"),
    )
    of_standing_events = pairs[pairs["event"].isin(judged.index[judged["verdict"] != REJECTED])]
    has_event = pd.MultiIndex.from_frame(labels[_PLACED_LABEL]).isin(
        pd.MultiIndex.from_frame(of_standing_events[_PLACED_LABEL])
    )
    added = labels[(labels["verdict"] != REJECTED) & ~has_event]
    if added.empty:
        return judged
    added = added.assign(
        start_s=(added["time_s"] - _ADDED_SPAN_S).clip(lower=0),
        end_s=added["time_s"] + _ADDED_SPAN_S,
        category=added["category"].where(added["category"] != "", added["kind"].map(ONLY_ACTORS).fillna("")),
        verdict=ACCEPTED,
        visible=True,
        detected=False,
        evidence="",
        picture="",
    )
    added = added.reindex(columns=judged.columns).astype(judged.dtypes.to_dict())
    return pd.concat([judged, added], ignore_index=True)


def standing(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the events that captions tell of: the detected ones that nobody has rejected, and added ones."""
    judged = with_verdicts(events, labels[labels["placed"]])
    return judged[judged["verdict"] != REJECTED]


def borne_out(captions: pd.DataFrame, events: pd.DataFrame, labels: pd.DataFrame) -> np.ndarray:
    """Tell which captions hold under these labels. One from before an event was added is still true."""
    return still_true(captions, not_rejected(events, labels)) | still_true(captions, standing(events, labels))


def not_rejected(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the detected events that nobody has rejected."""
    best = labelled_pairs(events, labels).drop_duplicates("event")
    return events.drop(index=best.loc[best["verdict"] == REJECTED, "event"])


def events_key(events: Iterable[Mapping[str, Any]], start_s: float, end_s: float) -> str:
    """Return a digest of all that a caption can say about one recording's events in a stretch."""
    inside = sorted(
        (event for event in events if start_s <= event["time_s"] <= end_s), key=lambda e: e["time_s"]
    )
    return digest([(*(event[name] for name in _TOLD), f"{event['distance_m']:.0f}") for event in inside])


def events_keys(stretches: pd.DataFrame, events: pd.DataFrame) -> list[str]:
    """Return the `events_key` of each row, which has a `recording_id`, a `start_s` and an `end_s`."""
    events_of = defaultdict(list)
    in_order = events[["recording_id", *_TOLD, "time_s", "distance_m"]].sort_values("time_s", kind="stable")
    for event in in_order.to_dict("records"):
        events_of[event["recording_id"]].append(event)

    def key(recording_id: str, start_s: float, end_s: float) -> str:
        its_events = events_of[recording_id]
        first = bisect_left(its_events, start_s, key=itemgetter("time_s"))
        stop = bisect_right(its_events, end_s, key=itemgetter("time_s"))
        return events_key(its_events[first:stop], start_s, end_s)

    spans = list(stretches[["recording_id", "start_s", "end_s"]].itertuples(index=False, name=None))
    keys = {span: key(*span) for span in set(spans)}
    return [keys[span] for span in spans]


def still_true(captions: pd.DataFrame, events: pd.DataFrame) -> np.ndarray:
    """Tell for each caption whether its clip still holds the events that it was written for."""
    return captions["events_key"].to_numpy(object) == np.array(events_keys(captions, events), object)
