"""This module refuses rows of poses or tracks that no road user could have produced."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.sources.plain.motion import Samples

FASTEST_MPS = 120.0
_SAME_PLACE_M = 0.25
# Milliseconds that are read as seconds give rows at least this far apart, and a thousandth of the speed.
_SHORTEST_STEP_MS = 5.0


def ordered_rows(
    track: np.ndarray,
    time_s: np.ndarray,
    position_m: np.ndarray,
    line: np.ndarray,
    refuse_line: Callable[[int, str, str], None],
) -> np.ndarray:
    """Return the rows that have a position, by track and then time, with each track and time once.

    `refuse_line` is called with a line, a column and the problem if one road user is in two places at once.
    """
    order = np.lexsort((position_m[:, 1], position_m[:, 0], time_s, track))
    order = order[np.isfinite(position_m[order]).all(axis=1)]
    repeats = np.zeros(len(order), bool)
    repeats[1:] = (np.diff(track[order]) == 0) & (np.diff(time_s[order]) == 0)
    moved_m = np.linalg.norm(np.diff(position_m[order, :2], axis=0, prepend=0), axis=1)
    if len(elsewhere := order[repeats & (moved_m > _SAME_PLACE_M)]):
        refuse_line(
            int(line[elsewhere].min()),
            "time_s",
            "and another row puts the same road user elsewhere at that time; if a spreadsheet rounded the "
            "times, export them again as seconds from the start of the log",
        )
    return order[~repeats]


def check_motion(path: Path, samples: Samples) -> None:
    """Refuse samples whose speeds or headings show that a unit or a convention was mistaken."""
    travel_m, elapsed_s = samples.travel
    distance_m = np.hypot(*travel_m.T)
    moves = distance_m > 1
    if moves.sum() >= 5:
        usual_mps = np.median(distance_m[moves] / elapsed_s[moves])
        if usual_mps > FASTEST_MPS:
            raise InputError(
                f"the positions in {path.name} move at {usual_mps:,.0f} m/s, which no road user does; give "
                "meters and seconds, or state the units in the headers, as in x_mm or time_min"
            )
        if samples.period_s >= _SHORTEST_STEP_MS and usual_mps < FASTEST_MPS / 1000:
            raise InputError(
                f"the times in {path.name} are {samples.period_s:,.0f} s apart, and nothing moves at over "
                "a crawl; check their unit, and state it in the header, as in time_ms"
            )
    if samples.faces_away_from_travel():
        raise InputError(
            f"the headings in {path.name} do not follow the direction of travel; count them "
            "counterclockwise from the x axis, as heading_rad or heading_deg, or leave the column out"
        )
