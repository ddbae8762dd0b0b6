"""What a vehicle is about to do, in its own frame at the moment of planning."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Plan:
    """A planned path with its speeds, and the lines of the road around it."""

    time_s: np.ndarray  # (N,) from now, rising
    points_m: np.ndarray  # (N, 3) on the ground
    speed_mps: np.ndarray  # (N,)
    lane_lines: tuple[np.ndarray, ...] = ()  # each (K, 3)
    road_boundaries: tuple[np.ndarray, ...] = ()

    def until(self, horizon_s: float) -> "Plan":
        """Return the plan up to its first point at or past `horizon_s`, with at least two points."""
        kept = slice(max(2, int(np.searchsorted(self.time_s, horizon_s - 1e-6)) + 1))
        return replace(
            self, time_s=self.time_s[kept], points_m=self.points_m[kept], speed_mps=self.speed_mps[kept]
        )
