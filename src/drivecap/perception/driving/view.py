"""The pinhole model of a camera on a car."""

from dataclasses import dataclass

import cv2
import numpy as np

from drivecap.scene import Camera


@dataclass(frozen=True)
class PinholeView:
    """A level camera that looks along the road. All three values are in picture widths.

    Lengths on the road come in camera heights, since a picture alone has no scale.
    """

    ahead_x: float  # where the focus of expansion lies, from the picture's left edge
    horizon_y: float  # from its top
    focal: float

    @classmethod
    def of(cls, camera: Camera | None, aspect: float, field_of_view_deg: float) -> "PinholeView":
        """Return the view of a calibrated camera, or else a guess: centered, and with this field of view."""
        if camera is None:
            return cls(0.5, aspect / 2, focal_of(field_of_view_deg))
        ahead_px = camera.project(camera.ego_SE3_camera.inverse().rotate(np.array([1.0, 0.0, 0.0])))
        return cls(*(float(value / camera.width_px) for value in (*ahead_px, camera.fx_px)))

    def rays(self, points: np.ndarray) -> np.ndarray:
        """Return how far right and down (..., 2) points in picture widths lie for each unit ahead."""
        return (points - (self.ahead_x, self.horizon_y)) / self.focal

    def nearest_ground(self, shape: tuple[int, ...]) -> float:
        """Return how far ahead, in camera heights, the road is at the foot of a picture of this shape."""
        return self.focal / max(shape[0] / shape[1] - self.horizon_y, 0.05)

    def from_above(
        self, picture: np.ndarray, right: np.ndarray, ahead: np.ndarray, turn_rad: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the road as (ahead, right) cells, with evenly spaced places in camera heights.

        `turn_rad` is the yaw and the pitch by which the camera has turned from the direction `ahead`.
        """
        yaw_rad, pitch_rad = (0.0, 0.0) if turn_rad is None else turn_rad[:2]
        cells = [[right[1] - right[0], 0, right[0]], [0, 0, 1], [0, ahead[1] - ahead[0], ahead[0]]]
        turned = [[1, 0, yaw_rad], [0, 1, pitch_rad], [-yaw_rad, -pitch_rad, 1]]
        lens = np.array([[self.focal, 0, self.ahead_x], [0, self.focal, self.horizon_y]]) * picture.shape[1]
        matrix = np.vstack([lens, [0, 0, 1]]) @ np.array(turned) @ np.array(cells)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(picture, matrix, (len(right), len(ahead)), flags=flags)


def focal_of(field_of_view_deg: float) -> float:
    """Return the focal length, in picture widths, of a lens with this horizontal field of view."""
    return float(0.5 / np.tan(np.radians(field_of_view_deg) / 2))
