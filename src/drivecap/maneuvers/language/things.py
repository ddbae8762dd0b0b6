"""The names by which a query asks for road users and other things, and the categories of each."""

from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS, ROAD_USERS, VEHICLES
from drivecap.sources.parts.categories import KNOWN_CATEGORIES
from drivecap.sources.tabular.headers import snake_case

EGO, OBJECT, SCENE = "ego", "object", "scene"
_ROADWORKS = ("CONSTRUCTION_CONE", "CONSTRUCTION_BARREL", "CONSTRUCTION", "CZONE_SIGN")
GROUPS = {
    "vehicle": VEHICLES,
    "road_user": ROAD_USERS,
    "car": {"REGULAR_VEHICLE"},
    "truck": {"TRUCK", "BOX_TRUCK", "TRUCK_CAB"},
    "trailer": {"VEHICULAR_TRAILER"},
    "bus": {"BUS", "SCHOOL_BUS", "ARTICULATED_BUS"},
    "motorcycle": {"MOTORCYCLE", "MOTORCYCLIST"},
    "cyclist": CYCLISTS,
    "bicycle": {"BICYCLE", "BICYCLIST", "RIDERLESS_BICYCLE"},
    "pedestrian": PEDESTRIANS,
    "cone": {"CONSTRUCTION_CONE"},
    "barrel": {"CONSTRUCTION_BARREL"},
    "construction_item": {*_ROADWORKS, "MESSAGE_BOARD_TRAILER", "TRAFFIC_LIGHT_TRAILER"},
    "animal": {"ANIMAL", "DOG"},
    "sign": {"SIGN", "STOP_SIGN", "TRAFFIC_SIGN", "CZONE_SIGN", "MOBILE_PEDESTRIAN_CROSSING_SIGN"},
}
THINGS = (EGO, OBJECT, SCENE, *GROUPS, *sorted(KNOWN_CATEGORIES))
# Any source with tracks would have these, if they were there.
COMMON_CATEGORIES = frozenset({"REGULAR_VEHICLE", "TRUCK", "BUS", "MOTORCYCLIST", "BICYCLIST", "PEDESTRIAN"})


def categories_of(name: str) -> frozenset[str]:
    """Return the categories that a name stands for. A name in capitals is that one category alone.

    `ego`, `object` (anything but the ego) and `scene` (the recording as a whole) have none of their own.
    """
    if name in KNOWN_CATEGORIES:
        return frozenset({name})
    key = snake_case(name)
    if key in (EGO, OBJECT, SCENE) or key in GROUPS:
        return frozenset(GROUPS.get(key, ()))
    if key.upper() in KNOWN_CATEGORIES:
        return frozenset({key.upper()})
    if name.isupper() and name.isidentifier():  # a category of the user's own
        return frozenset({name})
    raise ValueError(
        f"{name!r} is not a kind of road user; there are {', '.join(GROUPS)}, and categories such as "
        "BOX_TRUCK"
    )
