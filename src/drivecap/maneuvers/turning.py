"""A vehicle's sharp turns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drivecap.maneuvers.motion import Motion
from drivecap.maneuvers.series import stretches
from drivecap.scene import STEP_S

_STEP_M = 0.5
# Curvature is taken over this many steps either side.
_SPAN = 8
_LONGEST_GAP_S = 2.5
_JOINS_WITHIN_M = 4.0
# A turn across a gap counts if this share of the least angle was seen outside it.
_LEAST_SEEN = 1 / 3


class Turn(NamedTuple):
    """One turn, timed in fractional ticks. Half of it is done at `middle`."""

    start: float
    middle: float
    end: float
    leftward: int


def find_turns(motion: Motion, min_angle_deg: float, max_radius_m: float) -> Iterator[Turn]:
    """Yield each turn. Heading is followed over distance, so a wait in mid-turn does not make two."""
    for known, travel_m in _passes(motion):
        travel_m, moved = np.unique(travel_m, return_index=True)
        heading_rad = np.unwrap(np.angle(motion.direction[known[moved]]))
        if np.degrees(np.ptp(heading_rad)) < min_angle_deg:
            continue
        # A heading that was reset in a gap looks like a turn of which nothing was seen.
        is_seen = np.diff(known[moved]) == np.diff(moved)
        seen_rad = np.append(0, np.cumsum(np.diff(heading_rad) * is_seen))
        grid_m = np.arange(travel_m[0], travel_m[-1] + _STEP_M, _STEP_M)
        heading_rad, seen_rad, ticks = (
            np.interp(grid_m, travel_m, each) for each in (heading_rad, seen_rad, known[moved])
        )
        padded_rad = np.pad(heading_rad, _SPAN, mode="edge")
        curvature = (padded_rad[2 * _SPAN :] - padded_rad[: -2 * _SPAN]) / (2 * _SPAN * _STEP_M)
        for sign, first, last in stretches(np.sign(curvature) * (np.abs(curvature) > 1 / max_radius_m)):
            turned_rad = sign * (heading_rad[first:last] - heading_rad[first])
            seen_deg = np.degrees(sign * (seen_rad[last - 1] - seen_rad[first]))
            if np.degrees(turned_rad[-1]) >= min_angle_deg and seen_deg >= _LEAST_SEEN * min_angle_deg:
                middle = first + int(np.argmax(turned_rad >= turned_rad[-1] / 2))
                at = ticks[middle]
                # Nothing can be measured in a gap.
                if not motion.valid[[int(at), min(int(at) + 1, known[-1])]].all():
                    at = known[np.abs(known - at).argmin()]
                yield Turn(ticks[first], at, ticks[last - 1], sign)


def _passes(motion: Motion) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each stretch's known ticks, and the travel at each. It spans a short gap whose ends join up."""
    known = np.flatnonzero(motion.valid)
    gaps = np.flatnonzero(np.diff(known) > 1)
    ends = np.stack([known[gaps], known[gaps + 1]])
    gap_s, chord_m = STEP_S * (ends[1] - ends[0]), np.diff(motion.position_m[ends], axis=0)[0]
    driven_m = gap_s * (motion.speed_mps[ends] * motion.direction[ends]).mean(axis=0)
    cuts = gaps[(gap_s > _LONGEST_GAP_S) | (np.abs(chord_m - driven_m) > _JOINS_WITHIN_M)] + 1
    step_m = np.diff(motion.travel_m[known], prepend=0)
    step_m[gaps + 1] = np.abs(chord_m)
    if len(known):
        yield from zip(np.split(known, cuts), np.split(np.cumsum(step_m), cuts), strict=True)
