"""The plain source's calibration table and videos."""

from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import FRONT_CAMERA, SE3, Camera, Footage
from drivecap.scene.geometry import euler_quaternion
from drivecap.scene.scene import FRONT
from drivecap.sources.conventions import INTRINSICS
from drivecap.sources.limits import MAX_LOG_DURATION_S
from drivecap.sources.plain.angles import ANGLE_COLUMNS, read_angles, read_quaternions
from drivecap.sources.plain.tables import POSITION_COLUMNS
from drivecap.sources.tables import Table, read_table, snake_case
from drivecap.sources.videos import VideoFile

# How a level camera that looks straight ahead sits in the ego frame.
LOOKING_AHEAD = FRONT_CAMERA.ego_SE3_camera.rotation

_COLUMNS = {
    "camera": ("sensor_name", "camera_name", "name"),
    **{name: (name.removesuffix("_px"),) for name in INTRINSICS},
    **POSITION_COLUMNS,
    **ANGLE_COLUMNS,
    "video_start_s": ("video_start",),
}
_FRONT_NAMES = ("", "video", "front", "front_center", "front_camera", "camera_front", "cam_front")


def read_cameras(
    path: Path | None, videos: list[Path], first_pose_s: float, zero_s: float, duration_s: float
) -> tuple[dict[str, Camera], dict[str, Footage]]:
    """Return calibration and footage by camera name.

    `first_pose_s` and `zero_s` are on the clock of the log's tables.
    """
    cameras: dict[str, Camera] = {}
    starts_s: dict[str, float] = {}
    names: list[str] = []
    if path:
        table = read_table(path, _COLUMNS, (), typed=True)
        names = [_camera_name(name) for name in table.text("camera")]
        repeated = np.array([name in names[:row] for row, name in enumerate(names)])
        if "camera" in table:
            table.refuse(repeated, "camera", "which an earlier row has too")
        elif repeated.any():
            table.require(["camera"])
        if "video_start_s" in table:
            start_s = table.seconds("video_start_s") - zero_s
            apart = (start_s > duration_s) | (start_s < -MAX_LOG_DURATION_S)
            table.refuse(apart, "video_start_s", "which is outside the log; give it on the poses' clock")
            starts_s = {name: s for name, s in zip(names, start_s, strict=True) if not np.isnan(s)}
        if "video_start_s" not in table or any(name in table for name in INTRINSICS):
            cameras = dict(zip(names, _cameras(table), strict=True))

    video_names = [_camera_name(video.stem) for video in videos]
    if len(set(video_names)) < len(videos):
        raise InputError(f"two of {', '.join(video.name for video in videos)} are for one camera; keep one")
    if len(videos) == 1 and video_names[0] not in names:
        video_names = names if len(names) == 1 else [FRONT]
    footage: dict[str, Footage] = {
        name: VideoFile(video, float(starts_s.get(name, first_pose_s - zero_s)))
        for name, video in zip(video_names, videos, strict=True)
    }
    if len({*names, *footage}) == 1 and all(_looks_ahead(camera) for camera in cameras.values()):
        # The only camera is the front one, whatever it is called.
        cameras = dict(zip([FRONT], cameras.values(), strict=False))
        footage = dict(zip([FRONT], footage.values(), strict=False))
    return cameras, footage


def _camera_name(typed: str) -> str:
    return FRONT if snake_case(typed) in _FRONT_NAMES else snake_case(typed)


def _looks_ahead(camera: Camera) -> bool:
    return bool(camera.ego_SE3_camera.rotation[0, 2] > 0.9)


def _cameras(table: Table) -> list[Camera]:
    table.require(INTRINSICS[:3])
    width, height, fx, fy, cx, cy = map(table.numbers, INTRINSICS)
    fy = np.where(np.isnan(fy), fx, fy)
    cx, cy = np.where(np.isnan(cx), width / 2, cx), np.where(np.isnan(cy), height / 2, cy)
    for name, values in zip(INTRINSICS[:2], (width, height), strict=True):
        table.refuse(~(values >= 16) | (values % 1 != 0), name, "but must be a whole number of pixels")
    for name, values in (("fx_px", fx), ("fy_px", fy)):
        table.refuse(~(values > width / 20), name, "but must be a focal length in pixels")

    mount_m = np.column_stack([table.numbers(name) for name in POSITION_COLUMNS])
    mount_m = np.where(np.isnan(mount_m), FRONT_CAMERA.ego_SE3_camera.translation_m, mount_m)
    for name, values in zip(POSITION_COLUMNS, mount_m.T, strict=True):
        table.refuse(np.abs(values) > 20, name, "but must be in meters from the rear axle")
    if "qw" in table:
        quaternion = read_quaternions(table)
        table.refuse(np.isnan(quaternion).any(axis=1), "qw", "and the row needs all of qw, qx, qy and qz")
        mounts = SE3.from_quaternion(quaternion, mount_m)
    else:
        turned = SE3.from_quaternion(euler_quaternion(np.nan_to_num(read_angles(table))), mount_m)
        mounts = SE3(turned.rotation @ LOOKING_AHEAD, mount_m)
    return [
        Camera(int(width[row]), int(height[row]), fx[row], fy[row], cx[row], cy[row], mounts[row])
        for row in range(len(table))
    ]
