"""Common names of road users, as Argoverse 2 categories."""

import numpy as np
import pandas as pd

from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS, VEHICLES
from drivecap.sources.tables import Table, name_key, snake_case

_NAMES = {
    "REGULAR_VEHICLE": "car vehicle auto automobile passenger passengercar passengervehicle sedan suv van "
    "minivan pickup pickuptruck taxi police",
    "TRUCK": "truck lorry hgv semi semitruck",
    "LARGE_VEHICLE": "tram tractor construction_vehicle ambulance firetruck emergency",
    "VEHICULAR_TRAILER": "trailer",
    "BUS": "bus coach minibus",
    "MOTORCYCLIST": "motorbike moped scooter",
    "BICYCLIST": "cyclist rider",
    "BICYCLE": "bike",
    "PEDESTRIAN": "pedestrian person people human ped walker adult child",
    "CONSTRUCTION_CONE": "cone trafficcone",
    "EGO_VEHICLE": "ego",
}
_CATEGORIES = {
    name_key(name): category for category, names in _NAMES.items() for name in (category, *names.split())
}
_TRAVEL_M = 10


def read_categories(table: Table, track: np.ndarray, position_m: np.ndarray) -> np.ndarray:
    """Return each track's most frequent category, since a tracker can change it from row to row."""
    count = track.max(initial=-1) + 1
    words = table.words("category")
    if (words == "").all():
        return np.full(count, "REGULAR_VEHICLE", dtype=object)
    word, names = pd.factorize(words, sort=True)
    votes = np.zeros((count, len(names)))
    np.add.at(votes, (track, word), np.where(words == "", 1e-9, 1))
    categories = np.array([category_of(name) for name in names], dtype=object)[votes.argmax(axis=1)]

    places_m = pd.DataFrame(position_m[:, :2]).groupby(track)
    travels = (places_m.max() - places_m.min()).max(axis=1).to_numpy() > _TRAVEL_M
    if "regular_vehicle" not in names:
        # Argoverse 2 boxes a bicycle and its rider apart; most others give both one box.
        categories[travels & (categories == "BICYCLE")] = "BICYCLIST"
    if {*VEHICLES, *CYCLISTS, *PEDESTRIANS, "EGO_VEHICLE"}.isdisjoint(categories):
        problem = "and no row has a known one; use names such as car, truck, bus, cyclist and pedestrian"
        table.refuse((travels & (categories != "UNKNOWN"))[track], "category", problem)
    return categories


def category_of(name: str) -> str:
    """Return the category that a name means. An unknown name is kept, in capitals."""
    # Waymo writes TYPE_VEHICLE, and nuScenes vehicle.bus.rigid or human.pedestrian.adult.
    parts = name.lower().removeprefix("type_").split(".")
    part = parts[min(1, len(parts) - 1)] or parts[0]
    return _CATEGORIES.get(name_key(part), snake_case(part).upper() or "UNKNOWN")
