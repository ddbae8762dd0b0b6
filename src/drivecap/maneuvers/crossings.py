"""Lasting moves of a vehicle's center over the edge of a lane."""

import itertools
from dataclasses import dataclass

import numpy as np

from drivecap.maneuvers.path import FrenetPoints
from drivecap.maneuvers.series import held, stretches, zero_before
from drivecap.maneuvers.settings import LaneCrossing
from drivecap.scene import STEP_S

# A move has begun, or is over, when this share of it is done or left.
_SETTLED_SHARE = 0.08


@dataclass(frozen=True)
class Crossing:
    """One move over a lane's edge. Its indices count from the first of the places examined."""

    entering: bool
    edge: int  # 1 for the lane's left edge, -1 for its right
    at: float
    start: int
    end: int
    shift_m: float  # sideways, from its start to its end

    @property
    def index(self) -> int:
        """The index that is nearest to the moment of crossing."""
        return round(self.at)

    @property
    def outer(self) -> int:
        """The end of the move that lies outside the lane."""
        return self.start if self.entering else self.end

    @property
    def leftward(self) -> int:
        """1 if the vehicle moves to the left, and -1 if it moves to the right."""
        return -self.edge if self.entering else self.edge


def find_crossings(
    place: FrenetPoints, travel_m: np.ndarray, in_junction: np.ndarray, settings: LaneCrossing
) -> list[Crossing]:
    """Return each lasting move into or out of the lane, given a vehicle's place at consecutive ticks."""
    across_m = np.abs(place.offset_m)
    inside = across_m < settings.inside_widths * place.width_m
    outside = across_m > settings.outside_widths * place.width_m
    if not (inside.any() and outside.any()):
        return []
    # Between the two thresholds a vehicle stays in the zone it was in.
    zones = held(np.where(inside, 0, np.sign(place.offset_m)), inside | outside)
    deep = np.abs(across_m - place.width_m / 2) >= settings.return_widths * place.width_m
    stays = lasting_stays(zones, deep, in_junction, settings)
    found = (
        _crossing(place, travel_m, old, new, settings)
        for old, new in itertools.pairwise(stays)
        if 0 in (old[0], new[0])
    )
    return [crossing for crossing in found if crossing]


def lasting_stays(
    zones: np.ndarray, deep: np.ndarray, in_junction: np.ndarray, settings: LaneCrossing
) -> list[tuple[int, int, int]]:
    """Return each stay's zone, start and stop, without visits that are brief, or slight and undone."""
    visits = stretches(zones)
    stays = visits[:1]
    for index, (zone, start, stop) in enumerate(visits[1:], 1):
        undone = index + 1 < len(visits) and visits[index + 1][0] == stays[-1][0]
        return_s = settings.junction_return_s if in_junction[start:stop].mean() > 0.5 else settings.return_s
        needed_s = max(settings.hold_s, return_s if undone else 0)
        if zone == stays[-1][0]:
            stays[-1] = (zone, stays[-1][1], stop)
        elif stop - start >= round(needed_s / STEP_S) and (deep[start:stop].any() or not undone):
            stays.append((zone, start, stop))
    return stays


def _crossing(
    place: FrenetPoints,
    travel_m: np.ndarray,
    old: tuple[int, int, int],
    new: tuple[int, int, int],
    settings: LaneCrossing,
) -> Crossing | None:
    entering = new[0] == 0
    edge = old[0] or new[0]
    # Negative on the old side of the edge, positive on the new.
    progress_m = (edge * place.offset_m - place.width_m / 2) * (-1 if entering else 1)
    short = np.flatnonzero(progress_m[old[1] : new[2]] <= 0) + old[1]
    past = np.flatnonzero(progress_m[new[1] : new[2]] > 0) + new[1]
    if not len(past) or not len(short := short[short < past[0]]):
        return None
    index = int(short[-1]) + 1
    # A new track often starts off to one side and settles, so the old state must have held too.
    if index - old[1] < round(settings.hold_s / STEP_S):
        return None

    # The window is long in both time and distance, so that it holds a crawl as well as a drift.
    ticks = round(settings.window_s / STEP_S)
    low, high = np.searchsorted(travel_m, travel_m[index] + np.array([-1, 1]) * settings.window_m)
    low, high = max(min(low, index - ticks, index - 1), old[1]), min(max(high, index + ticks + 1), new[2])
    half_m = max(place.width_m[index] / 2, settings.min_shift_m)
    from_m, to_m = max(progress_m[low:index].min(), -half_m), min(progress_m[index:high].max(), half_m)
    if to_m - from_m < settings.min_shift_m or min(to_m, -from_m) < settings.min_depth_m:
        return None
    slack_m = _SETTLED_SHARE * (to_m - from_m)
    start = low + np.flatnonzero(progress_m[low:index] <= from_m + slack_m)[-1]
    end = index + np.flatnonzero(progress_m[index:high] >= to_m - slack_m)[0]
    shift_m = abs(place.offset_m[end] - place.offset_m[start])
    return Crossing(entering, edge, zero_before(progress_m, index), int(start), int(end), shift_m)
