"""Moments as the rows of a table, each with its main event and its main road user."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.scene.directions import Way
from drivecap.scene.world import WORLD_COLUMNS
from drivecap.searching.facts.matches import Facts
from drivecap.searching.moments import KnownEvent, Moment

_EVENT_TEXTS = ("kind", "side", "track_id", "category", "marking", "evidence", "verdict")
_EVENT_NUMBERS = (
    *("time_s", "start_s", "end_s", "distance_m", "ego_speed_mps", "actor_speed_mps"),
    *("gap_m", "headway_s", "min_ttc_s", "risk", "relative_speed_mps", "actor_lateral_speed_mps"),
    *("peak_deceleration_mps2", "required_deceleration_mps2", "pet_s"),
)
MOMENT_COLUMNS = {
    "source": "str",
    **dict.fromkeys(("start_s", "end_s", "score"), "float64"),
    **dict.fromkeys(("caption", "events", "why", "origin", "path", "camera", "match", "track_ids"), "str"),
    "time_s": "float64",
    **{f"event_{name}": "str" for name in _EVENT_TEXTS},
    **{f"event_{name}": "float64" for name in _EVENT_NUMBERS},
    **dict.fromkeys(("event_in_junction", "event_visible", "event_contact"), "boolean"),
    "events_json": "str",
    **dict.fromkeys(("road_user_track_id", "road_user_category"), "str"),
    **dict.fromkeys(("road_user_speed_mps", "road_user_distance_m", "ego_speed_mps"), "float64"),
    **WORLD_COLUMNS,
    **{f"event_{name}": "str" for name in Way._fields},
}


def moment_rows(facts: Facts, moments: Sequence[Moment]) -> list[dict[str, Any]]:
    """Return a row of MOMENT_COLUMNS for each moment, less the values that are unknown."""
    rows = [_own_columns(moment) for moment in moments]
    sources = facts.events.sources
    wanted = pl.DataFrame(
        [
            (row, sources[moment.source_id], round(moment.time_s / TICK_S), rows[row]["road_user_track_id"])
            for row, moment in enumerate(moments)
        ],
        {"row": pl.Int64, "source": pl.Int32, "tick": pl.Int32, "track_id": pl.String},
        orient="row",
    )
    for states in facts.state_batches(set(wanted["source"])):
        for found in _at_their_times(wanted, states).iter_rows(named=True):
            rows[found.pop("row")] |= {
                name: round(value, 2) if isinstance(value, float) else value for name, value in found.items()
            }
    return [dict.fromkeys(MOMENT_COLUMNS) | row for row in rows]


def _own_columns(moment: Moment) -> dict[str, Any]:
    # A row does not put another road user's event beside the one that was asked for.
    its_events = [
        event
        for event in moment.events
        if not moment.track_ids or event.track_id in (*moment.track_ids, EGO, "")
    ]
    main = min(its_events, key=lambda event: abs(event.time_s - moment.time_s), default=None)
    actors = (each for each in (*moment.track_ids, main.track_id if main else "") if each not in ("", EGO))
    return (
        moment.model_dump()
        | {f"event_{name}": value for name, value in (main.model_dump() if main else {}).items()}
        | {
            "events": "; ".join(map(_in_short, moment.events)),
            "events_json": json.dumps([event.model_dump(exclude={"label_id"}) for event in moment.events]),
            "why": "; ".join(moment.why),
            "track_ids": "; ".join(moment.track_ids),
            "road_user_track_id": next(actors, None),
        }
    )


def _in_short(event: KnownEvent) -> str:
    way = Way.of(event.direction, event.direction_name).words or event.side
    return f"{event.kind} {way}".strip() + f" at {event.time_s:.1f} s"


def _at_their_times(wanted: pl.DataFrame, states: pl.DataFrame) -> pl.DataFrame:
    """Return what the states say of the ego and of each row's road user. Rough meters are left out."""
    scaled = [pl.when("is_scaled").then(pl.col(name)).fill_nan(None) for name in ("x_m", "y_m", "speed_mps")]
    states = states.select("source", "tick", "track_id", "category", *scaled)
    egos = states.filter(pl.col("track_id") == EGO).drop("track_id", "category")
    rows = wanted.join(egos, ["source", "tick"]).join(
        states, ["source", "tick", "track_id"], "left", suffix="_of"
    )
    return rows.select(
        "row",
        road_user_category="category",
        road_user_speed_mps="speed_mps_of",
        road_user_distance_m=(
            (pl.col("x_m_of") - pl.col("x_m")) ** 2 + (pl.col("y_m_of") - pl.col("y_m")) ** 2
        ).sqrt(),
        ego_speed_mps="speed_mps",
    )
