"""The sequences of KITTI's tracking benchmark."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene import Poses, Scene
from drivecap.scene.world import Route
from drivecap.sources.kitti.calibration import CAMERA_NAMES, camera_folders, read_tracking_calibration
from drivecap.sources.kitti.labels import read_tracking_labels, with_labels
from drivecap.sources.kitti.motion import OXTS_VALUES, oxts_poses, read_matrix_poses
from drivecap.sources.kitti.pictures import numbered_pictures, picture_footage
from drivecap.sources.kitti.text import read_rows, short_name
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.parts.tracks import ego_track
from drivecap.sources.reader import DatasetReader

# The benchmark has no times, and states 10 Hz. But the lidar, which triggers the cameras, turns more slowly:
# the raw drives' stamps are 0.1033 to 0.1036 s apart.
_PERIOD_S = 0.1035
_USUAL_SIZE_PX = (1242, 375)
_TEXT_FOLDERS = ("oxts", "poses", "calib", "label_02")
_SPLITS = {"training": "train", "testing": "test"}


class TrackingReader(DatasetReader):
    """The reader of a folder such as `training`, in which each sequence has a file in each subfolder."""

    name = "kitti_tracking"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has `label_02` or `oxts`, and another of the benchmark's subfolders."""
        found = {folder for folder in _TEXT_FOLDERS if f"{folder}/" in names}
        return len(found) > 1 and not found.isdisjoint({"label_02", "oxts"})

    def members(self, path: Path) -> list[str]:
        """Return the number of each sequence that has any text file."""
        files = (file for folder in _TEXT_FOLDERS for file in (path / folder).glob("*.txt"))
        return [file.stem for file in files if file.stem.isdecimal()]

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read one sequence. Its time 0 is frame 0."""
        poses = _read_poses(path, member)
        duration_s = float(poses.time_s[-1])
        pictures = _pictures(path, member)
        footage = {name: picture_footage(numbered, poses.time_s) for name, numbered in pictures.items()}
        sound = checked_poses(poses, path / member)
        scene = Scene(log_id, duration_s, sound, ego_track(sound, duration_s), footage=footage)
        if (oxts := path / "oxts" / f"{member}.txt").exists():
            scene = replace(scene, route=Route.of(poses.time_s, *read_rows(oxts, OXTS_VALUES)[:, :2].T))
        labels = path / "label_02" / f"{member}.txt"
        calibration = path / "calib" / f"{member}.txt"
        if not (labels.exists() or calibration.exists()):
            return scene
        ego_SE3_rectified, cameras = read_tracking_calibration(calibration, _picture_size(pictures))
        if labels.exists():
            boxes = read_tracking_labels(labels, len(poses.time_s))
            scene = with_labels(scene, boxes, poses.time_s, ego_SE3_rectified)
        return replace(scene, cameras=cameras)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the sequence's text files and pictures."""
        pictures = (file for numbered in _pictures(path, member).values() for file in numbered.values())
        return [*(path / folder / f"{member}.txt" for folder in _TEXT_FOLDERS), *pictures]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the text files and for the pictures of `cameras`."""
        pictures = (f"{folder}/*/*.*" for folder in camera_folders(cameras))
        return [*(f"{folder}/*.txt" for folder in _TEXT_FOLDERS), *pictures]

    def stated_split(self, path: Path, member: str) -> str | None:
        """Return `train` for the folder `training`, and `test` for `testing`."""
        return _SPLITS.get(path.name) or super().stated_split(path, member)


def _read_poses(path: Path, member: str) -> Poses:
    oxts = path / "oxts" / f"{member}.txt"
    matrices = path / "poses" / f"{member}.txt"
    if oxts.exists():
        packets = read_rows(oxts, OXTS_VALUES)
        return oxts_poses(np.arange(len(packets)) * _PERIOD_S, packets)
    if matrices.exists():
        return read_matrix_poses(matrices, _PERIOD_S)
    raise InputError(
        f"the car's poses are missing; they belong in {short_name(oxts)} or {short_name(matrices)}"
    )


def _pictures(path: Path, member: str) -> dict[str, dict[int, Path]]:
    """Return the numbered pictures of each camera that has any."""
    folders = {name: path / f"image_0{number}" / member for number, name in CAMERA_NAMES.items()}
    return {name: numbered for name, folder in folders.items() if (numbered := numbered_pictures(folder))}


def _picture_size(pictures: dict[str, dict[int, Path]]) -> tuple[int, int]:
    """Return the size of the first picture that opens. It differs by a few pixels from date to date."""
    for numbered in pictures.values():
        for path in numbered.values():
            with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
                return picture.size
    return _USUAL_SIZE_PX
