"""A drive played out: the scene that its sensors would record, and how it looks."""

import numpy as np

from drivecap.rendering.driver_view import RenderStyle, Solid
from drivecap.scene import FRONT_CAMERA, Poses, Scene, Tracks
from drivecap.scene.geometry import wrap_angle
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import clock
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M
from drivecap.sources.parts.tracks import ego_track
from drivecap.sources.sample.drives import BODIES, PAINTS, PEOPLE, SyntheticDrive
from drivecap.sources.sample.maneuvers import Mover, movers
from drivecap.sources.sample.road import SyntheticRoad
from drivecap.sources.sample.variety import varied_camera, varied_look

IMAGE_SIDE_PX = 768

# light: zenith, horizon, brightness
_SKIES = {
    "day": ((60, 125, 220), (190, 218, 245), 1.0),
    "overcast": ((140, 145, 152), (200, 203, 207), 0.92),
    "dusk": ((55, 60, 125), (250, 160, 95), 0.85),
    "night": ((5, 7, 22), (26, 32, 58), 0.72),
}
_GROUNDS = {"town": (150, 148, 142), "country": (92, 138, 66), "open": (186, 166, 112)}
_WALLS = ((176, 112, 88), (205, 195, 175), (140, 146, 156), (190, 170, 135))


def build_world(drive: SyntheticDrive) -> tuple[Scene, RenderStyle]:
    """Play out a drive, and return its scene with the look in which to draw it."""
    road = SyntheticRoad(drive)
    time_s = clock(drive.duration_s)
    rng = np.random.default_rng(drive.seed)
    ego, *vehicles = movers(drive, road, rng, time_s)
    center_m, heading_rad = _path(road, ego.along_m, ego.left_m)
    poses = Poses.level(time_s, center_m, heading_rad, CENTER_AHEAD_OF_AXLE_M)
    scene = Scene(
        drive.name,
        drive.duration_s,
        poses=poses,
        ego=ego_track(poses, drive.duration_s),
        tracks=_tracks(road, vehicles, time_s),
        lanes=road.lane_graph(),
        cameras={FRONT: varied_camera(rng) if drive.is_varied else FRONT_CAMERA.resized(IMAGE_SIDE_PX)},
        synthetic=True,
    )
    zenith, horizon, brightness = _SKIES[drive.light]
    gray = int(rng.integers(78, 112))
    look = RenderStyle(
        zenith,
        horizon,
        ground=_GROUNDS[drive.setting],
        road=(gray, gray, gray + 4),
        brightness=brightness,
        bodies={vehicle.name: (vehicle.body, PAINTS[vehicle.color]) for vehicle in vehicles},
        scenery=_scenery(drive, road, rng),
    )
    return scene, varied_look(look, road, rng) if drive.is_varied else look


def _path(road: SyntheticRoad, along_m: np.ndarray, left_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    heading_rad = road.heading_rad(along_m) + np.arctan2(np.gradient(left_m), np.gradient(along_m))
    return road.position_m(along_m, left_m), wrap_angle(heading_rad)


def _tracks(road: SyntheticRoad, vehicles: list[Mover], time_s: np.ndarray) -> Tracks:
    vehicles = sorted(vehicles, key=lambda vehicle: vehicle.name)
    positions_m, headings_rad = zip(*(_path(road, v.along_m, v.left_m) for v in vehicles), strict=True)
    size_m = np.array([vehicle.size_m for vehicle in vehicles])
    heights_m = np.broadcast_to(size_m[:, None, 2:] / 2, (len(vehicles), len(time_s), 1))
    return Tracks(
        time_s,
        np.array([vehicle.name for vehicle in vehicles], dtype=object),
        np.array([(BODIES | PEOPLE)[vehicle.body][0] for vehicle in vehicles], dtype=object),
        size_m,
        np.concatenate([np.array(positions_m), heights_m], axis=2),
        np.array(headings_rad),
        np.ones((len(vehicles), len(time_s)), bool),
    )


def _scenery(drive: SyntheticDrive, road: SyntheticRoad, rng: np.random.Generator) -> list[Solid]:
    spacing_m = {"town": 24.0, "country": 16.0, "open": 90.0}[drive.setting]
    solids = []
    for outermost, outward in ((road.lane_numbers[0], -1), (road.lane_numbers[-1], 1)):
        for along_m in np.arange(0, road.end_m, spacing_m):
            along_m += rng.uniform(0, spacing_m / 4)
            if drive.setting == "town":
                shape = "building"
                color = _WALLS[rng.integers(len(_WALLS))]
                size_m = (rng.uniform(12, 17), rng.uniform(8, 12), rng.uniform(7, 18))
            else:
                shape = "tree"
                color = (int(rng.integers(35, 70)), int(rng.integers(95, 135)), 45)
                size_m = (crown_m := rng.uniform(3, 6), crown_m, rng.uniform(6, 11))
            left_m = outermost * drive.lane_width_m + outward * (size_m[1] / 2 + rng.uniform(5, 10))
            x_m, y_m = road.position_m(along_m, left_m)
            # The inside of a corner has no room for what lies beside both of its roads.
            if road.distance_m(np.array([x_m, y_m])) > 0.85 * abs(left_m):
                solids.append(Solid(shape, color, (x_m, y_m), float(road.heading_rad(along_m)), size_m))
    return solids
