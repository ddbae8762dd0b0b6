"""The changes of lane among a route's changes of leg."""

from dataclasses import dataclass, replace

from drivecap.maneuvers.crossings import Crossing, find_crossings
from drivecap.maneuvers.motion import Motion, angle_deg
from drivecap.maneuvers.path import OFF_MAP, FrenetPoints
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.route import Leg
from drivecap.maneuvers.series import runs
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import STEP_S

# Matching and the edge can disagree on where a change happens: by little, or by a taper's length.
_SLACK_M = {"sideways": 30.0, "split": 60.0, "merge": 60.0}
_BESIDE_WIDTHS = (0.6, 1.8)


@dataclass(frozen=True)
class LaneChange:
    """One change of lane, timed in ticks. `leftward` is 1 for a move to the left and -1 to the right."""

    at: float  # ticks
    start: int
    end: int
    leftward: int
    marking: str


def settle_route(
    road: Road, motion: Motion, legs: list[Leg], settings: DetectionSettings
) -> tuple[list[Leg], list[LaneChange]]:
    """Return the legs, with their limits moved to the moment of each lane change, and those changes."""
    legs = list(legs)
    changes = list[LaneChange]()
    for index in range(1, len(legs)):
        old, new = legs[index - 1], legs[index]
        if not (old.mapped and new.mapped and new.entry in _SLACK_M):
            continue
        change = _lane_change(road, motion, old, new, settings)
        if change and not (changes and abs(change.at - changes[-1].at) * STEP_S < settings.crossing.reset_s):
            changes.append(change)
            tick = min(max(round(change.at), old.start), new.stop)
            legs[index - 1], legs[index] = replace(old, stop=tick), replace(new, start=tick)
    return [leg for leg in legs if leg.stop > leg.start], changes


def _lane_change(
    road: Road, motion: Motion, old: Leg, new: Leg, settings: DetectionSettings
) -> LaneChange | None:
    low, high = next(run for run in runs(motion.valid) if run[1] > new.start)
    first, last = motion.around(new.start, settings.reach_m)
    ticks = slice(max(low, first), min(high, last + 1))
    travel_m = motion.travel_m[ticks] - motion.travel_m[new.start]
    before, after = (leg.path.locate(motion.position_m[ticks]) for leg in (old, new))

    def nearest(place: FrenetPoints, entering: bool) -> Crossing | None:
        crossings = [
            crossing
            for crossing in find_crossings(place, travel_m, road.in_junction[place.lane], settings.crossing)
            if crossing.entering == entering and abs(travel_m[crossing.index]) <= _SLACK_M[new.entry]
        ]
        return min(crossings, key=lambda crossing: abs(travel_m[crossing.index]), default=None)

    leaving, entering = nearest(before, False), nearest(after, True)
    crossing, place = (entering, after) if new.entry == "merge" else (leaving, before)
    if crossing is None:
        return None
    if new.entry == "sideways":
        if entering is None or entering.leftward != crossing.leftward:
            return None
        if not _side_by_side(road, before, after, crossing, settings):
            return None
    marking = road.marking(place.lane[crossing.index], crossing.edge)
    shift = ticks.start
    return LaneChange(
        shift + crossing.at, shift + crossing.start, shift + crossing.end, crossing.leftward, marking
    )


def _side_by_side(
    road: Road, old: FrenetPoints, new: FrenetPoints, crossing: Crossing, settings: DetectionSettings
) -> bool:
    index = crossing.index
    lanes = [int(old.lane[index]), int(new.lane[index])]
    if OFF_MAP in lanes:
        return False
    neighbors = lanes[1] in road.neighbors(lanes[0])
    if _swings_wide(road, old, crossing, settings):
        return neighbors and bool(road.in_junction[lanes].all())
    if neighbors:
        return True
    widths = abs(old.offset_m[index] - new.offset_m[index]) * 2 / (old.width_m[index] + new.width_m[index])
    parallel = abs(angle_deg(old.direction[index], new.direction[index])) < settings.crossing.parallel_deg
    return bool(parallel and _BESIDE_WIDTHS[0] < widths < _BESIDE_WIDTHS[1])


def _swings_wide(road: Road, old: FrenetPoints, crossing: Crossing, settings: DetectionSettings) -> bool:
    """Tell whether the move is part of a turn, which can end in the next lane but is no lane change."""
    approach = old[: crossing.index + 1]
    to_go_m = approach.station_m[-1] - approach.station_m
    if road.in_junction[approach.lane[-1]]:
        move = approach[to_go_m <= settings.crossing.window_m]
    elif road.in_junction[approach.lane[to_go_m <= settings.turns.swing_m]].any():
        move = approach[crossing.start :]
    else:
        return False
    return road.junction_turn_deg(move.lane, move.direction) >= settings.turns.under_way_deg
