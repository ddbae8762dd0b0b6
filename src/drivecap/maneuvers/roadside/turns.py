"""The rule for vehicles that turn before a fixed camera."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.roadside.street import Street
from drivecap.scene.geometry import stations_m

VEHICLE_TURN = Kind("vehicle_turn", wording="{actor} turns[ {side}]", label="turn of a vehicle")

# A turn is measured between a leg of this length before it and one after it.
_LEG_M = 4.0
_FEWEST_STATIONS = 8
# The ground is rough, so an angle must clear the threshold by this much.
_MARGIN_DEG = 10.0
# No vehicle turns this much from one meter to the next, but a track that slips to another does.
_KINK_DEG = 50.0


@finds(VEHICLE_TURN)
def vehicle_turns(street: Street) -> Iterator[Event]:
    """Find vehicles whose direction changes as much, and as sharply, as the ego's does in a turn."""
    settings = street.settings.turns
    for vehicle in street.vehicles:
        stations = vehicle.stations
        if len(stations) < _FEWEST_STATIONS:
            continue
        way_m = vehicle.place_m[stations]
        travel_m = stations_m(way_m)
        first = np.searchsorted(travel_m, _LEG_M)
        last = np.searchsorted(travel_m, travel_m[-1] - _LEG_M) - 1
        heading_rad = np.unwrap(np.angle(vehicle.courses))
        if first > last or np.degrees(np.abs(np.diff(heading_rad)).max()) > _KINK_DEG:
            continue
        turned_rad = np.angle((way_m[-1] - way_m[last]) / (way_m[first] - way_m[0]))
        if np.degrees(abs(turned_rad)) < settings.min_angle_deg + _MARGIN_DEG:
            continue
        done = np.maximum.accumulate((heading_rad - heading_rad[:first].mean()) / turned_rad)
        start, middle, end = np.searchsorted(done, (0.1, 0.5, 0.9)).clip(max=len(done) - 1)
        if (travel_m[end] - travel_m[start]) / (0.8 * abs(turned_rad)) <= settings.max_radius_m:
            yield vehicle.event(
                "vehicle_turn", stations[middle], stations[start], stations[end], side_name(turned_rad)
            )
