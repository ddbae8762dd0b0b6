"""A plan's action in words, and the check of other words against it."""

import re
from dataclasses import dataclass

import numpy as np

from drivecap.maneuvers.events import side_name
from drivecap.scene.geometry import stations_m
from drivecap.scene.plan import Plan

STANDING_MPS = 0.5
_SPEED_CHANGE_MPS = 1.2
_TURN_DEG = 25.0
_TURN_RADIUS_M = 40.0
# By an event's kind and side.
ACTION_NAMES = {
    ("turn", "left"): "turn_left",
    ("turn", "right"): "turn_right",
    ("lane_change", "left"): "lane_left",
    ("lane_change", "right"): "lane_right",
}
_WITHOUT_SIDE = {"turn_left": "turn", "turn_right": "turn", "lane_left": "lane", "lane_right": "lane"}
SENTENCES = {
    "stand": "I will stay where I am.",
    "pull_away": "I will pull away.",
    "stop": "I will come to a stop.",
    "slow": "I will slow down.",
    "speed_up": "I will speed up.",
    "steady": "I will drive at a steady speed.",
    **{f"turn_{side}": f"I will turn {side}." for side in ("left", "right")},
    **{f"lane_{side}": f"I will change lanes to the {side}." for side in ("left", "right")},
}
_CLAIMS = {
    "stand": r"stay\w* (?:where|still)|(?:is|am|remains?|keeps?) (?:stopped|stationary|parked)|wait",
    "pull_away": r"pull\w* away|start\w* (?:to )?mov|mov\w+ off",
    "stop": r"to a (?:\w+ )?(?:stop|halt)|\bstop(?:s|ping)?\b",
    "slow": r"slow(?:s|ing)?\b|brak|decelerat",
    "speed_up": r"speed\w* up|accelerat",
    "steady": r"steady|constant speed|maintain\w* (?:\w+ )?speed",
    **{f"turn_{s}": rf"turn\w* (?:to the )?{s}\b(?! lane)|{s}(?:-hand)? turn" for s in ("left", "right")},
    **{f"lane_{s}": rf"lanes? to the {s}|to the {s} lane|merg\w+ {s}" for s in ("left", "right")},
    "turn": r"\bturn(?:s|ing)?\b",
    "lane": r"(?:chang|switch)\w* lanes?|\bmerg|swerv",
    "straight": r"straight",
    # No plan that we explain does these.
    "other": r"revers|back(?:s|ing)? (?:up|out|in)|u-? ?turn|\bpark(?:s|ing)\b|releas",
}
_ALSO_TRUE = {"stop": {"slow"}, "pull_away": {"speed_up"}, "stand": {"stop"}}


@dataclass(frozen=True)
class Action:
    """A plan's action along the road, such as slowing, and across it, such as turning."""

    along: str  # a key of SENTENCES
    across: str  # a value of ACTION_NAMES, or empty

    @property
    def name(self) -> str:
        """The key in SENTENCES of the action's most notable part."""
        return self.along if self.along in ("stand", "stop") else self.across or self.along

    @property
    def sentence(self) -> str:
        """The sentence that tells the action."""
        return SENTENCES[self.name]

    def allows(self, words: str) -> bool:
        """Tell whether `words` claim at least one action, and only actions that this one includes."""
        true = {
            self.along,
            self.across,
            _WITHOUT_SIDE.get(self.across, "straight"),
            *_ALSO_TRUE.get(self.along, ()),
        }
        is_denied = re.search(r"(?i)\b(?:not|no|never|without)\b|n.t\b", words)
        return bool(claims(words)) and claims(words) <= true and not is_denied


def claims(words: str) -> set[str]:
    """Return the names of the actions that a text claims."""
    found = {name for name, pattern in _CLAIMS.items() if re.search(pattern, words.lower())}
    return found - {_WITHOUT_SIDE.get(name) for name in found}


def action_of(plan: Plan) -> Action:
    """Return the action that a plan's speeds and shape show."""
    return Action(along(plan), across(plan))


def along(plan: Plan) -> str:
    """Return the name of what a plan does with its speed, such as `stop` or `steady`."""
    first_mps = plan.speed_mps[0]
    if first_mps < STANDING_MPS:
        return "pull_away" if plan.speed_mps.max() >= 2 * STANDING_MPS else "stand"
    if plan.speed_mps.min() < STANDING_MPS:
        return "stop"
    lost_mps = first_mps - plan.speed_mps.min()
    gained_mps = plan.speed_mps.max() - first_mps
    if max(lost_mps, gained_mps) < _SPEED_CHANGE_MPS:
        return "steady"
    return "slow" if lost_mps > gained_mps else "speed_up"


def across(plan: Plan) -> str:
    """Return the turn or lane change that a plan's shape shows, or "" if there is none.

    A log's own plan takes this from the detected events instead.
    """
    points_m = plan.points_m[:, 0] + 1j * plan.points_m[:, 1]
    station_m = stations_m(points_m)
    if station_m[-1] < 3:
        return ""
    even_m = np.interp(np.linspace(0, station_m[-1], int(station_m[-1] / 1.5) + 1), station_m, points_m)
    heading_rad = np.unwrap(np.angle(np.diff(even_m)))
    sharpest = np.abs(np.diff(heading_rad)).max() / np.abs(even_m[1] - even_m[0])
    if abs(heading_rad[-1]) > np.radians(_TURN_DEG) and sharpest > 1 / _TURN_RADIUS_M:
        return f"turn_{side_name(heading_rad[-1])}"
    for line_m in plan.lane_lines:
        first_m, last_m = (
            _left_of(line_m[:, 0] + 1j * line_m[:, 1], point_m) for point_m in points_m[[0, -1]]
        )
        if first_m * last_m < 0 and abs(last_m - first_m) > 1.5:
            return f"lane_{side_name(last_m)}"
    # Without lane lines, only an S that ends parallel to its start is told from a bend.
    is_s = abs(heading_rad[-1]) < 0.4 * np.abs(heading_rad).max() and 2 < abs(points_m[-1].imag) < 6
    return f"lane_{side_name(points_m[-1].imag)}" if is_s and not plan.lane_lines else ""


def _left_of(line_m: np.ndarray, point_m: complex) -> float:
    """Return the signed distance from a line that runs away from the car, or 0 well beyond its ends."""
    line_m = line_m if line_m[0].real <= line_m[-1].real else line_m[::-1]
    steps_m = np.diff(line_m)
    starts_m = line_m[:-1][steps_m != 0]
    steps_m = steps_m[steps_m != 0]
    if not len(steps_m):
        return 0.0
    local = (point_m - starts_m) / steps_m
    distances_m = np.abs((local - local.real.clip(0, 1)) * steps_m)
    nearest = distances_m.argmin()
    return float(local[nearest].imag * abs(steps_m[nearest])) if distances_m[nearest] < 10 else 0.0
