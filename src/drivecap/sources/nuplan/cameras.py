"""The calibration and the pictures of nuPlan's eight cameras."""

import pickletools
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene import SE3, Camera, Footage
from drivecap.scene.scene import FRONT
from drivecap.sources.decoding.images import TimedImages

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
_MESH_CELLS = 24


@dataclass(frozen=True, eq=False)
class UndistortedFootage:
    """Gives a camera's pictures as its pinhole model would see them.

    The lenses bend so much that a box at a raw picture's edge would miss its vehicle by 100 pixels.
    """

    raw: Footage
    camera: Camera
    distortion: np.ndarray  # k1, k2, p1, p2 and k3 of the Brown-Conrady model

    def frames(
        self, times_s: Sequence[float], longest_side_px: int
    ) -> Iterator[tuple[float, Image.Image] | None]:
        """Yield the nearest picture and its time for each of `times_s`, or None if none is near."""
        for frame in self.raw.frames(times_s, longest_side_px):
            yield frame and (frame[0], self._undistorted(frame[1]))

    def _undistorted(self, picture: Image.Image) -> Image.Image:
        """Fill each cell of a grid from the quadrilateral to which the lens sends it."""
        camera = self.camera.resized(max(picture.size))
        us, vs = (
            np.unique(np.linspace(0, side, _MESH_CELLS + 1).astype(int)).tolist() for side in picture.size
        )
        u, v = np.meshgrid(us, vs, indexing="ij")
        x = (u - camera.cx_px) / camera.fx_px
        y = (v - camera.cy_px) / camera.fy_px
        k1, k2, p1, p2, k3 = self.distortion
        r2 = x**2 + y**2
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2)
        bent_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y**2)
        raw = camera.project(np.stack([bent_x, bent_y, np.ones_like(x)], axis=-1)).tolist()
        mesh = [
            (
                (us[i], vs[j], us[i + 1], vs[j + 1]),
                raw[i][j] + raw[i][j + 1] + raw[i + 1][j + 1] + raw[i + 1][j],
            )
            for i in range(len(us) - 1)
            for j in range(len(vs) - 1)
        ]
        return picture.transform(picture.size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)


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
            (fx, _, cx), (_, fy, cy), _ = intrinsic.reshape(3, 3).tolist()
            mount = ego_SE3_axle.compose(SE3.from_quaternion(quaternion.reshape(4), translation_m))
            distortion = np.pad(distortion, (0, 5 - len(distortion)))
            if not (min(fx, fy, width_px, height_px) > 0 and np.isfinite(mount.rotation).all()):
                raise ValueError(channel)
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"the calibration of its camera {channel} cannot be read") from error
        name = _NAMES.get(channel, str(channel).lower())
        cameras[name] = Camera(int(width_px), int(height_px), fx, fy, cx, cy, mount)
        if channel in pictures:
            taken_s = (np.array(list(pictures[channel].values())) - zero_us) / 1e6
            raw = TimedImages(list(pictures[channel]), taken_s)
            footage[name] = UndistortedFootage(raw, cameras[name], distortion)
    return cameras, footage


def find_pictures(database: sqlite3.Connection, blobs: Path | None) -> dict[str, dict[Path, int]]:
    """Return, for each channel that has any, the pictures that exist and their times in microseconds."""
    pictures: dict[str, dict[Path, int]] = {}
    if blobs is None:
        return pictures
    query = """
        SELECT channel, filename_jpg, timestamp FROM image JOIN camera ON camera.token = camera_token
        WHERE typeof(timestamp) = 'integer' ORDER BY timestamp
    """
    for channel, name, time_us in database.execute(query):
        relative = Path(str(name))
        if not relative.is_absolute() and ".." not in relative.parts and (blobs / relative).is_file():
            pictures.setdefault(channel, {})[blobs / relative] = time_us
    return pictures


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
