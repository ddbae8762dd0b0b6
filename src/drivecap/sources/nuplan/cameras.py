"""The calibration and the pictures of nuPlan's eight cameras."""

import pickletools
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene import SE3, Camera, Footage
from drivecap.scene.camera import TimedPictures
from drivecap.scene.scene import FRONT
from drivecap.sources.decoding.images import TimedImages, listed_pictures

_NAMES = {
    "CAM_F0": FRONT,
    "CAM_L0": "ring_front_left",
    "CAM_R0": "ring_front_right",
    "CAM_L1": "ring_side_left",
    "CAM_R1": "ring_side_right",
    "CAM_L2": "ring_rear_left",
    "CAM_R2": "ring_rear_right",
    "CAM_B0": "ring_rear_center",
}


@dataclass(frozen=True, eq=False)
class UndistortedFootage:
    """A camera's pictures as its pinhole model would see them.

    The lenses bend so much that a box at a raw picture's edge would miss its vehicle by 100 pixels.
    """

    raw: TimedImages
    camera: Camera
    distortion: np.ndarray  # k1, k2, p1, p2 and k3 of the Brown-Conrady model

    @property
    def picture_times_s(self) -> np.ndarray:
        """The times of its pictures."""
        return self.raw.picture_times_s

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of `times_s`, or None if none is near."""
        for frame in self.raw.frames(times_s, longest_side_px):
            yield frame and (frame[0], self._undistorted(frame[1]))

    def _undistorted(self, picture: Image.Image) -> Image.Image:
        import cv2  # Finding events needs no pictures, and need not wait for this import.

        camera = self.camera.resized(max(picture.size))
        # OpenCV counts from the middle of the first pixel.
        matrix = [[camera.fx_px, 0, camera.cx_px - 0.5], [0, camera.fy_px, camera.cy_px - 0.5], [0, 0, 1]]
        return Image.fromarray(cv2.undistort(np.asarray(picture), np.array(matrix), self.distortion))


def read_cameras(
    database: sqlite3.Connection, blobs: Path | None, zero_us: int, ego_SE3_axle: SE3
) -> tuple[dict[str, Camera], dict[str, Footage]]:
    """Return calibration and footage by camera name. Only a camera with pictures in `blobs` has footage."""
    cameras = {}
    footage: dict[str, Footage] = {}
    pictures = find_pictures(database, blobs)
    query = "SELECT channel, width, height, translation, rotation, intrinsic, distortion FROM camera"
    for channel, width_px, height_px, *blobs_of_row in database.execute(query).fetchall():
        try:
            translation_m, quaternion, intrinsic, distortion = map(pickled_numbers, blobs_of_row)
            mount = ego_SE3_axle.compose(SE3.from_quaternion(quaternion.reshape(4), translation_m))
            distortion = np.pad(distortion, (0, 5 - len(distortion)))
            camera = Camera.from_matrix((width_px, height_px), intrinsic.reshape(3, 3), mount)
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"the calibration of its camera {channel} cannot be read") from error
        name = _NAMES.get(channel, str(channel).lower())
        cameras[name] = camera
        if channel in pictures:
            footage[name] = UndistortedFootage(TimedImages.of(pictures[channel], zero_us), camera, distortion)
    return cameras, footage


def find_pictures(database: sqlite3.Connection, blobs: Path | None) -> dict[str, dict[Path, int]]:
    """Return, for each channel that has any, the pictures that exist and their times in microseconds."""
    query = """
        SELECT channel, filename_jpg, timestamp FROM image JOIN camera ON camera.token = camera_token
        WHERE typeof(timestamp) = 'integer' ORDER BY timestamp
    """
    return listed_pictures(blobs, database.execute(query)) if blobs else {}


def pickled_numbers(blob: bytes) -> np.ndarray:
    """Return the numbers in a pickled list of numbers, or list of lists, in order.

    nuPlan pickles its calibration. Unpickling can run any code, so this only reads the opcodes.
    """
    numbers: list[float] = []
    marks = []
    for opcode, value, _ in pickletools.genops(blob):
        if opcode.name == "MARK":
            marks.append(len(numbers))
        elif opcode.name == "APPENDS":
            marks.pop()
        elif opcode.name == "TUPLE":
            # This describes NumPy's data type, with integers that are not the list's.
            del numbers[marks.pop() :]
        elif opcode.name in ("BINFLOAT", "BININT", "BININT1", "BININT2"):
            numbers.append(float(value))  # type: ignore[arg-type]
        elif isinstance(value, bytes):
            numbers += np.frombuffer(value, "<f8").tolist()  # one of NumPy's scalars
    return np.array(numbers)
