"""Argoverse 2 Sensor logs. Only the poses are required."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecap.errors import InputError
from drivecap.scene import SE3, STEP_S, Camera, Footage, Poses, Scene, Tracks
from drivecap.scene.geometry import forward_axis
from drivecap.scene.tracks import clock
from drivecap.sources.arrow import codes, floats, read_columns
from drivecap.sources.av2_map import read_map
from drivecap.sources.images import ImageSequence
from drivecap.sources.limits import check_duration

POSES = "city_SE3_egovehicle.feather"
ANNOTATIONS = "annotations.feather"
SYNTHETIC_MARK = "synthetic.json"
CENTER_AHEAD_OF_AXLE_M = 1.42

QUATERNION = ("qw", "qx", "qy", "qz")
TRANSLATION = ("tx_m", "ty_m", "tz_m")
SIZE = ("length_m", "width_m", "height_m")
INTRINSICS = ("width_px", "height_px", "fx_px", "fy_px", "cx_px", "cy_px")


def is_sensor_log(names: set[str]) -> bool:
    return POSES in names or ANNOTATIONS in names


def sensor_files(folder: Path) -> list[Path]:
    patterns = ("*.feather", "map/log_map_archive_*.json", "calibration/*.feather", "sensors/cameras/*/*.jpg")
    return [path for pattern in patterns for path in folder.glob(pattern)]


def read_sensor_log(folder: Path, log_id: str) -> Scene:
    pose_table = read_columns(folder / POSES, ("timestamp_ns", *QUATERNION, *TRANSLATION))
    boxes = None
    if (folder / ANNOTATIONS).exists():
        required = ("timestamp_ns", "track_uuid", "category", *SIZE, *QUATERNION, *TRANSLATION)
        boxes = read_columns(folder / ANNOTATIONS, required)
    if not len(pose_table):
        raise InputError(f"{POSES} has no rows")
    zero_ns = int(
        (boxes if boxes is not None and len(boxes) else pose_table)["timestamp_ns"].to_numpy().min()
    )
    poses = _poses(pose_table, zero_ns)
    if poses.time_s[-1] < 0 or (
        boxes is not None and len(boxes) and poses.time_s[0] > _times_s(boxes, zero_ns).max()
    ):
        raise InputError(f"the times in {POSES} and {ANNOTATIONS} do not overlap")
    duration_s = check_duration(float(poses.time_s[-1]))
    ego = Tracks.of_ego(poses, clock(duration_s), CENTER_AHEAD_OF_AXLE_M)
    return Scene(
        log_id,
        duration_s,
        poses=poses,
        ego=ego,
        tracks=None if boxes is None else _tracks(boxes, zero_ns, poses, ego),
        lanes=read_map(folder / "map"),
        cameras=_cameras(folder / "calibration"),
        footage=_footage(folder / "sensors" / "cameras", zero_ns),
        synthetic=(folder / SYNTHETIC_MARK).exists(),
    )


def _times_s(table: pa.Table, zero_ns: int) -> np.ndarray:
    # Subtract as integers: a float cannot hold a nanosecond timestamp.
    return (table["timestamp_ns"].to_numpy() - zero_ns) / 1e9


def _poses(table: pa.Table, zero_ns: int) -> Poses:
    time_s, values = _times_s(table, zero_ns), floats(table, QUATERNION + TRANSLATION)
    known = np.isfinite(values).all(axis=1) & values[:, :4].any(axis=1)
    if not known.any():
        raise InputError(f"{POSES} holds no valid pose")
    time_s, first = np.unique(time_s[known], return_index=True)
    values = values[known][first]
    return Poses(time_s, values[:, :4], values[:, 4:])


def _tracks(table: pa.Table, zero_ns: int, poses: Poses, ego: Tracks) -> Tracks:
    time_s, values = _times_s(table, zero_ns), floats(table, QUATERNION + TRANSLATION + SIZE)
    ids, track = codes(table, "track_uuid")
    category_names, category = codes(table, "category")
    ticks = np.rint(time_s / STEP_S).astype(int)
    # A box is placed by the ego's pose, so it is unknown wherever that is.
    posed = np.append(ego.valid[0], False)[np.minimum(ticks, len(ego.time_s))]
    keep = posed & np.isfinite(values.sum(axis=1)) & (category_names != "EGO_VEHICLE")[category]
    if not keep.all():
        time_s, values, track, category = time_s[keep], values[keep], track[keep], category[keep]
    used, first, track = np.unique(track, return_index=True, return_inverse=True)
    sweeps_s, sweep = np.unique(time_s, return_inverse=True)
    city_SE3_ego = poses.at(sweeps_s)[sweep]
    forward = city_SE3_ego.rotate(forward_axis(values[:, :4]))
    return Tracks.from_samples(
        ego.time_s,
        ids=ids[used],
        categories=category_names[category[first]],
        size_m=values[first, 7:],
        track=track,
        time_s=time_s,
        center_m=city_SE3_ego.apply(values[:, 4:7]),
        heading_rad=np.arctan2(forward[:, 1], forward[:, 0]),
    )


def _cameras(folder: Path) -> dict[str, Camera]:
    if not (folder / "intrinsics.feather").exists():
        return {}
    lenses = read_columns(folder / "intrinsics.feather", ("sensor_name", *INTRINSICS))
    mounts = read_columns(
        folder / "egovehicle_SE3_sensor.feather", ("sensor_name", *QUATERNION, *TRANSLATION)
    )
    ego_SE3_sensor = SE3.from_quaternion(floats(mounts, QUATERNION), floats(mounts, TRANSLATION))
    row = {name: index for index, name in enumerate(mounts["sensor_name"].to_pylist())}
    return {
        name: Camera(int(width), int(height), fx, fy, cx, cy, ego_SE3_sensor[row[name]])
        for name, (width, height, fx, fy, cx, cy) in zip(
            lenses["sensor_name"].to_pylist(), floats(lenses, INTRINSICS), strict=True
        )
        if name in row
    }


def _footage(folder: Path, zero_ns: int) -> dict[str, Footage]:
    return {
        camera.name: ImageSequence(camera, zero_ns)
        for camera in sorted(folder.glob("*/"))
        if next(camera.glob("[0-9]*.jpg"), None)
    }
