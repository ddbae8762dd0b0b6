"""The rule for vehicles that turn before a fixed camera."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.roadside.street import PictureTrack, Street
from drivecap.maneuvers.settings import Turns
from drivecap.scene.geometry import stations_m

VEHICLE_TURN = Kind(
    "vehicle_turn",
    wording="{actor} turns[ {side}]",
    label="turn of a vehicle",
    synonyms="vehicle turn !left|right",
)

# A turn is measured between a leg of this length before it and one after it.
_LEG_M = 4.0
_FEWEST_STATIONS = 8
# The ground is rough, so an angle must clear the threshold by this much.
_MARGIN_DEG = 10.0
# No vehicle turns this much from one meter to the next, but a track that slips to another does.
_KINK_DEG = 50.0
# One who is seen in only a part of a bend takes it, if it turns this much beside one seen in all of it.
_PART_OF_A_TURN_DEG = 15.0
_BESIDE_M = 5.0
_MOST_BENDS = 100
_PARALLEL = np.cos(np.radians(20))


@finds(VEHICLE_TURN)
def vehicle_turns(street: Street) -> Iterator[Event]:
    """Find vehicles whose direction changes as much, and as sharply, as the ego's does in a turn."""
    whole = [(each, turn) for each in street.vehicles if (turn := _turn(each, street.settings.turns))]
    yield from (turn for _, turn in whole)
    turned = {turn.track_id for _, turn in whole}
    for side in {turn.side for _, turn in whole}:
        bends = [
            (
                each,
                (each.time_s[each.stations] >= turn.span_s[0])
                & (each.time_s[each.stations] <= turn.span_s[1]),
            )
            for each, turn in whole
            if turn.side == side
        ][-_MOST_BENDS:]
        places_m = np.concatenate([each.place_m[each.stations][during] for each, during in bends])
        courses = np.concatenate([each.courses[during] for each, during in bends])
        for vehicle in street.vehicles:
            if vehicle.track_id not in turned and (turn := _part_of_a_turn(vehicle, side, places_m, courses)):
                turned.add(vehicle.track_id)
                yield turn


def _turn(vehicle: PictureTrack, settings: Turns) -> Event | None:
    stations = vehicle.stations
    if len(stations) < _FEWEST_STATIONS:
        return None
    way_m = vehicle.place_m[stations]
    travel_m = stations_m(way_m)
    first = np.searchsorted(travel_m, _LEG_M)
    last = np.searchsorted(travel_m, travel_m[-1] - _LEG_M) - 1
    heading_rad = np.unwrap(np.angle(vehicle.courses))
    if first > last or np.degrees(np.abs(np.diff(heading_rad)).max()) > _KINK_DEG:
        return None
    turned_rad = np.angle((way_m[-1] - way_m[last]) / (way_m[first] - way_m[0]))
    if np.degrees(abs(turned_rad)) < settings.min_angle_deg + _MARGIN_DEG:
        return None
    start, middle, end = _phases((heading_rad - heading_rad[:first].mean()) / turned_rad)
    if (travel_m[end] - travel_m[start]) / (0.8 * abs(turned_rad)) > settings.max_radius_m:
        return None
    return vehicle.event(
        "vehicle_turn", stations[middle], stations[start], stations[end], side_name(turned_rad)
    )


def _part_of_a_turn(
    vehicle: PictureTrack, side: str, places_m: np.ndarray, courses: np.ndarray
) -> Event | None:
    """Return the turn of a vehicle that keeps to the places and courses of others' turns to that side."""
    if len(vehicle.stations) < _FEWEST_STATIONS // 2:
        return None
    is_near = np.abs(vehicle.place_m[vehicle.stations, None] - places_m) < _BESIDE_M
    is_beside = (is_near & ((vehicle.courses[:, None] * courses.conj()).real > _PARALLEL)).any(axis=1)
    # One who leaves the bend again, as when going straight on, has not taken it.
    if is_beside.sum() < _FEWEST_STATIONS // 2 or not is_beside[is_near.any(axis=1)][-1]:
        return None
    heading_rad = np.unwrap(np.angle(vehicle.courses[is_beside]))
    turned_rad = heading_rad[-1] - heading_rad[0]
    if np.degrees(abs(turned_rad)) < _PART_OF_A_TURN_DEG or side_name(turned_rad) != side:
        return None
    start, middle, end = vehicle.stations[is_beside][_phases((heading_rad - heading_rad[0]) / turned_rad)]
    return vehicle.event("vehicle_turn", middle, start, end, side)


def _phases(done: np.ndarray) -> np.ndarray:
    """Return the indices at which a turn begins, is half done and ends, given how much is done at each."""
    return np.searchsorted(np.maximum.accumulate(done), (0.1, 0.5, 0.9)).clip(max=len(done) - 1)
