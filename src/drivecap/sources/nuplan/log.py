"""A nuPlan log: the car's poses, and the boxes at each lidar sweep."""

import re
import sqlite3
from contextlib import suppress
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import SE3, Poses, Scene, Tracks, TrackSamples
from drivecap.scene.world import Route, WallClock
from drivecap.sources.nuplan.cameras import find_pictures, read_cameras
from drivecap.sources.nuplan.database import opened
from drivecap.sources.nuplan.map import parse_map
from drivecap.sources.parts.categories import category_of
from drivecap.sources.parts.gps import Projection
from drivecap.sources.parts.maps import lanes_near
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.parts.tracks import ego_track, sizes_or_typical_m
from drivecap.sources.reader import DatasetReader

# nuPlan's origin is the middle of the rear axle, which is a wheel's radius above ours.
_EGO_SE3_AXLE = SE3(np.eye(3), np.array([0.0, 0.0, 0.35]))
_LOG_NAME = re.compile(r"\d{4}(\.\d\d){5}_veh-\d+_\d+_\d+")
_SCHEMA_BYTES = 1 << 18
# The standard layout has `maps` three folders above a log's, and `sensor_blobs` two.
_FOLDERS_SEARCHED = 4
_CATEGORIES = {"czone_sign": "SIGN", "generic_object": "UNKNOWN"}
_LONGEST_CAR_M = 7.0
_RIDING_MPS = 1.5
_BOXES_PER_BATCH = 50_000


class LogReader(DatasetReader):
    """The reader of one `.db` file, which counts as a dataset of one log, since other databases hold none."""

    name = "nuplan"

    def claims_file(self, name: str) -> bool:
        """Claim a file that ends in `.db`."""
        return name.lower().endswith(".db")

    def members(self, path: Path) -> list[str]:
        """Return the name that the log gives itself, or nothing if the file is not nuPlan's."""
        if not _is_log(path):
            return []
        with opened(path) as database:
            return [_log_row(database)[0] or path.stem]

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the log from its first lidar sweep to its last. The poses reach a second further each way."""
        with opened(path) as database:
            zero_us, last_us = _span_us(database)
            duration_s = (last_us - zero_us) / 1e6
            poses = checked_poses(_poses(database, zero_us), path)
            ego = ego_track(poses, duration_s)
            if not ego.valid.any():
                raise InputError("the times of its poses and of its lidar sweeps do not overlap")
            tracks = _tracks(database, zero_us, ego.time_s)
            cameras, footage = read_cameras(database, _find_blobs(path), zero_us, _EGO_SE3_AXLE)
            map_file = _find_map(path, database)
            route = _route(database, poses)
        return Scene(
            log_id,
            duration_s,
            poses=poses,
            ego=ego,
            tracks=tracks,
            lanes=lanes_near(ego, map_file, parse_map, is_streamed=True),
            cameras=cameras,
            footage=footage,
            clock_start_s=zero_us / 1e6,
            wall_clock=WallClock.of_unix(zero_us / 1e6),
            route=route,
        )

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the log, its city's map and its pictures."""
        files = [path]
        # Reading a damaged log names the cause.
        with suppress(InputError), opened(path) as database:
            files += filter(None, [_find_map(path, database)])
            for pictures in find_pictures(database, _find_blobs(path)).values():
                files += pictures
        return files

    def is_streamed(self, name: str) -> bool:
        """Return true, since SQLite reads only the pages that it needs."""
        return True

    def stated_split(self, path: Path, member: str) -> str | None:
        """Return the split that the log's folder is named for, such as `val` or `train_boston`."""
        split = path.parent.name.lower().partition("_")[0]
        return split if split in ("train", "val", "test") else None


def _is_log(path: Path) -> bool:
    """Tell a log from other databases. A damaged one is known by its name or by what is left of it."""
    try:
        with opened(path) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return {"ego_pose", "lidar_pc"} <= tables or bool(_LOG_NAME.match(path.name))
    except InputError:
        with suppress(OSError), path.open("rb") as file:
            if b"lidar_pc" in file.read(_SCHEMA_BYTES):
                return True
        return bool(_LOG_NAME.match(path.name))


def _log_row(database: sqlite3.Connection) -> tuple[str, str]:
    """Return the log's name and the name of its map."""
    name, city = database.execute("SELECT logfile, map_version FROM log").fetchone() or ("", "")
    return str(name or ""), str(city or "")


def _span_us(database: sqlite3.Connection) -> tuple[int, int]:
    for table in ("lidar_pc", "ego_pose"):
        query = f"SELECT min(timestamp), max(timestamp) FROM {table} WHERE typeof(timestamp) = 'integer'"
        first_us, last_us = database.execute(query).fetchone()
        if first_us is not None:
            return first_us, last_us
    raise InputError("its table ego_pose has no rows")


def _numbers(rows: list, width: int, table: str) -> np.ndarray:
    """Return rows as an array, with NaN for NULL."""
    try:
        return np.array(rows, dtype=float).reshape(-1, width)
    except ValueError as error:
        raise InputError(f"its table {table} holds something other than numbers") from error


def _route(database: sqlite3.Connection, poses: Poses) -> Route | None:
    """Return the poses on Earth, if the log names their UTM zone by its EPSG code."""
    with suppress(sqlite3.OperationalError):
        (code,) = database.execute("SELECT epsg FROM ego_pose").fetchone()
        if isinstance(code, int) and code // 100 in (326, 327) and 1 <= code % 100 <= 60:
            return Projection(code % 100, is_south=code > 32700).route(poses)
    return None


def _poses(database: sqlite3.Connection, zero_us: int) -> Poses:
    query = "SELECT (timestamp - ?) / 1e6, qw, qx, qy, qz, x, y, z FROM ego_pose"
    values = _numbers(database.execute(query, [zero_us]).fetchall(), 8, "ego_pose")
    values = values[np.isfinite(values).all(axis=1) & values[:, 1:5].any(axis=1)]
    if not len(values):
        raise InputError("its table ego_pose holds no valid pose")
    values = values[np.unique(values[:, 0], return_index=True)[1]]
    city_SE3_ego = SE3.from_quaternion(values[:, 1:5], values[:, 5:]).compose(_EGO_SE3_AXLE.inverse())
    return Poses(values[:, 0], values[:, 1:5], city_SE3_ego.translation_m)


def _tracks(database: sqlite3.Connection, zero_us: int, ticks_s: np.ndarray) -> Tracks | None:
    """Return the road users, or None if the log has no sweeps. Boxes are already in the city's frame."""
    if not database.execute("SELECT 1 FROM lidar_pc").fetchone():
        return None
    query = """
        SELECT lower(hex(track.token)), category.name, length, width, height
        FROM track LEFT JOIN category ON category.token = category_token
    """
    rows = database.execute(query).fetchall()
    number = {row[0]: index for index, row in enumerate(rows)}
    size_m = _numbers([row[2:] for row in rows], 3, "track")
    fastest_mps = np.zeros(len(rows))
    samples = TrackSamples()
    query = """
        SELECT lower(hex(track_token)), (timestamp - ?) / 1e6, x, y, z, yaw, vx, vy
        FROM lidar_box JOIN lidar_pc ON lidar_pc.token = lidar_pc_token
    """
    cursor = database.execute(query, [zero_us])
    while batch := cursor.fetchmany(_BOXES_PER_BATCH):
        batch = [box for box in batch if box[0] in number]
        track = np.array([number[box[0]] for box in batch], dtype=int)
        values = _numbers([box[1:] for box in batch], 7, "lidar_box")
        samples.add(track=track, time_s=values[:, 0], center_m=values[:, 1:4], heading_rad=values[:, 4])
        np.fmax.at(fastest_mps, track, np.hypot(values[:, 5], values[:, 6]))
    categories = [_category(row[1], size_m[index, 0], fastest_mps[index]) for index, row in enumerate(rows)]
    return samples.to_tracks(
        ticks_s,
        ids=np.array([row[0] for row in rows], dtype=object),
        categories=np.array(categories, dtype=object),
        size_m=sizes_or_typical_m(categories, size_m),
    )


def _category(name: str | None, length_m: float, fastest_mps: float) -> str:
    """Return our category. nuPlan has one class for all vehicles, and one for bicycles, ridden or not."""
    if name == "vehicle" and length_m > _LONGEST_CAR_M:
        return "LARGE_VEHICLE"
    if name == "bicycle" and fastest_mps > _RIDING_MPS:
        return "BICYCLIST"
    return _CATEGORIES.get(name or "") or category_of(str(name or ""))


def _find_blobs(path: Path) -> Path | None:
    folders = (folder / "sensor_blobs" for folder in path.parents[:_FOLDERS_SEARCHED])
    return next((folder for folder in folders if folder.is_dir()), None)


def _find_map(path: Path, database: sqlite3.Connection) -> Path | None:
    """Return the newest version of the log's map, from the nearest folder of maps that has one."""
    city = _log_row(database)[1]
    if not re.fullmatch(r"[\w-]+", city):
        return None
    for folder in path.parents[:_FOLDERS_SEARCHED]:
        found = [
            file for name in ("maps", "nuplan-maps-v1.0") for file in folder.glob(f"{name}/{city}/*/map.gpkg")
        ]
        if found:
            return max(found, key=lambda file: [int(part) for part in re.findall(r"\d+", file.parent.name)])
    return None
