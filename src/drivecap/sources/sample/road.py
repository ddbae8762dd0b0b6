"""A synthetic drive's road. Positions are `along_m` from the start and `left_m` of the ego's lane."""

from itertools import pairwise

import numpy as np

from drivecap.scene import LaneGraph, Polylines
from drivecap.sources.sample.drives import SyntheticDrive

_SEGMENT_M = 36.0
_BEHIND_M = 72.0
_AHEAD_M = 250.0


class SyntheticRoad:
    """A drive's road, with the conversion from positions on it to the city frame."""

    def __init__(self, drive: SyntheticDrive) -> None:
        self._drive = drive
        self.end_m = drive.speed_mps * drive.duration_s + _AHEAD_M
        self._along_m = np.arange(-_BEHIND_M, self.end_m + _SEGMENT_M, 1.0)
        curvature = drive.curvature_per_m * (np.cos(self._along_m / 45) if drive.winding else 1)
        radius_m = 13 + drive.seed % 9
        is_near = np.abs(self._along_m - drive.speed_mps * drive.time_s) < radius_m * np.pi / 4
        self._is_corner = is_near & (drive.maneuver == "turn")
        if self._is_corner.any():
            curvature = self._is_corner / radius_m * (1 if drive.side == "left" else -1)
        self._heading_rad = drive.seed % 628 / 100 + np.cumsum(curvature * np.ones_like(self._along_m))
        self._x_m, self._y_m = np.cumsum(np.cos(self._heading_rad)), np.cumsum(np.sin(self._heading_rad))
        # Lanes are numbered from the ego's, rising to the left; the last one is oncoming.
        self.lane_numbers = list(range(-drive.lanes_right, drive.lanes_left + 2))

    def heading_rad(self, along_m: np.ndarray | float) -> np.ndarray:
        """Return the road's direction at each distance along it."""
        return np.asarray(np.interp(along_m, self._along_m, self._heading_rad))

    def position_m(self, along_m: np.ndarray | float, left_m: np.ndarray | float) -> np.ndarray:
        """Return the (..., 2) city-frame points at these positions on the road."""
        heading_rad = self.heading_rad(along_m)
        x_m, y_m = np.interp(along_m, self._along_m, self._x_m), np.interp(along_m, self._along_m, self._y_m)
        return np.stack([x_m - left_m * np.sin(heading_rad), y_m + left_m * np.cos(heading_rad)], axis=-1)

    def distance_m(self, point_m: np.ndarray) -> float:
        """Return how far a city-frame point lies from the middle of the ego's lane."""
        return float(np.hypot(self._x_m - point_m[0], self._y_m - point_m[1]).min())

    def lane_graph(self) -> LaneGraph:
        """Return the road as a map of linked lane segments."""
        width_m = self._drive.lane_width_m
        per_section = len(self.lane_numbers)
        corner_m = self._along_m[self._is_corner]
        seams_m = np.arange(-_BEHIND_M, self.end_m, _SEGMENT_M)
        if len(corner_m):
            # The corner is one segment, which the map calls a junction.
            is_clear = (seams_m < corner_m[0] - 5) | (seams_m > corner_m[-1] + 5)
            seams_m = np.union1d(seams_m[is_clear], corner_m[[0, -1]])
        sections = list(pairwise(seams_m))
        left: list[np.ndarray] = []
        right = []
        marks = []
        neighbors = []
        successions = []
        for section, (start_m, end_m) in enumerate(sections):
            along_m = np.linspace(start_m, end_m, 13)
            for number in self.lane_numbers:
                row = len(left)
                outer, inner = (self.position_m(along_m, (number + edge) * width_m) for edge in (0.5, -0.5))
                oncoming = number == self.lane_numbers[-1]
                rightmost = number == self.lane_numbers[0]
                left.append(inner[::-1] if oncoming else outer)
                right.append(outer[::-1] if oncoming else inner)
                at_center = number >= self.lane_numbers[-2]
                at_edge = oncoming or rightmost
                marks.append(
                    (
                        "DOUBLE_SOLID_YELLOW" if at_center else "DASHED_WHITE",
                        "SOLID_WHITE" if at_edge else "DASHED_WHITE",
                    )
                )
                neighbors.append((row - 1 if oncoming else row + 1, -1 if at_edge else row - 1))
                if section:
                    successions.append((row, row - per_section) if oncoming else (row - per_section, row))
        along_m = np.arange(sections[0][0], sections[-1][1] + 1, 6.0)
        verges_m = ((self.lane_numbers[-1] + 0.8) * width_m, (self.lane_numbers[0] - 0.8) * width_m)
        paved = [self.position_m(along_m, verges_m[0]), self.position_m(along_m, verges_m[1])[::-1]]
        return LaneGraph(
            ids=np.arange(len(left)) + 1,
            left=Polylines.of(left),
            right=Polylines.of(right),
            left_marks=np.array(marks, dtype=object)[:, 0],
            right_marks=np.array(marks, dtype=object)[:, 1],
            lane_types=np.full(len(left), "VEHICLE", dtype=object),
            in_junction=np.isin(seams_m[:-1], corner_m[:1]).repeat(per_section),
            left_neighbors=np.array(neighbors)[:, 0],
            right_neighbors=np.array(neighbors)[:, 1],
            successions=np.array(successions),
            crossings=Polylines.of([]),
            drivable_areas=Polylines.of([np.concatenate(paved)]),
        )
