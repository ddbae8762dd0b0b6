"""Finding the scenes of nuScenes, and reading one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivecap.errors import InputError
from drivecap.scene import SE3, Camera, Poses, Scene, Tracks
from drivecap.scene.geometry import forward_axis
from drivecap.scene.scene import FRONT
from drivecap.scene.world import WallClock
from drivecap.sources.conventions import EVERY_CAMERA
from drivecap.sources.decoding.images import TimedImages, listed_pictures
from drivecap.sources.nuscenes.map import parse_map
from drivecap.sources.nuscenes.splits import official_split
from drivecap.sources.nuscenes.tables import TABLES, Tables, check_complete, read_tables, scene_names, vectors
from drivecap.sources.parts.categories import category_of
from drivecap.sources.parts.maps import lanes_near
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.parts.tracks import box_tracks, ego_track
from drivecap.sources.reader import DatasetReader

_CAMERAS = {
    "CAM_FRONT": FRONT,
    "CAM_FRONT_LEFT": "ring_front_left",
    "CAM_FRONT_RIGHT": "ring_front_right",
    "CAM_BACK_LEFT": "ring_rear_left",
    "CAM_BACK_RIGHT": "ring_rear_right",
    "CAM_BACK": "ring_rear_center",
}
# These differ from what `category_of` makes of them.
_CATEGORIES = {
    "vehicle.emergency.police": "REGULAR_VEHICLE",
    "vehicle.bus.bendy": "ARTICULATED_BUS",
    "human.pedestrian.personal_mobility": "WHEELED_RIDER",
    "human.pedestrian.stroller": "STROLLER",
    "human.pedestrian.wheelchair": "WHEELCHAIR",
}
_RIDDEN = {"BICYCLE": "BICYCLIST", "MOTORCYCLE": "MOTORCYCLIST"}
_RIDDEN_FROM_M = 10.0
_MAP_FOLDERS = ("maps/expansion", "expansion")


class NuScenesReader(DatasetReader):
    """The reader of the dataset's root, or one folder of tables in it, such as `v1.0-mini`."""

    name = "nuscenes"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder of tables, or one that has a version beside `samples`, `sweeps` or `maps`."""
        has_version = any(name.startswith("v1.0-") and name.endswith("/") for name in names)
        return _holds_tables(names) or (
            has_version and not names.isdisjoint({"samples/", "sweeps/", "maps/"})
        )

    def members(self, path: Path) -> list[str]:
        """Return the name of each scene of each version."""
        for folder in _versions(path):
            check_complete(folder)
        return [name for folder in _versions(path) for name in scene_names(folder)]

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read one scene, from its first keyframe to its last."""
        folder = _version_of(path, member)
        tables = read_tables(folder)
        number = scene_names(folder).index(member)
        keyframes_us = _of_scene(tables.samples, number)["timestamp"].to_numpy()
        if not len(keyframes_us):
            raise InputError("sample.json has no keyframe of this scene")
        zero_us = int(keyframes_us.min())
        duration_s = (int(keyframes_us.max()) - zero_us) / 1e6
        readings = _of_scene(tables.readings, number)
        poses = checked_poses(_poses(readings, zero_us), path / member)
        ego = ego_track(poses, duration_s)
        pictures = _pictures(folder.parent, tables, readings)
        return Scene(
            log_id,
            duration_s,
            poses=poses,
            ego=ego,
            # The test version has the table of annotations, but nothing in it.
            tracks=_tracks(tables, number, zero_us, ego.time_s) if len(tables.boxes) else None,
            lanes=lanes_near(ego, _find_map(folder.parent, tables, number), parse_map),
            cameras=_cameras(tables, readings),
            footage={name: TimedImages.of(times_us, zero_us) for name, times_us in pictures.items()},
            clock_start_s=zero_us / 1e6,
            wall_clock=WallClock.of_unix(zero_us / 1e6),
        )

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the tables of the scene's version, its city's map, and its pictures."""
        files = []
        # Reading a damaged dataset names the cause.
        with suppress(InputError):
            folder = _version_of(path, member)
            files += [folder / f"{name}.json" for name in TABLES]
            tables = read_tables(folder)
            number = scene_names(folder).index(member)
            files += filter(None, [_find_map(folder.parent, tables, number)])
            for pictures in _pictures(folder.parent, tables, _of_scene(tables.readings, number)).values():
                files += pictures
        return files

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the tables, the maps and the pictures of `cameras`."""
        if _holds_tables(names):
            return [f"{name}.json" for name in TABLES]
        channels = [channel for channel, name in _CAMERAS.items() if {name, EVERY_CAMERA} & set(cameras)]
        return [
            *(f"v1.0-*/{name}.json" for name in TABLES),
            *(f"{folder}/*.json" for folder in _MAP_FOLDERS),
            *(f"{folder}/{channel}/*.jpg" for folder in ("samples", "sweeps") for channel in channels),
        ]

    def is_streamed(self, name: str) -> bool:
        """Return whether the file is a table, which is parsed a piece at a time."""
        return Path(name).stem in TABLES

    def stated_split(self, path: Path, member: str) -> str | None:
        """Return the scene's official split."""
        with suppress(InputError):
            return official_split(_version_of(path, member).name, member)
        return None


def _holds_tables(names: set[str]) -> bool:
    return len(names & {"scene.json", "sample.json", "sample_data.json", "calibrated_sensor.json"}) > 2


def _versions(path: Path) -> list[Path]:
    """Return the folders of tables. Trainval comes before mini, whose scenes it also holds."""
    if (path / "calibrated_sensor.json").exists() or (path / "sample_data.json").exists():
        return [path]
    return sorted(path.glob("v1.0-*/"), reverse=True)


def _version_of(path: Path, member: str) -> Path:
    for folder in _versions(path):
        if member in scene_names(folder):
            return folder
    raise InputError("no scene.json lists this scene")


def _of_scene(table: pa.Table, number: int) -> pa.Table:
    return table.filter(pc.equal(table["scene"], number))


def _poses(readings: pa.Table, zero_us: int) -> Poses:
    """Return the pose at each reading. Their origin is the rear axle at road level, as ours is."""
    readings = readings.filter(np.nan_to_num(vectors(readings["rotation"])).any(axis=1))
    if not len(readings):
        raise InputError("sample_data.json has no camera or lidar record with a valid pose for this scene")
    time_us, first = np.unique(readings["timestamp"].to_numpy(), return_index=True)
    readings = readings.take(first)
    return Poses((time_us - zero_us) / 1e6, vectors(readings["rotation"]), vectors(readings["translation"]))


def _tracks(tables: Tables, number: int, zero_us: int, ticks_s: np.ndarray) -> Tracks:
    """Return the road users. A cycle that has a rider in any keyframe counts as ridden throughout."""
    boxes = _of_scene(tables.boxes, number)
    instance = boxes["instance"].to_numpy()
    instances = tables.instances.take(instance)
    names = instances["category"].to_pylist()
    categories = np.array([_CATEGORIES.get(name) or category_of(name) for name in names], object)
    center_m = vectors(boxes["translation"])
    if boxes["ridden"].null_count:  # Without the table of attributes, a cycle that travels has a rider.
        _, first, track = np.unique(instance, return_index=True, return_inverse=True)
        has_rider = np.linalg.norm(center_m - center_m[first[track]], axis=1) > _RIDDEN_FROM_M
    else:
        has_rider = boxes["ridden"].to_numpy()
    ridden = np.isin(instance, instance[has_rider])
    categories[ridden] = [_RIDDEN.get(category, category) for category in categories[ridden]]
    forward = forward_axis(vectors(boxes["rotation"]))
    return box_tracks(
        ticks_s,
        track_ids=instances["token"].to_numpy(),
        categories=categories,
        size_m=vectors(boxes["size"])[:, [1, 0, 2]],  # nuScenes puts the width first
        time_s=(boxes["timestamp"].to_numpy() - zero_us) / 1e6,
        center_m=center_m,
        heading_rad=np.arctan2(forward[:, 1], forward[:, 0]),
    )


def _camera_name(channel: str) -> str:
    return _CAMERAS.get(channel, channel.lower())


def _cameras(tables: Tables, readings: pa.Table) -> dict[str, Camera]:
    cameras = {}
    for reading in readings.take(np.unique(readings["mount"].to_numpy(), return_index=True)[1]).to_pylist():
        (mount,) = tables.mounts.slice(reading["mount"], 1).to_pylist()
        if mount["modality"] != "camera":
            continue
        lens = np.array(mount["camera_intrinsic"], dtype=float)
        pose = SE3.from_quaternion(np.array(mount["rotation"], float), np.array(mount["translation"], float))
        try:
            camera = Camera.from_matrix((reading["width"], reading["height"]), lens.reshape(3, 3), pose)
        except ValueError as error:
            raise InputError(f"the calibration of {mount['channel']} does not describe a camera") from error
        cameras[_camera_name(mount["channel"])] = camera
    return cameras


def _pictures(root: Path, tables: Tables, readings: pa.Table) -> dict[str, dict[Path, int]]:
    """Return each camera's pictures that exist, with their times. Some downloads have only keyframes."""
    readings = readings.filter(pc.equal(tables.mounts["modality"].take(readings["mount"]), "camera"))
    cameras = map(_camera_name, tables.mounts["channel"].take(readings["mount"]).to_pylist())
    names, times_us = (readings[column].to_pylist() for column in ("filename", "timestamp"))
    return listed_pictures(root, zip(cameras, names, times_us, strict=True))


def _find_map(root: Path, tables: Tables, number: int) -> Path | None:
    if (location := tables.scenes["location"][number].as_py()) is None:
        return None
    city = Path(location).name
    files = (root / folder / f"{city}.json" for folder in _MAP_FOLDERS)
    return next((file for file in files if file.is_file()), None)
