"""Successors, neighbors and junctions, worked out from the lanes' shapes for maps that state none."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from drivecap.scene import Polylines

_JOIN_M = 1.0
_SHARED_EDGE_M = 1.0
_SPACING_M = 1.0
_POINTS_AT_ONCE = 20_000
# A longer lane is a stretch of road that a junction or a bridge happens to cross.
_LONGEST_JUNCTION_LANE_M = 70.0


@dataclass(frozen=True)
class LaneShapes:
    """Lanes' left and right boundaries, and the links that they imply."""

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
        """The lane that shares the most of each lane's edge, or -1, by side."""
        count = len(self.left)
        edges = self._edges
        tallies = []
        for edge, other, cosine in _alongside(edges, _SHARED_EDGE_M):
            same_side = (edge < count) == (other < count)
            # A left edge meets the right edge of a lane that runs the same way, or an oncoming one's left.
            facing = (np.where(same_side, -cosine, cosine) > 0.9) & (edge % count != other % count)
            tallies.append(np.unique(edge[facing] * len(edges) + other[facing], return_counts=True))
        pairs, votes = np.hstack(tallies)
        edge, other = np.divmod(pairs, len(edges))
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
        crossings = []
        for lane, other, cosine in _alongside(centers, 0.7):
            crosses = (np.abs(cosine) < 0.8) & for_vehicles[other]
            crossings.append(np.unique(lane[crosses] * len(centers) + other[crosses]))
        lane, other = np.divmod(np.concatenate(crossings), len(centers))
        successions = self.successions()
        linked = np.isin(lane * len(centers) + other, successions @ [[len(centers), 1], [1, len(centers)]])
        short = shapely.length(centers) < _LONGEST_JUNCTION_LANE_M
        crossed = np.isin(np.arange(len(centers)), lane[~linked]) & short
        for end, sibling in (successions.T, successions.T[::-1]):
            crossed[sibling[np.isin(end, end[crossed[sibling]])]] = True
        return crossed & short

    @cached_property
    def _edges(self) -> np.ndarray:
        """Every left boundary, then every right one."""
        return np.array([shapely.LineString(line) for line in (*self.left, *self.right)])

    @cached_property
    def _centers(self) -> np.ndarray:
        centers = []
        for left, right in self._edges.reshape(2, -1).T:
            shares = np.linspace(0, 1, 2 * shapely.get_num_points([left, right]).max())
            points = shapely.line_interpolate_point([[left], [right]], shares, normalized=True)
            centers.append(shapely.LineString(shapely.get_coordinates(points).reshape(2, -1, 2).mean(axis=0)))
        return np.array(centers)


def _alongside(lines: np.ndarray, within_m: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For evenly spaced points on each line, yield that line, a nearby one, and their cosine.

    They come in batches of whole lines, so that memory does not grow with the map.
    """
    tree = shapely.STRtree(lines)
    length_m = shapely.length(lines)
    all_counts = np.ceil(length_m / _SPACING_M).clip(1, 20_000).astype(int)
    batch = np.cumsum(all_counts) // _POINTS_AT_ONCE
    for rows in np.split(np.arange(len(lines)), np.flatnonzero(np.diff(batch)) + 1):
        counts = all_counts[rows]
        line = np.repeat(rows, counts)
        step = np.arange(len(line)) - np.repeat(np.cumsum(counts) - counts, counts)
        along_m = (step + 0.5) * (length_m[line] / all_counts[line])
        points = shapely.line_interpolate_point(lines[line], along_m)
        point, other = tree.query(points, "dwithin", within_m)
        point, other = point[line[point] != other], other[line[point] != other]
        other_along_m = shapely.line_locate_point(lines[other], points[point])
        beside = (other_along_m > 0) & (other_along_m < length_m[other])
        point, other = point[beside], other[beside]
        cosine = _directions(lines[line], along_m)[point] * _directions(lines[other], other_along_m[beside])
        yield line[point], other, cosine.sum(axis=1)


def _directions(lines: np.ndarray, along_m: np.ndarray) -> np.ndarray:
    behind, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, np.maximum(along_m + step_m, 0)))
        for step_m in (-0.5, 0.5)
    )
    return (ahead - behind) / np.maximum(np.linalg.norm(ahead - behind, axis=1, keepdims=True), 1e-9)
