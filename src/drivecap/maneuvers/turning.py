"""A vehicle's sharp turns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drivecap.maneuvers.motion import Motion
from drivecap.maneuvers.series import runs, stretches

_STEP_M = 0.5
# Curvature is taken over this many steps either side.
_SPAN = 8


class Turn(NamedTuple):
    """One turn, timed in fractional ticks. Half of it is done at `middle`."""

    start: float
    middle: float
    end: float
    leftward: int


def find_turns(motion: Motion, min_angle_deg: float, max_radius_m: float) -> Iterator[Turn]:
    """Yield each turn. Heading is followed over distance, so a wait in mid-turn does not make two."""
    for start, stop in runs(motion.valid):
        travel_m, moved = np.unique(motion.travel_m[start:stop], return_index=True)
        heading_rad = np.unwrap(np.angle(motion.direction[start + moved]))
        if np.degrees(np.ptp(heading_rad)) < min_angle_deg:
            continue
        grid_m = np.arange(travel_m[0], travel_m[-1] + _STEP_M, _STEP_M)
        heading_rad = np.interp(grid_m, travel_m, heading_rad)
        ticks = np.interp(grid_m, travel_m, start + moved)
        padded_rad = np.pad(heading_rad, _SPAN, mode="edge")
        curvature = (padded_rad[2 * _SPAN :] - padded_rad[: -2 * _SPAN]) / (2 * _SPAN * _STEP_M)
        for sign, first, last in stretches(np.sign(curvature) * (np.abs(curvature) > 1 / max_radius_m)):
            turned_rad = sign * (heading_rad[first:last] - heading_rad[first])
            if np.degrees(turned_rad[-1]) >= min_angle_deg:
                middle = first + int(np.argmax(turned_rad >= turned_rad[-1] / 2))
                yield Turn(ticks[first], ticks[middle], ticks[last - 1], sign)
