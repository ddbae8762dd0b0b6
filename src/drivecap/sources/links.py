"""Successors, neighbors and junctions, worked out from the lanes' shapes for maps that state none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from drivecap.scene import Polylines

_JOIN_M = 1.0
_SHARED_EDGE_M = 1.0
_SPACING_M = 1.0
# A longer lane is a stretch of road that a junction or a bridge happens to cross.
_LONGEST_JUNCTION_LANE_M = 70.0


@dataclass(frozen=True)
class LaneShapes:
    """Infers the links between lanes from their left and right boundaries."""

    left: Polylines
    right: Polylines

    def successions(self) -> np.ndarray:
        """Return (E, 2) pairs of lanes where the second continues from the end of the first."""
        centers = self._centers
        starts, ends = shapely.get_point(centers, 0), shapely.get_point(centers, -1)
        first, second = shapely.STRtree(starts).query(ends, "dwithin", _JOIN_M)
        leaving = _directions(centers[first], shapely.length(centers[first]))
        onward = (leaving * _directions(centers[second], np.zeros(len(second)))).sum(axis=1) > 0.3
        return np.column_stack([first, second])[onward & (first != second)]

    @cached_property
    def neighbors(self) -> dict[str, np.ndarray]:
        """Return, for each side, the lane that shares the most of each lane's edge, or -1."""
        count = len(self.left)
        edges = self._edges
        edge, other, cosine = _alongside(edges, _SHARED_EDGE_M)
        same_side = (edge < count) == (other < count)
        # A left edge meets the right edge of a lane that runs the same way, or the left of an oncoming one.
        facing = (np.where(same_side, -cosine, cosine) > 0.9) & (edge % count != other % count)
        (edge, other), votes = np.unique([edge[facing], other[facing]], axis=1, return_counts=True)
        shorter_m = np.minimum(shapely.length(edges[edge]), shapely.length(edges[other]))
        order = np.argsort(votes, kind="stable")
        order = order[(votes * _SPACING_M >= shorter_m / 2)[order]][::-1]
        best = np.full(2 * count, -1)
        found, first = np.unique(edge[order], return_index=True)
        best[found] = other[order][first] % count
        return {"left": best[:count], "right": best[count:]}

    def in_junction(self, for_vehicles: np.ndarray) -> np.ndarray:
        """Return which lanes are crossed by others, or branch from or merge with one that is."""
        centers = self._centers
        lane, other, cosine = _alongside(centers, 0.7)
        crosses = (np.abs(cosine) < 0.8) & for_vehicles[other] & (lane != other)
        successions = self.successions()
        linked = np.isin(lane * len(centers) + other, successions @ [[len(centers), 1], [1, len(centers)]])
        short = shapely.length(centers) < _LONGEST_JUNCTION_LANE_M
        crossed = np.isin(np.arange(len(centers)), lane[crosses & ~linked]) & short
        for end, sibling in (successions.T, successions.T[::-1]):
            crossed[sibling[np.isin(end, end[crossed[sibling]])]] = True
        return crossed & short

    @cached_property
    def _edges(self) -> np.ndarray:
        """Return every left boundary, then every right one."""
        return np.array([shapely.LineString(line) for line in (*self.left, *self.right)])

    @cached_property
    def _centers(self) -> np.ndarray:
        centers = []
        for left, right in self._edges.reshape(2, -1).T:
            shares = np.linspace(0, 1, 2 * shapely.get_num_points([left, right]).max())
            points = shapely.line_interpolate_point([[left], [right]], shares, normalized=True)
            centers.append(shapely.LineString(shapely.get_coordinates(points).reshape(2, -1, 2).mean(axis=0)))
        return np.array(centers)


def _alongside(lines: np.ndarray, within_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For evenly spaced points on each line, return that line, a nearby one, and their cosine."""
    length_m = shapely.length(lines)
    counts = np.ceil(length_m / _SPACING_M).clip(1, 20_000).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    along_m = (np.arange(len(line)) - (np.cumsum(counts) - counts)[line] + 0.5) * (length_m / counts)[line]
    points = shapely.line_interpolate_point(lines[line], along_m)
    point, other = shapely.STRtree(lines).query(points, "dwithin", within_m)
    point, other = point[line[point] != other], other[line[point] != other]
    other_along_m = shapely.line_locate_point(lines[other], points[point])
    cosine = _directions(lines[line], along_m)[point] * _directions(lines[other], other_along_m)
    beside = (other_along_m > 0) & (other_along_m < length_m[other])
    return line[point][beside], other[beside], cosine.sum(axis=1)[beside]


def _directions(lines: np.ndarray, along_m: np.ndarray) -> np.ndarray:
    behind, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, np.maximum(along_m + step_m, 0)))
        for step_m in (-0.5, 0.5)
    )
    return (ahead - behind) / np.maximum(np.linalg.norm(ahead - behind, axis=1, keepdims=True), 1e-9)
