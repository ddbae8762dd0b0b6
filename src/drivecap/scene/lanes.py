"""The road map, flat on the ground plane."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Polylines:
    """Holds many lines of different lengths in one array, so that NumPy can work on all at once."""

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

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[line] for line in range(len(self)))


@dataclass(frozen=True)
class LaneGraph:
    """Holds L lane segments. Boundaries run with the traffic, and links are row numbers, or -1 for none."""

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
