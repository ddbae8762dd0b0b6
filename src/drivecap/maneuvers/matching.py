"""Map matching: the sequence of lanes that best fits a track's positions and headings."""

from functools import cache

import numpy as np

from drivecap.maneuvers.motion import Motion, angle_deg
from drivecap.maneuvers.path import OFF_MAP
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.settings import Matching

# The cost of a sample on the edge of a lane, and of each meter beyond its edges or ends.
_EDGE_COST = 0.5
_OUTSIDE_COST_PER_M = 1.5
# A change of lane repays its cost only over the road that follows, of which a track's end leaves too little.
# So the first and the last place each stand for this many samples, as if the vehicle kept to them.
_END_WEIGHT = 5


def match_lanes(road: Road, motion: Motion, start: int, stop: int, settings: Matching) -> np.ndarray:
    """Return the lane, or OFF_MAP, at each tick from `start` to `stop`."""
    # Sampling by distance keeps a long wait from outvoting the rest of the drive.
    steps = (motion.travel_m[start:stop] - motion.travel_m[start]) // settings.step_m
    steps[-1] += 1  # the last place is a sample wherever the steps fall
    _, first_ticks, sample = np.unique(steps, return_index=True, return_inverse=True)
    options = _options(road, motion, start + first_ticks, settings)
    for end in (0, -1):
        # A junction's lanes overlap, so one place there says little about which is taken.
        if not road.in_junction[min(options[end], key=options[end].__getitem__)]:
            options[end] = {lane: _END_WEIGHT * misfit for lane, misfit in options[end].items()}
    return np.array(_cheapest(road, options, settings))[sample]


def between(road: Road, before: int, after: int) -> list[int] | None:
    """Return the lanes passed from `before` to `after` with no lane change, or None if no way exists."""
    if after in road.successors[before]:
        return []
    # One short lane can fall between two samples.
    return next(([lane] for lane in road.successors[before] if after in road.successors[lane]), None)


def _options(road: Road, motion: Motion, ticks: np.ndarray, settings: Matching) -> list[dict[int, float]]:
    """Return, for each sample, the lanes that it could be in and how badly each fits."""
    point, place, overshoot_m = road.nearby(motion.position_m[ticks])
    across_m = np.abs(place.offset_m)
    half_m = np.maximum(place.width_m / 2, 0.1)
    cost = (
        _EDGE_COST * np.minimum(across_m / half_m, 1) ** 2
        + _OUTSIDE_COST_PER_M * (np.maximum(across_m - half_m, 0) + overshoot_m)
        + (angle_deg(motion.direction[ticks][point], place.direction) / settings.heading_deg) ** 2
    )
    likely = np.flatnonzero(cost < 1.5 * settings.off_map_cost)
    likely = likely[np.argsort(place.lane[likely], kind="stable")]
    options = [{OFF_MAP: settings.off_map_cost} for _ in ticks]
    # Rounded, so that lanes that fit equally well tie however the world is turned.
    rows = point[likely].tolist(), place.lane[likely].tolist(), cost[likely].round(5).tolist()
    for index, lane, misfit in zip(*rows, strict=True):
        options[index][lane] = misfit
    return options


def _cheapest(road: Road, options: list[dict[int, float]], settings: Matching) -> list[int]:
    """Return the cheapest sequence of lanes, by Viterbi's algorithm."""

    @cache
    def step_costs(lane: int) -> dict[int, float]:
        """Return the cost of coming to `lane` from each lane that is not a jump away."""
        if lane == OFF_MAP:
            return {lane: 0.0}
        behind = road.predecessors[lane]
        beside = road.neighbors(lane)
        sideways = beside.union(*map(road.neighbors, behind), *(road.predecessors[other] for other in beside))
        straight = {lane}.union(behind, *(road.predecessors[other] for other in behind))
        return dict.fromkeys(sideways, settings.neighbor_cost) | dict.fromkeys(straight, 0.0)

    totals = options[0]
    trail = []
    jump_cost = settings.jump_cost
    for misfits in options[1:]:
        came_from = {}
        new_totals = {}
        leader = min(totals, key=totals.__getitem__)
        for lane, misfit in misfits.items():
            best, origin = totals[leader] + jump_cost, leader
            for old, cost in step_costs(lane).items():
                if old in totals and totals[old] + cost < best:
                    best, origin = totals[old] + cost, old
            new_totals[lane], came_from[lane] = best + misfit, origin
        totals = new_totals
        trail.append(came_from)
    lanes = [min(totals, key=totals.__getitem__)]
    for came_from in reversed(trail):
        lanes.append(came_from[lanes[-1]])
    return lanes[::-1]
