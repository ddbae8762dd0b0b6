"""The meaning of each link between two road users, as an expression over a table of pairs.

In a pair, the columns of the one whom the link is about have their own names, and those of the one it
refers to end in `_b`. An expression is null where it cannot be told.
"""

import math
from collections.abc import Iterable

import polars as pl

from drivecap.searching.query.form import Link, Range, reach_of

PAIR_COLUMNS = (
    "x_m",
    "y_m",
    "length_m",
    "width_m",
    "heading_rad",
    "course_rad",
    "speed_mps",
    "moving",
    "is_scaled",
    "is_oriented",
)
_HALF_LANE_M = 1.9
_NEXT_LANE_M = 5.5
_ROAD_M = 15.0
_ABREAST_M = 2.0
_FASTER_MPS = 0.5

_c = pl.col
_DX = _c("x_m") - _c("x_m_b")
_DY = _c("y_m") - _c("y_m_b")
_APART_M = (_DX**2 + _DY**2).sqrt()


def _along(angle: pl.Expr) -> pl.Expr:
    return _DX * angle.cos() + _DY * angle.sin()


def _across(angle: pl.Expr) -> pl.Expr:
    return _DY * angle.cos() - _DX * angle.sin()


def _reach_m(suffix: str) -> pl.Expr:
    """Return how far a road user's outline reaches from its center toward the other."""
    heading = _c(f"heading_rad{suffix}")
    length, width = _c(f"length_m{suffix}") / 2, _c(f"width_m{suffix}") / 2
    reach = pl.min_horizontal(
        length / (_along(heading).abs() + 1e-6), width / (_across(heading).abs() + 1e-6)
    )
    return pl.when(heading.is_null()).then(width).otherwise(reach * _APART_M)


GAP_M = (_APART_M - _reach_m("") - _reach_m("_b")).clip(0)

_AHEAD_M = _along(_c("heading_rad_b"))
LEFT_M = _across(_c("heading_rad_b"))
_HALF_LENGTH_M = _c("length_m_b") / 2
_HALF_WIDTH_M = _c("width_m_b") / 2
_IS_ABREAST = _AHEAD_M.abs() <= _HALF_LENGTH_M + _c("length_m") / 2 + pl.max_horizontal(
    _ABREAST_M, LEFT_M.abs() / 2
)
_IS_IN_THE_CONE = LEFT_M.abs() <= pl.max_horizontal(_AHEAD_M.abs(), _NEXT_LANE_M)
_TURN = _c("course_rad") - _c("course_rad_b")
# On an even bend, the line between two in one lane runs midway between their courses.
_SIDEWAYS_M = _across(_c("course_rad_b") + (2 * _TURN).sin().arcsin() / 4).abs()
_IS_PARALLEL = _TURN.cos() > math.cos(math.radians(45))
_IS_OPPOSITE = _TURN.cos() < -math.cos(math.radians(45))
_IS_ACROSS = (_c("heading_rad") - _c("heading_rad_b")).sin().abs() > math.sin(math.radians(30))
_TOWARD = -_along(_c("heading_rad")) / (_APART_M + 1e-6)
_CLOSING_MPS = _c("speed_mps") * _TOWARD + _c("speed_mps_b") * _AHEAD_M / (_APART_M + 1e-6)
_BOTH_ORIENTED = _c("is_oriented") & _c("is_oriented_b")


def _if_oriented(condition: pl.Expr, oriented: pl.Expr = _BOTH_ORIENTED) -> pl.Expr:
    return pl.when(oriented).then(condition)


_IS_BEHIND = (_AHEAD_M < -_HALF_LENGTH_M) & _IS_IN_THE_CONE
_IS_BESIDE = (LEFT_M.abs() > _HALF_WIDTH_M) & _IS_ABREAST
# One who stands, or walks, is in a lane whichever way it faces.
_IS_IN_LINE = (
    pl.when(_IS_PARALLEL)
    .then(_SIDEWAYS_M < _HALF_LANE_M)
    .otherwise(
        pl.when(_c("length_m") < _c("length_m_b"))
        .then(_across(_c("course_rad_b")))
        .otherwise(_across(_c("course_rad")))
        .abs()
        .lt(_HALF_LANE_M)
        & ~(_IS_OPPOSITE & (pl.min_horizontal("length_m", "length_m_b") > 3))
    )
)
LINKS: dict[Link, pl.Expr] = {
    "ahead_of": (_AHEAD_M > _HALF_LENGTH_M) & _IS_IN_THE_CONE,
    "behind": _IS_BEHIND,
    "left_of": (LEFT_M > _HALF_WIDTH_M) & _IS_ABREAST,
    "right_of": (LEFT_M < -_HALF_WIDTH_M) & _IS_ABREAST,
    "beside": _IS_BESIDE,
    "ahead_left_of": (_AHEAD_M > _HALF_LENGTH_M) & (LEFT_M > _HALF_LANE_M),
    "ahead_right_of": (_AHEAD_M > _HALF_LENGTH_M) & (LEFT_M < -_HALF_LANE_M),
    "behind_left_of": (_AHEAD_M < -_HALF_LENGTH_M) & (LEFT_M > _HALF_LANE_M),
    "behind_right_of": (_AHEAD_M < -_HALF_LENGTH_M) & (LEFT_M < -_HALF_LANE_M),
    "in_line_with": _IS_IN_LINE,
    "in_lane_next_to": _SIDEWAYS_M.is_between(_HALF_LANE_M, _NEXT_LANE_M) & _if_oriented(_IS_PARALLEL),
    "oncoming_to": (_SIDEWAYS_M < _ROAD_M) & _if_oriented(_IS_OPPOSITE),
    "same_direction_as": _if_oriented(_IS_PARALLEL),
    "facing": _if_oriented(math.cos(math.radians(25)) < _TOWARD, _c("is_oriented")),
    "approaching": _c("moving") & (math.cos(math.radians(35)) < _TOWARD) & (_CLOSING_MPS > _FASTER_MPS),
    "following": _c("moving") & _c("moving_b") & _IS_BEHIND & _IS_PARALLEL & (_SIDEWAYS_M < _HALF_LANE_M),
    "passing": (
        _c("moving")
        & (_across(_c("heading_rad")).abs() > _c("width_m") / 2)
        & (_along(_c("heading_rad")).abs() <= _HALF_LENGTH_M + _c("length_m") / 2 + _ABREAST_M)
        & (~_c("moving_b") | (_IS_PARALLEL & (_c("speed_mps") > _c("speed_mps_b") + _FASTER_MPS)))
    ),
    "crossing_path_of": (
        _c("moving")
        & (_AHEAD_M > _HALF_LENGTH_M)
        & (LEFT_M.abs() < _HALF_LANE_M + _c("length_m") / 2)
        & _IS_ACROSS
    ),
}


def within(value: pl.Expr, bounds: Range) -> pl.Expr:
    """Tell whether a value lies in a range."""
    return value.is_between(
        -math.inf if bounds.min is None else bounds.min, math.inf if bounds.max is None else bounds.max
    )


def linked(links: Iterable[Link], distance_m: Range | None) -> pl.Expr:
    """Tell whether a pair has all of the links, at such a distance."""
    links = tuple(links)
    if distance_m is None:
        is_near = reach_of(links) >= GAP_M
    else:
        is_near = pl.when(_c("is_scaled") & _c("is_scaled_b")).then(within(GAP_M, distance_m))
    return pl.all_horizontal(is_near, *(LINKS[link] for link in links))
