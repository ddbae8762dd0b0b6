"""The conditions that the lexicon's words for states stand for."""

from drivecap.searching.query.form import (
    Anyone,
    At,
    Condition,
    InEvent,
    InState,
    Is,
    Measure,
    Not,
    Range,
    Related,
    all_of,
    any_of,
)
from drivecap.searching.query.normal_form import IS_EGO

MOVING = InState(name="moving")
STANDING = Not(condition=MOVING)
_PARKED = InState(name="parked")
_TURNING = InState(name="turning")
_CHANGING_LANE = InState(name="changing_lane")
_WITH_TRAFFIC, _AGAINST_TRAFFIC = InState(name="with_traffic"), InState(name="against_traffic")
TERMS: dict[str, Condition] = {
    "moving": MOVING,
    "standing": STANDING,
    "waiting": all_of(STANDING, Not(condition=_PARKED)),
    "parked": _PARKED,
    "active": Not(condition=_PARKED),
    "accelerating": Measure(of="acceleration_mps2", min=1),
    "flooring": Measure(of="acceleration_mps2", min=2.5),
    "braking": Measure(of="acceleration_mps2", max=-1),
    "slow": all_of(MOVING, Measure(of="speed_mps", max=4)),
    "crawling": all_of(MOVING, Measure(of="speed_mps", max=2)),
    "fast": Measure(of="speed_mps", min=15),
    "running": Measure(of="speed_mps", min=2.2),
    "straight": all_of(MOVING, Not(condition=_TURNING), Not(condition=_CHANGING_LANE)),
    "cornering": Measure(of="lateral_acceleration_mps2", min=2.5),
    "with_traffic": _WITH_TRAFFIC,
    "against_traffic": _AGAINST_TRAFFIC,
    "crossing": all_of(
        MOVING, At(place="road"), Not(condition=_WITH_TRAFFIC), Not(condition=_AGAINST_TRAFFIC)
    ),
    "roadworks": Related(other=Is(any_of=("construction_item",)), count=Range(min=2)),
    "dense_traffic": Related(
        other=all_of(Is(any_of=("vehicle",)), Not(condition=_PARKED)),
        distance_m=Range(max=20),
        count=Range(min=5),
    ),
    "off_road": Not(condition=At(place="road")),
    "lead": Related(other=IS_EGO, links=("ahead_of", "in_line_with"), rank=1),
    "trailing": Related(other=IS_EGO, links=("behind", "in_line_with"), rank=1),
    # The ego's maneuvers are events. These are the same words, said of another road user.
    "turn": _TURNING,
    "lane_change": _CHANGING_LANE,
    "hard_braking": Measure(of="acceleration_mps2", max=-3),
    "stop": all_of(Measure(of="speed_mps", max=1), Measure(of="acceleration_mps2", max=-0.3)),
    "pull_away": all_of(Measure(of="speed_mps", min=0.3, max=2), Measure(of="acceleration_mps2", min=0.5)),
    # A fixed camera has events for these, and a log has states.
    "wrong_way": any_of(_AGAINST_TRAFFIC, InEvent(kinds=("wrong_way",), during=True)),
    "queue": all_of(STANDING, Anyone(who=InEvent(kinds=("queue",), during=True))),
}
