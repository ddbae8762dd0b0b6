"""The one check through which every format's poses pass, before anything smooths or interpolates them.

A mistaken unit or frame is refused by name. Poses that no car can have had are dropped, and the gap that
they leave is an unknown stretch. Points and velocities on the ground are complex numbers here.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.scene import STEP_S, Poses
from drivecap.scene.geometry import euler_quaternion, wrap_angle
from drivecap.scene.tracks import MAX_GAP_S
from drivecap.sources.parts.motion import DRIVING_MPS, FASTEST_MPS, Samples, check_motion

_log = logging.getLogger(__name__)

# A receiver that is silent for longer than this, and than two of its periods, has lost its fix.
MAX_GPS_GAP_S = 3.5
STEADY_RAD = np.radians(10)
_STEEPEST_RAD = np.pi / 4
_EARTH_RADII_M = (6.35e6, 6.39e6)
_HIGHEST_ROAD_M = 10_000
_DRIVING_DEG_PER_S = (2e-5, 2e-3)
# A step is a jump if it misses the motion around it by this much, plus what noise and driving explain.
_JUMP_M = 0.5
_GPS_JUMP_M = 60.0  # The smoothing of fixes removes shorter ones, at no cost.
_JUMP_RAD = 0.5
_FASTEST_TURN_RAD_PER_S = 3.0
_STAMP_ERROR_S = 0.03
_MEDIAN_WINDOW_S = 1.5
# Poses between two jumps are trusted if they last this long.
_SHORTEST_RUN_S = 1.0
_SHORTEST_STAND_S = 1.5

# The first row of a fault, and what happens there.
_Fault = tuple[int, str]


def checked_poses(poses: Poses, source: Path | str, may_be_mirrored: bool = False) -> Poses:
    """Return the poses that `sound_rows` keeps. Headings that contradict the travel give way to it.

    Unless the format or other data fix which way the positions' axes run, they `may_be_mirrored`.
    """
    samples = Samples.of_poses(poses)
    if not samples.faces_away_from_travel():
        rows = sound_rows(samples, source)
        return Poses(poses.time_s[rows], poses.quaternion[rows], poses.translation_m[rows])
    sign, off_rad, is_steady = _relation_to_travel(samples)
    if sign < 0 and may_be_mirrored:
        raise InputError(
            f"the headings in {source} turn left where the positions turn right, so one of them is "
            "north-east-down (NED); name the positions' frame with ned or enu, as in odom_enu"
        )
    heading_rad = sign * samples.angles_rad[:, 0] + (off_rad if is_steady else np.nan)
    samples = replace(samples, angles_rad=np.column_stack([heading_rad, samples.angles_rad[:, 1:]]))
    samples = samples.at(sound_rows(samples, source))
    samples = samples.with_headings(np.zeros(len(samples)))
    how = "mirrored" if sign < 0 else f"turned by {np.degrees(off_rad):.0f} degrees"
    _log.warning("The headings in %s are %s to fit the travel.", source, how if is_steady else "replaced")
    return Poses(samples.time_s, euler_quaternion(samples.angles_rad), samples.position_m)


def _relation_to_travel(samples: Samples) -> tuple[int, float, bool]:
    """Return the sign and the added angle that best fit the headings to the travel, and whether they do."""
    course_rad = samples.course_rad(least_mps=DRIVING_MPS)
    fits = {}
    for sign in (1, -1):
        offs = np.exp(1j * (course_rad - sign * samples.angles_rad[:, 0]))[~np.isnan(course_rad)]
        usual = np.median(offs.real) + 1j * np.median(offs.imag)
        fits[sign] = float(np.angle(usual)), np.abs(np.angle(offs * np.conj(usual)))
    # On a straight road both fit, and a mirror needs evidence.
    sign = -1 if 2 * fits[-1][1].mean() + 1e-4 < fits[1][1].mean() else 1
    off_rad, misses_rad = fits[sign]
    return sign, off_rad, bool((misses_rad < STEADY_RAD).mean() > 0.75)


def sound_rows(
    samples: Samples, source: Path | str, is_gps: bool = False, line_of: Callable[[int], str] | None = None
) -> np.ndarray:
    """Return the rows of one car's poses that can be true, and warn of the others.

    Where the poses either side of a fault do not join up, the gap is made too long to be bridged. If
    `source` is a user's table, `line_of` names the place of a row in it.
    """
    rows = np.arange(len(samples))
    if len(rows) < 3:
        return rows
    name = source.name if isinstance(source, Path) else source
    time_s, point_m = samples.time_s, samples.position_m[:, :2] @ (1, 1j)
    least_gap_s = MAX_GPS_GAP_S if is_gps else MAX_GAP_S
    faults: list[_Fault] = []

    def drop(is_bad: np.ndarray, found: list[_Fault]) -> np.ndarray:
        faults.extend((int(rows[row]), what) for row, what in found)
        if is_bad.all():
            raise InputError(f"the poses in {name} jump so often that none can be trusted")
        return rows[~is_bad]

    rows = drop(*_nulls(time_s, point_m))
    _check_frame(name, samples.at(rows[_thinned(time_s[rows])]), is_table=line_of is not None)
    rows = drop(*_frozen(time_s[rows], point_m[rows], is_gps))
    jumps, found = _jumps(samples.at(rows), is_gps)
    if len(jumps):
        rows = drop(_strays(samples.at(rows), jumps), found)
        kept = samples.at(rows)
        jumps, _ = _jumps(kept, is_gps)
        rows = drop(_around(kept.time_s, jumps, max(least_gap_s, kept.max_gap_s)), [])
    if faults:
        row, what = min(faults)
        _log.warning(
            "%s, %s: %s, so the poses there are left out%s.",
            source,
            line_of(row) if line_of else f"at {time_s[row]:.1f} s",
            what,
            f", as at {counted(len(faults) - 1, 'later fault')}" if faults[1:] else "",
        )
    return rows


def is_earth_centered(position_m: np.ndarray) -> bool:
    """Return whether most of (N, 3) positions lie on the Earth's surface, as seen from its center."""
    return bool(_EARTH_RADII_M[0] < np.median(np.linalg.norm(position_m, axis=1)) < _EARTH_RADII_M[1])


def is_plainly_earth_centered(position_m: np.ndarray) -> bool:
    """Return whether the positions are Earth-centered, and cannot be UTM's, whose northings are as large."""
    return is_earth_centered(position_m) and bool(np.median(np.abs(position_m[:, 2])) > _HIGHEST_ROAD_M)


def could_be_degrees(time_s: np.ndarray, position: np.ndarray) -> bool:
    """Return whether x and y are in the range of degrees, and as such would move no faster than a car."""
    largest = np.median(np.abs(position[:, :2]), axis=0)
    if not (1 < largest.max() <= 180 and largest.min() <= 90):
        return False
    rates = np.abs(_steps_of_a_second(time_s, position))
    return bool(len(rates) and np.quantile(rates, 0.75) < _DRIVING_DEG_PER_S[1])


def _steps_of_a_second(time_s: np.ndarray, position: np.ndarray) -> np.ndarray:
    return np.diff(np.interp(np.arange(time_s[0], time_s[-1]), time_s, position[:, :2] @ (1, 1j)))


def _check_frame(name: str, samples: Samples, is_table: bool) -> None:
    """Refuse poses that are not in meters on level ground with z up, or that do not face their travel."""
    if is_plainly_earth_centered(samples.position_m):
        raise InputError(
            f"the positions in {name} are Earth-centered (ECEF); give them with z up, as UTM has them, or as "
            "latitude and longitude"
        )
    if could_be_degrees(samples.time_s, samples.position_m):
        # A parked car's noise is as small as a drive in degrees, but keeps to no course.
        steps = _steps_of_a_second(samples.time_s, samples.position_m)
        is_driving = np.abs(steps[1:]) > _DRIVING_DEG_PER_S[0]
        is_steady = np.abs(np.diff(steps)) < 0.3 * np.abs(steps[1:])
        if (is_driving & is_steady).sum() >= max(4, is_driving.sum() / 2) and np.abs(steps).max() < 0.01:
            remedy = "name their columns latitude and longitude" if is_table else "name their frame wgs84"
            raise InputError(f"the positions in {name} look like longitude and latitude; if so, {remedy}")
    check_motion(name, samples, is_table)
    for angle, angle_rad in zip(("pitch", "roll"), samples.angles_rad[:, 1:].T, strict=True):
        if (usual_rad := np.median(np.abs(angle_rad))) > _STEEPEST_RAD:
            remedy = f", and a column in degrees must be named {angle}_deg" if is_table else ""
            raise InputError(
                f"{name} gives the car a usual {angle} of {np.degrees(usual_rad):.0f} degrees; "
                f"z must point up, unlike in north-east-down (NED) or a camera's frame{remedy}"
            )


def _thinned(time_s: np.ndarray) -> np.ndarray:
    """Return the first row in each tick."""
    return np.flatnonzero(np.diff(np.floor(time_s / STEP_S + 1e-3), prepend=-np.inf))


def _nulls(time_s: np.ndarray, point_m: np.ndarray) -> tuple[np.ndarray, list[_Fault]]:
    """Find the poses at exactly 0, 0 that the car neither drives to nor from."""
    is_null = point_m == 0
    if not is_null.any() or is_null.all():
        return np.zeros_like(is_null), []
    is_edge = np.diff(is_null)
    run = np.append(0, np.cumsum(is_edge))
    edges = np.flatnonzero(is_edge)
    is_driven = np.abs(np.diff(point_m))[edges] < 1 + FASTEST_MPS / 2 * np.diff(time_s)[edges]
    is_null &= ~(np.append(is_driven, False) | np.append(False, is_driven))[run]
    starts = np.flatnonzero(is_null & np.append(True, is_edge))
    return is_null, [(int(row), "the position is null") for row in starts]


def _frozen(time_s: np.ndarray, point_m: np.ndarray, is_gps: bool) -> tuple[np.ndarray, list[_Fault]]:
    """Find the rows that repeat the last position while the car drives on."""
    is_new = np.append(True, np.diff(point_m) != 0)
    new = np.flatnonzero(is_new)
    if len(new) in (1, len(time_s)):
        return np.zeros_like(is_new), []
    new_s, new_m = time_s[new], point_m[new]
    held_s = np.diff(new_s, append=time_s[-1])
    leap_m = np.abs(np.diff(new_m, append=new_m[-1]))
    is_stale = (leap_m > held_s) | (held_s < _SHORTEST_STAND_S)  # It goes on from further than a crawl.
    is_stale[:-2] &= new_m[2:] != new_m[:-2]  # If it comes back, the next position is the stray one.
    if not is_gps:
        last_step_s = np.append(np.diff(time_s)[new[1:] - 1], np.inf)
        is_stale &= leap_m / last_step_s > 2.5 + 3 * last_step_s

    # No car comes to rest without slowing first, even in a crash.
    period_s = float(np.median(np.diff(new_s)))
    span_s = max(period_s, 0.5)
    recent_m, earlier_m = (np.interp(new_s - spans * span_s, new_s, new_m) for spans in (1, 2))
    recent_mps, earlier_mps = np.abs(new_m - recent_m) / span_s, np.abs(recent_m - earlier_m) / span_s
    last_mps = np.append(0, leap_m[:-1] / held_s[:-1])
    is_abrupt = (recent_mps > 2 + 2 * period_s) & (recent_mps > 0.75 * earlier_mps)
    is_abrupt &= (last_mps > 0.6 * recent_mps) & (last_mps < 2 * recent_mps)
    is_abrupt[1:] &= held_s[:-1] < 2.2 * span_s  # A jump during a standstill is no driving.

    hold = np.cumsum(is_new) - 1
    is_frozen = ~is_new & (is_stale | is_abrupt)[hold]
    # A car that had slowed to a crawl did stop, whenever it may have left.
    has_stopped = recent_mps < np.clip(earlier_mps / 2, 1, 2.5)
    has_stopped &= (held_s > 2 * _SHORTEST_STAND_S) & (new > 0)
    is_frozen &= ~(has_stopped[hold] & (time_s - new_s[hold] <= _SHORTEST_STAND_S))
    named = new[(np.bincount(hold, is_frozen) > 0) & (held_s > max(MAX_GAP_S, 2.2 * period_s))]
    return is_frozen, [(row, "the position freezes while the car drives on") for row in named]


def _jumps(samples: Samples, is_gps: bool) -> tuple[np.ndarray, list[_Fault]]:
    """Return the rows from which no car could get to the next, and the first of each run of them."""
    time_s, point_m = samples.time_s, samples.position_m[:, :2] @ (1, 1j)
    ticks = _thinned(time_s)
    if len(ticks) < 3:
        return ticks[:0], []
    tick_s = np.diff(time_s[ticks])
    period_s = float(np.median(tick_s))
    velocity_mps = np.diff(point_m[ticks]) / tick_s
    # A median follows any braking, and even a crash, but not a leap.
    size = max(5, int(_MEDIAN_WINDOW_S / period_s) | 1)
    east, north = (median_filter(v, size, mode="mirror") for v in (velocity_mps.real, velocity_mps.imag))

    is_jump = np.zeros(len(time_s) - 1, bool)
    # Between ticks, a jump shows that a filter has spread over many poses.
    for rows in (ticks, np.arange(len(time_s))):
        step_s, step_m = np.diff(time_s[rows]), np.diff(point_m[rows])
        usual_mps = np.interp(
            time_s[rows[1:]] - step_s / 2, time_s[ticks[1:]] - tick_s / 2, east + 1j * north
        )
        speed_mps = np.abs(usual_mps)
        miss_m = np.abs(step_m - usual_mps * step_s)
        noise_m = np.median(miss_m[speed_mps > 1] if (speed_mps > 1).any() else miss_m)
        allowed_m = (_GPS_JUMP_M if is_gps else _JUMP_M) + min(8 * noise_m, _GPS_JUMP_M)
        allowed_m += _STAMP_ERROR_S * speed_mps + step_s * (3 * step_s + 4 * period_s)
        turn_rad = np.abs(wrap_angle(np.diff(samples.angles_rad[rows, 0])))
        is_bad = (miss_m > allowed_m) | (speed_mps > FASTEST_MPS)
        is_bad |= turn_rad > _JUMP_RAD + _FASTEST_TURN_RAD_PER_S * step_s
        is_jump[: rows[-1]] |= np.repeat(is_bad & (step_s <= max(MAX_GPS_GAP_S, 3 * period_s)), np.diff(rows))

    jumps = np.flatnonzero(is_jump)
    found = []
    for run in np.split(jumps, np.flatnonzero(np.diff(time_s[jumps]) > _SHORTEST_RUN_S) + 1):
        if len(run):
            leap_m = np.abs(point_m[run + 1] - point_m[run[0]]).max()
            turn_rad = np.abs(
                wrap_angle(samples.angles_rad[run + 1, 0] - samples.angles_rad[run[0], 0])
            ).max()
            is_turn = turn_rad > _JUMP_RAD and leap_m < 5
            found.append((run[0] + 1, "the heading jumps" if is_turn else f"the car jumps {leap_m:,.0f} m"))
    return jumps, found


def _strays(samples: Samples, jumps: np.ndarray) -> np.ndarray:
    """Return which rows lie in a run between jumps that is brief, stands apart, or faces the wrong way."""
    is_stray = np.ones(len(samples), bool)
    starts, stops = np.append(0, jumps + 1), np.append(jumps + 1, len(samples))
    lasts = samples.time_s[stops - 1] - samples.time_s[starts] >= _SHORTEST_RUN_S
    starts, stops = starts[lasts], stops[lasts]
    meets = (
        np.linalg.norm(samples.position_m[starts[1:]] - samples.position_m[stops[:-1] - 1], axis=1) < _JUMP_M
    )
    is_apart = ~(np.append(meets, False) | np.append(False, meets)) & (len(starts) > 1)
    for start, stop, apart in zip(starts, stops, is_apart, strict=False):
        run = samples.at(slice(start, stop))
        is_stray[start:stop] = (
            apart and not np.ptp(run.position_m, axis=0).any()
        ) or run.faces_away_from_travel()
    return is_stray


def _around(time_s: np.ndarray, jumps: np.ndarray, gap_s: float) -> np.ndarray:
    """Return which rows must go for each jump to lie in a gap of over `gap_s`."""
    jumps = jumps[np.diff(time_s)[jumps] <= gap_s]
    middle_s = np.concatenate([[-np.inf], (time_s[jumps] + time_s[jumps + 1]) / 2, [np.inf]])
    after = np.searchsorted(middle_s, time_s)
    return np.minimum(time_s - middle_s[after - 1], middle_s[after] - time_s) <= gap_s / 2 + 1e-6
