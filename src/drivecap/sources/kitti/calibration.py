"""Where KITTI's sensors sit on the car, in our ego frame, whose origin is the rear axle at road level."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import SE3, Camera
from drivecap.scene.scene import FRONT
from drivecap.sources.conventions import EVERY_CAMERA
from drivecap.sources.kitti.text import parse_numbers, read_lines, short_name

# No file holds this. It is from KITTI's drawing of the car: the IMU sits behind the axle, on the left.
EGO_SE3_IMU = SE3(np.eye(3), np.array([-0.05, 0.32, 0.93]))
# By KITTI's numbers. All four cameras look ahead; the labels were made for the left color one.
CAMERA_NAMES = {2: FRONT, 3: "stereo_front_right", 0: "gray_front_left", 1: "gray_front_right"}
RAW_FILES = ("calib_imu_to_velo.txt", "calib_velo_to_cam.txt", "calib_cam_to_cam.txt")


def camera_folders(cameras: Sequence[str]) -> list[str]:
    """Return the names of the folders that hold the pictures of `cameras`."""
    return [
        f"image_0{number}" for number, name in CAMERA_NAMES.items() if {name, EVERY_CAMERA} & set(cameras)
    ]


def read_raw_calibration(folder: Path) -> tuple[SE3, dict[str, Camera]]:
    """Return `ego_SE3_lidar` and the cameras. Without any file, the lidar is where the drawing has it."""
    if not any((folder / name).exists() for name in RAW_FILES):
        return SE3(np.eye(3), np.array([0.76, 0.0, 1.73])), {}
    imu, lidar, lenses = (_Entries(folder / name) for name in RAW_FILES)
    ego_SE3_lidar = EGO_SE3_IMU.compose(SE3(imu.rotation("R"), imu.matrix((3,), "T")).inverse())
    camera_SE3_lidar = SE3(lidar.rotation("R"), lidar.matrix((3,), "T"))
    ego_SE3_rectified = _rectified(ego_SE3_lidar, camera_SE3_lidar, lenses.rotation("R_rect_00"))
    cameras = {
        name: lenses.camera(f"P_rect_0{number}", lenses.matrix((2,), f"S_rect_0{number}"), ego_SE3_rectified)
        for number, name in CAMERA_NAMES.items()
    }
    return ego_SE3_lidar, cameras


def read_tracking_calibration(path: Path, size_px: tuple[int, int]) -> tuple[SE3, dict[str, Camera]]:
    """Return `ego_SE3_rectified` of camera 0, and the cameras. The file's keys have two spellings."""
    entries = _Entries(path)
    ego_SE3_lidar = EGO_SE3_IMU.compose(entries.transform("Tr_imu_velo", "Tr_imu_to_velo").inverse())
    camera_SE3_lidar = entries.transform("Tr_velo_cam", "Tr_velo_to_cam")
    ego_SE3_rectified = _rectified(ego_SE3_lidar, camera_SE3_lidar, entries.rotation("R_rect", "R0_rect"))
    cameras = {
        name: entries.camera(f"P{number}", np.array(size_px), ego_SE3_rectified)
        for number, name in CAMERA_NAMES.items()
    }
    return ego_SE3_rectified, cameras


def is_rotation(matrix: np.ndarray) -> np.ndarray:
    """Return whether each of (..., 3, 3) matrices is a rotation, to the few digits that a text file keeps."""
    matrix = np.nan_to_num(matrix, posinf=0, neginf=0).clip(-2, 2)
    error = np.abs(matrix @ np.swapaxes(matrix, -1, -2) - np.eye(3)).max(axis=(-2, -1))
    return (error < 0.01) & (np.linalg.det(matrix) > 0)


def _rectified(ego_SE3_lidar: SE3, camera_SE3_lidar: SE3, rectification: np.ndarray) -> SE3:
    return ego_SE3_lidar.compose(SE3(rectification, np.zeros(3)).compose(camera_SE3_lidar).inverse())


class _Entries:
    """A calibration file, each of whose lines is a key and then numbers."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = (text.split() for text in read_lines(path))
        self._lines = {
            words[0].rstrip(":"): (line, words[1:]) for line, words in enumerate(lines, 1) if words
        }

    def matrix(self, shape: tuple[int, ...], *spellings: str) -> np.ndarray:
        """Return the numbers under the first of these keys that the file has."""
        key = next((key for key in spellings if key in self._lines), None)
        if key is None:
            raise InputError(f"{short_name(self._path)} has no line for {spellings[0]}")
        line, words = self._lines[key]
        numbers = np.array(parse_numbers(words, self._path, line))
        if numbers.size != np.prod(shape) or not np.isfinite(numbers).all():
            raise InputError(f"{key} in {short_name(self._path)} needs {np.prod(shape)} numbers")
        return numbers.reshape(shape)

    def rotation(self, *spellings: str) -> np.ndarray:
        """Return a line of nine numbers as a rotation matrix."""
        return self._checked(self.matrix((3, 3), *spellings), spellings[0])

    def transform(self, *spellings: str) -> SE3:
        """Return a line of twelve numbers as a rigid transform."""
        matrix = self.matrix((3, 4), *spellings)
        return SE3(self._checked(matrix[:, :3], spellings[0]), matrix[:, 3])

    def camera(self, key: str, size_px: np.ndarray, ego_SE3_rectified: SE3) -> Camera:
        """Return the camera of a projection matrix, whose last column holds its offset from camera 0."""
        projection = self.matrix((3, 4), key)
        if min(*projection.diagonal()[:2], *size_px, np.linalg.det(projection[:, :3])) <= 0:
            raise InputError(f"{key} in {short_name(self._path)} does not describe a camera")
        offset = SE3(np.eye(3), -np.linalg.solve(projection[:, :3], projection[:, 3]))
        return Camera.from_matrix(size_px.tolist(), projection, ego_SE3_rectified.compose(offset))

    def _checked(self, matrix: np.ndarray, key: str) -> np.ndarray:
        if not is_rotation(matrix):
            raise InputError(f"{key} in {short_name(self._path)} does not hold a rotation")
        return matrix
