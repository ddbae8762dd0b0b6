"""This module fits the road's course: the smooth line to which most vehicles drive parallel.

A bend turns every trail at the same place, and a lane change turns only one. So the road's heading is fitted
to all chords at once, with a loss that gives up on those that disagree with the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from drivecap.maneuvers.inference.trails import CHORD_M, STANDING_ROW, Trails
from drivecap.maneuvers.path import OFF_MAP, Path

STEP_M = 2.5

_WIDEST_ROAD_M = 20.0
_STEEPEST_RAD = np.radians(25)
# A chord this far to the side of the ego's line counts half.
_HALF_WEIGHT_M = 12.0
# These are how much a road's heading, and then its curvature, typically change from one step to the next.
_BEND_RAD = 0.02
_BEND_CHANGE_RAD = 0.001
_KINK = 2.0
_OUTLIER = 1.5
# Each pass measures the chords against the last one's course, and so follows a bend further past the ego.
_STIFFNESS_BY_PASS = (10.0, 3.0, 1.0)
_REWEIGHTINGS = 5


@dataclass(frozen=True)
class Course:
    """A line along the road, with the N chords near it measured against it."""

    path: Path
    trails: Trails
    station_m: np.ndarray
    offset_m: np.ndarray
    oncoming: np.ndarray
    agreement: np.ndarray  # from 0 for a chord that cuts across the course to 1 for one that runs along it


def fit_course(guide: Path, anchor_m: complex, trails: Trails) -> Course:
    """Return the course of the road that `guide` roughly follows, through the point `anchor_m` of it."""
    stations_m = np.arange(0, guide.station_m[-1], STEP_M)
    path = _path(np.interp(stations_m, guide.station_m, guide.points_m))
    for stiffness in _STIFFNESS_BY_PASS:
        course, skew_rad = _measured(path, trails)
        heading_rad = np.unwrap(np.angle(path.direction))
        heading_rad = _fit_heading(heading_rad, course, skew_rad, stiffness)
        points_m = np.cumsum(np.append(0, STEP_M * np.exp(0.5j * (heading_rad[1:] + heading_rad[:-1]))))
        anchor_station_m = path.locate(np.array([anchor_m])).station_m
        path = _path(points_m + anchor_m - np.interp(anchor_station_m, path.station_m, points_m))
    return _measured(path, trails)[0]


def _path(points_m: np.ndarray) -> Path:
    return Path(points_m, np.zeros(len(points_m)), np.full(len(points_m), OFF_MAP))


def _measured(path: Path, trails: Trails) -> tuple[Course, np.ndarray]:
    """Return the chords that run beside the path, either way, and the angle of each to it."""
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
    course = Course(path, trails, place.station_m[near], place.offset_m[near], oncoming[near], agreement)
    return course, skew_rad[near]


def _agreement(skew_rad: np.ndarray, trails: Trails) -> np.ndarray:
    """Return Cauchy's weight for each chord. It shares its neighbors' skew, since a lane change lasts."""
    linked = (trails.row[1:] == trails.row[:-1]) & (trails.row[1:] != STANDING_ROW)
    total_rad = skew_rad.copy()
    count = np.ones(len(skew_rad))
    for these, those in ((slice(1, None), slice(None, -1)), (slice(None, -1), slice(1, None))):
        total_rad[these] += linked * skew_rad[those]
        count[these] += linked
    return 1 / (1 + (total_rad / count / (_OUTLIER * trails.spread_rad)) ** 2)


def _fit_heading(start_rad: np.ndarray, course: Course, skew_rad: np.ndarray, stiffness: float) -> np.ndarray:
    """Return the road's heading at each step, by iteratively reweighted least squares."""
    count = len(start_rad)
    trails = course.trails
    step = np.rint(np.interp(course.station_m, course.path.station_m, np.arange(count))).astype(int)
    seen_rad = start_rad[step] + skew_rad
    trust = np.abs(trails.chord_m) / CHORD_M / trails.spread_rad**2
    trust /= 1 + (course.offset_m / _HALF_WEIGHT_M) ** 2
    # The first pass starts from the ego's own line, which must not get a head start.
    weight = trust * (1 if stiffness == _STIFFNESS_BY_PASS[0] else course.agreement)
    smoothness = np.ones(count - 2)
    heading_rad = start_rad
    for _ in range(_REWEIGHTINGS):
        bands = _penalty(stiffness * smoothness / _BEND_CHANGE_RAD**2, 1 / _BEND_RAD**2)
        # The slight pull to the old heading settles a stretch that has no chord at all.
        bands[2] += np.bincount(step, weight, count) + 1e-3
        heading_rad = solveh_banded(bands, np.bincount(step, weight * seen_rad, count) + 1e-3 * start_rad)
        weight = trust * _agreement(seen_rad - heading_rad[step], trails)
        smoothness = 1 / np.hypot(1, np.diff(heading_rad, 2) / (_KINK * _BEND_CHANGE_RAD))
    return heading_rad


def _penalty(second: np.ndarray, first: float) -> np.ndarray:
    """Return the upper bands of the matrix that weighs squared second and first differences."""
    bands = np.zeros((3, len(second) + 2))
    bands[0, 2:] = second
    bands[1, 1:] = -2 * np.convolve(second, [1, 1]) - first
    bands[2] = np.convolve(second, [1, 4, 1]) + first * np.convolve(np.ones(len(second) + 1), [1, 1])
    return bands
