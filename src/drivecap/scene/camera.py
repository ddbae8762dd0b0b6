"""A calibrated camera, and the pictures that one took."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from drivecap.scene.geometry import SE3

if TYPE_CHECKING:
    from PIL.Image import Image

NEAR_PLANE_M = 0.3
# A frame stands for the times this near to it, or for a whole period if the camera is slower than that.
MAX_OFFSET_S = 1.0
# For each time that was asked for, the nearest picture after its own time, or None in a gap.
TimedPictures = Iterator[tuple[float, "Image"] | None]


@dataclass(frozen=True)
class Camera:
    """A pinhole camera and its mount. Its frame has x right, y down and z forward."""

    width_px: int
    height_px: int
    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float
    ego_SE3_camera: SE3

    @classmethod
    def from_matrix(cls, size_px: Sequence[int], matrix: np.ndarray, ego_SE3_camera: SE3) -> "Camera":
        """Build a camera from its width and height, and its intrinsic or projection matrix."""
        (fx_px, _, cx_px), (_, fy_px, cy_px), _ = matrix[:, :3].tolist()
        if not np.min([fx_px, fy_px, *size_px]) > 0 or np.isnan(ego_SE3_camera.yaw_rad):
            raise ValueError("A camera needs a size, focal lengths and a rotation.")
        return cls(int(size_px[0]), int(size_px[1]), fx_px, fy_px, cx_px, cy_px, ego_SE3_camera)

    def project(self, points_camera_m: np.ndarray) -> np.ndarray:
        """Return the (..., 2) pixels of camera-frame points. Only those in front give real pixels."""
        depth_m = np.maximum(points_camera_m[..., 2:], 1e-6)
        return points_camera_m[..., :2] / depth_m * (self.fx_px, self.fy_px) + (self.cx_px, self.cy_px)

    def resized(self, longest_side_px: int) -> "Camera":
        """Return the same camera for pictures that were scaled to this longest side."""
        scale = longest_side_px / max(self.width_px, self.height_px)
        return replace(
            self,
            width_px=round(self.width_px * scale),
            height_px=round(self.height_px * scale),
            fx_px=self.fx_px * scale,
            fy_px=self.fy_px * scale,
            cx_px=self.cx_px * scale,
            cy_px=self.cy_px * scale,
        )


# This resembles Argoverse 2's ring_front_center, and stands in where a log has no calibration.
FRONT_CAMERA = Camera(
    1550,
    2048,
    1776.0,
    1776.0,
    775.0,
    1024.0,
    SE3.from_quaternion(np.array([0.5, -0.5, 0.5, -0.5]), np.array([1.63, 0.0, 1.4])),
)
# The rotation from the frame of a level camera that looks straight ahead to the ego frame.
LOOKING_AHEAD = FRONT_CAMERA.ego_SE3_camera.rotation


class Footage(Protocol):
    """A camera's pictures over time, on the scene's clock."""

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of the rising `times_s`, or None in a gap."""


class HeldFootage:
    """Footage in memory."""

    def __init__(self) -> None:
        self.times_s: list[float] = []
        self.pictures: list[np.ndarray] = []

    def keep(self, time_s: float, picture: np.ndarray) -> None:
        """Take in the next RGB frame."""
        self.times_s.append(time_s)
        self.pictures.append(picture)

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of the `times_s`, or None if none is near."""
        from PIL import Image

        for time_s in times_s:
            row = int(np.abs(np.subtract(self.times_s, time_s)).argmin())
            picture = Image.fromarray(shrunk(self.pictures[row], longest_side_px))
            yield (self.times_s[row], picture) if abs(self.times_s[row] - time_s) <= MAX_OFFSET_S else None


def shrunk(pixels: np.ndarray, longest_side_px: int) -> np.ndarray:
    """Return a picture that is scaled down to at most this side."""
    import cv2

    scale = longest_side_px / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    # Averaging is quick only over whole pixels, so halve while that fits, and interpolate the rest.
    while min(pixels.shape[:2]) > 1 and pixels.shape[1] > 2 * size[0]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size)


def filmed_stretches(footage: Footage, start_s: float, end_s: float) -> list[tuple[float, float]]:
    """Return the parts of a stretch that remain when the footage's long gaps are taken out.

    Footage that knows of such gaps lists their starts and ends, in order, as `gaps_s`. `gaps.FilmedOnly`
    knows the short ones too.
    """
    edges_s = [start_s, *(edge_s for gap in getattr(footage, "gaps_s", ()) for edge_s in gap), end_s]
    parts = zip(edges_s[::2], edges_s[1::2], strict=True)
    clipped = [(max(first_s, start_s), min(last_s, end_s)) for first_s, last_s in parts]
    return [(first_s, last_s) for first_s, last_s in clipped if first_s < last_s]
