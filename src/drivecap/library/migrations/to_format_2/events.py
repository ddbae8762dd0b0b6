"""The events of format 1, completed with what today's detector says of the same events."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from drivecap.library.ledger import unknowns_of
from drivecap.library.migrations.to_format_2.format_1 import Format1, OldSource, indexed_copy
from drivecap.library.migrations.to_format_2.rereading import Rereading, shifted
from drivecap.library.schemas import EVENTS
from drivecap.maneuvers import KINDS
from drivecap.tables import table

_SAME_EVENT = ["kind", "side", "track_id", "time_s", "start_s", "end_s"]
_NEWER_KINDS = ("tailgating", "swerve", "incident")
_UNKNOWN_REASON = "the release that last examined it could not tell them"


@dataclass(frozen=True)
class OldEvents:
    """One recording's events, on today's clock."""

    rows: pd.DataFrame
    has_default_settings: bool
    details: dict[str, Any]  # what the library keeps beside them
    # Whether the same settings now find other events, of the kinds that could be told then.
    is_contradicted: bool = False


def old_events(old: Format1, copies: list[OldSource], today: Rereading | None) -> OldEvents | None:
    """Return the events that the latest run or else the index had, if either had any result."""
    source = copies[0]
    rows = old.of_run(EVENTS.name, source)
    attributes = {} if rows is None else old.run[EVENTS.name].attrs
    if (
        rows is not None
        and not attributes.get("viewpoint")
        and source.name not in attributes.get("failed", ())
    ):
        is_default = old.ran_with_defaults(source)
    elif indexed := indexed_copy(copies):
        rows, is_default = old.of_index(EVENTS.name, indexed), old.indexed_with_defaults(indexed)
        rows = table([], EVENTS.columns) if rows is None else rows
    else:
        return None
    # A rule of the user's may have found one of the newer kinds.
    newer = set(_NEWER_KINDS) - set(rows["kind"])
    unknown = [kind for kind in KINDS if kind in source.unknown_kinds or kind in newer]
    events = OldEvents(
        shifted(rows, today.shift_s if today else 0),
        is_default or source.format == "video",
        {"unknown_kinds": dict.fromkeys(unknown, _UNKNOWN_REASON)},
    )
    if today is None or not events.has_default_settings:
        return events
    found = today.findings.events
    return replace(
        events,
        rows=_completed(events.rows, found),
        details=unknowns_of(today.findings) if _are_alike(events.rows, found) else events.details,
        is_contradicted=not _are_alike(events.rows, found[~found["kind"].isin(unknown)]),
    )


def _completed(events: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Fill in the columns that `events` lack, for each event that the detector still finds."""
    found = found.assign(**found[_SAME_EVENT].round(2)).drop_duplicates(_SAME_EVENT)
    matched = events[_SAME_EVENT].round(2).merge(found, how="left", on=_SAME_EVENT).set_index(events.index)
    lacking = matched.drop(columns=list(events.columns), errors="ignore")
    return events.join(lacking.fillna({name: "" for name in lacking if EVENTS.columns[str(name)] == "str"}))


def _are_alike(events: pd.DataFrame, others: pd.DataFrame) -> bool:
    ours, theirs = (
        sorted(rows[_SAME_EVENT].round(2).itertuples(index=False, name=None)) for rows in (events, others)
    )
    return ours == theirs
