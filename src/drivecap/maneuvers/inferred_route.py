"""Legs on inferred lanes, in place of those that the ego drives without a map."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np

from drivecap.maneuvers.crossings import Crossing, find_crossings, lasting_stays
from drivecap.maneuvers.inference.course import fit_course
from drivecap.maneuvers.inference.lanes import InferredLane, InferredLanes, Move
from drivecap.maneuvers.inference.trails import EGO_ROW, Trails
from drivecap.maneuvers.lane_changes import LaneChange
from drivecap.maneuvers.motion import Motion
from drivecap.maneuvers.path import OFF_MAP, Path
from drivecap.maneuvers.route import Entry, Leg, driven_path
from drivecap.maneuvers.series import held, runs, stretches
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.maneuvers.turning import find_turns
from drivecap.scene import STEP_S

# Evidence comes from this far before and after a leg, so that each fit is local.
_CONTEXT_M = 150.0
_CONTEXT_TICKS = round(15 / STEP_S)
_BEYOND_M = 100.0
# Two legs' fits can disagree by this much on when a lane change at their seam happens.
_SEAM_TICKS = 10
# Out and back within this much travel, through a lane that nobody else uses, is a way round an obstacle.
_DETOUR_M = 120.0
# A standing vehicle this near to a move can be its cause.
_PARKED_M = 40.0
# A lane change can straighten a part of a tight bend, so bends are judged over this much travel.
_BEND_M = 35.0


@dataclass
class InferredRoute:
    """The ego's legs, its lane changes off the map, and the ticks at which one could have gone unseen."""

    unsure: np.ndarray  # (T,)
    turning: np.ndarray  # (T,) in or next to a turn, which without a map may be a bend that has several lanes
    legs: list[Leg] = field(default_factory=list)
    lane_changes: list[LaneChange] = field(default_factory=list)


def infer_route(ego: Motion, legs: list[Leg], trails: Trails, settings: DetectionSettings) -> InferredRoute:
    """Return the route with lanes inferred for each unmapped leg. In a turn, the line driven serves."""
    on_a_road = ego.valid.copy()
    for turn in find_turns(ego, settings.turns.under_way_deg, settings.turns.max_radius_m):
        on_a_road[round(turn.start) : round(turn.end) + 1] = False
    route = InferredRoute(np.zeros_like(ego.valid), _turning(ego, ~on_a_road, settings))
    roads = runs(on_a_road)
    for leg in legs:
        if leg.mapped:
            route.legs.append(leg)
            route.turning[leg.start : leg.stop] = False
            continue
        for straight, first, last in stretches(on_a_road[leg.start : leg.stop]):
            entry = "onward" if first else leg.entry
            part = replace(leg, start=leg.start + first, stop=leg.start + last, entry=entry)
            if straight:
                road = next(road for road in roads if road[1] > part.start)
                _Section(ego, part, road, trails, settings).add_to(route)
            else:
                route.legs.append(part)
    for change in list(route.lane_changes):
        # Where the map reaches, it has the last word: it knows a shoulder or an oncoming lane for what it is.
        if any(leg.mapped and leg.start - _SEAM_TICKS <= change.at < leg.stop + _SEAM_TICKS for leg in legs):
            route.lane_changes.remove(change)
            route.unsure[change.start : change.end + 1] = True
    return route


def _turning(ego: Motion, in_turn: np.ndarray, settings: DetectionSettings) -> np.ndarray:
    """Return the ticks at which the ego drives in or next to a turn or a tight bend."""
    turning = np.zeros_like(ego.valid)
    for start, stop in runs(ego.valid):
        travel_m = ego.travel_m[start:stop]
        heading_deg = np.degrees(np.unwrap(np.angle(ego.direction[start:stop])))
        before, after = (np.interp(travel_m + side * _BEND_M / 2, travel_m, heading_deg) for side in (-1, 1))
        for first, last in runs(
            in_turn[start:stop] | (np.abs(after - before) >= settings.turns.under_way_deg)
        ):
            near_m = travel_m[[first, last - 1]] + np.array([-1, 1]) * settings.turns.swing_m
            turning[start:stop] |= (travel_m >= near_m[0]) & (travel_m <= near_m[1])
    # An ego that stands changes no lane.
    return turning & (ego.speed_mps > settings.speeds.stopped_mps)


class _Section:
    """One leg between turns, with the lanes that are inferred around it. Indices count from `ticks.start`."""

    def __init__(
        self, ego: Motion, leg: Leg, road: tuple[int, int], trails: Trails, settings: DetectionSettings
    ) -> None:
        self.ego = ego
        self.leg = leg
        self.settings = settings
        low = max(ego.around(leg.start, _CONTEXT_M)[0], road[0])
        high = min(ego.around(leg.stop - 1, _CONTEXT_M)[1] + 1, road[1])
        self.ticks = slice(low, high)
        self.after_turn = low == road[0] and low > 0 and bool(ego.valid[low - 1])
        self.before_turn = high == road[1] and high < len(ego.valid) and bool(ego.valid[high])
        recent = (trails.last_tick >= low - _CONTEXT_TICKS) & (trails.first_tick < high + _CONTEXT_TICKS)
        elsewhere = (trails.row == EGO_ROW) & ((trails.first_tick < low) | (trails.last_tick >= high))
        width_m = settings.matching.default_width_m
        guide = driven_path(ego, self.ticks, width_m).prolonged(_BEYOND_M)
        course = fit_course(guide, ego.position_m[(leg.start + leg.stop) // 2], trails[recent & ~elsewhere])
        self.place = course.path.locate(ego.position_m[self.ticks])
        self.lanes = InferredLanes(course, self.place, width_m)
        self.station_m, self.across = self.lanes.locate(ego.position_m[self.ticks])

    def add_to(self, route: InferredRoute) -> None:
        """Add this section's legs, lane changes and doubts to the route."""
        leg = self.leg
        shift = self.ticks.start
        unsure = ~self.lanes.witnessed(self.station_m, EGO_ROW) | self.lanes.may_hide_a_move(self.station_m)
        stays = self._stays()
        limits = [shift]
        for index, (old, new) in enumerate(itertools.pairwise(stays)):
            crossing = self._crossing(old, new)
            limits.append(max(shift + (crossing.index if crossing else new[1]), limits[-1]))
            if crossing is None or self._is_part_of_a_turn(crossing):
                continue
            from_m, at_m, to_m = self.station_m[[crossing.start, crossing.index, crossing.end]]
            shift_m = abs(self.place.offset_m[crossing.end] - self.place.offset_m[crossing.start])
            move = Move(EGO_ROW, from_m, at_m, to_m, shift_m, old[0], new[0])
            verdict = self._changes_lane(move, stays, index)
            unsure[crossing.start : crossing.end + 1] = verdict is None
            if verdict:
                self._report(crossing, route.lane_changes)
        # An ego that stands changes no lane.
        unsure &= self.ego.speed_mps[self.ticks] > self.settings.speeds.stopped_mps
        route.unsure[leg.start : leg.stop] = unsure[leg.start - shift : leg.stop - shift]
        for (lane, _, _), start, stop in zip(stays, limits, [*limits[1:], leg.stop], strict=True):
            start, stop = max(start, leg.start), min(stop, leg.stop)
            if start < stop:
                entry = leg.entry if start == leg.start else "sideways"
                route.legs.append(self._leg(lane, start, stop, entry))

    def _stays(self) -> list[tuple[int, int, int]]:
        """Return the lane, start and stop of each of the ego's stays in one lane."""
        settings = self.settings.crossing
        lane = np.rint(self.across)
        off_center = np.abs(self.across - lane)
        lane = held(lane, off_center < 1 - settings.outside_widths)
        deep = off_center <= 0.5 - settings.return_widths
        return lasting_stays(lane, deep, np.zeros(len(lane), dtype=bool), settings)

    def _crossing(self, old: tuple[int, int, int], new: tuple[int, int, int]) -> Crossing | None:
        """Return the move out of the old stay's lane, by the rule that also holds on a map."""
        place = self.lanes.path(old[0]).locate(self.ego.position_m[self.ticks])
        no_junction = np.zeros(len(self.across), dtype=bool)
        crossings = find_crossings(place, self.ego.travel_m[self.ticks], no_junction, self.settings.crossing)
        return next((one for one in crossings if not one.entering and old[1] < one.index <= new[1]), None)

    def _is_part_of_a_turn(self, crossing: Crossing) -> bool:
        swing_m = self.settings.turns.swing_m
        station_m = self.station_m[crossing.index]
        return bool(
            (self.after_turn and station_m - self.station_m[0] < swing_m)
            or (self.before_turn and self.station_m[-1] - station_m < swing_m)
        )

    def _changes_lane(self, move: Move, stays: list[tuple[int, int, int]], index: int) -> bool | None:
        """Tell whether the move from stay `index` to the next is a lane change. None is "cannot tell"."""
        lanes = self.lanes
        both = (move.old_lane, move.new_lane)
        if not lanes.shows(move):
            return None
        if any(lanes.carries_oncoming(lane, move.at_m) for lane in both):
            return False
        doubtful = (
            lanes.lane_ends(move)
            or not all(lanes.is_a_lane(lane, move) for lane in both)
            or self._may_be_a_detour(move, stays, index, index + 1)
            or self._may_be_a_detour(move, stays, index + 1, index)
        )
        return None if doubtful else True

    def _may_be_a_detour(self, move: Move, stays: list[tuple[int, int, int]], index: int, other: int) -> bool:
        """Tell whether a stay may be at the curb or in the oncoming lane. The move joins it to `other`."""
        lanes = self.lanes
        lane, start, stop = stays[index]
        # A lane between two of the ego's direction is of that direction too.
        beyond = 2 * lane - stays[other][0]
        around_m = (move.at_m - _DETOUR_M, move.at_m + _DETOUR_M)
        if any(lanes.is_driven(number, *around_m, EGO_ROW) for number in (lane, beyond)):
            return False
        from_m, to_m = self.station_m[[start, stop - 1]]
        undone = 0 < index < len(stays) - 1 and stays[index - 1][0] == stays[index + 1][0]
        passed_m = np.clip([from_m, to_m], move.at_m - _PARKED_M, move.at_m + _PARKED_M)
        passes_parked = lanes.is_parked_in(stays[other][0], *passed_m)
        stands = self.ego.speed_mps[self.ticks][start:stop].min() < self.settings.speeds.stopped_mps
        parks = (
            stands
            and to_m - from_m < _PARKED_M
            and lanes.is_parked_in(lane, move.at_m - _PARKED_M, move.at_m + _PARKED_M)
        )
        return bool((undone and to_m - from_m < _DETOUR_M) or passes_parked or parks)

    def _report(self, crossing: Crossing, changes: list[LaneChange]) -> None:
        shift = self.ticks.start
        at = shift + crossing.at
        if not self.leg.start - _SEAM_TICKS <= at < self.leg.stop + _SEAM_TICKS:
            return
        if not any(
            abs(at - one.at) <= 2 * _SEAM_TICKS and one.at < self.leg.start + _SEAM_TICKS
            for one in changes[-1:]
        ):
            changes.append(
                LaneChange(at, shift + crossing.start, shift + crossing.end, crossing.leftward, "")
            )

    def _leg(self, lane: int, start: int, stop: int, entry: Entry) -> Leg:
        """Return a leg along one lane. Where the ego turns off the road, its path is the line driven."""
        path = self.lanes.path(lane)
        ends_at_m = self.station_m[-1] if self.before_turn else path.station_m[-1]
        if self.before_turn:
            driven = self.leg.path
            turn_m = driven.locate(self.ego.position_m[[self.ticks.stop]]).station_m[0]
            points_m = np.concatenate(
                [
                    path.points_m[self.lanes.course.path.station_m < ends_at_m],
                    driven.points_m[driven.station_m > turn_m],
                ]
            )
            path = Path(points_m, np.full(len(points_m), self.lanes.width_m), np.full(len(points_m), OFF_MAP))
        inferred = InferredLane(self.lanes, lane, self.station_m[0] if self.after_turn else 0.0, ends_at_m)
        return Leg(start, stop, entry, path.prolonged(self.settings.reach_m), False, inferred)
