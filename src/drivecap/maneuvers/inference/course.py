"""The road's course: the smooth line to which most vehicles drive parallel.

A bend turns every trail at the same place, and a lane change turns only one. So the road's heading is fitted
to all chords at once, with a loss that gives up on those that disagree with the rest.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from drivecap.maneuvers.inference.trails import CHORD_M, EGO_ROW, STANDING_ROW, Trails
from drivecap.maneuvers.path import OFF_MAP, Path
from drivecap.maneuvers.series import stretches

STEP_M = 2.5

_WIDEST_ROAD_M = 20.0
_STEEPEST_RAD = np.radians(25)
# A chord this far to the side of the ego's line counts half.
_HALF_WEIGHT_M = 12.0
# How much a road's heading, and then its curvature, typically change from one step to the next.
_BEND_RAD = 0.02
_BEND_CHANGE_RAD = 0.001
# From this many times its typical size, a change of curvature is a kink, and a chord's skew an outlier.
_KINK = 2.0
_OUTLIER = 1.5
# Each rough fit measures the chords against the last, and so follows a bend further past the ego.
_ROUGH_STIFFNESSES = (3.0, 1.0)
_REWEIGHTINGS = 5

# A fit that takes one side, the ego's or the others', gives the other side this much weight.
_DOUBT = 0.03
# The two fits differ where their headings are this far apart.
_SAME_RAD = 0.002
# They are compared if they part by the first distance. From the second, a lane change hangs on the outcome.
_COMPARED_M = 1.0
_DISPUTED_M = 1.8
# A chord with this spread casts half a vote.
_HALF_VOTE_RAD = 0.06
_VOTE_POWER = 3.0
_CLEAR_ODDS = 0.3
_TWO_TO_ONE = _VOTE_POWER * np.log(2)


@dataclass(frozen=True)
class Course:
    """A line along the road, with the N chords near it measured against it."""

    path: Path
    trails: Trails
    station_m: np.ndarray
    offset_m: np.ndarray
    skew_rad: np.ndarray
    oncoming: np.ndarray
    agreement: np.ndarray  # from 0 for a chord that cuts across the course to 1 for one that runs along it
    disputed: np.ndarray  # for each point of the path, whether another course fits about as well


def fit_course(guide: Path, anchor_m: complex, trails: Trails) -> Course:
    """Return the course of the road that `guide` roughly follows, through the point `anchor_m` of it."""
    stations_m = np.arange(0, guide.station_m[-1], STEP_M)
    path = _path(np.interp(stations_m, guide.station_m, guide.points_m))
    for stiffness in _ROUGH_STIFFNESSES:
        path = _integrated(_Headings(_measured(path, trails)).fit(stiffness), path, anchor_m)
    heading_rad, disputed = _Headings(_measured(path, trails)).settle()
    return replace(_measured(_integrated(heading_rad, path, anchor_m), trails), disputed=disputed)


def _integrated(heading_rad: np.ndarray, old: Path, anchor_m: complex) -> Path:
    """Return the line with these headings that has the anchor at the same station as the old line."""
    points_m = np.cumsum(np.append(0, STEP_M * np.exp(0.5j * (heading_rad[1:] + heading_rad[:-1]))))
    anchor_station_m = old.locate(np.array([anchor_m])).station_m
    return _path(points_m + anchor_m - np.interp(anchor_station_m, old.station_m, points_m))


def _path(points_m: np.ndarray) -> Path:
    return Path(points_m, np.zeros(len(points_m)), np.full(len(points_m), OFF_MAP))


def _measured(path: Path, trails: Trails) -> Course:
    """Return the chords that run beside the path, either way, measured against it."""
    place = path.locate(trails.middle_m)
    relative = trails.chord_m * place.direction.conj()
    oncoming = relative.real < 0
    skew_rad = np.angle(np.where(oncoming, -relative, relative))
    near = (
        (np.abs(place.offset_m) < _WIDEST_ROAD_M)
        & (np.abs(skew_rad) < _STEEPEST_RAD)
        & (place.station_m >= 0)
        & (place.station_m <= path.station_m[-1])
    )
    trails = trails[near]
    agreement = _agreement(skew_rad[near], trails)
    measures = (place.station_m[near], place.offset_m[near], skew_rad[near], oncoming[near], agreement)
    return Course(path, trails, *measures, np.zeros(len(path.points_m), dtype=bool))


def _agreement(skew_rad: np.ndarray, trails: Trails) -> np.ndarray:
    """Return Cauchy's weight for each chord. It shares its neighbors' skew, since a lane change lasts."""
    linked = (trails.row[1:] == trails.row[:-1]) & (trails.row[1:] != STANDING_ROW)
    total_rad = skew_rad.copy()
    count = np.ones(len(skew_rad))
    for these, those in ((slice(1, None), slice(None, -1)), (slice(None, -1), slice(1, None))):
        total_rad[these] += linked * skew_rad[those]
        count[these] += linked
    return 1 / (1 + (total_rad / count / (_OUTLIER * trails.spread_rad)) ** 2)


class _Headings:
    """The headings that the chords show at each step of a course, from which a better course is fitted."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.start_rad = np.unwrap(np.angle(course.path.direction))
        self.count = len(self.start_rad)
        steps = np.interp(course.station_m, course.path.station_m, np.arange(self.count))
        self.step = np.rint(steps).astype(int)
        self.seen_rad = self.start_rad[self.step] + course.skew_rad
        self.is_ego = course.trails.row == EGO_ROW
        self.vote = np.abs(course.trails.chord_m) / CHORD_M / (1 + (course.offset_m / _HALF_WEIGHT_M) ** 2)

    def fit(
        self, stiffness: float, favor: np.ndarray | float = 1.0, rounds: int = _REWEIGHTINGS
    ) -> np.ndarray:
        """Return the heading at each step, by reweighted least squares. `favor` scales the weights."""
        trust = favor * self.vote / self.course.trails.spread_rad**2
        weight = trust
        smoothness = np.ones(self.count - 2)
        for _ in range(rounds):
            bands = _penalty(stiffness * smoothness / _BEND_CHANGE_RAD**2, 1 / _BEND_RAD**2)
            # The slight pull to the old heading settles a course that has no chord at all.
            bands[2] += self._per_step(weight) + 1e-3
            heading_rad = solveh_banded(bands, self._per_step(weight * self.seen_rad) + 1e-3 * self.start_rad)
            weight = trust * self._agreement_with(heading_rad)
            smoothness = 1 / np.hypot(1, np.diff(heading_rad, 2) / (_KINK * _BEND_CHANGE_RAD))
        return heading_rad

    def settle(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the heading at each step, and whether it is in dispute there.

        When the ego and a second vehicle draw apart, either may be the one that changes lane. So one fit
        starts from the ego's side and one from the others', and they are compared wherever they differ.
        """
        both_seen = self._seen(self.is_ego) & self._seen(~self.is_ego)
        ours, theirs = (
            self.fit(1.0, np.where(doubted & both_seen[self.step], _DOUBT, 1))
            for doubted in (~self.is_ego, self.is_ego)
        )
        heading_rad = ours.copy()
        disputed = np.zeros(self.count, dtype=bool)
        apart_rad = theirs - ours
        reliable = self.vote / (1 + (self.course.trails.spread_rad / _HALF_VOTE_RAD) ** 2)
        votes = [self._per_step(reliable * self._agreement_with(fit)) * both_seen for fit in (ours, theirs)]
        for _, start, stop in stretches(np.sign(apart_rad) * (np.abs(apart_rad) > _SAME_RAD)):
            part = slice(start, stop)
            apart_m = abs(apart_rad[part] @ both_seen[part]) * STEP_M
            if apart_m < _COMPARED_M:
                heading_rad[part] += apart_rad[part] / 2
                continue
            # The logarithm of the odds that the others are right, roughly.
            by_votes = _VOTE_POWER * np.log((votes[1][part].sum() + 1) / (votes[0][part].sum() + 1))
            by_shape = np.log(_winding(ours, start, stop) / _winding(theirs, start, stop))
            odds = by_votes + by_shape
            if odds > 0:
                heading_rad[part] = theirs[part]
            is_close = abs(odds) < _CLEAR_ODDS and apart_m >= _DISPUTED_M
            # Two vehicles that change lane at one place outvote a third, whose course is the straighter.
            is_outvoted = odds * by_shape < 0 and abs(by_shape) > _CLEAR_ODDS and abs(by_votes) < _TWO_TO_ONE
            disputed[part] = both_seen[part] & (is_close or is_outvoted)
        return self.fit(1.0, self._agreement_with(heading_rad) ** 2, rounds=2), disputed

    def _agreement_with(self, heading_rad: np.ndarray) -> np.ndarray:
        return _agreement(self.seen_rad - heading_rad[self.step], self.course.trails)

    def _per_step(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.step, values, self.count)

    def _seen(self, chosen: np.ndarray) -> np.ndarray:
        return maximum_filter1d(self._per_step(chosen), 3) > 0


def _winding(heading_rad: np.ndarray, start: int, stop: int) -> float:
    """Return how much the curvature changes around these steps. Roads are built to keep that small."""
    margin = (stop - start) // 4 + 2
    around_rad = heading_rad[max(start - margin, 0) : stop + margin]
    curvature = gaussian_filter1d(np.diff(around_rad), (stop - start) / 12, mode="nearest")
    return float(np.abs(np.diff(curvature)).sum()) + 1e-5


def _penalty(second: np.ndarray, first: float) -> np.ndarray:
    """Return the upper bands of the matrix that weighs squared second and first differences."""
    bands = np.zeros((3, len(second) + 2))
    bands[0, 2:] = second
    bands[1, 1:] = -2 * np.convolve(second, [1, 1]) - first
    bands[2] = np.convolve(second, [1, 4, 1]) + first * np.convolve(np.ones(len(second) + 1), [1, 1])
    return bands
