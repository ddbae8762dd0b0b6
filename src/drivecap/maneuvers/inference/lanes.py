"""Lanes along a road's course, which answer the questions that a map otherwise would."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from drivecap.maneuvers.inference.course import STEP_M, Course
from drivecap.maneuvers.inference.trails import EGO_ROW, STANDING_ROW
from drivecap.maneuvers.motion import unit
from drivecap.maneuvers.path import FrenetPoints, Path

# Inferred edges are less sure than mapped ones, so a move must be longer than on a map to count.
_LEAST_SHIFT_M = 2.0
# Drivers take different lines through a bend, so this over its radius is added.
_CORNER_CUTTING_M2 = 40.0
# The radius is taken over this distance either side.
_BEND_M = 10.0

_WIDTHS_M = np.arange(2.8, 4.01, 0.1)
_WIDTH_SPREAD_M = 0.8
# The lanes' positions are averaged over about this much road, and this far to either side of the ego.
_ALONG_M = 40.0
_ACROSS_M = 5.0
_EGO_WEIGHT = 2.0
# A chord is a witness of the course if it agrees this well, and its vehicle is neither noisy nor turning.
_AGREES = 0.35
_WITNESS_SPREAD_RAD = 0.1
# It vouches for the course this far before and behind its middle, and this share of a move needs one.
_VOUCHES_M = 6.0
_SHARE = 0.4
# A vehicle that drives this share of a move's length shows whether the road itself shifts.
_ALONGSIDE = 0.6
# A course steps aside if it has the same heading this far before and after a place.
_STEP_REACH_M = 55.0
_STRAIGHT_RAD = 0.03
_NEARBY_M = 60.0
_SAME_PLACE_M = 6.0


@dataclass(frozen=True)
class Move:
    """One vehicle's move from one inferred lane to the next, between two stations."""

    row: int  # the vehicle's row in the trails
    from_m: float
    at_m: float  # where it crosses the edge
    to_m: float
    shift_m: float  # sideways
    old_lane: int
    new_lane: int


class InferredLanes:
    """Lanes of equal width along one course. They are numbered to the left, from the one on the course."""

    def __init__(self, course: Course, ego: FrenetPoints, usual_width_m: float) -> None:
        self.course = course
        self.width_m, self._center_m = _lay_lanes(course, ego, usual_width_m)
        self._lanes = self._in_lanes(course.station_m, course.offset_m)
        self._moving = course.trails.row != STANDING_ROW
        self._witness = (course.agreement > _AGREES) & (course.trails.spread_rad < _WITNESS_SPREAD_RAD)

    def locate(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the station of each point, and its lane as a fraction: 0.5 is the left edge of lane 0."""
        place = self.course.path.locate(points_m)
        return place.station_m, self._in_lanes(place.station_m, place.offset_m)

    def path(self, lane: int) -> Path:
        """Return the center line of a lane."""
        line = self.course.path
        points_m = line.points_m + 1j * line.direction * (self._center_m + lane * self.width_m)
        return Path(points_m, np.full(len(points_m), self.width_m), line.lane)

    def witnessed(self, station_m: np.ndarray, row: int) -> np.ndarray:
        """Tell for each station whether any vehicle but the one in `row` shows the road's course there."""
        others_m = np.sort(self.course.station_m[self._witness & (self.course.trails.row != row)])
        first, last = (
            np.searchsorted(others_m, station_m + reach_m) for reach_m in (-_VOUCHES_M, _VOUCHES_M)
        )
        disputed = np.interp(station_m, self.course.path.station_m, self.course.disputed) > 0
        return (last > first) & ~disputed

    def may_hide_a_move(self, station_m: np.ndarray) -> np.ndarray:
        """Tell for each station whether the course steps aside by a lane, with one other vehicle to show it.

        The road may do that, or that vehicle and the ego may both have changed lane.
        """
        course = self.course
        line = course.path
        ends_m = station_m + np.array([[-_STEP_REACH_M], [_STEP_REACH_M]])
        before_m, after_m = np.interp(ends_m, line.station_m, line.points_m)
        before, after = np.interp(ends_m, line.station_m, line.direction)
        aside = np.abs(((after_m - before_m) / unit(before + after)).imag) / self.width_m
        is_step = (np.abs(np.angle(after / before)) < _STRAIGHT_RAD) & (np.abs(aside - 1) < 0.3)
        is_other = self._witness & (course.trails.row != EGO_ROW)
        for tick in np.flatnonzero(is_step):
            rows = course.trails.row[is_other & (np.abs(course.station_m - station_m[tick]) < _VOUCHES_M)]
            is_step[tick] = len(set(rows)) < 2 and STANDING_ROW not in rows
        return is_step

    def shows(self, move: Move) -> bool:
        """Tell whether the move is long enough, and others show that the road does not make it too."""
        line = self.course.path
        station_m = np.linspace(move.from_m, move.to_m, 20)
        before, after = (
            np.interp(station_m + end_m, line.station_m, line.direction) for end_m in (-_BEND_M, _BEND_M)
        )
        curvature = np.abs(np.angle(after * before.conj())).max() / (2 * _BEND_M)
        witnessed = self.witnessed(station_m, move.row)
        least_m = _LEAST_SHIFT_M + _CORNER_CUTTING_M2 * curvature
        return bool(move.shift_m - self._shared_shift_m(move) >= least_m and witnessed.mean() >= _SHARE)

    def _shared_shift_m(self, move: Move) -> float:
        """Return how far all other vehicles there shift the move's way, which is the course's own error.

        With noisy tracks, the fit rounds off a tight S-bend, and all who follow the road seem to move over.
        """
        course = self.course
        there = (course.station_m >= move.from_m) & (course.station_m <= move.to_m)
        there &= self._moving & (course.trails.row != move.row)
        sideways_m = (
            np.abs(course.trails.chord_m) * np.sin(course.skew_rad) * np.sign(move.new_lane - move.old_lane)
        )
        rows = np.unique(course.trails.row[there], return_inverse=True)[1]
        covered_m = np.bincount(rows, np.abs(course.trails.chord_m[there]))
        shifts_m = np.bincount(rows, sideways_m[there])[covered_m >= _ALONGSIDE * (move.to_m - move.from_m)]
        return max(float(shifts_m.min()), 0.0) if len(shifts_m) else 0.0

    def carries_oncoming(self, lane: int, station_m: float) -> bool:
        """Tell whether more vehicles drive against the ego than with it in this lane, near the station."""
        there = self._in(lane, station_m - _NEARBY_M, station_m + _NEARBY_M) & self._moving & self._witness
        return bool(2 * np.count_nonzero(self.course.oncoming[there]) > np.count_nonzero(there))

    def is_a_lane(self, lane: int, move: Move) -> bool:
        """Tell whether any vehicle drives along this lane near the move, and not just across it."""
        there = self._in(lane, move.from_m - _NEARBY_M, move.to_m + _NEARBY_M)
        return bool((there & self._moving & self._witness).any())

    def is_driven(self, lane: int, from_m: float, to_m: float, row: int) -> bool:
        """Tell whether any vehicle but the one in `row` drives along this lane, the ego's way."""
        there = self._in(lane, from_m, to_m) & self._moving & self._witness & ~self.course.oncoming
        return bool(np.count_nonzero(there & (self.course.trails.row != row)) >= 2)

    def is_parked_in(self, lane: int, from_m: float, to_m: float) -> bool:
        """Tell whether a vehicle stands in this lane for as long as it is seen."""
        return bool((self._in(lane, from_m, to_m) & ~self._moving).any())

    def lane_ends(self, move: Move) -> bool:
        """Tell whether all who drive in the old lane leave it the same way at the same place."""
        if self.is_driven(move.old_lane, (move.at_m + move.to_m) / 2, move.to_m + _NEARBY_M, move.row):
            return False
        course = self.course
        rows = course.trails.row
        progress = (self._lanes - move.old_lane) * (move.new_lane - move.old_lane) - 0.5
        ours = self._moving & ~course.oncoming & (rows != move.row)
        leaves = np.flatnonzero((progress[:-1] < 0) & (progress[1:] >= 0) & (np.diff(rows) == 0) & ours[1:])
        apart_m = np.abs((course.station_m[leaves] + course.station_m[leaves + 1]) / 2 - move.at_m)
        there = apart_m < max(_SAME_PLACE_M, (move.to_m - move.from_m) / 8)
        # Drivers who are free to choose where they change do not all choose the same place.
        return bool(2 * np.count_nonzero(there) > np.count_nonzero(apart_m < _NEARBY_M))

    def _in(self, lane: int, from_m: float, to_m: float) -> np.ndarray:
        station_m = self.course.station_m
        return (np.abs(self._lanes - lane) < 0.4) & (station_m >= from_m) & (station_m <= to_m)

    def _in_lanes(self, station_m: np.ndarray, offset_m: np.ndarray) -> np.ndarray:
        return (offset_m - np.interp(station_m, self.course.path.station_m, self._center_m)) / self.width_m


@dataclass(frozen=True)
class InferredLane:
    """The lane that the ego follows in one leg, and the stations between which it keeps to that road."""

    lanes: InferredLanes
    number: int
    from_m: float
    to_m: float

    def holds(self, station_m: np.ndarray) -> np.ndarray:
        """Tell for each station whether it lies after the ego's last turn and before its next."""
        return (station_m > self.from_m) & (station_m < self.to_m)


def _lay_lanes(course: Course, ego: FrenetPoints, usual_width_m: float) -> tuple[float, np.ndarray]:
    """Return the lanes' width, and the offset of one lane's center at each point of the course.

    Vehicles keep to the centers of lanes, so their offsets repeat with the lanes' width. The width is the
    period at which they agree best, and the centers are their mean phase at that period.
    """
    trails = course.trails
    count = len(course.path.points_m)
    ego_offset_m = np.interp(course.station_m, np.maximum.accumulate(ego.station_m), ego.offset_m)
    weight = course.agreement * np.exp(-0.5 * ((course.offset_m - ego_offset_m) / _ACROSS_M) ** 2)
    weight *= np.where(trails.row == EGO_ROW, _EGO_WEIGHT, (trails.row != STANDING_ROW) & ~course.oncoming)
    step = np.rint(course.station_m / STEP_M).astype(int).clip(0, count - 1)
    phasors = np.zeros((count, len(_WIDTHS_M)), dtype=complex)
    np.add.at(phasors, step, weight[:, None] * np.exp(2j * np.pi * course.offset_m[:, None] / _WIDTHS_M))
    # An ego that never moves leaves no chord, and is still in a lane.
    phasors += 1e-3 * np.exp(2j * np.pi * np.median(ego.offset_m) / _WIDTHS_M)
    phasors = gaussian_filter1d(phasors, _ALONG_M / STEP_M, axis=0, mode="constant")
    fit = np.abs(phasors).sum(axis=0) * np.exp(-0.5 * ((_WIDTHS_M - usual_width_m) / _WIDTH_SPREAD_M) ** 2)
    best = int(fit.argmax())
    return float(_WIDTHS_M[best]), np.unwrap(np.angle(phasors[:, best])) / (2 * np.pi) * _WIDTHS_M[best]
