"""The rules for road users who cross the ego's path ahead."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.encounters import Encounter
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.motion import angle_deg
from drivecap.maneuvers.series import swings, zero_before
from drivecap.scene.tracks import PEDESTRIANS, VEHICLES

PEDESTRIAN_CROSSING = Kind(
    "pedestrian_crossing",
    needs=["tracks"],
    wording="{actor} crosses the road[ from the {side}]",
    ahead=True,
    cause="Because a pedestrian is crossing ahead.",
    synonyms=(
        "cross*|xing [road|street|carriageway], cross* [over] ego LANE, across [road|street], across ego "
        "LANE, jaywalk*, jaywalker+, step*|walk*|run*|dart* out, step*|dart* in|into road|street, crossings, "
        "ego LANE [is|are|was|were] crossed, across, cut* across ego LANE, across >in|ahead"
    ),
)
ONCOMING_TURN = Kind(
    "oncoming_turn",
    needs=["tracks", "headings"],
    wording="{actor} turns across the ego car's path[ to the {side}]",
    ahead=True,
    cause="Because a vehicle is turning across my path.",
    synonyms=(
        "oncoming turn+, turn* across [ego] [LANE|traffic], ltap [/] [od], ltapod, left turn+ across [ego] "
        "path, oncoming turn* across [ego] [LANE]"
    ),
)


@finds(PEDESTRIAN_CROSSING)
def pedestrian_crossings(drive: Drive) -> Iterator[Event]:
    """Find pedestrians who walk across the ego's path ahead."""
    for met in drive.meetings(PEDESTRIANS):
        for start, index, end in _passages(drive, met):
            across_m = abs(met.place.offset_m[end] - met.place.offset_m[start])
            along_m = abs(met.place.station_m[end] - met.place.station_m[start])
            # Someone who walks along the road can drift over its middle.
            if np.degrees(np.arctan2(across_m, along_m)) < drive.settings.passing.walk_angle_deg:
                continue
            side = side_name(met.place.offset_m[start])
            yield met.event("pedestrian_crossing", zero_before(met.place.offset_m, index), start, end, side)


@finds(ONCOMING_TURN)
def oncoming_turns(drive: Drive) -> Iterator[Event]:
    """Find oncoming vehicles that turn across the ego's path ahead."""
    settings = drive.settings
    for met in drive.meetings(VEHICLES):
        for _, index, end in _passages(drive, met):
            first, last = met.around(index, settings.crossing.window_m)
            direction, ego_direction = met.actor.direction[met.ticks], drive.ego.direction[met.ticks]
            facing_deg = np.abs(angle_deg(direction[first:index], ego_direction[first:index]))
            against_deg = np.minimum(facing_deg, np.abs(met.angle_deg[first:index]))
            oncoming = first + np.flatnonzero(against_deg >= settings.turns.oncoming_deg)
            if not len(oncoming):
                continue
            leftward = np.sign(met.place.offset_m[end])
            # An oncoming vehicle that leaves to the ego's right turns to its own left.
            turned_deg = -leftward * angle_deg(direction[last], direction[oncoming])
            if turned_deg.max() >= settings.turns.under_way_deg:
                at = zero_before(met.place.offset_m, index)
                yield met.event("oncoming_turn", at, int(oncoming[-1]), end, side_name(leftward))


def _passages(drive: Drive, met: Encounter) -> Iterator[tuple[int, int, int]]:
    """Yield each passage over the path ahead as three indices: into the lane, over its center, and out."""
    offset_m = met.place.offset_m
    settings = drive.settings
    margin_m = settings.passing.walk_across_m
    if "tracks" in drive.scene.estimated and np.ptp(offset_m) >= 2 * margin_m:
        # A camera often first sees someone who is already on the road.
        margin_m /= 2
    for before, index, after in swings(offset_m, margin_m):
        # Far from a bend the nearest part of the path can flip, and the offset's sign with it.
        continuous = abs(offset_m[index] - offset_m[index - 1]) < met.place.width_m[index]
        if (
            continuous
            and met.is_ahead(index, settings.range_m)
            and met.ahead_m[index] > drive.ego.length_m / 2
        ):
            first, last = met.around(index, met.place.width_m[index])
            outside = np.flatnonzero(np.abs(offset_m) >= met.place.width_m / 2)
            start = max([min(first, before), *outside[outside <= before][-1:]])
            end = min([max(last, after), *outside[outside >= after][:1]])
            same_side = offset_m[start] * offset_m[before] > 0, offset_m[end] * offset_m[after] > 0
            yield int(start if same_side[0] else before), index, int(end if same_side[1] else after)
