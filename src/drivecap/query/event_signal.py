"""Hits from the detected events, as people have reviewed them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.language.actors import ALLOWED_GROUPS
from drivecap.language.facts import Fact
from drivecap.language.sentences import event_sentences, noun
from drivecap.library.contents import Contents
from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.estimates import VIDEO
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.query.filters import Filters
from drivecap.query.hits import EVENT, Hit
from drivecap.query.words import NamedEvent
from drivecap.scene import EGO
from drivecap.scene.tracks import ROAD_USERS
from drivecap.sources.headers import snake_case

# An event that is all that the query asks for outweighs the other signals together.
_EXACT, _RIGHT_KIND = 4.0, 0.6
_CONTEXT_S = 1.5


def sentence(event: Mapping[str, Any], wordings: Mapping[str, str]) -> str:
    """Put one row of the events table into words. `wordings` are those of the users' own kinds."""
    kind = event["kind"]
    letter = "" if event["track_id"] == EGO or kind in EGO_KINDS else "A"
    fact = Fact(
        kind,
        event["side"],
        event["category"],
        letter,
        distance_m=event["distance_m"],
        wording=wordings.get(kind, ""),
        is_estimate=event["evidence"] == VIDEO,
    )
    said = event_sentences([fact])[0]
    is_at_a_place = (
        kind in AT_PLACES and not fact.wording and isinstance(event["marking"], str) and event["marking"]
    )
    return f'{said[:-1]} "{event["marking"]}".' if is_at_a_place else said


def events_meeting(
    contents: Contents, filters: Filters, recording_ids: Collection[str] | None
) -> pd.DataFrame:
    """Return the events that meet the filters, of those that nobody has rejected."""
    events = contents.standing_events
    keep = np.ones(len(events), bool)
    if recording_ids is not None:
        keep &= events["recording_id"].isin(list(recording_ids))
    if filters.kinds:
        keep &= events["kind"].isin(_checked_kinds(contents, filters.kinds))
    if filters.categories:
        keep &= _is_of(events, _checked_categories(contents, filters.categories))
    if filters.categories or filters.max_distance_m is not None:
        keep &= events["track_id"] != EGO
    if filters.side is not None:
        keep &= events["side"] == filters.side
    for column, least, most in (
        ("time_s", filters.from_s, filters.to_s),
        ("distance_m", filters.min_distance_m, filters.max_distance_m),
        ("ego_speed_mps", filters.min_speed_mps, filters.max_speed_mps),
    ):
        if least is not None or most is not None:
            keep &= events[column].between(least or 0, np.inf if most is None else most)
    return events[keep]


def event_hits(
    events: pd.DataFrame, named: NamedEvent | None, wordings: Mapping[str, str], count: int
) -> list[Hit]:
    """Return the best of `events` as hits: the named ones first, then the visible and the near."""
    fit = np.zeros(len(events), int)
    if named:
        is_exact = (events["side"] == named.side) | (named.side == "")
        is_exact &= _is_of(events, named.nouns) if named.nouns else True
        is_exact &= (
            (events["kind"] != "vehicle_turn") | (events["side"] == named.turn_side) | (not named.turn_side)
        )
        fit = events["kind"].isin(list(named.kinds)) * (1 + is_exact)
    ranked = events.assign(
        fit=fit, unseen=~events["visible"].fillna(False), distance=events["distance_m"].fillna(-1)
    )
    ranked = ranked.sort_values(
        ["fit", "unseen", "distance", "log_id", "time_s"], ascending=[False, *[True] * 4]
    )
    # A query that also asks for rain or a crane is only partly about the event.
    share = named.coverage**4 if named else 0
    return [
        Hit(
            EVENT,
            row["recording_id"],
            row["start_s"] - _CONTEXT_S,
            row["end_s"] + _CONTEXT_S,
            row["time_s"],
            share * (0, _RIGHT_KIND, _EXACT)[row["fit"]],
            ("Similar event" if row["fit"] == 1 else "Detected" if row["detected"] else "Labelled")
            + f": {sentence(row, wordings)}",
        )
        for row in ranked[:count].to_dict("records")
    ]


def _is_of(events: pd.DataFrame, names: Collection[str]) -> pd.Series:
    """Tell which events' actors have one of `names` as their noun or as their category."""
    fitting = [each for each in events["category"].unique() if noun(each) in names or each.lower() in names]
    return events["category"].isin(fitting)


def _checked_categories(contents: Contents, typed: Collection[str]) -> list[str]:
    known = {*ALLOWED_GROUPS, *map(str.lower, (*contents.events["category"].unique(), *ROAD_USERS))}
    if strangers := [category for category in typed if snake_case(category) not in known]:
        raise InputError(
            f"'{strangers[0]}' is not a kind of road user; there are {', '.join(ALLOWED_GROUPS)}."
        )
    return [snake_case(category) for category in typed]


def _checked_kinds(contents: Contents, typed: Collection[str]) -> list[str]:
    known = {snake_case(kind): kind for kind in contents.kinds}
    if strangers := [kind for kind in typed if snake_case(kind) not in known]:
        raise InputError(f"'{strangers[0]}' is not a kind of event; there are {', '.join(known.values())}.")
    return [known[snake_case(kind)] for kind in typed]
