"""Smoothed tracks. Ground positions are complex numbers, x + iy, so a rotation is a product."""

from dataclasses import dataclass

import numpy as np

from drivecap.maneuvers.series import fit_lines
from drivecap.scene import STEP_S, Tracks

# Above this speed the direction of travel is steadier than a box's heading.
_COURSE_FROM_MPS = 2.5
# Below it, movement is the jitter of a standing box.
_JITTER_MPS = 0.3


def on_ground(points_m: np.ndarray) -> np.ndarray:
    """Turn points of shape (..., 2) or (..., 3) into complex ground positions."""
    return points_m[..., 0] + 1j * points_m[..., 1]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale complex vectors to length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.abs(vectors), 1e-9)


def angle_deg(direction: np.ndarray | complex, reference: np.ndarray | complex) -> np.ndarray:
    """Return how far `direction` points to the left of `reference`, from -180 to 180 degrees."""
    return np.angle(direction * np.conj(reference), deg=True)


@dataclass(frozen=True)
class Motion:
    """One road user at each of the scene's T ticks. Values mean nothing where `valid` is false."""

    ids: np.ndarray  # (T,) the track's id, which changes where fragments were joined
    category: str
    length_m: float
    width_m: float
    valid: np.ndarray
    position_m: np.ndarray  # complex
    direction: np.ndarray  # complex, of length 1
    speed_mps: np.ndarray
    travel_m: np.ndarray  # distance covered so far
    time_s: np.ndarray  # in the whole log, of which a long log's rules see one window at a time

    def time_at(self, tick: float) -> float:
        """Return the time in the whole log of a tick, which may be fractional."""
        whole = min(max(int(tick), 0), len(self.time_s) - 1)
        return (round(self.time_s[whole] / STEP_S) + (tick - whole)) * STEP_S

    def around(self, tick: int, distance_m: float) -> tuple[int, int]:
        """Return the first and last tick within `distance_m` of travel from `tick`."""
        first = np.searchsorted(self.travel_m, self.travel_m[tick] - distance_m)
        return int(first), int(np.searchsorted(self.travel_m, self.travel_m[tick] + distance_m, "right")) - 1


def smooth(tracks: Tracks, smoothing_s: float, ids: np.ndarray | None = None) -> list[Motion]:
    """Return a Motion for each track. `ids` (K, T) names tracks that were joined from fragments."""
    if not len(tracks):
        return []
    raw_m = np.moveaxis(tracks.center_m[..., :2], -1, 0)
    level_m, slope_m = fit_lines(raw_m, tracks.valid, max(round(smoothing_s / STEP_S), 1))
    position_m = level_m[0] + 1j * level_m[1]
    velocity_mps = (slope_m[0] + 1j * slope_m[1]) / STEP_S
    speed_mps = np.abs(velocity_mps)
    direction = velocity_mps / np.maximum(speed_mps, 1e-9)
    slow = speed_mps <= _COURSE_FROM_MPS
    direction[slow] = np.exp(1j * tracks.heading_rad[slow])
    travel_m = np.cumsum(np.where(speed_mps > _JITTER_MPS, speed_mps * STEP_S, 0), axis=1)
    if ids is None:
        ids = np.broadcast_to(tracks.ids[:, None], tracks.valid.shape)
    lengths_m, widths_m = tracks.size_m[:, :2].T.tolist()
    columns = (tracks.valid, position_m, direction, speed_mps, travel_m, [tracks.time_s] * len(tracks))
    rows = zip(ids, tracks.categories, lengths_m, widths_m, *columns, strict=True)
    return [Motion(*row) for row in rows]
