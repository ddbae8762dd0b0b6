"""Argoverse 2's categories for the common names of road users."""

from functools import lru_cache

import numpy as np
import pandas as pd

from drivecap.scene.tracks import ROAD_USERS
from drivecap.sources.tabular.headers import name_key, snake_case

_NAMES = {
    "REGULAR_VEHICLE": "car vehicle auto automobile passenger passengercar passengervehicle sedan suv van "
    "minivan pickup pickuptruck taxi police",
    "TRUCK": "truck lorry hgv semi semitruck",
    "LARGE_VEHICLE": "tram tractor construction_vehicle vehicle_construction ambulance firetruck emergency",
    "VEHICULAR_TRAILER": "trailer",
    "BUS": "bus coach minibus",
    "MOTORCYCLIST": "motorbike moped scooter",
    "BICYCLIST": "cyclist rider",
    "BICYCLE": "bike",
    "PEDESTRIAN": "pedestrian person people human ped walker adult child",
    "CONSTRUCTION_CONE": "cone trafficcone",
    "EGO_VEHICLE": "ego",
}
# The public datasets have these too. They take part in no event, and need no message.
_OTHERS = (
    "ANIMAL BOLLARD CONSTRUCTION_BARREL DOG MESSAGE_BOARD_TRAILER MOBILE_PEDESTRIAN_CROSSING_SIGN "
    "RAILED_VEHICLE SIGN STOP_SIGN STROLLER TRAFFIC_LIGHT_TRAILER WHEELCHAIR WHEELED_DEVICE UNKNOWN "
    "STATIC BACKGROUND CONSTRUCTION RIDERLESS_BICYCLE BARRIER DEBRIS PUSHABLE_PULLABLE BICYCLE_RACK "
    "CZONE_SIGN GENERIC_OBJECT MISC DONTCARE PERSON_SITTING OTHER TRAFFIC_LIGHT TRAFFIC_SIGN"
)
KNOWN_CATEGORIES = frozenset({*ROAD_USERS, *_NAMES, *_OTHERS.split()})
_CATEGORIES = {name_key(category): category for category in KNOWN_CATEGORIES} | {
    name_key(name): category for category, names in _NAMES.items() for name in names.split()
}


def commonest(track: np.ndarray, name: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return the index into `names` that most rows of each track have, since a tracker can change its mind.

    An empty name wins only where there is no other, and a tie goes to the first in the alphabet.
    """
    alphabetical = np.argsort(names)
    rank = np.argsort(alphabetical)[name]
    votes = pd.Series(np.where(names == "", 1e-9, 1)[name]).groupby([track, rank]).sum()
    ranked = votes.sort_values(ascending=False, kind="stable").index.to_frame(
        name=["track", "rank"], index=False
    )
    return alphabetical[ranked.groupby("track")["rank"].first().to_numpy()]


@lru_cache(maxsize=1024)
def category_of(name: str) -> str:
    """Return the category that a name means. An unknown name is kept, in capitals."""
    # Waymo writes TYPE_VEHICLE, and nuScenes vehicle.bus.rigid or human.pedestrian.adult.
    parts = name.lower().removeprefix("type_").split(".")
    part = parts[min(1, len(parts) - 1)] or parts[0]
    known = _CATEGORIES.get(name_key("".join(parts[:2]))) or _CATEGORIES.get(name_key(part))
    return known or snake_case(part).upper() or "UNKNOWN"
