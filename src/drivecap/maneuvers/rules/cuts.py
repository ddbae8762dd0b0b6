"""Vehicles that enter or leave the ego's lane ahead: by a change of lane, or by turning."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.crossings import Crossing, find_crossings
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.encounters import Encounter
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.motion import angle_deg
from drivecap.maneuvers.path import OFF_MAP
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.route import find_route
from drivecap.scene import STEP_S
from drivecap.scene.tracks import VEHICLES


def entries_and_exits(drive: Drive) -> Iterator[Event]:
    road, settings = drive.road, drive.settings
    if road is None:
        return
    for met in drive.meetings(VEHICLES):
        if not met.leg.mapped:
            continue
        travel_m, in_junction = met.actor.travel_m[met.ticks], road.in_junction[met.place.lane]
        for crossing in find_crossings(met.place, travel_m, in_junction, settings.crossing):
            if not _concerns_the_ego(drive, met, crossing):
                continue
            changes_lane = _changes_lane(drive, road, met, crossing)
            # A vehicle that straightens out in the next lane has changed lane, even if it turns soon after.
            settles = changes_lane and abs(met.angle_deg[crossing.outer]) < settings.crossing.parallel_deg
            if not settles and _turns(drive, met, crossing):
                kind, marking = "turn_in" if crossing.entering else "turn_out", ""
            elif changes_lane:
                kind = "cut_in" if crossing.entering else "cut_out"
                marking = road.marking(met.place.lane[crossing.index], crossing.edge)
            else:
                continue
            yield met.event(
                kind, crossing.at, crossing.start, crossing.end, side_name(crossing.edge), marking
            )


def _concerns_the_ego(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    settings, tick = drive.settings, met.ticks.start + crossing.at
    travel_m = met.actor.travel_m[met.ticks]
    return (
        met.is_ahead(crossing.index, settings.range_m)
        and met.place.lane[crossing.index] != OFF_MAP
        and travel_m[crossing.end] - travel_m[crossing.start] >= settings.tracking.min_travel_m
        and all(abs(change.at - tick) * STEP_S > settings.crossing.reset_s for change in drive.lane_changes)
    )


def _turns(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Whether the vehicle runs with the path on the inside, across it on the outside, and itself turns."""
    settings = drive.settings
    first, last = met.around(crossing.index, settings.crossing.window_m)
    before, after = np.arange(first, crossing.index + 1), np.arange(crossing.index, last + 1)
    inside, outside = (after, before) if crossing.entering else (before, after)
    inside = inside[np.abs(met.place.offset_m[inside]) < met.place.width_m[inside] / 2]
    if not len(inside):
        return False
    off_course_deg, direction = np.abs(met.angle_deg), met.actor.direction[met.ticks]
    along, far = inside[off_course_deg[inside].argmin()], outside[0 if crossing.entering else -1]
    # A turn takes it away from the path, where a sharp change of lane straightens out again.
    return bool(
        off_course_deg[along] < settings.crossing.parallel_deg
        and off_course_deg[far] >= settings.turns.min_angle_deg
        and abs(met.place.offset_m[far]) > met.place.width_m[far]
        and abs(angle_deg(direction[far], direction[inside])).max() >= settings.turns.under_way_deg
    )


def _changes_lane(drive: Drive, road: Road, met: Encounter, crossing: Crossing) -> bool:
    settings = drive.settings.crossing
    start, end = crossing.start, crossing.end
    if np.abs(met.angle_deg[start : end + 1]).max() > settings.max_angle_deg:
        return False
    if _round_the_corner(drive, road, met, crossing.index):
        return False
    on_a_lane = _beside_on_a_lane(road, met, crossing.outer, settings.parallel_deg)
    return on_a_lane and _moves_itself(drive, met, crossing)


def _round_the_corner(drive: Drive, road: Road, met: Encounter, index: int) -> bool:
    """Whether the ego has yet to turn into the vehicle's road, where it has no lane until it does."""
    path, station_m, turns = met.leg.path, met.place.station_m[index], drive.settings.turns

    def turn_deg(from_m: float) -> float:
        first, last = np.searchsorted(path.station_m, [from_m, station_m])
        return road.junction_turn_deg(path.lane[first : last + 1], path.direction[first : last + 1])

    # Past the part driven the route is a guess, and a poor one where even the straightest way bends.
    driven_m = path.locate(drive.ego.position_m[[met.leg.stop - 1]]).station_m[0]
    return (
        turn_deg(station_m - met.ahead_m[index]) >= turns.min_angle_deg
        or turn_deg(driven_m) >= turns.under_way_deg
    )


def _beside_on_a_lane(road: Road, met: Encounter, index: int, parallel_deg: float) -> bool:
    """Whether the vehicle is on a lane that runs along the ego's, either way: not a curb or a side road."""
    _, place, overshoot_m = road.nearby(met.actor.position_m[met.ticks][[index]])
    skew_deg = np.abs(angle_deg(place.direction, met.place.direction[index]))
    on_it = (np.abs(place.offset_m) <= place.width_m / 2) & (overshoot_m < 1)
    return bool((on_it & (np.minimum(skew_deg, 180 - skew_deg) < parallel_deg)).any())


def _moves_itself(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Whether the vehicle moves across its own lane too. If not, it is the two lanes that part or meet."""
    settings = drive.settings
    start, end = met.ticks.start + crossing.start, met.ticks.start + crossing.end
    reach_m = 2 * settings.crossing.window_m
    within = slice(met.actor.around(start, reach_m)[0], met.actor.around(end, reach_m)[1] + 1)
    legs = [leg for leg in find_route(drive.road, met.actor, settings, within) if leg.mapped]
    # A taper's leg begins before the edge is crossed, or ends after: the through lane is the one to ask.
    asked = [
        leg
        for before, leg, after in zip([None, *legs], legs, [*legs[1:], None], strict=False)
        if (leg.start <= end and leg.stop > start)
        or (after and after.entry == "split" and after.start <= end and after.stop > start)
        or (before and leg.entry == "merge" and before.start <= end and before.stop > start)
    ]
    shift_m = abs(met.place.offset_m[crossing.end] - met.place.offset_m[crossing.start])
    own_shifts_m = (np.diff(leg.path.locate(met.actor.position_m[[start, end]]).offset_m)[0] for leg in asked)
    return any(crossing.leftward * own_m >= settings.crossing.own_share * shift_m for own_m in own_shifts_m)
