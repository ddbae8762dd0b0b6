"""A fixed camera's ground plane, good enough to compare directions and distances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from drivecap.scene.calibration import USUAL_FOCAL, Calibration
from drivecap.scene.perception import EDGES

_USUAL_TILT_RAD = np.radians(20)
_TILTS_RAD = np.radians(np.arange(-10, 91, 2))
_TILT_PRIOR = 0.3
# The root of the area that a car covers, across the line of sight.
_CAR_SIZE_M = 2.3
_USUAL_HEIGHT_M = 8.0
_MOST_BOXES = 20_000
# Nearer to the horizon than this sine, a pixel is too long a stretch of road.
_GRAZING = 0.02


@dataclass(frozen=True)
class Ground:
    """A flat road under a camera that is tilted down. Its meters are rough, and are never reported."""

    tilt_rad: float
    aspect: float
    height_m: float = 1.0

    def place_m(self, edges: np.ndarray) -> np.ndarray:
        """Return where (N, 4) boxes stand: to the right, plus i times ahead. It is NaN near the horizon."""
        x, y = self._foot(edges)
        ahead = np.cos(self.tilt_rad) - y * np.sin(self.tilt_rad)
        return self.depth_m(edges) * (x + 1j * ahead)

    def depth_m(self, edges: np.ndarray) -> np.ndarray:
        """Return how far along the camera's axis each box stands."""
        down = np.sin(self.tilt_rad) + self._foot(edges)[1] * np.cos(self.tilt_rad)
        return self.height_m / np.where(down > _GRAZING, down, np.nan)

    def as_calibration(self) -> Calibration:
        """Return this ground as a homography, for a camera that has no ground points."""
        sin, cos, height_m = np.sin(self.tilt_rad), np.cos(self.tilt_rad), self.height_m
        to_rays = np.array([[1, 0, -0.5], [0, self.aspect, -self.aspect / 2], [0, 0, USUAL_FOCAL]])
        homography = (
            np.array([[height_m, 0, 0], [0, -height_m * sin, height_m * cos], [0, cos, sin]]) @ to_rays
        )
        return Calibration(homography, homography[None])

    def _foot(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, top, right, bottom = edges.T
        # Seen from above, a vehicle stands under its box's middle, and seen from the side at its foot.
        foot = bottom - (bottom - top) * np.clip(0.15 + 0.35 * np.sin(self.tilt_rad), 0.15, 0.5)
        return ((left + right) / 2 - 0.5) / USUAL_FOCAL, (foot - 0.5) * self.aspect / USUAL_FOCAL


def sizes_of(edges: np.ndarray, aspect: float) -> np.ndarray:
    """Return the root of each box's area, in picture widths."""
    return np.sqrt((edges[:, 2] - edges[:, 0]) * (edges[:, 3] - edges[:, 1]) * aspect)


def is_whole(edges: np.ndarray) -> np.ndarray:
    """Tell for each box whether it keeps clear of the picture's edges."""
    return (edges[:, :2].min(axis=1) > 0.008) & (edges[:, 2:].max(axis=1) < 0.992)


def ground_of(boxes: pd.DataFrame, aspect: float) -> Ground:
    """Return the ground on which all cars come out about the same size."""
    cars = boxes[(boxes["category"] == "REGULAR_VEHICLE") & is_whole(boxes[EDGES].to_numpy())]
    cars = cars[:: len(cars) // _MOST_BOXES + 1]
    if not len(cars):
        return Ground(_USUAL_TILT_RAD, aspect, _USUAL_HEIGHT_M)
    edges = cars[EDGES].to_numpy()
    # Each car counts once, however long it stays.
    weights = 1 / cars.groupby("track_id")["track_id"].transform("size").to_numpy()
    fits = []
    for tilt_rad in _TILTS_RAD:
        log_sizes = np.log(sizes_of(edges, aspect) / USUAL_FOCAL * Ground(tilt_rad, aspect).depth_m(edges))
        typical = np.nanmedian(log_sizes) if np.isfinite(log_sizes).any() else 0.0
        misfit = weights @ np.fmin(np.abs(log_sizes - typical), 1)
        fits.append((misfit + _TILT_PRIOR * abs(tilt_rad - _USUAL_TILT_RAD), tilt_rad, typical))
    _, tilt_rad, typical = min(fits)
    return Ground(float(tilt_rad), aspect, float(_CAR_SIZE_M / np.exp(typical)))
