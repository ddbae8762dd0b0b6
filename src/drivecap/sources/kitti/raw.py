"""KITTI's raw drives. Only the OXTS packets and their times are required."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import Footage, Scene
from drivecap.scene.world import Route, WallClock
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.kitti.calibration import CAMERA_NAMES, RAW_FILES, camera_folders, read_raw_calibration
from drivecap.sources.kitti.labels import TRACKLETS, read_tracklets, with_labels
from drivecap.sources.kitti.motion import OXTS_VALUES, oxts_poses
from drivecap.sources.kitti.pictures import RetimedVideo, numbered_pictures, picture_footage
from drivecap.sources.kitti.text import NO_TIME, read_rows, read_stamps_ns
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.parts.tracks import ego_track
from drivecap.sources.reader import Reader

_BESIDE_OXTS = {TRACKLETS, "velodyne_points/", *(f"image_0{number}/" for number in CAMERA_NAMES)}


class RawDriveReader(Reader):
    """The reader of the folder of one drive, such as `2011_09_26_drive_0005_sync`."""

    name = "kitti_raw"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has `oxts`, either alone or with another part of a drive."""
        return names == {"oxts/"} or ("oxts/" in names and not names.isdisjoint(_BESIDE_OXTS))

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the drive. Its time 0 is the first OXTS packet."""
        stamps_ns = read_stamps_ns(path / "oxts" / "timestamps.txt")
        frames, packets = _read_packets(path / "oxts" / "data", stamps_ns)
        zero_ns = int(stamps_ns[frames].min())
        frame_s = np.full(len(stamps_ns), np.nan)
        frame_s[frames] = (stamps_ns[frames] - zero_ns) / 1e9
        time_s, rising = np.unique(frame_s[frames], return_index=True)
        duration_s = float(time_s[-1])
        poses = checked_poses(oxts_poses(time_s, packets[rising]), path)
        ego = ego_track(poses, duration_s)
        ego_SE3_lidar, cameras = read_raw_calibration(_calibration_folder(path))
        footage = _footage(path, zero_ns)
        scene = Scene(log_id, duration_s, poses, ego, footage=footage, clock_start_s=zero_ns / 1e9)
        route = Route.of(time_s, *packets[rising, :2].T)
        # KITTI's stamps name no zone.
        scene = replace(scene, wall_clock=WallClock.of_unix(zero_ns / 1e9, is_utc=False), route=route)
        # An extract's pictures are not rectified, and its frames are not the ones that tracklets count.
        if path.name.endswith("_extract"):
            return scene
        if (path / TRACKLETS).exists():
            scene = with_labels(scene, read_tracklets(path / TRACKLETS, len(frame_s)), frame_s, ego_SE3_lidar)
        return replace(scene, cameras=cameras)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the packets, the tracklets, every camera's pictures, and the date's calibration."""
        patterns = self.patterns(set(), list(CAMERA_NAMES.values()))
        in_drive = [file for pattern in patterns for file in path.glob(pattern) if file.is_file()]
        return [*in_drive, *(_calibration_folder(path) / name for name in RAW_FILES)]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the packets, the tracklets, the calibration and the pictures of `cameras`."""
        folders = camera_folders(cameras)
        pictures = [f"{folder}/{pattern}" for folder in folders for pattern in ("*.*", "data/*.*")]
        return ["oxts/timestamps.txt", "oxts/data/*.txt", TRACKLETS, *RAW_FILES, *pictures]

    def is_streamed(self, name: str) -> bool:
        """Return whether the file is a video, which is decoded a frame at a time."""
        return is_video(name)


def _calibration_folder(drive: Path) -> Path:
    """Return the drive's folder if it has calibration, and else the date's, even through a link."""
    folders = (drive, drive.parent, drive.resolve().parent)
    return next((folder for folder in folders if any((folder / name).exists() for name in RAW_FILES)), drive)


def _read_packets(folder: Path, stamps_ns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of the frames that have both a time and a packet, and those packets."""
    paths = {int(path.stem): path for path in folder.glob("*.txt") if path.stem.isdecimal()}
    if not paths:
        raise InputError("oxts/data holds no packets")
    if max(paths) + 1 != len(stamps_ns):
        raise InputError(
            f"oxts/timestamps.txt has {len(stamps_ns)} times and oxts/data has {max(paths) + 1} frames, "
            "so one of them is cut short"
        )
    frames = [frame for frame in sorted(paths) if stamps_ns[frame] != NO_TIME]
    return np.array(frames), np.array([read_rows(paths[frame], OXTS_VALUES)[0] for frame in frames])


def _footage(drive: Path, zero_ns: int) -> dict[str, Footage]:
    footage: dict[str, Footage] = {}
    for number, name in CAMERA_NAMES.items():
        folder = drive / f"image_0{number}"
        pictures = numbered_pictures(folder / "data")
        video = min((path for path in folder.glob("*") if is_video(path.name)), default=None)
        if pictures or video:
            stamps_ns = read_stamps_ns(folder / "timestamps.txt")
            taken_s = np.where(stamps_ns == NO_TIME, np.inf, (stamps_ns - zero_ns) / 1e9)
            if pictures:
                footage[name] = picture_footage(pictures, taken_s)
            elif video:
                footage[name] = RetimedVideo(video, taken_s)
    return footage
