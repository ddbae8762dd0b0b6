"""Paths, and the Frenet coordinates of points along and across them."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from drivecap.maneuvers.motion import unit
from drivecap.scene.geometry import stations_m

OFF_MAP = -1
_STRAIGHT_STEP_M = 5.0
_MOST_DISTANCES_AT_ONCE = 50_000


@dataclass(frozen=True)
class FrenetPoints:
    """The position of some points relative to a path, with the path's direction, width and lane there."""

    station_m: np.ndarray  # along it
    offset_m: np.ndarray  # to its left
    direction: np.ndarray
    width_m: np.ndarray
    lane: np.ndarray

    def __getitem__(self, part: slice | np.ndarray) -> "FrenetPoints":
        return FrenetPoints(*(getattr(self, column.name)[part] for column in fields(self)))


@dataclass(frozen=True)
class Path:
    """A center line of N points, with the lane and its width at each."""

    points_m: np.ndarray  # (N,) complex, N >= 2
    width_m: np.ndarray  # (N,)
    lane: np.ndarray  # (N,) the lane's row, or OFF_MAP

    @cached_property
    def station_m(self) -> np.ndarray:
        """The distance along the path of each of its points."""
        return stations_m(self.points_m)

    @cached_property
    def direction(self) -> np.ndarray:
        """The path's direction at each of its points, as a complex number of length 1."""
        padded_m = np.concatenate([self.points_m[:1], self.points_m, self.points_m[-1:]])
        return unit(padded_m[2:] - padded_m[:-2])

    def reversed(self) -> "Path":
        """Return the same line, run from its end to its start."""
        return Path(self.points_m[::-1], self.width_m[::-1], self.lane[::-1])

    def prolonged(self, length_m: float) -> "Path":
        """Return the path with a straight, unmapped stretch added at each end."""
        steps_m = np.arange(1, length_m + _STRAIGHT_STEP_M, _STRAIGHT_STEP_M)
        points_m = self.points_m
        same = np.ones_like(steps_m)
        unmapped = np.full(len(steps_m), OFF_MAP)
        behind_m = points_m[0] - steps_m[::-1] * self.direction[0]
        return Path(
            np.concatenate([behind_m, points_m, points_m[-1] + steps_m * self.direction[-1]]),
            np.concatenate([same * self.width_m[0], self.width_m, same * self.width_m[-1]]),
            np.concatenate([unmapped, self.lane, unmapped]),
        )

    def locate(self, points_m: np.ndarray) -> FrenetPoints:
        """Return where complex ground positions lie along and across the path."""
        nearest = self._nearest(points_m)
        along_m = ((points_m - self.points_m[nearest]) * self.direction[nearest].conj()).real
        station_m = self.station_m[nearest] + along_m
        direction = unit(np.interp(station_m, self.station_m, self.direction))
        offset_m = ((points_m - np.interp(station_m, self.station_m, self.points_m)) * direction.conj()).imag
        width_m = np.interp(station_m, self.station_m, self.width_m)
        return FrenetPoints(station_m, offset_m, direction, width_m, self.lane[nearest])

    def _nearest(self, points_m: np.ndarray) -> np.ndarray:
        # |p - v|^2 = |p|^2 - 2 p.v + |v|^2, and only the last two terms depend on the vertex v.
        vertices_m = self.points_m - self.points_m[0]
        points_m = points_m - self.points_m[0]
        terms = np.array([-2 * vertices_m.real, -2 * vertices_m.imag, np.abs(vertices_m) ** 2])
        rows = np.column_stack([points_m.real, points_m.imag, np.ones(len(points_m))])
        step = max(_MOST_DISTANCES_AT_ONCE // len(vertices_m), 1)
        return np.concatenate(
            [(rows[start : start + step] @ terms).argmin(axis=1) for start in range(0, len(rows) + 1, step)]
        )
