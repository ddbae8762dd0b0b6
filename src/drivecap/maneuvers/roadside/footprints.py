"""Where a box in a fixed camera's picture stands: the block of its category's shape that would fill it."""

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening

from drivecap.maneuvers.motion import Motion, unit
from drivecap.maneuvers.roadside.ground import sizes_of
from drivecap.maneuvers.series import fit_lines, held
from drivecap.scene.calibration import Calibration, mapped
from drivecap.scene.geometry import box_corners
from drivecap.scene.tracks import STEP_S, typical_size_m

_REACH_TICKS = 6
_ROUNDS = 4
_SHORTEST_TICKS = 8
# The detector's box of one who is cut by the picture's edge can end this far short of it.
_MARGIN = 0.012
_COURSE_FROM_MPS = 0.7
_HEADINGS = np.exp(1j * np.radians(np.arange(0, 180, 15)))
# Road users of one category differ this much in size. One who differs far more is not on this road.
_USUAL_SIZES = (0.7, 1.4)
_POSSIBLE_SIZES = (0.45, 2.2)
# Beyond these, a box has slipped to someone else, or has lost a part behind something.
_MOST_JUMP_M = 1.0
_MOST_RESIZING = 0.2
_MOST_MPS2 = 11.0


class Footprints:
    """The placing of road users on one camera's ground."""

    def __init__(self, calibration: Calibration, aspect: float) -> None:
        self.calibration = calibration
        self._aspect = aspect
        self._projection, _ = calibration.camera(aspect)

    def motion(
        self,
        track_id: str,
        category: str,
        time_s: np.ndarray,
        edges: np.ndarray,
        moves: np.ndarray,
        is_seen: np.ndarray,
    ) -> Motion:
        """Return a track's motion at its own ticks, which is `valid` where it is good enough to report.

        Elsewhere its positions are rough, or NaN beyond the horizon.
        """
        foot_m = self._foot_m(edges)
        is_clear = (edges[:, :2].min(axis=1) > _MARGIN) & (edges[:, 2:].max(axis=1) < 1 - _MARGIN)
        is_clear = _lasting(is_clear & is_seen & self.calibration.covers(_feet(edges)))
        typical_m = np.array(typical_size_m(category))
        center_m, scale, size_m = foot_m, 1.0, typical_m
        for _ in range(_ROUNDS):
            velocity_mps = _fitted(center_m, is_clear)[1]
            drives = moves & (np.abs(velocity_mps) > _COURSE_FROM_MPS)
            if drives.any():
                direction = held(unit(velocity_mps), drives)
            else:
                direction = np.full(len(edges), self._facing(center_m, edges, size_m, is_clear.argmax()))
            expected = self._boxes(center_m, direction, size_m)
            center_m = center_m + foot_m - self._foot_m(expected)
            if (is_clear := is_clear & np.isfinite(center_m)).any():
                # A block that is misplaced by a length is expected too large, so it is first moved.
                sizes = sizes_of(self._boxes(center_m, direction, size_m), self._aspect)
                ratio = np.median((sizes_of(edges, self._aspect) / sizes)[is_clear])
                scale = np.nan_to_num(ratio) * size_m[0] / typical_m[0]
                size_m = typical_m * np.clip(scale, *_USUAL_SIZES)
        position_m, velocity_mps = _fitted(center_m, is_clear)
        log_height = np.log(np.fmax(edges[:, 3] - edges[:, 1], 1e-6))
        is_unsteady = is_clear & (
            (np.abs(center_m - position_m) > _MOST_JUMP_M)
            | (np.abs(log_height - _fitted(log_height, is_clear)[0]) > _MOST_RESIZING)
            | (np.abs(_fitted(velocity_mps, is_clear, 2)[1]) > _MOST_MPS2)
            # One edge of a standing box shifts when something passes before it.
            | (~moves & (np.abs(velocity_mps) > 2 * _COURSE_FROM_MPS))
        )
        valid = _lasting(is_clear & ~binary_dilation(is_unsteady, iterations=_REACH_TICKS))
        valid &= _POSSIBLE_SIZES[0] < scale < _POSSIBLE_SIZES[1]
        speed_mps = np.abs(velocity_mps) * (moves | (np.abs(velocity_mps) > _COURSE_FROM_MPS))
        return Motion(
            np.full(len(edges), track_id, object),
            category,
            size_m[0],
            size_m[1],
            valid,
            np.where(is_clear, position_m, center_m),
            direction,
            speed_mps,
            np.cumsum(speed_mps) * STEP_S,
            time_s,
        )

    def _foot_m(self, edges: np.ndarray) -> np.ndarray:
        return mapped(self.calibration.homography, _feet(edges))

    def _boxes(self, center_m: np.ndarray, direction: np.ndarray, size_m: np.ndarray) -> np.ndarray:
        """Return the (N, 4) boxes in which the camera sees blocks."""
        middle_m = np.column_stack([center_m.real, center_m.imag, np.full(len(center_m), size_m[2] / 2)])
        corners_m = box_corners(middle_m, np.angle(direction), np.broadcast_to(size_m, middle_m.shape))
        seen = corners_m @ self._projection[:, :3].T + self._projection[:, 3]
        points = seen[..., :2] / np.where(seen[..., 2:] > 0, seen[..., 2:], np.nan)
        return np.hstack([points.min(axis=1), points.max(axis=1)])

    def _facing(self, center_m: np.ndarray, edges: np.ndarray, size_m: np.ndarray, at: np.intp) -> complex:
        """Return the direction that best gives the shape of the box of one who never moves."""
        boxes = np.vstack([self._boxes(np.full(len(_HEADINGS), center_m[at]), _HEADINGS, size_m), edges[at]])
        shapes = (boxes[:, 2] - boxes[:, 0]) / np.fmax(boxes[:, 3] - boxes[:, 1], 1e-6)
        return complex(_HEADINGS[np.abs(shapes[:-1] - shapes[-1]).argmin()])


def _feet(edges: np.ndarray) -> np.ndarray:
    return (edges[:, 0] + edges[:, 2]) / 2 + 1j * edges[:, 3]


def _lasting(mask: np.ndarray) -> np.ndarray:
    return binary_opening(mask, np.ones(_SHORTEST_TICKS, bool))


def _fitted(
    values: np.ndarray, valid: np.ndarray, reach: int = _REACH_TICKS
) -> tuple[np.ndarray, np.ndarray]:
    """Return complex values smoothed, and their change a second."""
    level, slope = fit_lines(np.nan_to_num([values.real, values.imag]), valid, reach)
    return level[0] + 1j * level[1], (slope[0] + 1j * slope[1]) / STEP_S
