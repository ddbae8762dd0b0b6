"""The road map, flat on the ground plane."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

# No rule and no picture looks further from the ego than this.
NEAR_DRIVE_M = 300.0
# A map with more lanes than this is a city's, and not one drive's.
LARGE_MAP_LANES = 2000
_ROUTE_CELL_M = 20.0


def near_route(bounds_m: np.ndarray, route_m: np.ndarray, reach_m: float = NEAR_DRIVE_M) -> np.ndarray:
    """Return which of (L, 4) boxes, as least x and y and greatest x and y, lie near an (N, 2) route.

    Every box within `reach_m` counts, and some a little further. A reader can call this before it does
    costly work on a city's map.
    """
    cells = np.floor(route_m / _ROUTE_CELL_M)
    cells = np.unique(cells[:, 0] + 1j * cells[:, 1])
    x_m = cells.real * _ROUTE_CELL_M - reach_m
    y_m = cells.imag * _ROUTE_CELL_M - reach_m
    side_m = _ROUTE_CELL_M + 2 * reach_m
    low_m = (x_m.min(initial=np.inf), y_m.min(initial=np.inf))
    high_m = (x_m.max(initial=-np.inf) + side_m, y_m.max(initial=-np.inf) + side_m)
    near = np.asarray(((bounds_m[:, 2:] >= low_m) & (bounds_m[:, :2] <= high_m)).all(axis=1))
    if near.any():
        corridor = shapely.union_all(shapely.box(x_m, y_m, x_m + side_m, y_m + side_m))
        shapely.prepare(corridor)
        near[near] = shapely.intersects(corridor, shapely.box(*bounds_m[near].T))
    return near


@dataclass(frozen=True)
class Polylines:
    """Many lines of different lengths in one array, so that NumPy can work on all at once."""

    points_m: np.ndarray  # (N, 2)
    offsets: np.ndarray  # (L + 1,) line i is points_m[offsets[i]:offsets[i + 1]]

    @classmethod
    def of(cls, lines: Sequence[np.ndarray]) -> "Polylines":
        """Pack a sequence of (N, 2) lines."""
        points_m = np.concatenate([np.zeros((0, 2)), *lines])
        return cls(points_m, np.cumsum([0, *map(len, lines)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, line: int) -> np.ndarray:
        return self.points_m[self.offsets[line] : self.offsets[line + 1]]

    def select(self, lines: np.ndarray) -> "Polylines":
        """Return the lines with these indices."""
        return Polylines.of([self[line] for line in lines])

    @cached_property
    def bounds_m(self) -> np.ndarray:
        """The (L, 4) least x and y and greatest x and y of each line, or NaN if it is empty."""
        bounds_m = np.full((len(self), 4), np.nan)
        if (filled := np.diff(self.offsets) > 0).any():
            starts = self.offsets[:-1][filled]
            bounds_m[filled, :2] = np.fmin.reduceat(self.points_m, starts)
            bounds_m[filled, 2:] = np.fmax.reduceat(self.points_m, starts)
        return bounds_m

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[line] for line in range(len(self)))


@dataclass(frozen=True)
class LaneGraph:
    """L lane segments. Boundaries run with the traffic, and links are row numbers, or -1 for none."""

    ids: np.ndarray  # (L,)
    left: Polylines
    right: Polylines
    left_marks: np.ndarray  # (L,) Argoverse 2 mark types, such as DASHED_WHITE
    right_marks: np.ndarray
    lane_types: np.ndarray  # (L,) VEHICLE, BUS or BIKE
    in_junction: np.ndarray  # (L,) bool
    left_neighbors: np.ndarray  # (L,) a neighbor may run the opposite way
    right_neighbors: np.ndarray
    successions: np.ndarray  # (E, 2) traffic flows from the first lane into the second
    crossings: Polylines  # outlines of pedestrian crossings
    drivable_areas: Polylines  # outlines

    def __len__(self) -> int:
        return len(self.ids)

    def outline(self, lane: int) -> np.ndarray:
        """Return the (N, 2) polygon around the lane in this row."""
        return np.concatenate([self.left[lane], self.right[lane][::-1]])

    def near(self, route_m: np.ndarray, reach_m: float = NEAR_DRIVE_M) -> "LaneGraph":
        """Return the part of the map within about `reach_m` of an (N, 2) route, which may have no lanes.

        A reader crops a city's map with `lanes.near(ego.center_m[0, :, :2])`. Lanes are kept whole.
        """
        left_m = self.left.bounds_m
        right_m = self.right.bounds_m
        lanes_m = np.hstack([np.fmin(left_m, right_m)[:, :2], np.fmax(left_m, right_m)[:, 2:]])
        bounds_m = np.vstack([lanes_m, self.crossings.bounds_m, self.drivable_areas.bounds_m])
        near = near_route(bounds_m, route_m, reach_m)
        if near.all():
            return self
        parts = np.split(near, [len(self), len(self) + len(self.crossings)])
        rows, crossings, drivable_areas = map(np.flatnonzero, parts)
        # The added last value answers for -1, which is no lane.
        new_row = np.full(len(self) + 1, -1)
        new_row[rows] = np.arange(len(rows))
        successions = new_row[self.successions]
        return LaneGraph(
            ids=self.ids[rows],
            left=self.left.select(rows),
            right=self.right.select(rows),
            left_marks=self.left_marks[rows],
            right_marks=self.right_marks[rows],
            lane_types=self.lane_types[rows],
            in_junction=self.in_junction[rows],
            left_neighbors=new_row[self.left_neighbors[rows]],
            right_neighbors=new_row[self.right_neighbors[rows]],
            successions=successions[(successions >= 0).all(axis=1)],
            crossings=self.crossings.select(crossings),
            drivable_areas=self.drivable_areas.select(drivable_areas),
        )
