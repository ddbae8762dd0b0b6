"""What a vehicle is about to do, in its own frame at the moment of planning."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plan:
    time_s: np.ndarray  # (N,) from now, rising
    points_m: np.ndarray  # (N, 3) on the ground
    speed_mps: np.ndarray  # (N,)
    lane_lines: tuple[np.ndarray, ...] = ()  # each (K, 3)
    road_boundaries: tuple[np.ndarray, ...] = ()
