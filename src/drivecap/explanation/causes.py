"""The reasons for the car's actions that its tracks show. Traffic lights and signs are not among them."""

import math
from dataclasses import dataclass

from drivecap.explanation.actions import STANDING_MPS, Action
from drivecap.maneuvers import BUILT_IN
from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS, VEHICLES

NOT_SHOWN = "The data shows no reason for it."
UNKNOWN = "Other road users are unknown, so no reason can be given."
FOR_EVENT = {kind.name: kind.cause for kind in BUILT_IN.values() if kind.cause}
FOR_CROSSING = {
    category: f"Because a {noun} is crossing ahead."
    for noun, categories in (("vehicle", VEHICLES), ("cyclist", CYCLISTS), ("pedestrian", PEDESTRIANS))
    for category in categories
}
_FOR_INTRUDER = FOR_EVENT | FOR_CROSSING
_STILL_WAITING = {
    kind: cause.replace("Because", "I am still waiting, because", 1) for kind, cause in _FOR_INTRUDER.items()
}
_STOPPED, _BRAKING, _SLOWER, _LEAVING = (
    f"Because the vehicle ahead is {state}." for state in ("stopped", "braking", "slower", "moving away")
)
_FOLLOWING = "Because I am following the vehicle ahead."
_SAFE = "Because there is a safe distance to the vehicle ahead."
_CLEAR = "Because the lane ahead is clear."
_LOOKS_CLEAR = "Because the camera shows nobody in the lane ahead."
_ROUTE = "Because my route leads that way."
_TURN_AHEAD = "Because I am approaching a turn."
SENTENCES = frozenset(
    {NOT_SHOWN, UNKNOWN, *_FOR_INTRUDER.values(), *_STILL_WAITING.values()}
    | {_STOPPED, _BRAKING, _SLOWER, _LEAVING, _FOLLOWING, _SAFE, _CLEAR, _LOOKS_CLEAR, _ROUTE, _TURN_AHEAD}
)
_BRAKING_MPS2 = 0.8
_SLOWER_MPS = 1.0
# A vehicle further ahead than this is no reason to slow down.
_REACH_M = 10.0
_REACH_S = 4.0
_FOLLOWING_S = 2.0
# A driver keeps a speed from which braking this gently would do, and looks this far ahead in time.
_EASY_BRAKING_MPS2 = 2.0
_FORESIGHT_S = 1.5


@dataclass(frozen=True)
class RoadUserAhead:
    """The gap to a road user on or near the ego's way, and how it moves along that way."""

    gap_m: float
    speed_mps: float
    acceleration_mps2: float = 0.0

    @property
    def allowed_mps(self) -> float:
        """The highest speed at which the ego could still keep clear of it by braking gently."""
        soon_mps = max(0.0, self.speed_mps + min(0.0, self.acceleration_mps2) * _FORESIGHT_S)
        return math.sqrt(soon_mps**2 + 2 * _EASY_BRAKING_MPS2 * max(0.0, self.gap_m))


@dataclass(frozen=True)
class Surroundings:
    """The traffic around the ego at one moment."""

    speed_mps: float  # the ego's
    lead: RoadUserAhead | None
    # Each kind of FOR_EVENT that is under way, and each category of FOR_CROSSING, with its road user.
    intruders: tuple[tuple[str, RoadUserAhead], ...]
    turn_is_near: bool
    is_obstructed: bool = False  # something other than the lead is on the way ahead, or about to be
    is_estimate: bool = False  # the road users are those that were found in the front camera's footage

    def reaches(self, other: RoadUserAhead) -> bool:
        """Tell whether a road user is near enough to be a reason."""
        return other.gap_m <= _REACH_M + _REACH_S * self.speed_mps


def justification(action: Action, around: Surroundings | None) -> str:
    """Return the sentence that gives the reason for an action. `around` is None where tracks are unknown."""
    if action.name.startswith("turn"):
        return _ROUTE
    if around is None:
        return UNKNOWN
    lead = around.lead
    hindrance = _hindrance(around)
    intruders = [(kind, actor) for kind, actor in around.intruders if around.reaches(actor)]
    if action.name.startswith("lane"):
        return hindrance or NOT_SHOWN
    if action.name in ("slow", "stop", "stand"):
        if action.name == "stop" and lead and lead.gap_m < _REACH_M:
            hindrance = hindrance or _FOLLOWING
        # Where the lead is itself the one who cuts in, the event is the better reason, so it comes first.
        reasons = [(actor.allowed_mps, _FOR_INTRUDER[kind]) for kind, actor in intruders]
        reasons += [(lead.allowed_mps, hindrance)] if lead and hindrance else []
        if reasons:
            return min(reasons, key=lambda reason: reason[0])[1]
        return _TURN_AHEAD if action.name == "slow" and around.turn_is_near else NOT_SHOWN
    if action.name == "pull_away" and intruders:
        return _STILL_WAITING[min(intruders, key=lambda intruder: intruder[1].gap_m)[0]]
    # What would be a reason to slow down is no reason to go on.
    is_closing = lead and lead.gap_m < _REACH_S * (around.speed_mps - lead.speed_mps)
    if around.is_obstructed or is_closing or hindrance == _STOPPED or intruders:
        return NOT_SHOWN
    if lead is None:
        return _LOOKS_CLEAR if around.is_estimate else _CLEAR
    if action.name != "steady" and lead.speed_mps > around.speed_mps + _SLOWER_MPS:
        return _LEAVING
    return _FOLLOWING if lead.gap_m < max(_REACH_M, _FOLLOWING_S * around.speed_mps) else _SAFE


def _hindrance(around: Surroundings) -> str | None:
    lead = around.lead
    if lead is None or not around.reaches(lead):
        return None
    if lead.speed_mps < STANDING_MPS:
        return _STOPPED
    if lead.acceleration_mps2 < -_BRAKING_MPS2:
        return _BRAKING
    return _SLOWER if lead.speed_mps < around.speed_mps - _SLOWER_MPS else None
