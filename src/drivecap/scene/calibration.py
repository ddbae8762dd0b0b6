"""The map from a fixed camera's picture to a flat road. Points are complex numbers, x + iy."""

from dataclasses import dataclass, replace
from math import nan

import numpy as np

# In picture widths, for a field of view of 60 degrees.
USUAL_FOCAL = 0.87
_FOCALS = np.geomspace(0.25, 12, 300)
# Seen from straight above, every focal length fits.
_FOCAL_PRIOR = 0.02
_STEP = 0.002  # of the picture, which is about how well a box's edge is found
_MOST_STEP_M = 0.7
_MOST_SCALE_ERROR = 0.05


def mapped(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return where (..., 3, 3) homographies take (N,) points. It is NaN beyond the horizon."""
    x, y, w = np.moveaxis(homography @ np.array([points.real, points.imag, np.ones(len(points))]), -2, 0)
    w = np.where(w > 1e-9, w, nan)
    return x / w + 1j * (y / w)


@dataclass(frozen=True)
class Calibration:
    """A homography from shares of the picture to meters, in which y lies to the left of x."""

    homography: np.ndarray
    # (K, 3, 3) the same, had one coordinate of one ground point been picked a pixel off.
    nudged: np.ndarray
    point_count: int = 0
    error_m: float = nan  # the standard error of the fit; NaN if the points leave none to measure
    origin_m: complex = 0j
    is_mirrored: bool = False  # in the user's coordinates, y lies to the right of x

    def as_stated(self, place_m: np.ndarray) -> np.ndarray:
        """Return places in the coordinates of the user's ground points."""
        return (place_m.conj() if self.is_mirrored else place_m) + self.origin_m

    def in_picture(self, stated_m: np.ndarray) -> np.ndarray:
        """Return where the picture shows places in the user's coordinates. It is NaN behind the camera."""
        place_m = stated_m - self.origin_m
        return mapped(np.linalg.inv(self.homography), place_m.conj() if self.is_mirrored else place_m)

    def within(self, content: tuple[float, float, float, float]) -> "Calibration":
        """Return the same for a picture that is cut down to this left, top, right and bottom."""
        left, top, right, bottom = content
        to_whole = np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])
        return replace(self, homography=self.homography @ to_whole, nudged=self.nudged @ to_whole)

    def scale_error(self, points: np.ndarray) -> np.ndarray:
        """Return by what share lengths at each point may be off, as the ground points were picked by eye."""
        shares = _steps_m(self.nudged, points) / _steps_m(self.homography, points)[:, None] - 1
        return np.linalg.norm(shares, axis=1).max(axis=0)

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Tell for each point whether it is far enough from the horizon, and near enough to the points."""
        is_sharp = _steps_m(self.homography, points).max(axis=0) < _MOST_STEP_M
        return is_sharp & (self.scale_error(points) < _MOST_SCALE_ERROR)

    def camera(self, aspect: float) -> tuple[np.ndarray, float]:
        """Return the (3, 4) projection from meters to shares of the picture, and the camera's height.

        The focal length is the one at which the ground's two axes come out square and of one length.
        """
        lenses = np.array([[[focal, 0, 0.5], [0, focal / aspect, 0.5], [0, 0, 1]] for focal in _FOCALS])
        poses = np.linalg.inv(self.homography @ lenses)
        lengths = np.linalg.svd(poses[..., :2], compute_uv=False)
        misfits = np.log(lengths[:, 0] / lengths[:, 1]) + _FOCAL_PRIOR * np.abs(np.log(_FOCALS / USUAL_FOCAL))
        best = misfits.argmin()
        x, y, origin = poses[best].T / np.sqrt(lengths[best].prod())
        up = np.cross(x, y)
        return lenses[best] @ np.column_stack([x, y, up, origin]), float(-up @ origin)

    def report(self, aspect: float) -> str:
        """Return sentences by which a user can check the ground points."""
        fit = (
            "leave no error to measure; one more point or distance would check them"
            if np.isnan(self.error_m)
            else f"fit a flat road with an error of {self.error_m:.2f} m"
        )
        height_m = self.camera(aspect)[1]
        return f"The {self.point_count} ground points {fit}. They put the camera about {height_m:.0f} m high."


def _steps_m(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (2, ..., N) how long a small step to the right, and one upward, is on the ground."""
    here_m = mapped(homography, points)
    return np.abs([mapped(homography, points + step) - here_m for step in (_STEP, -1j * _STEP)])
