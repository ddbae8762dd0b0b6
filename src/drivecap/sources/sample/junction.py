"""A synthetic crossroads with its traffic, as a camera on a pole sees it.

Places on the ground are complex numbers, east + i north, in meters from the middle of the junction.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from drivecap.rendering.driver_view import RenderStyle, Solid
from drivecap.scene import SE3, Camera, LaneGraph, Polylines, Poses, Scene, Tracks
from drivecap.scene.geometry import stations_m
from drivecap.scene.tracks import clock
from drivecap.sources.sample.drives import BODIES, PAINTS

DURATION_S = 40.0
ARMS = {"north": 1j, "east": 1 + 0j, "south": -1j, "west": -1 + 0j}
LANE_M = 3.5
CORNER_M = 7.0  # from the middle to where the arms begin
_ARM_M = 150.0
_TURNING_MPS = 5.5
_GENTLE_MPS2 = 1.5
# It stands in the southwest, and looks at the middle.
CAMERA = Camera(
    *(960, 540, 850.0, 850.0, 480.0, 270.0),
    SE3(Rotation.from_euler("xz", (-104, -45), degrees=True).as_matrix(), np.array([-29.0, -29.0, 11.0])),
)


class Trip(NamedTuple):
    """One vehicle's way through the junction."""

    time_s: float  # when it is halfway
    origin: str
    destination: str
    speed_mps: float  # on the arms; it slows for a turn
    body: str
    color: str

    @property
    def category(self) -> str:
        """Its category in tables of tracks."""
        return BODIES[self.body][0]


# The two roads take turns, but the red car does not wait for its turn.
# All are cars, since the road detector mostly misses a drawn bus or truck that is this near.
TRIPS = (
    Trip(3.0, "west", "east", 10.0, "sedan", "blue"),
    Trip(4.4, "east", "west", 9.0, "suv", "white"),
    Trip(8.0, "west", "south", 9.0, "sedan", "yellow"),
    Trip(11.0, "east", "west", 8.0, "suv", "orange"),
    Trip(13.5, "west", "east", 11.0, "sedan", "gray"),
    Trip(16.0, "east", "north", 9.0, "sedan", "green"),
    Trip(18.5, "west", "east", 10.0, "suv", "white"),
    Trip(19.9, "south", "north", 12.0, "sedan", "red"),
    Trip(23.0, "north", "south", 9.0, "sedan", "gray"),
    Trip(25.5, "north", "south", 8.0, "suv", "yellow"),
    Trip(28.5, "south", "west", 9.0, "sedan", "blue"),
    Trip(31.5, "west", "north", 9.0, "sedan", "orange"),
    Trip(34.5, "east", "west", 10.0, "sedan", "white"),
    Trip(37.0, "west", "east", 11.0, "sedan", "green"),
)


def build_junction() -> tuple[Scene, RenderStyle]:
    """Play out the trips, and return their scene with the look in which to draw it."""
    time_s = clock(DURATION_S)
    ids = np.array([f"{number:02d}" for number in range(len(TRIPS))], dtype=object)
    place_m = np.array([_places_m(trip, time_s) for trip in TRIPS])
    size_m = np.array([BODIES[trip.body][1] for trip in TRIPS])
    tracks = Tracks(
        time_s,
        ids,
        np.array([trip.category for trip in TRIPS], dtype=object),
        size_m,
        np.dstack([place_m.real, place_m.imag, size_m[:, 2:] / 2 + 0 * time_s]),
        np.angle(np.gradient(place_m, axis=1)),
        np.abs(place_m) < _ARM_M - CORNER_M,
    )
    # The camera is mounted on an ego that stands at the origin and is not drawn.
    poses = Poses.level(time_s, np.zeros((len(time_s), 2)), 0 * time_s, 0)
    look = RenderStyle(
        ground=(112, 140, 88),
        road=(98, 98, 102),
        bodies={name: (trip.body, PAINTS[trip.color]) for name, trip in zip(ids, TRIPS, strict=True)},
        scenery=_scenery(),
    )
    return Scene("junction", DURATION_S, poses, tracks=tracks, lanes=_lanes(), synthetic=True), look


def _places_m(trip: Trip, time_s: np.ndarray) -> np.ndarray:
    """Return where a vehicle is at each time. It keeps to the right."""
    inward, outward = -ARMS[trip.origin], ARMS[trip.destination]
    entry_m, exit_m = inward * (-CORNER_M - 0.5j * LANE_M), outward * (CORNER_M - 0.5j * LANE_M)
    is_turn = inward != outward
    corner_m = -0.5j * LANE_M * (inward + outward * is_turn)
    share = np.linspace(0, 1, 41)
    bend_m = (1 - share) ** 2 * entry_m + 2 * share * (1 - share) * corner_m + share**2 * exit_m
    arm_m = np.arange(0.5, _ARM_M, 0.5)
    path_m = np.concatenate([entry_m - inward * arm_m[::-1], bend_m, exit_m + outward * arm_m])
    slowest_mps = _TURNING_MPS if is_turn else trip.speed_mps
    speed_mps = np.sqrt(slowest_mps**2 + 2 * _GENTLE_MPS2 * (np.abs(path_m) - CORNER_M).clip(0))
    reached_s = np.cumsum(np.diff(stations_m(_xy(path_m)), prepend=0) / speed_mps.clip(0, trip.speed_mps))
    return np.interp(time_s - trip.time_s, reached_s - reached_s[len(path_m) // 2], path_m)


def _xy(places_m: np.ndarray) -> np.ndarray:
    return np.stack([places_m.real, places_m.imag], axis=-1)


def _lanes() -> LaneGraph:
    """Return a lane into and one out of each arm, with the pavement between them. It serves only to draw."""
    arms = np.array(list(ARMS.values()))[:, None]
    along_m = np.array([CORNER_M, _ARM_M])
    middles_m = [*(arms * along_m), *(arms * along_m[::-1])]
    edges_m = [*(arms * (along_m - 1j * LANE_M)), *(arms * (along_m[::-1] + 1j * LANE_M))]
    quarter = np.exp(1j * np.linspace(-np.pi / 2, -np.pi, 7))
    kerbs_m = arms * (CORNER_M * (1 + 1j) + (CORNER_M - LANE_M) * quarter)
    count = len(edges_m)
    return LaneGraph(
        ids=np.arange(count),
        left=Polylines.of([_xy(each) for each in middles_m]),
        right=Polylines.of([_xy(each) for each in edges_m]),
        left_marks=np.repeat(np.array(["DASHED_WHITE", "NONE"], dtype=object), len(arms)),
        right_marks=np.full(count, "SOLID_WHITE", dtype=object),
        lane_types=np.full(count, "VEHICLE", dtype=object),
        in_junction=np.zeros(count, bool),
        left_neighbors=np.full(count, -1),
        right_neighbors=np.full(count, -1),
        successions=np.zeros((0, 2), int),
        crossings=Polylines.of([]),
        drivable_areas=Polylines.of([_xy(kerbs_m[::-1].ravel())]),
    )


def _scenery() -> list[Solid]:
    houses = ((20, 20, (176, 112, 88)), (42, 17, (205, 195, 175)), (17, 42, (140, 146, 156)))
    trees = ((9, 30), (31, 9))
    return [
        *(Solid("building", color, (x_m, y_m), 0, (14, 14, 9)) for x_m, y_m, color in houses),
        *(Solid("tree", (50, 110, 45), place_m, 0, (3.5, 3.5, 6)) for place_m in trees),
    ]
