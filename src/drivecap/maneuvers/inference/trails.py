"""The evidence of where a road runs: the trails of moving vehicles, and standing ones."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import KDTree

from drivecap.maneuvers.motion import Motion, on_ground, unit
from drivecap.maneuvers.series import runs
from drivecap.scene import STEP_S, Tracks
from drivecap.scene.tracks import VEHICLES

EGO_ROW = -1
STANDING_ROW = -2
CHORD_M = 4.0

# A parked car's box slides by up to a car's length as the view of it changes.
_MOVES_FROM_M = 6.0
# A driver who keeps to a lane wanders sideways at about this speed, and at least at this angle.
_WANDER_MPS = 0.12
_WANDER_RAD = 0.006
_TURNING_RAD_PER_M = 1 / 30
_TURNING_SPREAD_RAD = 0.15
_PARKED_SPREAD_RAD = 0.05
_ROW_SPREAD_RAD = 0.03
_ROW_GAP_M = (3.5, 20.0)
_ROW_STAGGER_M = 1.0
_ROW_NEIGHBORS = 6
_LEAST_STANDING_TICKS = 5


@dataclass(frozen=True)
class Trails:
    """N short chords that each tend to run along a road. A vehicle's chords follow one another."""

    row: np.ndarray  # whose it is: a row of the moving vehicles, EGO_ROW or STANDING_ROW
    first_tick: np.ndarray
    last_tick: np.ndarray
    middle_m: np.ndarray  # complex
    chord_m: np.ndarray  # complex, from its start to its end
    spread_rad: np.ndarray  # how far it typically points off the road's direction

    def __getitem__(self, part: np.ndarray) -> "Trails":
        return Trails(*(getattr(self, column.name)[part] for column in fields(self)))

    @classmethod
    def joined(cls, parts: list["Trails"]) -> "Trails":
        """Return the chords of all parts, of which there must be at least one."""
        return cls(
            *(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls))
        )


def gather_trails(ego: Motion, others: list[Motion], tracks: Tracks) -> Trails:
    """Return the chords of the ego, of the vehicles among `others`, and of the standing ones in `tracks`."""
    parts = [_standing(tracks)]
    for row, motion in enumerate([ego, *others], EGO_ROW):
        for start, stop in runs(motion.valid) if motion.category in VEHICLES else []:
            if row == EGO_ROW or abs(motion.position_m[stop - 1] - motion.position_m[start]) >= _MOVES_FROM_M:
                parts.append(_driven(motion, row, start, stop))
    return Trails.joined(parts)


def _driven(motion: Motion, row: int, start: int, stop: int) -> Trails:
    """Return a trail's chords. They are cut by distance, so that a long wait does not outvote a drive."""
    travel_m = motion.travel_m[start:stop] - motion.travel_m[start]
    marks_m = np.linspace(0, travel_m[-1], round(travel_m[-1] / CHORD_M) + 1)
    points_m = np.interp(marks_m, travel_m, motion.position_m[start:stop])
    ticks = start + np.searchsorted(travel_m, marks_m)
    chord_m = np.diff(points_m)
    speed_mps = CHORD_M / (np.maximum(np.diff(ticks), 1) * STEP_S)
    spread_rad = np.hypot(_WANDER_RAD, _WANDER_MPS / np.maximum(speed_mps, 3.0))
    if len(chord_m) > 2:
        bend_rad = np.angle(chord_m[1:] * chord_m[:-1].conj())
        spread_rad = np.hypot(spread_rad, np.median(np.abs(np.diff(bend_rad))) * 1.5)
        if row != EGO_ROW:
            turning = np.convolve(np.abs(bend_rad) > _TURNING_RAD_PER_M * CHORD_M, np.ones(4))[1:-1] > 0
            spread_rad[turning] = _TURNING_SPREAD_RAD
    else:
        spread_rad = np.hypot(spread_rad, _PARKED_SPREAD_RAD)
    middle_m = (points_m[1:] + points_m[:-1]) / 2
    return Trails(np.full(len(chord_m), row), ticks[:-1], ticks[1:], middle_m, chord_m, spread_rad)


def _standing(tracks: Tracks) -> Trails:
    """Return a chord along each standing vehicle, and chords from each to the next one in its row."""
    vehicle = np.array([category in VEHICLES for category in tracks.categories], dtype=bool)
    rows = np.flatnonzero(vehicle & (tracks.valid.sum(axis=1) >= _LEAST_STANDING_TICKS))
    first = tracks.valid[rows].argmax(axis=1)
    last = len(tracks.time_s) - 1 - tracks.valid[rows, ::-1].argmax(axis=1)
    stands = np.abs(on_ground(tracks.center_m[rows, last] - tracks.center_m[rows, first])) < _MOVES_FROM_M
    rows, first, last = rows[stands], first[stands], last[stands]
    valid = tracks.valid[rows]
    center_m = (on_ground(tracks.center_m[rows]) * valid).sum(axis=1) / valid.sum(axis=1)
    # Doubled angles make a box that flips end for end agree with itself.
    axis = unit(np.sqrt((np.exp(2j * tracks.heading_rad[rows]) * valid).sum(axis=1)))
    count = len(rows)
    alone = Trails(
        np.full(count, STANDING_ROW),
        first,
        last,
        center_m,
        CHORD_M * axis,
        np.full(count, _PARKED_SPREAD_RAD),
    )
    return Trails.joined([alone, _rows(alone)]) if count > 1 else alone


def _rows(standing: Trails) -> Trails:
    """Return chords that join each standing vehicle to those next before and behind it, if they line up."""
    center_m = standing.middle_m
    axis = unit(standing.chord_m)
    points_m = np.column_stack([center_m.real, center_m.imag])
    near = KDTree(points_m).query(points_m, min(_ROW_NEIGHBORS + 1, len(points_m)))[1]
    apart_m = (center_m[near] - center_m[:, None]) * axis[:, None].conj()
    lined_up = (np.abs(apart_m.imag) < _ROW_STAGGER_M) & (
        np.abs((axis[near] * axis[:, None].conj()).imag) < 0.2
    )
    pairs = set()
    for sign in (-1, 1):
        fits = lined_up & (sign * apart_m.real > _ROW_GAP_M[0]) & (sign * apart_m.real < _ROW_GAP_M[1])
        found = np.flatnonzero(fits.any(axis=1))
        nearest = near[found, fits[found].argmax(axis=1)]
        pairs |= set(
            zip(np.minimum(found, nearest).tolist(), np.maximum(found, nearest).tolist(), strict=True)
        )
    one, other = np.array(sorted(pairs), dtype=int).reshape(-1, 2).T
    gap_m = center_m[other] - center_m[one]
    counts = np.ceil(np.abs(gap_m) / CHORD_M).astype(int)
    pair = np.repeat(np.arange(len(one)), counts)
    share = (np.arange(len(pair)) - (np.cumsum(counts) - counts)[pair] + 0.5) / counts[pair]
    start = standing[one[pair]]
    return Trails(
        start.row,
        start.first_tick,
        start.last_tick,
        start.middle_m + share * gap_m[pair],
        (gap_m / counts)[pair],
        np.full(len(pair), _ROW_SPREAD_RAD),
    )
