"""The center lines, widths and links of the lanes that cars use."""

from collections.abc import Callable, Sequence

import numpy as np
import shapely

from drivecap.maneuvers.motion import angle_deg, on_ground, unit
from drivecap.maneuvers.path import OFF_MAP, FrenetPoints, Path
from drivecap.scene import LaneGraph, Polylines

_SPACING_M = 2.0
_NEARBY_M = 6.0
_SAME_WAY_COSINE = 0.7


class Road:
    """A lane map that is prepared for matching. A lane is known by its row in the LaneGraph."""

    def __init__(self, lanes: LaneGraph, link_gap_m: float) -> None:
        self.lanes = lanes
        self._lay_center_lines()
        self.starts, self.ends = self._offsets[:-1], self._offsets[1:] - 1
        self.length_m = self._station_m[self.ends] - self._station_m[self.starts]
        self._drivable = (lanes.lane_types != "BIKE") & (self.length_m > 0)
        points_m = np.column_stack([self.center_m.real, self.center_m.imag])
        self._lines = shapely.linestrings(points_m, indices=self._lane)
        self._tree = shapely.STRtree(np.where(self._drivable, self._lines, None))
        # The added last value answers for OFF_MAP.
        self.in_junction = np.append(lanes.in_junction, False)
        self.successors: list[list[int]] = [[] for _ in range(len(lanes))]
        self.predecessors: list[list[int]] = [[] for _ in range(len(lanes))]
        for before, after in self._links(link_gap_m):
            self.successors[before].append(after)
            self.predecessors[after].append(before)

    def _lay_center_lines(self) -> None:
        left, right = _Boundaries(self.lanes.left), _Boundaries(self.lanes.right)
        # The small allowance keeps a round length from gaining a point through rounding.
        counts = np.ceil((left.length_m + right.length_m) / 2 / _SPACING_M - 1e-3).astype(int).clip(1) + 1
        self._offsets = np.concatenate([[0], np.cumsum(counts)])
        self._lane = lane = np.repeat(np.arange(len(counts)), counts)
        index = np.arange(len(lane))
        share = (index - self._offsets[lane]) / (counts[lane] - 1)
        left_m, right_m = left.at(lane, share), right.at(lane, share)
        self.center_m = (left_m + right_m) / 2
        self.direction = unit(self.center_m[index + (share < 1)] - self.center_m[index - (share > 0)])
        self._width_m = np.abs(((left_m - right_m) * self.direction.conj()).imag)
        self._station_m = _stations_m(self.center_m, self._offsets)

    def _links(self, gap_m: float) -> list[tuple[int, int]]:
        """Return the map's links, and add one wherever a loose end touches the start of a lane."""
        links = self.lanes.successions[self._drivable[self.lanes.successions].all(axis=1)]
        loose = np.flatnonzero(self._drivable & (np.bincount(links[:, 0], minlength=len(self.lanes)) == 0))
        end_m = self.center_m[self.ends[loose]]
        which, after = self._tree.query(_squares(end_m, gap_m))
        before = loose[which]
        start = self.starts[after]
        aligned = (self.direction[start] * self.direction[self.ends[before]].conj()).real > _SAME_WAY_COSINE
        touching = aligned & (np.abs(self.center_m[start] - end_m[which]) <= gap_m) & (before != after)
        links = np.concatenate([links, np.column_stack([before, after])[touching]])
        return sorted(set(map(tuple, links.tolist())))

    def neighbors(self, lane: int) -> set[int]:
        """Return the lanes beside `lane` that run the same way."""
        beside = {int(self.lanes.left_neighbors[lane]), int(self.lanes.right_neighbors[lane])} - {OFF_MAP}
        return {other for other in beside if (self.chord(other) * self.chord(lane).conjugate()).real > 0}

    def chord(self, lane: int) -> complex:
        """Return the vector from a lane's start to its end."""
        return complex(self.center_m[self.ends[lane]] - self.center_m[self.starts[lane]])

    def marking(self, lane: int, leftward: float) -> str:
        """Return the line on a lane's left if `leftward` is positive, or else on its right."""
        marks = self.lanes.left_marks if leftward > 0 else self.lanes.right_marks
        return "" if lane == OFF_MAP else str(marks[lane])

    def junction_turn_deg(self, lanes: np.ndarray, direction: np.ndarray) -> float:
        """Return how far a stretch of a path turns within junctions."""
        direction = direction[self.in_junction[lanes]]
        return float(np.abs(angle_deg(direction, direction[:1])).max(initial=0))

    def nearby(self, points_m: np.ndarray) -> tuple[np.ndarray, FrenetPoints, np.ndarray]:
        """Return, for each point and lane near it, the point's index, its place and its overshoot.

        The overshoot is how far the point lies past an end of the lane.
        """
        point, lane = self._tree.query(_squares(points_m, _NEARBY_M))
        along_m = shapely.line_locate_point(
            self._lines[lane], shapely.points(points_m.real, points_m.imag)[point]
        )
        station_m = self._station_m[self.starts[lane]] + along_m
        direction = unit(np.interp(station_m, self._station_m, self.direction))
        apart_m = (points_m[point] - np.interp(station_m, self._station_m, self.center_m)) * direction.conj()
        width_m = np.interp(station_m, self._station_m, self._width_m)
        return point, FrenetPoints(along_m, apart_m.imag, direction, width_m, lane), np.abs(apart_m.real)

    def under(self, points_m: np.ndarray, overshoot_m: float = 0.5) -> tuple[np.ndarray, FrenetPoints]:
        """Return, for each point and lane that it lies on, the point's index and its place."""
        point, place, beyond_m = self.nearby(points_m)
        is_on = (np.abs(place.offset_m) <= place.width_m / 2) & (beyond_m < overshoot_m)
        return point[is_on], place[is_on]

    def path(self, chain: Sequence[int]) -> Path:
        """Return the center line of lanes that follow one another."""
        parts = [np.arange(self.starts[lane], self.ends[lane]) for lane in chain]
        rows = np.concatenate([*parts, [self.ends[chain[-1]]]])
        return Path(self.center_m[rows], self._width_m[rows], self._lane[rows])

    def follow(
        self,
        lane: int,
        length_m: float,
        forward: bool = True,
        wanted: Callable[[complex], complex | None] = lambda point_m: None,
    ) -> list[int]:
        """Return the lanes after (or before) `lane` for `length_m`, nearest first.

        At a fork, take the branch that ends in the direction `wanted` there, or else the straightest.
        """
        links, far_end = (self.successors, self.ends) if forward else (self.predecessors, self.starts)

        def bend(branch: int) -> float:
            now, then = self.direction[far_end[chain[-1]]], self.direction[far_end[branch]]
            sidestep = abs(np.angle(self.chord(branch) * np.conj(now + then)))
            goal = wanted(self.center_m[far_end[branch]])
            if goal is None:
                return sidestep + abs(np.angle(then * np.conj(now))) + 0.5
            return sidestep + abs(np.angle(then * np.conj(goal)))

        chain = [lane]
        while length_m > 0 and (branches := [other for other in links[chain[-1]] if other not in chain]):
            chain.append(branches[0] if len(branches) == 1 else min(branches, key=bend))
            length_m -= self.length_m[chain[-1]]
        return chain[1:]


class _Boundaries:
    def __init__(self, lines: Polylines) -> None:
        self._points_m = on_ground(lines.points_m)
        self._station_m = _stations_m(self._points_m, lines.offsets)
        self._start_m = self._station_m[lines.offsets[:-1]]
        self.length_m = self._station_m[lines.offsets[1:] - 1] - self._start_m

    def at(self, line: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Return the point at a share of the length of each line."""
        return np.interp(self._start_m[line] + share * self.length_m[line], self._station_m, self._points_m)


def _stations_m(points_m: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the distance along lines that are laid end to end, so that one interpolation serves all."""
    steps_m = np.abs(points_m[1:] - points_m[:-1])
    steps_m[offsets[1:-1] - 1] = 1000.0
    return np.concatenate([[0], np.cumsum(steps_m)])


def _squares(center_m: np.ndarray, reach_m: float) -> np.ndarray:
    x_m, y_m = center_m.real, center_m.imag
    return shapely.box(x_m - reach_m, y_m - reach_m, x_m + reach_m, y_m + reach_m)
