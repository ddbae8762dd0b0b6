"""Short random drives with no map and no pictures, in which the ego and the others move in many ways."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drivecap.scene import EGO, STEP_S, Tracks
from drivecap.scene.tracks import EGO_SIZE_M, clock, typical_size_m

TIME_S = clock(11.9)
_CATEGORIES = ("REGULAR_VEHICLE", "TRUCK", "BUS", "MOTORCYCLIST", "BICYCLIST", "PEDESTRIAN")
_SHARES = (0.44, 0.08, 0.05, 0.13, 0.08, 0.22)
_TOP_SPEED_MPS = {"BICYCLIST": 8.0, "PEDESTRIAN": 4.5}
_ROAD_M = np.arange(-400.0, 900.0, 4.0)
_OTHERS = 9
_SHARE_OF_CRASHES_KEPT = 0.5


class Motion(NamedTuple):
    """Movement on a straightened road. Each array is (T,), or (K, T) for several road users."""

    place_m: np.ndarray  # complex: along the road, and to its left
    speed_mps: np.ndarray  # negative in reverse
    course_rad: np.ndarray  # to the road, which turns change and moves between lanes do not


@dataclass(frozen=True)
class Traffic:
    """One drive, as a log's tracks and as movement along its road."""

    ego: Tracks
    tracks: Tracks
    ego_motion: Motion
    motions: Motion
    road_heading_rad: np.ndarray  # (T,) where the ego is
    lane_width_m: float


def draw_traffic(rng: np.random.Generator) -> Traffic:
    """Draw a drive. Each road user is drawn by itself, so they may pass through each other."""
    lane_m, event_s = rng.uniform(2.9, 3.9), rng.uniform(3, 9)
    ego = _ego(rng, lane_m, event_s)
    categories = np.array(_CATEGORIES)[rng.choice(len(_CATEGORIES), _OTHERS, p=_SHARES)]
    others = [_other(rng, each, ego, lane_m, event_s) for each in categories]
    motions = Motion(*map(np.array, zip(*others, strict=True)))
    size_m = np.array([typical_size_m(each) for each in categories]) * rng.uniform(0.85, 1.15, (_OTHERS, 3))
    size_m[:, 2] *= np.where((categories == "REGULAR_VEHICLE") & (rng.random(_OTHERS) < 0.12), 1.3, 1)
    apart_m = (motions.place_m - ego.place_m) * np.exp(-1j * ego.course_rad)
    reach_m = size_m[:, :1] * np.abs(np.cos(motions.course_rad - ego.course_rad)) / 2 + 2.2
    crashed = np.logical_or.accumulate((abs(apart_m.real) < reach_m) & (abs(apart_m.imag) < 1.3), axis=1)
    valid = ~crashed & (~crashed[:, -1:] | (rng.random((_OTHERS, 1)) < _SHARE_OF_CRASHES_KEPT))

    sharpest = min(1 / 70, 2.5 / max(ego.speed_mps.max(), 1) ** 2) * rng.choice([0.03, 0.3, 1])
    bend = sharpest * rng.random() * np.sin(_ROAD_M / rng.uniform(30, 200) + rng.uniform(0, 2 * np.pi))
    road_rad = np.cumsum(bend) * 4
    ego_motion = Motion(*(each[None] for each in ego))
    return Traffic(
        _tracks(ego_motion, np.array([EGO]), np.array([EGO_SIZE_M]), np.ones_like(valid[:1]), road_rad),
        _tracks(motions, categories, size_m, valid, road_rad),
        ego,
        motions,
        np.interp(ego.place_m.real, _ROAD_M, road_rad),
        lane_m,
    )


def _tracks(
    motion: Motion, categories: np.ndarray, size_m: np.ndarray, valid: np.ndarray, road_rad: np.ndarray
) -> Tracks:
    """Bend the road, and turn each road user the way that it moves."""
    along_m, left_m = motion.place_m.real, motion.place_m.imag
    heading_rad = np.interp(along_m, _ROAD_M, road_rad)
    center_m = np.interp(along_m, _ROAD_M, np.cumsum(np.exp(1j * road_rad)) * 4)
    center_m = center_m + 1j * left_m * np.exp(1j * heading_rad)
    slip_mps = (np.gradient(motion.place_m, STEP_S, axis=1) * np.exp(-1j * motion.course_rad)).imag
    heading_rad += motion.course_rad + np.arctan(slip_mps / np.maximum(abs(motion.speed_mps), 2))
    xyz_m = np.stack([center_m.real, center_m.imag, size_m[:, 2:] / 2 + 0 * along_m], axis=-1)
    return Tracks(TIME_S, np.arange(len(size_m)).astype(str), categories, size_m, xyz_m, heading_rad, valid)


def _pick(rng: np.random.Generator, **weights: float) -> str:
    marks = np.cumsum(list(weights.values()))
    return list(weights)[np.searchsorted(marks, rng.random() * marks[-1], "right")]


def _sign(rng: np.random.Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


def _ramp(middle_s: float, takes_s: float) -> np.ndarray:
    return (1 - np.cos(np.pi * ((TIME_S - middle_s) / takes_s + 0.5).clip(0, 1))) / 2


def _wave(rng: np.random.Generator, shortest_s: float, longest_s: float) -> np.ndarray:
    return np.sin(2 * np.pi * (TIME_S / rng.uniform(shortest_s, longest_s) + rng.random()))


def _speeds(rng: np.random.Generator, speed_mps: float, at_s: float, steady: float) -> np.ndarray:
    """Return speeds that stay near `speed_mps` with the odds `steady`, or else change around a time."""
    match _pick(rng, steady=steady, stops=0.3, slows=0.25, starts=0.25, speeds_up=0.15):
        case "stops":
            takes_s = max(1.0, speed_mps / np.exp(rng.uniform(0, 2)))
            return speed_mps * (1 - _ramp(at_s - takes_s * rng.uniform(0, 0.5), takes_s))
        case "slows":
            return speed_mps - min(speed_mps, 14) * rng.uniform(0.3, 0.8) * _ramp(at_s, rng.uniform(1.5, 5))
        case "starts":
            return np.minimum((TIME_S - at_s + 1).clip(0) * rng.uniform(0.8, 2.8), max(speed_mps, 4))
        case "speeds_up":
            return speed_mps + rng.uniform(2, 7) * _ramp(at_s, rng.uniform(3, 7))
    return speed_mps + min(speed_mps / 6, 0.6) * rng.random() * _wave(rng, 6, 20)


def _sideways(rng: np.random.Generator, move: str, side: int, lane_m: float, at_s: float) -> np.ndarray:
    """Return how far left a move takes someone, who also sways a little."""
    sway_m = rng.uniform(0, 0.22) * _wave(rng, 5, 14)
    match move:
        case "changes":
            return sway_m + side * lane_m * rng.uniform(0.7, 1.15) * _ramp(at_s, rng.uniform(2.2, 8))
        case "drifts":
            return sway_m + side * rng.uniform(1.0, 1.9) * _ramp(at_s, rng.uniform(3, 6))
        case "swerves":
            back = _ramp(at_s + rng.uniform(2.5, 4), rng.uniform(3, 4.5)) * (rng.random() < 0.5)
            return sway_m + side * rng.uniform(1.5, 3.2) * (_ramp(at_s, rng.uniform(0.9, 1.7)) - back)
        case "weaves":
            return sway_m + rng.uniform(0.4, 1.4) * _wave(rng, 2.4, 5.5) * (1 + 0.3 * _wave(rng, 5, 12))
    return sway_m


def _moving(speed_mps: np.ndarray, course_rad: np.ndarray, left_m: np.ndarray) -> Motion:
    # Nobody moves sideways while standing.
    steps_m = 1j * np.diff(left_m, prepend=left_m[0]) * (abs(speed_mps) / 2).clip(0, 1)
    return Motion(np.cumsum(speed_mps * STEP_S * np.exp(1j * course_rad) + steps_m), speed_mps, course_rad)


def _turned(rng: np.random.Generator, speed_mps: np.ndarray, at_s: float) -> np.ndarray:
    """Return the share of a turn that is done at each time."""
    along_m = np.cumsum(speed_mps) * STEP_S
    return ((along_m - along_m[round(at_s / STEP_S)]) / rng.uniform(9, 26) + 0.5).clip(0, 1)


def _ego(rng: np.random.Generator, lane_m: float, at_s: float) -> Motion:
    move = _pick(rng, keeps=5.5, stands=1, turns=1.2, changes=0.9, drifts=0.3, swerves=0.3, weaves=0.2)
    usual_mps = rng.uniform(3, 8) if move == "turns" else np.exp(rng.uniform(np.log(2.5), np.log(32)))
    speed_mps = _speeds(rng, usual_mps, at_s, 0.8 if move == "keeps" else 2.5) * (move != "stands")
    course_rad = 0 * TIME_S
    if move == "turns":  # off the road, or into it
        course_rad = _sign(rng) * rng.uniform(1.0, 1.8) * (_turned(rng, speed_mps, at_s) - rng.integers(2))
    motion = _moving(speed_mps, course_rad, _sideways(rng, move, _sign(rng), lane_m, at_s))
    on_the_road = int(np.argmin(abs(course_rad)))
    return motion._replace(place_m=motion.place_m - 1j * motion.place_m[on_the_road].imag)


def _other(rng: np.random.Generator, category: str, ego: Motion, lane_m: float, event_s: float) -> Motion:
    at_s = float(np.clip(event_s + rng.normal(0, 0.7), 1, 11)) if rng.random() < 0.4 else rng.uniform(2, 10)
    tick, side = round(at_s / STEP_S), _sign(rng)
    gap_m = 2.5 + np.exp(rng.uniform(np.log(2.5), np.log(50))) + typical_size_m(category)[0] / 3
    if category == "PEDESTRIAN":
        motion, left_m = _on_foot(rng, side, at_s)
    else:
        motion, left_m = _on_wheels(rng, category, ego.speed_mps, side, lane_m, at_s)
    anchor_m = ego.place_m[tick].real + gap_m + 1j * left_m
    if not ego.course_rad.any():  # Lanes count from the one that the ego begins or ends in.
        anchor_m += 1j * ego.place_m[-rng.integers(2)].imag
    return motion._replace(place_m=motion.place_m - motion.place_m[tick] + anchor_m)


def _on_foot(rng: np.random.Generator, side: int, at_s: float) -> tuple[Motion, float]:
    """Return a pedestrian's motion, and how far left it is at `at_s`."""
    move = _pick(rng, stands=2, along=3, crosses=4)
    speed_mps = (rng.uniform(2.6, 4.5) if rng.random() < 0.18 else rng.uniform(0.8, 1.8)) + 0 * TIME_S
    if rng.random() < 0.25:
        speed_mps *= abs(rng.integers(2) - _ramp(at_s + rng.uniform(-3, 3), 0.8))
    if move == "crosses":
        course_rad, left_m = -side * np.pi / 2 + rng.normal(0, 0.3), side * rng.uniform(-1, 4)
    else:
        course_rad, left_m = np.pi * rng.integers(2) + rng.normal(0, 0.08), side * rng.uniform(1.8, 11)
    return _moving(speed_mps * (move != "stands"), course_rad + 0 * TIME_S, 0 * TIME_S), left_m


def _on_wheels(
    rng: np.random.Generator, category: str, ego_mps: np.ndarray, side: int, lane_m: float, at_s: float
) -> tuple[Motion, float]:
    """Return a vehicle's or a rider's motion, and how far left it is at `at_s`."""
    tick, top_mps = round(at_s / STEP_S), _TOP_SPEED_MPS.get(category, 40.0)
    role = _pick(rng, along=11, parked=3.5, oncoming=2.6, crosses=1.4, turns=2.2, reverses=0.6)
    speed_mps = _speeds(rng, min(rng.uniform(3, 11), top_mps), at_s, 4)
    course_rad, sideways_m = 0 * TIME_S, 0 * TIME_S
    match role:
        case "parked":
            course_rad += _sign(rng) * np.pi / 2 * (rng.random() < 0.25)
            return _moving(0 * TIME_S, course_rad, sideways_m), side * (1.9 + rng.exponential(3.5))
        case "crosses":
            course_rad += -side * np.pi / 2 + rng.normal(0, 0.25)
            return _moving(speed_mps, course_rad, sideways_m), side * rng.uniform(-1, 3)
        case "reverses":
            speed_mps = -rng.uniform(0.8, 3) * _ramp(at_s - rng.uniform(1, 6), 1.5)
            course_rad += rng.normal(0, 0.2)
            return _moving(speed_mps, course_rad, sideways_m), rng.normal(0, 2.2)
        case "turns":
            # The first course and the change in quarter turns, and where it is halfway, in lanes.
            first, change, lanes = {
                "off": (0, side, 0.7 * side),
                "into": (-side, side, 0.7 * side),
                "across": (2, side, 0.4 * side),
                "back": (0, 2 * side, 0.8 * side),
            }[_pick(rng, off=3, into=3, across=2, back=1)]
            speed_mps = speed_mps.clip(0, 7)
            course_rad = (first + change * _turned(rng, speed_mps, at_s)) * np.pi / 2
            return _moving(speed_mps, course_rad, sideways_m), lanes * lane_m + rng.normal(0, 0.8)
    move = _pick(rng, keeps=9 if role == "oncoming" else 6.5, changes=3, drifts=0.7, swerves=1, weaves=0.8)
    lane = side * int(_pick(rng, **{"0": 0.3 if role == "oncoming" else 4, "1": 5, "2": 1.5, "3": 0.4}))
    sideways_m = _sideways(rng, move, -side if lane and rng.random() < 0.8 else side, lane_m, at_s)
    if role == "oncoming":
        course_rad, speed_mps = course_rad + np.pi, speed_mps + rng.random() * ego_mps[tick]
    elif rng.random() < 0.5:  # It keeps pace with the ego, which reacts a little later.
        speed_mps = np.interp(TIME_S + rng.uniform(0, 1.5), TIME_S, ego_mps)
        speed_mps = speed_mps + rng.normal(0, 2.5 if lane else 1) * (speed_mps / 4).clip(0, 1)
    else:
        speed_mps = _speeds(rng, max(ego_mps[tick] + rng.normal(0, 4 if lane else 2), 0), at_s, 1.3)
    motion = _moving(speed_mps.clip(0, top_mps), course_rad, sideways_m)
    off_center_m = rng.normal(0, 0.7 if typical_size_m(category)[1] < 1 else 0.3)
    return motion, lane * lane_m + off_center_m + (motion.place_m[tick] - motion.place_m[0]).imag
