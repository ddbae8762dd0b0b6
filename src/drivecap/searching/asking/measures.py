"""Answers that are measurements. They come from the events and the states, and never from a model."""

import polars as pl

from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.searching.asking.answer import Answer, CannotTellError
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.facts.links import GAP_M, LINKS
from drivecap.searching.query.amounts import QUANTITIES, UNITS

_c = pl.col
# Each has what it is worked out from, and what the source may lack for that.
_OF_STATES = {
    "speed_mps": (_c("speed_mps"), "speeds"),
    "acceleration_mps2": (_c("acceleration_mps2"), "speeds"),
    "lateral_acceleration_mps2": (_c("lateral_acceleration_mps2"), "speeds"),
    "peak_deceleration_mps2": ((-_c("acceleration_mps2")).clip(0), "speeds"),
    "distance_m": (((_c("x_m") - _c("x_m_b")) ** 2 + (_c("y_m") - _c("y_m_b")) ** 2).sqrt(), "meters"),
    "gap_m": (GAP_M, "meters"),
    "headway_s": (pl.when(LINKS["ahead_of"] & _c("moving_b")).then(GAP_M / _c("speed_mps_b")), "speeds"),
}
BETWEEN_TWO = ("distance_m", "gap_m", "headway_s")
# Of several events, the one that is told is the most severe.
_WORST_IS_LEAST = (*BETWEEN_TWO, "min_ttc_s", "pet_s")


def measured(evidence: Evidence, found: QueryMatches, name: str, extreme: str, unit: str = "") -> Answer:
    """Return the `least`, `most` or `mean` value of a quantity, or with no extreme the one that says most."""
    what = QUANTITIES[name].partition(" ")[2] + " from center to center" * (name == "distance_m")
    if name == "distance_m" and {each["kind"] for each in found.events} == {"queue"}:
        what, extreme = "length of its queue", ""
    units = UNITS.get(name.rpartition("_")[2], {"": 1})
    usual = next(iter(units))
    unit = unit if unit in units else usual
    size = 1 / units[unit]
    told = [(each["time_s"], each.get(name), each["track_id"]) for each in found.events]
    rows = (
        pl.DataFrame(told, {"time_s": float, "value": float, "track_id": str}, orient="row")
        .drop_nans()
        .drop_nulls()
    )
    if name in _OF_STATES and (extreme or rows.is_empty()):
        rows = _of_states(evidence, found, name)
    if rows.is_empty():
        raise CannotTellError(f"no {what} was measured here")
    if name in BETWEEN_TWO and not (extreme or found.events):
        rows = rows.filter(_c("track_id") == rows.sort("value")["track_id"][0])
    is_worst = (
        name not in _OF_STATES
        or "acceleration" in name
        or "deceleration" in name
        or (found.events and name in BETWEEN_TWO)
    )
    extreme = extreme or ("mean" if not is_worst else "least" if name in _WORST_IS_LEAST else "most")
    time_s, value, track_id = rows.sort("value", descending=extreme != "least").row(0)
    about = "about " * (evidence.is_estimate or extreme == "mean")
    if extreme == "mean":
        low, value, high = (size * getattr(rows["value"], each)() for each in ("min", "mean", "max"))
        who, spread = evidence.name_of(rows["track_id"].unique().to_list()), (_short(low), _short(high))
        how = "on average" + ", from {} to {}".format(*spread) * (spread[0] != spread[1])
    else:
        value, who = size * value, evidence.name_of([track_id])
        how = f"{f'at the {extreme}, ' * (len(rows) > 1)}at {time_s:.1f} s"
    words = f"For {who}, the {what} is {about}{_short(value)} {unit}".strip()
    return Answer(
        [f"{words} {how}."],
        round(value / size / units[usual], 2 - bool(unit)),
        time_s=None if extreme == "mean" else time_s,
    )


def is_a_state(name: str) -> bool:
    """Tell whether a quantity is known at all times, and not only of events."""
    return name in _OF_STATES


def traveled(evidence: Evidence, found: QueryMatches) -> Answer:
    """Return the length of the way that one road user goes."""
    rows = _of_states(evidence, found, "speed_mps")
    if rows["track_id"].n_unique() != 1:
        raise CannotTellError("the way of no single road user is known")
    meters = float((rows["value"].rolling_mean(2) * TICK_S).sum())
    return Answer(
        [f"For {evidence.name_of([rows['track_id'][0]])}, the way is about {meters:.0f} m long."],
        round(meters, 1),
    )


def _of_states(evidence: Evidence, found: QueryMatches, name: str) -> pl.DataFrame:
    value, need = _OF_STATES[name]
    if reason := evidence.lacks.get(need):
        raise CannotTellError(reason)
    rows = evidence.beside_the_ego(found).filter((_c("track_id") != EGO) | (name not in BETWEEN_TWO))
    return rows.select("time_s", value.cast(pl.Float64).alias("value"), "track_id").drop_nulls().drop_nans()


def _short(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 10 else 2 if 0.005 < abs(value) < 1 else 1}f}"
