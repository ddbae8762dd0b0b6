"""When road users pass each of a recording's lines and zones, from which the app keeps its running counts."""

import pandas as pd
from pydantic import BaseModel

from drivecap.library.contents import Contents
from drivecap.library.events import ground_digest, neighboring, shape_digest
from drivecap.library.recordings import Recording
from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.roadside.zones import LINE_CROSSING, ZONE_VISIT
from drivecap.perception.zones import read_calibration, read_zones, zones_file
from drivecap.reports.traffic.speeds import MeanSpeed, mean_speed
from drivecap.scene.directions import Way
from drivecap.scene.perception import Place


class Flow(BaseModel):
    """The crossings of one line in one direction, or the entries into one zone."""

    direction: str  # empty for a zone
    times_s: list[float]  # rising
    speed: MeanSpeed | None  # at a line


class Passages(BaseModel):
    """The standing events at a recording's lines and zones."""

    flows: dict[str, list[Flow]]  # by name, of only those that were counted as they are now
    is_current: bool  # whether the events were found with all of the zones file as it is now
    unjudged: list[UnknownStretch]
    has_neighbors: bool  # whether the recording is one of several consecutive files


def passages(contents: Contents, recording: Recording) -> Passages:
    """Return the passages of one recording, of whose events `contents` holds no others."""
    path, details = zones_file(recording.source), contents.detection_details(recording.id)
    shapes = {
        name: shape
        for (name, _), shape in zip(details.get("places", ()), details.get("shapes", ()), strict=False)
    }
    has_its_speeds = details.get("ground") == ground_digest(read_calibration(path))
    places, flows = read_zones(path), {}
    for place in places:
        ways = contents.ways(recording.id).get(place.name, {}).values()
        if shapes.get(place.name) == shape_digest(place) and _are_named_alike(place, list(ways)):
            kind = ZONE_VISIT if place.is_zone else LINE_CROSSING
            events = contents.standing_events
            events = events[(events["kind"] == kind.name) & (events["marking"] == place.name)]
            flows[place.name] = [
                _flow(way.direction, events[events["direction"] == way.direction], has_its_speeds)
                for way in ways
            ] or [_flow("", events, False)]
    return Passages(
        flows=flows,
        is_current=has_its_speeds and len(flows) == len(places) == len(shapes),
        unjudged=[
            each for each in contents.unknown_stretches(recording.id) if LINE_CROSSING.name in each.kinds
        ],
        has_neighbors=bool(neighboring([recording], contents.store)),
    )


def _are_named_alike(line: Place, ways: list[Way]) -> bool:
    """Tell whether a line's directions have the names of these ways. A name can choose the other pair."""
    return {way for way in ways if way.direction_name} == set(line.direction_names)


def _flow(direction: str, events: pd.DataFrame, with_speed: bool) -> Flow:
    speed = mean_speed(events["actor_speed_mps"]) if with_speed else None
    return Flow(direction=direction, times_s=sorted(events["time_s"]), speed=speed)
