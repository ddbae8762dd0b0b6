"""The rules for vehicles that enter or leave the ego's lane ahead, by a change of lane or by turning."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.crossings import Crossing, find_crossings
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.encounters import Encounter
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.inference.lanes import InferredLane, Move
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.motion import angle_deg
from drivecap.maneuvers.path import OFF_MAP
from drivecap.maneuvers.road import Road
from drivecap.maneuvers.route import find_route
from drivecap.maneuvers.unmarked import moves_over_itself
from drivecap.scene import STEP_S
from drivecap.scene.tracks import VEHICLES

# A vehicle this many lane widths from the center of the ego's lane is in it or in the next one.
_NEAR_WIDTHS = 1.5
_TURNED_WIDTHS = 2.0
CUT_IN = Kind(
    "cut_in",
    needs=["tracks"],
    wording="{actor} cuts in[ from the {side}]",
    label="cut-in",
    ahead=True,
    opposite=("cut", "in", "out"),
    cause="Because a vehicle is cutting in.",
    synonyms=(
        "cut* in|into, cutin+, cut* off|up, cutoff+, cut* ego off|up|of, [in] in|into|to ego lane "
        "<VEER|in|over|lanes|lane, into ego lane, enter*|join* ego lane, VEER in >from|ahead|close, VEER "
        "in|into ego LANE, VEER [in] >ahead|infront, VEER [in] in front, cut* in on ego, cut ins|offs|ups, "
        "swerve*|veer* [in] in front, swerve*|veer* in|into ego LANE, VEER [straight|right|back] in front, "
        "into ego path, VEER [straight|right] back in, VEER infront"
    ),
)
CUT_OUT = Kind(
    "cut_out",
    needs=["tracks"],
    wording="{actor} cuts out[ to the {side}]",
    label="cut-out",
    ahead=True,
    opposite=("cut", "out", "in"),
    synonyms=(
        "cut* out, cutout+, [cut*] out of ego LANE, leave*|exit*|vacate*|depart* ego lane, VEER out of lane, "
        "cut outs, leave*|exit* lane, cut* back out, leave* it again"
    ),
)
TURN_IN = Kind(
    "turn_in",
    needs=["tracks", "headings"],
    wording="{actor} turns in[ from the {side}]",
    label="turn-in",
    ahead=True,
    opposite=("turn", "in", "off"),
    cause="Because a vehicle is turning into my lane.",
    synonyms=(
        "turn* in !a|an|the|front|junction|intersection|rain|traffic|fog|snow, turnin+, turn* in|into|onto "
        "ego LANE|road|street, turn* in >ahead, pull* out !of, emerge*, turn ins, "
        "pull*|come*|turn*|emerge*|nose* [out] of|from [side] road|street|driveway|junction|turning, "
        "pull*|come*|turn* out of car|parking park|lot, pull* out on ego, turn* into path, shot|shoot*|fly* "
        "out of driveway|junction, turn* in to ego LANE"
    ),
)
TURN_OUT = Kind(
    "turn_out",
    needs=["tracks", "headings"],
    wording="{actor} turns off[ to the {side}]",
    label="turn-out",
    ahead=True,
    opposite=("turn", "off", "in"),
    synonyms=(
        "turn* off|out, turnout+, turnoff+, turn* off|out [of] ego LANE|road|street, turn outs|offs, turn* "
        "[off] into|onto|down [side] road|street|driveway, turn* of >to|into, turn* off road|street"
    ),
)
CROSSING_KINDS = (CUT_IN, CUT_OUT, TURN_IN, TURN_OUT)


@finds(CUT_IN, CUT_OUT)
def cuts(drive: Drive) -> Iterator[Event]:
    """Find vehicles that change into or out of the ego's lane ahead."""
    return (event for event in drive.shared(_entries_and_exits) if event.kind in ("cut_in", "cut_out"))


@finds(TURN_IN, TURN_OUT)
def turns_in_and_out(drive: Drive) -> Iterator[Event]:
    """Find vehicles that turn into or off the ego's path ahead."""
    return (event for event in drive.shared(_entries_and_exits) if event.kind in ("turn_in", "turn_out"))


def unsure_ticks(drive: Drive) -> np.ndarray:
    """Tell for each tick whether a vehicle could enter or leave the ego's lane unseen, for want of a map."""
    unsure = np.zeros(len(drive.time_s), dtype=bool)
    for met in drive.meetings(VEHICLES):
        if met.leg.mapped:
            continue
        unsure[_ticks_unwitnessed(drive, met)] = True
        if lane := met.leg.inferred:
            for crossing in _crossings(drive, met):
                move = _move(drive, met, lane, crossing)
                is_plain = lane.lanes.shows(move) and lane.lanes.is_a_lane(lane.number + crossing.edge, move)
                if _sets_off_along_the_road(drive, met, crossing) and not is_plain:
                    unsure[met.ticks][crossing.start : crossing.end + 1] = True
    return unsure


def ticks_past_the_map(drive: Drive) -> np.ndarray:
    """Tell for each tick whether a vehicle may enter or leave the ego's lane where the map has ended."""
    unsure = np.zeros(len(drive.time_s), dtype=bool)
    for met in drive.meetings(VEHICLES):
        past_the_map = met.place.lane == OFF_MAP
        if not (met.leg.mapped and (past_the_map & (met.ahead_m > 0)).any()):
            continue
        for crossing in _crossings(drive, met):
            during = slice(crossing.start, crossing.end + 1)
            if past_the_map[during].any() and _sets_off_along_the_road(drive, met, crossing):
                is_found = not past_the_map[crossing.index] and _changes_lane(
                    drive, drive.road, met, crossing
                )
                unsure[met.ticks][during] |= not is_found
    return unsure


def _ticks_unwitnessed(drive: Drive, met: Encounter) -> np.ndarray:
    """Return the ticks at which the vehicle drives close ahead, where no other shows the lanes."""
    settings = drive.settings
    ticks = np.arange(met.ticks.start, met.ticks.stop)
    ticks = ticks[
        (ticks >= met.leg.start)
        & (ticks < met.leg.stop)
        & (met.ahead_m > 0)
        & (met.distance_m <= settings.range_m)
        & (np.abs(met.place.offset_m) < _NEAR_WIDTHS * met.place.width_m)
        & (np.abs(met.angle_deg) < settings.crossing.max_angle_deg)
        & (met.actor.speed_mps[met.ticks] >= settings.speeds.moving_mps)
    ]
    lane = met.leg.inferred
    if lane is None or not len(ticks):
        return ticks
    station_m, _ = lane.lanes.locate(met.actor.position_m[ticks])
    return ticks[~(lane.lanes.witnessed(station_m, drive.row_of(met.actor)) & lane.holds(station_m))]


def _crossings(drive: Drive, met: Encounter) -> list[Crossing]:
    """Return the vehicle's moves over an edge of the ego's lane, ahead of the ego."""
    travel_m = met.actor.travel_m[met.ticks]
    in_junction = (
        drive.road.in_junction[met.place.lane] if drive.road else np.zeros(len(travel_m), dtype=bool)
    )
    crossings = find_crossings(met.place, travel_m, in_junction, drive.settings.crossing)
    return [crossing for crossing in crossings if _concerns_the_ego(drive, met, crossing)]


def _entries_and_exits(drive: Drive) -> Iterator[Event]:
    settings = drive.settings
    for met in drive.meetings(VEHICLES):
        road = drive.road if met.leg.mapped else None
        for crossing in _crossings(drive, met):
            if road and met.place.lane[crossing.index] == OFF_MAP:
                continue
            changes_lane = _changes_lane(drive, road, met, crossing)
            # A vehicle that straightens out in the next lane has changed lane, even if it turns soon after.
            settles = changes_lane and abs(met.angle_deg[crossing.outer]) < settings.crossing.parallel_deg
            marking = ""
            if not settles and _turns(drive, met, crossing):
                kind = "turn_in" if crossing.entering else "turn_out"
                if not road and not _path_is_known(drive, met, crossing):
                    continue
            elif changes_lane:
                kind = "cut_in" if crossing.entering else "cut_out"
                if road:
                    marking = road.marking(met.place.lane[crossing.index], crossing.edge)
            else:
                continue
            yield met.event(
                kind, crossing.at, crossing.start, crossing.end, side_name(crossing.edge), marking
            )


def _concerns_the_ego(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    settings = drive.settings
    tick = met.ticks.start + crossing.at
    travel_m = met.actor.travel_m[met.ticks]
    return (
        met.is_ahead(crossing.index, settings.range_m)
        and travel_m[crossing.end] - travel_m[crossing.start] >= settings.tracking.min_travel_m
        and all(abs(change.at - tick) * STEP_S > settings.crossing.reset_s for change in drive.lane_changes)
    )


def _path_is_known(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Tell whether, with no map, the ego or a third vehicle shows where the road goes at the crossing."""
    tick = met.ticks.start + crossing.index
    if drive.ego.travel_m[-1] - drive.ego.travel_m[tick] >= met.ahead_m[crossing.index]:
        return True
    if met.leg.inferred is None:
        return False
    lanes = met.leg.inferred.lanes
    station_m, _ = lanes.locate(met.actor.position_m[[tick]])
    return bool(lanes.witnessed(station_m, drive.row_of(met.actor))[0])


def _turns(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Tell whether the vehicle runs along the path inside the lane, across it outside, and itself turns."""
    settings = drive.settings
    first, last = met.around(crossing.index, settings.crossing.window_m)
    before, after = np.arange(first, crossing.index + 1), np.arange(crossing.index, last + 1)
    inside, outside = (after, before) if crossing.entering else (before, after)
    inside = inside[np.abs(met.place.offset_m[inside]) < met.place.width_m[inside] / 2]
    if not len(inside):
        return False
    off_course_deg = np.abs(met.angle_deg)
    direction = met.actor.direction[met.ticks]
    along = inside[off_course_deg[inside].argmin()]
    far = outside[0 if crossing.entering else -1]
    # A turn takes it away from the path, where a sharp change of lane straightens out again.
    return bool(
        off_course_deg[along] < settings.crossing.parallel_deg
        and off_course_deg[far] >= settings.turns.min_angle_deg
        and abs(met.place.offset_m[far]) > met.place.width_m[far]
        and abs(angle_deg(direction[far], direction[inside])).max() >= settings.turns.under_way_deg
    )


def _changes_lane(drive: Drive, road: Road | None, met: Encounter, crossing: Crossing) -> bool:
    settings = drive.settings.crossing
    start, end = crossing.start, crossing.end
    if np.abs(met.angle_deg[start : end + 1]).max() > settings.max_angle_deg:
        return False
    if "tracks" in drive.scene.estimated:
        # Headings are too rough to show a turn, but one who turns goes on past the next lane.
        first, last = met.around(crossing.index, settings.window_m)
        beyond = slice(first, crossing.index) if crossing.entering else slice(crossing.index, last + 1)
        if np.abs(met.place.offset_m[beyond]).max() > _TURNED_WIDTHS * met.place.width_m[crossing.index]:
            return False
        if road is None:
            return moves_over_itself(drive, met, crossing)
    if road is None:
        return _changes_inferred_lane(drive, met, crossing)
    if _round_the_corner(drive, road, met, crossing.index):
        return False
    on_a_lane = _beside_on_a_lane(road, met, crossing.outer, settings.parallel_deg)
    return on_a_lane and _moves_itself(drive, met, crossing)


def _changes_inferred_lane(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Tell whether the vehicle moves between the ego's inferred lane and a lane beside it."""
    lane = met.leg.inferred
    if lane is None:
        return False
    move = _move(drive, met, lane, crossing)
    return bool(
        lane.holds(np.array(move.at_m))
        and _sets_off_along_the_road(drive, met, crossing)
        and lane.lanes.shows(move)
        and lane.lanes.is_a_lane(lane.number + crossing.edge, move)
        and (crossing.entering or not lane.lanes.lane_ends(move))
    )


def _move(drive: Drive, met: Encounter, lane: InferredLane, crossing: Crossing) -> Move:
    ticks = met.ticks.start + np.array([crossing.start, crossing.index, crossing.end])
    (from_m, at_m, to_m), _ = lane.lanes.locate(met.actor.position_m[ticks])
    beside = lane.number + crossing.edge
    old, new = (beside, lane.number) if crossing.entering else (lane.number, beside)
    return Move(drive.row_of(met.actor), from_m, at_m, to_m, crossing.shift_m, old, new)


def _sets_off_along_the_road(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    return bool(abs(met.angle_deg[crossing.start]) < drive.settings.crossing.parallel_deg)


def _round_the_corner(drive: Drive, road: Road, met: Encounter, index: int) -> bool:
    """Tell whether the ego has yet to turn into the vehicle's road, and so has no lane there."""
    path = met.leg.path
    station_m = met.place.station_m[index]
    turns = drive.settings.turns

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
    """Tell whether the vehicle is on a lane parallel to the ego's, and not at a curb or in a side road."""
    _, place = road.under(met.actor.position_m[met.ticks][[index]], overshoot_m=1)
    skew_deg = np.abs(angle_deg(place.direction, met.place.direction[index]))
    return bool((np.minimum(skew_deg, 180 - skew_deg) < parallel_deg).any())


def _moves_itself(drive: Drive, met: Encounter, crossing: Crossing) -> bool:
    """Tell whether the vehicle moves across its own lane too. If not, the two lanes part or meet."""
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
    in_lane_shifts_m = (
        np.diff(leg.path.locate(met.actor.position_m[[start, end]]).offset_m)[0] for leg in asked
    )
    return any(
        crossing.leftward * moved_m >= settings.crossing.own_share * crossing.shift_m
        for moved_m in in_lane_shifts_m
    )
