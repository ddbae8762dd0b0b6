"""Other road users, measured along and across the ego's route."""

import itertools
from dataclasses import dataclass

import numpy as np

from drivecap.maneuvers.events import Event
from drivecap.maneuvers.motion import Motion, angle_deg
from drivecap.maneuvers.path import FrenetPoints
from drivecap.maneuvers.route import Leg
from drivecap.maneuvers.settings import DetectionSettings

# A maneuver is followed this far outside the leg in which it happens.
_MARGIN_M = 150.0


@dataclass(frozen=True)
class Encounter:
    """One road user over N consecutive ticks, measured against the path of one leg.

    The path stays put when the ego changes lane, so nobody seems to move because the ego did.
    """

    actor: Motion
    leg: Leg
    ticks: slice
    place: FrenetPoints  # (N,)
    ahead_m: np.ndarray  # (N,) center to center, along the path
    beside_m: np.ndarray  # (N,) center to center, to the ego's left
    distance_m: np.ndarray  # (N,)
    angle_deg: np.ndarray  # (N,) its direction, to the left of the path's

    def in_leg(self, index: int) -> bool:
        """Tell whether the ego is on this leg then. Encounters overlap, and this picks one per moment."""
        return self.leg.start <= self.ticks.start + index < self.leg.stop

    def is_ahead(self, index: int, range_m: float) -> bool:
        """Tell whether the ego is on this leg then, with the actor ahead and within `range_m`."""
        return self.in_leg(index) and self.ahead_m[index] > 0 and self.distance_m[index] <= range_m

    def around(self, index: int, distance_m: float) -> tuple[int, int]:
        """Return the first and last index within `distance_m` of the actor's travel from `index`."""
        first, last = self.actor.around(self.ticks.start + index, distance_m)
        return max(first - self.ticks.start, 0), min(last, self.ticks.stop - 1) - self.ticks.start

    def event(self, kind: str, at: float, start: int, end: int, side: str = "", marking: str = "") -> Event:
        """Make an event of this actor from indices into the encounter."""
        time_s, start_s, end_s = (self.actor.time_at(self.ticks.start + index) for index in (at, start, end))
        return Event(
            kind, time_s, self.actor.ids[self.ticks.start + round(at)], side, start_s, end_s, marking
        )


def find_encounters(
    ego: Motion, others: list[Motion], leg: Leg, settings: DetectionSettings
) -> list[Encounter]:
    """Return an encounter for each unbroken stretch in which a road user is seen near the leg."""
    if not others:
        return []
    low, high = ego.around(leg.start, _MARGIN_M)[0], ego.around(leg.stop - 1, _MARGIN_M)[1] + 1
    position_m = np.array([other.position_m[low:high] for other in others])
    distance_m = np.abs(position_m - ego.position_m[low:high])
    look = settings.look_ahead
    reach_m = np.clip(ego.speed_mps[low:high] * look.horizon_s, look.min_m, look.max_m).clip(settings.range_m)
    seen = (
        np.array([other.valid[low:high] for other in others]) & ego.valid[low:high] & (distance_m <= reach_m)
    )
    in_range = seen & (distance_m <= settings.range_m)
    seen &= in_range[:, leg.start - low : leg.stop - low].any(axis=1, keepdims=True)

    row, column = np.nonzero(seen)
    if not len(row):
        return []
    place = leg.path.locate(position_m[seen])
    ego_place = leg.path.locate(ego.position_m[low:high])
    measures = (
        place.station_m - ego_place.station_m[column],
        place.offset_m - ego_place.offset_m[column],
        distance_m[seen],
        angle_deg(np.array([other.direction[low:high] for other in others])[seen], place.direction),
    )
    edges = [0, *(np.flatnonzero((np.diff(row) != 0) | (np.diff(column) != 1)) + 1).tolist(), len(row)]
    encounters = []
    for start, stop in itertools.pairwise(edges):
        first = low + int(column[start])
        part = slice(start, stop)
        ticks = slice(first, first + stop - start)
        encounters.append(
            Encounter(others[row[start]], leg, ticks, place[part], *(m[part] for m in measures))
        )
    return encounters
