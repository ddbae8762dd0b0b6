"""A plain log's calibration table, and the pairing of its cameras with their footage."""

import glob
import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import FRONT_CAMERA, SE3, Camera, Footage
from drivecap.scene.camera import LOOKING_AHEAD
from drivecap.scene.geometry import euler_quaternion
from drivecap.scene.scene import FRONT
from drivecap.sources.conventions import INTRINSICS
from drivecap.sources.decoding.cameras import cameras_of_log_video
from drivecap.sources.decoding.images import PICTURE_SUFFIXES
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.decoding.sequences import HOW_TO_TIME_PICTURES, have_one_size
from drivecap.sources.limits import MAX_LOG_DURATION_S
from drivecap.sources.plain.angles import ANGLE_COLUMNS, read_angles, read_quaternions
from drivecap.sources.plain.columns import POSITION_COLUMNS
from drivecap.sources.plain.pictures import PictureFolder, picture_folders
from drivecap.sources.tabular.headers import snake_case
from drivecap.sources.tabular.tables import CellTable, read_table
from drivecap.sources.tabular.times import Calendar

_log = logging.getLogger(__name__)

_COLUMNS = {
    "camera": ("sensor_name", "camera_name", "name"),
    **dict.fromkeys(INTRINSICS, ()),
    **POSITION_COLUMNS,
    **ANGLE_COLUMNS,
    "video_start_s": (),
    "rate_hz": ("fps", "rate", "frame_rate", "frame_rate_hz", "framerate", "frames_per_second"),
}
_FRONT_NAMES = ("", "video", "front", "front_center", "front_camera", "camera_front", "cam_front")


def read_cameras(
    path: Path | None,
    videos: list[Path],
    folders: Sequence[PictureFolder],
    first_pose_s: float,
    zero_s: float,
    duration_s: float,
    calendar: Calendar | None = None,
) -> tuple[dict[str, Camera], dict[str, Footage]]:
    """Return calibration and footage by camera name.

    `first_pose_s` and `zero_s` are on the clock of the log's tables, whose times `calendar` has read.
    """
    cameras: dict[str, Camera] = {}
    starts_s: dict[str, float] = {}
    rates_hz: dict[str, float] = {}
    names: list[str] = []
    if path:
        table = read_table(path, _COLUMNS, (), typed=True)
        names = [camera_name(name) for name in table.text("camera")]
        repeated = np.array([name in names[:row] for row, name in enumerate(names)])
        if "camera" in table:
            table.refuse(repeated, "camera", "which an earlier row has too")
        elif repeated.any():
            table.require(["camera"])
        if "video_start_s" in table:
            start_s = table.seconds("video_start_s", calendar) - zero_s
            apart = (start_s > duration_s) | (start_s < -MAX_LOG_DURATION_S)
            table.refuse(apart, "video_start_s", "which is outside the log; give it on the poses' clock")
            starts_s = {name: s for name, s in zip(names, start_s, strict=True) if not np.isnan(s)}
        rates_hz = _rates_hz(table)
        if not ("video_start_s" in table or "rate_hz" in table) or any(name in table for name in INTRINSICS):
            cameras = dict(zip(names, _cameras(table), strict=True))

    video_names = [camera_name(video.stem) for video in videos]
    if len(set(video_names)) < len(videos):
        raise InputError(f"two of {', '.join(video.name for video in videos)} are for one camera; keep one")
    if len(videos) == 1 and video_names[0] not in names:
        video_names = names if len(names) == 1 else [FRONT]
    sources: dict[str, Path | Footage] = dict(zip(video_names, videos, strict=True))
    timed = [folder for folder in folders if folder.has_own_times or rates_hz]
    for folder in folders:
        name = camera_name(folder.name)
        if not videos and len(timed) == 1 and folder is timed[0] and name not in names:
            name = names[0] if len(names) == 1 else FRONT
        try:
            if name in sources:
                raise InputError("its camera has other footage")
            times_s = _picture_times_s(folder, rates_hz.get(name), starts_s.get(name), first_pose_s, zero_s)
            if times_s[0] > duration_s or times_s[-1] < 0:
                raise InputError("its times lie outside the log; give video_start_s in calibration.csv")
            sources[name] = folder.footage(times_s)
        except InputError as error:
            if have_one_size(folder.path, folder.pictures):
                _log.warning("The pictures in %s are left out: %s.", folder.path, error.message.rstrip("."))
    if len({*names, *sources}) == 1 and all(_looks_ahead(camera) for camera in cameras.values()):
        # The only camera is the front one, whatever it is called.
        cameras = dict(zip([FRONT], cameras.values(), strict=False))
        sources = dict(zip([FRONT], sources.values(), strict=False))
        starts_s = dict(zip([FRONT], starts_s.values(), strict=False))
    footage: dict[str, Footage] = {}
    for name, source in sources.items():
        if isinstance(source, Path):
            streams = cameras_of_log_video(source, name, float(starts_s.get(name, first_pose_s - zero_s)))
            footage |= {each: video for each, video in streams.items() if each == name or each not in sources}
        else:
            footage[name] = source
    return cameras, footage


def read_rates(path: Path) -> dict[str, float]:
    """Return, by camera, the pictures a second that a calibration table gives."""
    return _rates_hz(read_table(path, _COLUMNS, (), typed=True))


def picture_files(log: Path, calibration: Path | None) -> list[Path]:
    """Return the files of a log's folders of pictures that have times or a rate."""
    folders = list(picture_folders(log))
    has_rates = False
    with suppress(InputError):  # Reading the log names the cause.
        has_rates = bool(folders and calibration and read_rates(calibration))
    return [file for folder in folders if has_rates or folder.has_own_times for file in folder.files()]


def picture_patterns(names: Collection[str], cameras: Sequence[str]) -> list[str]:
    """Return glob patterns for the pictures of `cameras` and their times, in a log that holds `names`."""
    folders = [name.removesuffix("/") for name in names if name.endswith("/")]
    wanted = [name for name in folders if any(fnmatchcase(camera_name(name), each) for each in cameras)]
    # A lone folder is the front camera, whatever it is called.
    if cameras and len(folders) == 1 and not any(map(is_video, names)):
        wanted = folders
    endings = (*PICTURE_SUFFIXES, *map(str.upper, PICTURE_SUFFIXES), "times*.txt", "times*.csv")
    inside = [f"{glob.escape(name)}/*{ending}" for name in wanted for ending in endings]
    return [*inside, "*times*.txt", "*times*.csv"] if wanted else []


def _rates_hz(table: CellTable) -> dict[str, float]:
    rates_hz = table.numbers("rate_hz")
    if "rate_hz" in table:
        table.refuse((rates_hz <= 0) | (rates_hz > 1000), "rate_hz", "but must be the pictures a second")
    names = map(camera_name, table.text("camera"))
    return {name: float(rate) for name, rate in zip(names, rates_hz, strict=True) if not np.isnan(rate)}


def _picture_times_s(
    folder: PictureFolder, rate_hz: float | None, start_s: float | None, first_pose_s: float, zero_s: float
) -> np.ndarray:
    """Return the pictures' times on the scene's clock. Times that count from 0 start as a video does."""
    times_s = folder.times_s(rate_hz)
    if times_s is None:
        raise InputError(HOW_TO_TIME_PICTURES)
    if start_s is not None:
        return times_s - times_s[0] + start_s
    if times_s[0] == 0 and (not folder.has_own_times or times_s[-1] < first_pose_s):
        return times_s + first_pose_s - zero_s
    return times_s - zero_s


def camera_name(typed: str) -> str:
    """Return the name under which a scene has the camera that a user calls `typed`."""
    return FRONT if snake_case(typed) in _FRONT_NAMES else snake_case(typed)


def _looks_ahead(camera: Camera) -> bool:
    return bool(camera.ego_SE3_camera.rotation[0, 2] > 0.9)


def _cameras(table: CellTable) -> list[Camera]:
    table.require(INTRINSICS[:3])
    width, height, fx, fy, cx, cy = map(table.numbers, INTRINSICS)
    fy = np.where(np.isnan(fy), fx, fy)
    cx = np.where(np.isnan(cx), width / 2, cx)
    cy = np.where(np.isnan(cy), height / 2, cy)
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
