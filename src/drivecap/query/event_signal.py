"""Hits from the detected events, as people have reviewed them."""

import json
from collections.abc import Collection, Mapping
from sqlite3 import Connection
from typing import Any

from drivecap.errors import InputError
from drivecap.language.actors import ALLOWED_GROUPS
from drivecap.language.facts import Fact
from drivecap.language.sentences import event_sentences
from drivecap.maneuvers import EGO_KINDS, KINDS
from drivecap.query.filters import Filters
from drivecap.query.hits import EVENT, Hit
from drivecap.query.words import NamedEvent
from drivecap.scene import EGO
from drivecap.scene.tracks import ROAD_USERS
from drivecap.sources.tables import snake_case

# An event that is all that the query asks for outweighs the other signals together.
_EXACT, _RIGHT_KIND = 4.0, 0.6
_CONTEXT_S = 1.5


def sentence(event: Mapping[str, Any]) -> str:
    letter = "" if event["track_id"] == EGO or event["kind"] in EGO_KINDS else "A"
    distance_m = float("nan") if event["distance_m"] is None else event["distance_m"]
    return event_sentences(
        [Fact(event["kind"], event["side"], event["category"], letter, distance_m=distance_m)]
    )[0]


def known_kinds(sql: Connection) -> list[str]:
    found = sql.execute("SELECT DISTINCT kind FROM events UNION SELECT kind FROM labels")
    return list(dict.fromkeys([*KINDS, *(row[0] for row in found)]))


def _meeting(
    sql: Connection, filters: Filters, sources: Collection[str] | None
) -> tuple[str, dict[str, Any]]:
    """The FROM and WHERE of the events that meet the filters, and the values for it."""
    lists = {
        "kinds": _checked_kinds(sql, filters.kinds),
        "categories": _checked_categories(sql, filters.categories),
        "sources": list(sources or ()),
    }
    conditions = {
        f"kind IN {_listed('kinds')}": bool(filters.kinds),
        f"source_id IN {_listed('sources')}": sources is not None,
        f"track_id != 'ego' AND (noun(category) IN {_listed('categories')} "
        f"OR lower(category) IN {_listed('categories')})": bool(filters.categories),
        "side = :side": filters.side is not None,
        "time_s >= :from_s": filters.from_s is not None,
        "time_s <= :to_s": filters.to_s is not None,
        "distance_m >= :min_distance_m": filters.min_distance_m is not None,
        "distance_m <= :max_distance_m AND track_id != 'ego'": filters.max_distance_m is not None,
        "ego_speed_mps >= :min_speed_mps": filters.min_speed_mps is not None,
        "ego_speed_mps <= :max_speed_mps": filters.max_speed_mps is not None,
    }
    where = "".join(f" AND {condition}" for condition, applies in conditions.items() if applies)
    values = filters.model_dump() | {name: json.dumps(items) for name, items in lists.items()}
    return f"FROM reviewed_events WHERE verdict != 'rejected' {where}", values


def _listed(name: str) -> str:
    return f"(SELECT value FROM json_each(:{name}))"


def sources_with_events(sql: Connection, filters: Filters, sources: Collection[str] | None) -> set[str]:
    clause, values = _meeting(sql, filters, sources)
    return {row[0] for row in sql.execute(f"SELECT DISTINCT source_id {clause}", values)}


def event_hits(
    sql: Connection, named: NamedEvent | None, filters: Filters, sources: Collection[str] | None, count: int
) -> list[Hit]:
    """The events that meet the filters: those that the query names first, then the visible and the near."""
    clause, values = _meeting(sql, filters, sources)
    kinds, side, nouns = (named.kinds, named.side, named.nouns) if named else ((), "", ())
    values |= {"named": json.dumps(list(kinds)), "named_side": side, "nouns": json.dumps(list(nouns))}
    is_named = f"kind IN {_listed('named')}"
    rows = sql.execute(
        f"""SELECT *, ({is_named}) * (1 + (:named_side IN ('', side)
            AND (:nouns = '[]' OR noun(category) IN {_listed("nouns")}))) AS fit
        {clause} {"" if filters.need_an_event else f"AND {is_named}"}
        ORDER BY fit DESC, visible DESC, distance_m, source_id, time_s LIMIT {count:d}""",
        values,
    )
    # A query that also asks for rain or a crane is only partly about the event.
    share = named.coverage**4 if named else 0
    return [
        Hit(
            EVENT,
            row["source_id"],
            row["start_s"] - _CONTEXT_S,
            row["end_s"] + _CONTEXT_S,
            row["time_s"],
            share * (0, _RIGHT_KIND, _EXACT)[row["fit"]],
            ("Similar event" if row["fit"] == 1 else "Detected" if row["detected"] else "Labelled")
            + f": {sentence(row)}",
        )
        for row in rows
    ]


def _checked_categories(sql: Connection, typed: Collection[str]) -> list[str]:
    found = sql.execute("SELECT DISTINCT lower(category) FROM events") if typed else ()
    known = {*ALLOWED_GROUPS, *(row[0] for row in found), *map(str.lower, ROAD_USERS)}
    if strangers := [category for category in typed if snake_case(category) not in known]:
        raise InputError(
            f"'{strangers[0]}' is not a kind of road user; there are {', '.join(ALLOWED_GROUPS)}."
        )
    return [snake_case(category) for category in typed]


def _checked_kinds(sql: Connection, typed: Collection[str]) -> list[str]:
    known = {snake_case(kind): kind for kind in known_kinds(sql)} if typed else {}
    if strangers := [kind for kind in typed if snake_case(kind) not in known]:
        raise InputError(f"'{strangers[0]}' is not a kind of event; there are {', '.join(known.values())}.")
    return [known[snake_case(kind)] for kind in typed]
