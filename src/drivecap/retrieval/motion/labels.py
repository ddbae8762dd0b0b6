"""What windows of generated drives show, judged from the true motion in the part that was seen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drivecap.scene import STEP_S

NO, BORDERLINE, YES = range(3)
SIDES = ("left", "right")


class Truth(NamedTuple):
    """(N, ticks) arrays on the straightened road. A road user's are NaN where it is not seen."""

    gap_m: np.ndarray  # from the ego's front to its near end
    left_m: np.ndarray
    speed_mps: np.ndarray
    course_rad: np.ndarray
    ego_left_m: np.ndarray
    ego_speed_mps: np.ndarray
    ego_course_rad: np.ndarray
    road_heading_rad: np.ndarray

    def mirrored(self) -> "Truth":
        """Return the same with left and right swapped."""
        sided = ("left_m", "course_rad", "ego_left_m", "ego_course_rad", "road_heading_rad")
        return self._replace(**{name: -getattr(self, name) for name in sided})


def grades(truth: Truth) -> dict[str, np.ndarray]:
    """Return for each motion an (N, 2) array of NO, BORDERLINE or YES, by SIDES."""
    sides = [
        (_motions(each, lambda a, _: a), _motions(each, lambda _, b: b)) for each in (truth, truth.mirrored())
    ]
    return {
        name: np.column_stack([np.where(clear[name], YES, loose[name]) for loose, clear in sides]).astype(
            "i1"
        )
        for name in sides[0][0]
    }


def _motions(truth: Truth, at: Callable[[float, float], float]) -> dict[str, np.ndarray]:
    """Tell where each motion holds for the left side. `at` chooses between a loose bar and a strict one."""
    gap, left, speed, course, ego_left, ego_speed, ego_course, road = truth
    aside, sideways, ego_sideways = left - ego_left, _rate(left), _rate(ego_left)
    opening = _rate(gap)
    ego_straight = abs(ego_course).max(axis=1) < at(0.3, 0.1)
    straight = ego_straight & (_most(course) + _most(-course) < 0.2)
    along = straight & (_most(np.cos(course)) > 0.9) & (_most(speed) > at(0.3, 1))
    oncoming = straight & (_most(np.cos(course)) < -0.9) & (_most(speed) > 1)
    in_lane, near = abs(aside) < at(2.0, 1.3), gap < at(60, 40)
    leads = straight & (_most(np.cos(course)) > 0.9) & _lasts(in_lane & near, at(1, 2.5))
    across = (np.sin(course) * np.sign(speed) < -at(0.5, 0.75)) & (abs(speed) > 0.4)
    comes_in = _then(aside > at(1.5, 2.2), aside < at(2.0, 1.4))
    turns = _rise(course) > at(0.35, 0.8)
    turns_away = _rise(-course) > at(0.35, 0.7)
    swerves_right = (along | oncoming) & (_most(-sideways) > at(1.6, 2.2))
    beside = aside > at(0.8, 1.6)
    return {
        "cut_in": along & (_rise(-left) > at(0.6, 1.2)) & comes_in & near.any(axis=1),
        "cut_out": along
        & (_rise(left) > at(0.6, 1.2))
        & _then(aside < at(1.8, 1.1), aside > at(1.4, 2.0))
        & near.any(axis=1),
        "lane_change": along & (_rise(left) > at(1.2, 2.2)),
        "weave": (along | oncoming) & _weaves(sideways, at),
        "drift": along
        & (_rise(-left) > at(0.5, 0.9))
        & (_most(abs(sideways)) < at(1.3, 0.9))
        & _then(beside, aside < at(3.5, 2.8)),
        "swerve": (along | oncoming) & (_most(sideways) > at(1.6, 2.2)),
        "swerve_toward": swerves_right & _then(beside, aside < at(4, 2.6)),
        "cross": _lasts(across & (abs(aside) < at(9, 3)), at(0.2, 0.5)) & (_rise(-left) > at(0.5, 1.5)),
        "turn": turns,
        "turn_in": ego_straight
        & turns
        & _then(np.sin(course) < -at(0.3, 0.6), np.cos(course) > at(0.5, 0.9)),
        "turn_across": ego_straight & turns_away & _then(np.cos(course) < -0.8, abs(aside) < at(4, 2)),
        "u_turn": _rise(course) > at(1.7, 2.3),
        "oncoming": oncoming & _lasts(beside & near, at(0.1, 0.6)),
        "head_on": oncoming & _lasts(in_lane & near, at(0.2, 0.6)),
        "overtakes": along & _lasts(beside & (gap < at(20, 9)) & (opening > at(0.4, 1.2)), at(0.3, 0.8)),
        "is_passed": along & _lasts(beside & (gap < at(20, 10)) & (opening < -at(0.4, 1.2)), at(0.2, 0.5)),
        "brake": leads & (_rise(-speed) > at(1.2, 3)) & (_most(-_rate(speed)) > at(0.7, 1.8)),
        "stop": leads & _then(speed > at(0.6, 2), speed < at(1.2, 0.3)),
        "pull_away": along & _then(speed < at(1.2, 0.3), speed > at(0.8, 2.2)) & near.any(axis=1),
        "reverse": _lasts((speed < -at(0.2, 0.8)) & (gap < at(60, 25)), at(0.3, 1.5)),
        "slow_approach": leads & (_rise(-gap) > at(1, 2.5)) & (_most(-opening) < at(4.5, 3)),
        "fast_approach": leads & _lasts(in_lane & (opening < -at(3, 5)) & (gap < -at(5, 3) * opening), 0.4),
        "recede": leads & (_rise(gap) > at(2.5, 6)),
        "follow": leads & along & (_rise(gap) + _rise(-gap) < at(9, 4)) & _lasts(in_lane, at(2.5, 4)),
        "near_miss": (
            (abs(aside) < at(2.2, 1.4)) & (gap < -opening * at(1.3, 0.6)) & (opening < -at(1, 2))
        ).any(axis=1),
        "walk_along": (along | oncoming) & _lasts(beside & (speed > at(0.3, 0.8)), at(0.5, 1.5)),
        "run": _lasts(speed > at(1.9, 2.6), at(0.3, 0.8)),
        "ego_turn": _rise(ego_course) > at(0.3, 0.7),
        "ego_bend": (_rise(road) > at(0.1, 0.22)) & ego_straight,
        "ego_lane_change": ego_straight & (_rise(ego_left) > at(1.0, 2.2)),
        "ego_swerve": ego_straight & (_most(ego_sideways) > at(1.6, 2.2)),
        "ego_weave": ego_straight & _weaves(ego_sideways, at),
        "ego_stop": _then(ego_speed > at(0.5, 1.5), ego_speed < at(1.2, 0.3)),
        "ego_slow": _rise(-ego_speed) > at(1, 2.5),
        "ego_brake_hard": _most(-_rate(ego_speed)) > at(2.8, 4.2),
        "ego_pull_away": _then(ego_speed < at(1.2, 0.3), ego_speed > at(0.6, 1.8)),
        "ego_speed_up": _rise(ego_speed) > at(1, 2.5),
    }


def _rate(values: np.ndarray) -> np.ndarray:
    return np.gradient(values, STEP_S, axis=1)


def _most(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, axis=1)


def _rise(values: np.ndarray) -> np.ndarray:
    """Return the most by which a value exceeds an earlier one."""
    return _most(values - np.fmin.accumulate(values, axis=1))


def _lasts(holds: np.ndarray, seconds: float) -> np.ndarray:
    return holds.sum(axis=1) * STEP_S >= seconds


def _then(first: np.ndarray, *later: np.ndarray) -> np.ndarray:
    """Tell whether the conditions hold one after another."""
    for each in later:
        first = np.logical_or.accumulate(first, axis=1) & each
    return np.asarray(first.any(axis=1))


def _weaves(sideways_mps: np.ndarray, at: Callable[[float, float], float]) -> np.ndarray:
    left, right = sideways_mps > 0.45, sideways_mps < -0.45
    moves = int(at(2, 3))
    return _then(*(left, right, left)[:moves]) | _then(*(right, left, right)[:moves])
