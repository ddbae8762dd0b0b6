"""Hits from the detected events, as people have reviewed them."""

import json
from collections.abc import Collection, Mapping
from sqlite3 import Connection
from typing import Any

from drivecap.captions.actors import ALLOWED_GROUPS
from drivecap.captions.facts import Fact
from drivecap.captions.sentences import event_sentences, noun
from drivecap.errors import InputError
from drivecap.maneuvers.events import EGO_KINDS, KINDS
from drivecap.scene import EGO
from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS, VEHICLES
from drivecap.search.filters import Filters
from drivecap.search.hits import EVENT, Hit
from drivecap.search.words import NamedEvent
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


def event_hits(
    sql: Connection, named: NamedEvent | None, filters: Filters, sources: Collection[str] | None, count: int
) -> list[Hit]:
    """The events that meet the filters: those that the query names first, then the visible and the near."""
    sql.create_function("noun", 1, noun, deterministic=True)
    values: dict[str, Any] = filters.model_dump() | {
        "count": count,
        "named_side": named.side if named else "",
    }
    lists = {
        "kinds": _checked_kinds(sql, filters.kinds),
        "categories": _checked_categories(sql, filters.categories),
        "sources": sources or (),
        "named_kinds": named.kinds if named else (),
        "nouns": named.nouns if named else (),
    }
    values |= {name: json.dumps(list(items)) for name, items in lists.items()}
    listed = "(SELECT value FROM json_each(:{}))".format
    conditions = {
        f"kind IN {listed('kinds')}": bool(filters.kinds),
        f"kind IN {listed('named_kinds')}": not filters.need_an_event,
        f"source_id IN {listed('sources')}": sources is not None,
        f"track_id != 'ego' AND (noun(category) IN {listed('categories')} "
        f"OR lower(category) IN {listed('categories')})": bool(filters.categories),
        "side = :side": filters.side is not None,
        "time_s >= :from_s": filters.from_s is not None,
        "time_s <= :to_s": filters.to_s is not None,
        "distance_m >= :min_distance_m": filters.min_distance_m is not None,
        "distance_m <= :max_distance_m AND track_id != 'ego'": filters.max_distance_m is not None,
        "ego_speed_mps >= :min_speed_mps": filters.min_speed_mps is not None,
        "ego_speed_mps <= :max_speed_mps": filters.max_speed_mps is not None,
    }
    rows = sql.execute(
        f"""SELECT *, (kind IN {listed("named_kinds")}) * (1 + (:named_side IN ('', side)
            AND (:nouns = '[]' OR noun(category) IN {listed("nouns")}))) AS fit
        FROM reviewed_events WHERE verdict != 'rejected'
        {"".join(f" AND {condition}" for condition, applies in conditions.items() if applies)}
        ORDER BY fit DESC, visible DESC, distance_m, source_id, time_s LIMIT :count""",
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
    known = {*ALLOWED_GROUPS, *(row[0] for row in found), *map(str.lower, VEHICLES | CYCLISTS | PEDESTRIANS)}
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
