"""Satellite fixes as poses: projected to meters, and rid of the jitter that would look like driving.

Points and velocities on the ground are complex numbers here, east + i north.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.scene import STEP_S, Poses
from drivecap.scene.geometry import stations_m, yaw_quaternion
from drivecap.scene.world import Route, has_fix
from drivecap.sources.limits import check_duration
from drivecap.sources.parts.motion import Samples
from drivecap.sources.parts.pose_checks import MAX_GPS_GAP_S, sound_rows

if TYPE_CHECKING:
    from pyproj import Proj

# Fixes that are further apart than this can hide a whole stop or turn.
_MAX_PERIOD_S = 5.5
# Frequent fixes whose velocity scatters by less than this come from a survey-grade receiver.
_PRECISE_MPS = 0.12
# Slow drift shows in no scatter, so velocities are taken to have at least this noise.
_LEAST_STATED_NOISE_MPS = 0.1
_LEAST_DERIVED_NOISE_MPS = 0.35
# A velocity that differs this much from the median of the seconds around it is a jump of the fix.
_JUMP_MPS = 3.0
_JUMP_WINDOW_S = 7.0
_NOISE_WINDOW_S = 30.0
# The smoothing reaches this far at a noise of 1 m/s, and grows with the root of the noise.
_SMOOTHING_S = 0.8
# The path is drawn back to the fixes over this much driving, which is too gentle to look like braking.
_ANCHOR_S = 10.0
_FASTEST_REVERSE_MPS = 4.0
# A slow move is real only if it covers more than the noise in the speed would in this time.
_WANDER_S = 15.0
# Jitter of 0.4 m gives positions a third difference of this size, which driving does not within 1.5 s.
_JITTER_M = 2.0
_LONGEST_TO_JUDGE_S = 1.5
_FEWEST_TO_JUDGE = 12
_UNNAMED = "the GPS track"


@dataclass(frozen=True)
class Projection:
    """The projection from WGS 84 degrees to the meters of one UTM zone, with x east and y north.

    Everything in a log must share one. It depends only on the zone in which the log starts, so positions
    keep their values when a log is continued, or is cut within that zone.
    """

    zone: int
    is_south: bool

    @classmethod
    def around(cls, latitude_deg: np.ndarray, longitude_deg: np.ndarray) -> "Projection":
        """Return the projection for a drive, which is chosen by the first real fix among these."""
        real = np.flatnonzero(has_fix(latitude_deg, longitude_deg))
        if not len(real):
            raise InputError("it has no GPS fix")
        return cls(int((longitude_deg[real[0]] + 180) // 6 % 60) + 1, bool(latitude_deg[real[0]] < 0))

    def to_meters(self, latitude_deg: np.ndarray, longitude_deg: np.ndarray) -> np.ndarray:
        """Return the (N, 2) positions of N points."""
        return np.column_stack(self._proj(longitude_deg, latitude_deg))

    def route(self, poses: Poses) -> Route | None:
        """Return where on Earth poses in this projection lie."""
        x_m, y_m, _ = poses.translation_m.T
        longitude_deg, latitude_deg = self._proj(x_m, y_m, inverse=True)
        return Route.of(poses.time_s, np.asarray(latitude_deg), np.asarray(longitude_deg))

    def heading_rad(
        self, latitude_deg: np.ndarray, longitude_deg: np.ndarray, compass_deg: np.ndarray
    ) -> np.ndarray:
        """Turn compass bearings, which run clockwise from true north, into angles from the x axis.

        The grid's north differs from true north by up to 3 degrees, which is a lane's width at 70 m.
        """
        south_m, north_m = (
            self.to_meters(np.clip(latitude_deg + step_deg, -90, 90), longitude_deg) @ (1, 1j)
            for step_deg in (-1e-4, 1e-4)
        )
        return np.angle((north_m - south_m) * np.exp(-1j * np.radians(compass_deg)))

    @cached_property
    def _proj(self) -> "Proj":
        from pyproj import Proj  # Logs in meters need not wait for this import.

        return Proj(proj="utm", zone=self.zone, south=self.is_south, ellps="WGS84")


@dataclass(frozen=True)
class Fixes:
    """N readings of a receiver, in any order. A value that is not known is NaN."""

    time_s: np.ndarray
    latitude_deg: np.ndarray
    longitude_deg: np.ndarray
    speed_mps: np.ndarray | None = None
    course_deg: np.ndarray | None = None  # the direction of travel, clockwise from true north


def poses_from_fixes(
    fixes: Fixes, projection: Projection | None = None, source: Path | str = _UNNAMED
) -> Poses:
    """Return level poses at a height of 0 that face the direction of travel, on the fixes' clock.

    There are at least ten poses a second, and none where the fix was lost. Their `speed_error_mps` says how
    far their speed can be trusted. Messages about faults name `source`.
    """
    rows = np.flatnonzero(has_fix(fixes.latitude_deg, fixes.longitude_deg) & np.isfinite(fixes.time_s))
    rows = rows[np.unique(fixes.time_s[rows], return_index=True)[1]]
    if len(rows) < 2:
        raise InputError("it has fewer than two GPS fixes")
    check_duration(float(np.ptp(fixes.time_s[rows])))
    time_s = fixes.time_s[rows]
    degrees = fixes.latitude_deg[rows], fixes.longitude_deg[rows]
    projection = projection or Projection.around(*degrees)
    position_m = projection.to_meters(*degrees) @ (1, 1j)
    speed_mps, course_deg = (
        np.full(len(rows), np.nan) if values is None else values[rows].astype(float)
        for values in (fixes.speed_mps, fixes.course_deg)
    )
    readings = _Readings(time_s, position_m, speed_mps, projection.heading_rad(*degrees, course_deg))
    return _poses(readings[np.isfinite(position_m)], source)


def poses_from_positions(time_s: np.ndarray, position_m: np.ndarray, source: Path | str = _UNNAMED) -> Poses:
    """Return poses as `poses_from_fixes` does, for (N, 2) fixes in meters and in strictly rising time."""
    unknown = np.full(len(time_s), np.nan)
    return _poses(_Readings(time_s, position_m @ (1, 1j), unknown, unknown), source)


def has_gps_jitter(time_s: np.ndarray, position_m: np.ndarray) -> bool:
    """Return whether (N, 2) positions in strictly rising time scatter as a plain receiver's do."""
    steps_s = np.diff(time_s)
    if len(time_s) < _FEWEST_TO_JUDGE or (period_s := np.median(steps_s)) > _LONGEST_TO_JUDGE_S:
        return False
    velocity_mps = np.diff(position_m @ (1, 1j)) / steps_s
    return bool(np.median(np.abs(np.diff(velocity_mps, 2))) * period_s > _JITTER_M)


def _poses(readings: "_Readings", source: Path | str) -> Poses:
    fixed_m = np.column_stack([readings.position_m.real, readings.position_m.imag, 0 * readings.time_s])
    readings = readings[sound_rows(Samples.of_one(readings.time_s, fixed_m), source, is_gps=True)]
    period_s = readings.period_s
    if period_s > _MAX_PERIOD_S:
        raise InputError(f"its GPS fixes are {period_s:.0f} s apart, which is too far to follow a drive")
    breaks = np.flatnonzero(np.diff(readings.time_s) > max(MAX_GPS_GAP_S, 2.2 * period_s)) + 1
    runs = [run for run in np.split(np.arange(len(readings.time_s)), breaks) if len(run) > 1]
    if not runs:
        raise InputError("it has fewer than two GPS fixes in a row")
    time_s, position_m, velocity_mps, error_mps = map(
        np.concatenate, zip(*(_follow(readings[run]) for run in runs), strict=True)
    )
    translation_m = np.column_stack([position_m.real, position_m.imag, np.zeros(len(time_s))])
    return Poses(time_s, yaw_quaternion(_headings_rad(velocity_mps, error_mps)), translation_m, error_mps)


@dataclass(frozen=True)
class _Readings:
    """Projected fixes in strictly rising time."""

    time_s: np.ndarray
    position_m: np.ndarray
    speed_mps: np.ndarray
    course_rad: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Readings":
        return _Readings(
            self.time_s[rows], self.position_m[rows], self.speed_mps[rows], self.course_rad[rows]
        )

    @property
    def period_s(self) -> float:
        """The usual time between two fixes."""
        return float(np.median(np.diff(self.time_s))) if len(self.time_s) > 1 else STEP_S

    def chords(self, span_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the times and the mean velocities between fixes that are about `span_s` apart."""
        lag = int(np.clip(round(span_s / self.period_s), 1, len(self.time_s) - 1))
        elapsed_s = self.time_s[lag:] - self.time_s[:-lag]
        return self.time_s[lag:] - elapsed_s / 2, (self.position_m[lag:] - self.position_m[:-lag]) / elapsed_s


def _follow(readings: _Readings) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the times, positions, velocities and speed errors along fixes that have no gap."""
    first_s = readings.time_s[0]
    last_s = readings.time_s[-1]
    time_s = np.linspace(first_s, last_s, max(int(np.ceil((last_s - first_s) / STEP_S - 1e-6)), 1) + 1)
    if _is_precise(readings):
        velocity_mps = np.interp(readings.time_s, *readings.chords(0.5))
        return readings.time_s, readings.position_m, velocity_mps, np.zeros(len(velocity_mps))
    velocity_mps, error_mps = _smoothed(time_s, *readings.chords(1.0), span_s=1.0)
    at_fixes = (np.interp(readings.time_s, time_s, values) for values in (velocity_mps, error_mps))
    if stated := _stated_velocity(readings, *at_fixes):
        velocity_mps, error_mps = _smoothed(time_s, *stated, span_s=0.0)
    error_mps = np.maximum(error_mps, _sampling_error_mps(readings.period_s))
    velocity_mps[_is_standing(time_s, velocity_mps, error_mps)] = 0
    return time_s, _path_m(time_s, velocity_mps, readings), velocity_mps, error_mps


def _is_standing(time_s: np.ndarray, velocity_mps: np.ndarray, error_mps: np.ndarray) -> np.ndarray:
    """Return when the car stands. A standing receiver's position wanders, but slowly and not far."""
    from scipy import ndimage

    speed_mps = np.abs(velocity_mps)
    is_slow = speed_mps < np.clip(error_mps, 0.3, 1.0)
    move, count = ndimage.label(~is_slow)
    moves = np.arange(count + 1)
    shift_m = sum(
        unit * np.bincount(move, part) for unit, part in ((1, velocity_mps.real), (1j, velocity_mps.imag))
    )
    is_short = np.abs(shift_m) * (time_s[1] - time_s[0]) < _WANDER_S * ndimage.maximum(error_mps, move, moves)
    return is_slow | (is_short & (ndimage.maximum(speed_mps, move, moves) < _FASTEST_REVERSE_MPS))[move]


def _sampling_error_mps(period_s: float) -> float:
    """Return how far a car's speed can stray unseen between fixes that are this far apart."""
    return 0.8 * period_s if period_s > 1.5 else 0.0


def _is_precise(readings: _Readings) -> bool:
    """Return whether the fixes are frequent and steady enough to be used as they are."""
    if readings.period_s > 2.1 * STEP_S or len(readings.time_s) < 10:
        return False
    time_s, velocity_mps = readings.chords(STEP_S)
    scatter_mps = _scatter_mps(time_s, velocity_mps, STEP_S)
    return bool(np.quantile(scatter_mps, 0.9) < 2 * _PRECISE_MPS and scatter_mps.max() < _JUMP_MPS / 2)


def _stated_velocity(
    readings: _Readings, moved_mps: np.ndarray, noise_mps: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the times and velocities that the receiver measured, unless the positions contradict them.

    They come from the Doppler shift, and are about ten times as exact as the differences of positions.
    """
    known = readings.speed_mps >= 0
    if known.sum() < max(2, 0.8 * len(known)):
        return None
    fast = known & (np.maximum(np.abs(moved_mps), readings.speed_mps) > np.maximum(5, 5 * noise_mps))
    course_rad = np.where(np.isnan(readings.course_rad), np.angle(moved_mps), readings.course_rad)
    if fast.sum() >= 3:
        ratio = np.median(np.abs(moved_mps[fast])) / max(np.median(readings.speed_mps[fast]), 1e-9)
        if not 0.8 < ratio < 1.25:
            return None
        if np.median(np.cos(course_rad - np.angle(moved_mps))[fast]) < np.cos(np.radians(20)):
            course_rad = np.angle(moved_mps)
    return readings.time_s[known], (readings.speed_mps * np.exp(1j * course_rad))[known]


def _scatter_mps(time_s: np.ndarray, velocity_mps: np.ndarray, span_s: float) -> np.ndarray:
    """Return how far each velocity is from the line between those `span_s` before and after it."""
    around_mps = sum(np.interp(time_s + shift_s, time_s, velocity_mps) for shift_s in (-span_s, span_s))
    return np.abs(velocity_mps - around_mps / 2)


def _running_median(values: np.ndarray, window: float) -> np.ndarray:
    from scipy.ndimage import median_filter

    return median_filter(values, min(int(window), len(values)) // 2 * 2 + 1, mode="mirror")


def _smoothed(
    grid_s: np.ndarray, time_s: np.ndarray, velocity_mps: np.ndarray, span_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the velocity and its noise on an even grid of times, from means over `span_s`.

    This is a Whittaker smoother. It ignores jumps, and smooths more where the fixes are noisier.
    """
    from scipy.linalg import solveh_banded

    if len(time_s) < 3 or len(grid_s) < 3:
        return np.interp(grid_s, time_s, velocity_mps), np.full(len(grid_s), _JUMP_MPS)
    period_s = float(np.median(np.diff(time_s)))
    scatter_mps = _scatter_mps(time_s, velocity_mps, max(period_s, 1.0))
    # With noise of 1 m/s on each axis, the median of that scatter is 1.44 m/s.
    noise_mps = _running_median(scatter_mps, _NOISE_WINDOW_S / period_s) / 1.44
    noise_mps = np.maximum(noise_mps, _LEAST_DERIVED_NOISE_MPS if span_s else _LEAST_STATED_NOISE_MPS)
    weight = period_s / (grid_s[1] - grid_s[0]) / noise_mps**2
    weight[_jumps(velocity_mps, noise_mps, period_s, span_s)] *= 1e-6

    knot = np.rint(np.interp(time_s, grid_s, np.arange(len(grid_s)))).astype(int)
    stiffness = (_SMOOTHING_S / (grid_s[1] - grid_s[0])) ** 4
    bends = np.ones(len(grid_s) - 2)
    bands = np.zeros((3, len(grid_s)))
    bands[0, 2:] = stiffness
    bands[1, 1:] = stiffness * np.convolve(bends, (-2, -2))
    bands[2] = stiffness * np.convolve(bends, (1, 4, 1)) + np.bincount(knot, weight, len(grid_s)) + 1e-6
    sums = [np.bincount(knot, weight * part, len(grid_s)) for part in (velocity_mps.real, velocity_mps.imag)]
    return solveh_banded(bands, np.column_stack(sums)) @ (1, 1j), np.interp(grid_s, time_s, noise_mps)


def _jumps(velocity_mps: np.ndarray, noise_mps: np.ndarray, period_s: float, span_s: float) -> np.ndarray:
    """Return which velocities stand out from those around them. Braking does not, since it only falls."""
    window = (_JUMP_WINDOW_S if span_s else 3.0) / period_s
    usual_mps = _running_median(velocity_mps.real, window) + 1j * _running_median(velocity_mps.imag, window)
    return np.abs(velocity_mps - usual_mps) > np.maximum(_JUMP_MPS, 4 * noise_mps)


def _path_m(time_s: np.ndarray, velocity_mps: np.ndarray, readings: _Readings) -> np.ndarray:
    """Add up the velocities, and bend the result gently toward the fixes while the car moves."""
    from scipy.ndimage import gaussian_filter1d

    step_s = time_s[1] - time_s[0]
    path_m = np.append(0, np.cumsum(velocity_mps[1:] + velocity_mps[:-1]) * step_s / 2)
    driven_s = np.cumsum(np.minimum(np.abs(velocity_mps) / 5, 1)) * step_s
    second = np.interp(readings.time_s, time_s, driven_s).astype(int)
    miss_m = readings.position_m - np.interp(readings.time_s, time_s, path_m)
    by_second = pd.DataFrame({"x": miss_m.real, "y": miss_m.imag}).groupby(second).median()
    seconds = np.arange(second[-1] + 1)
    shift_m = []
    for _, values in by_second.items():
        steady_m = _running_median(np.interp(seconds, by_second.index, values), _ANCHOR_S)
        shift_m.append(np.interp(driven_s, seconds + 0.5, gaussian_filter1d(steady_m, _ANCHOR_S)))
    return path_m + shift_m[0] + 1j * shift_m[1]


def _headings_rad(velocity_mps: np.ndarray, error_mps: np.ndarray) -> np.ndarray:
    """Return the way that the car faces. It is kept through a standstill, and while the car reverses."""
    speed_mps = np.abs(velocity_mps)
    moving = np.flatnonzero(speed_mps > np.clip(5 * error_mps, 0.5, 3.5))
    if not len(moving):
        return np.zeros(len(speed_mps))
    course_rad = np.angle(velocity_mps[moving])
    axis_rad = np.unwrap(course_rad, period=np.pi)
    is_forward = speed_mps[moving] >= min(_FASTEST_REVERSE_MPS, np.median(speed_mps[moving]))
    flip_rad = pd.Series(np.where(is_forward, course_rad - axis_rad, np.nan)).ffill().bfill().to_numpy()
    travel_m = stations_m(np.cumsum(velocity_mps)) + 1e-6 * np.arange(len(speed_mps))
    return np.interp(travel_m, travel_m[moving], np.unwrap(axis_rad + flip_rad))
