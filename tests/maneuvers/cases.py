"""A drive that shows each kind, and drives that nearly do. The docs' pictures come from the first."""

from dataclasses import dataclass

import numpy as np

from drivecap.scene import Scene
from tests.maneuvers.built import (
    BOX_M,
    FROM_EAST,
    FROM_SOUTH,
    INNER,
    LEFT_TURN,
    OUTER,
    RIGHT_TURN,
    WIDTH_M,
    Actor,
    Lane,
    T,
    crossroads,
    ease,
    graph,
    highway,
    scene,
    through,
    travel,
)

HIGHWAY, CROSSROADS = highway(), crossroads()
LEFT, RIGHT = 1j * WIDTH_M, -1j * WIDTH_M
CRUISE = 10 * T
SHIFT = ease(T, 7, 4)
# Over the line and back in about a second.
SWERVE = 0.7 * (ease(T, 6.25, 1.5) - ease(T, 7.75, 1.5))
APPROACH = -60 + 6 * T


@dataclass(frozen=True)
class Shown:
    scene: Scene
    track_id: str
    side: str
    time_s: float


def _walker(position):
    return Actor(position, "PEDESTRIAN")


def _bend():
    """One lane round a tight bend, with no junction."""
    return graph(
        [Lane(through(LEFT_TURN, np.linspace(start, start + 30, 20))) for start in range(-90, 90, 30)]
    )


_WAITING = -BOX_M - 8 + OUTER + 0 * T
_WALK = 1.4j * (T - 7)

SHOWN = {
    "lane_change": Shown(scene(HIGHWAY, CRUISE + LEFT * SHIFT), "ego", "left", 7),
    "cut_in": Shown(scene(HIGHWAY, CRUISE, a=CRUISE + 14 + RIGHT * (1 - SHIFT)), "a", "right", 7),
    "cut_out": Shown(scene(HIGHWAY, CRUISE, a=CRUISE + 16 + LEFT * SHIFT), "a", "left", 7),
    "turn": Shown(scene(CROSSROADS, through(LEFT_TURN, 5 * T - 22)), "ego", "left", 7),
    "hard_braking": Shown(scene(HIGHWAY, travel([6, 8], [14, 4])), "ego", "", 6.6),
    "stop": Shown(scene(CROSSROADS, travel([1, 7], [8, 0]) - 49 + OUTER), "ego", "", 6.6),
    "pull_away": Shown(scene(CROSSROADS, travel([5, 11], [0, 9]) - 17 + OUTER), "ego", "", 5.3),
    "lead_braking": Shown(
        scene(HIGHWAY, travel([6, 12], [12, 5]), a=travel([5, 7.5], [12, 5]) + 32), "a", "", 5.6
    ),
    "turn_in": Shown(
        scene(CROSSROADS, APPROACH + OUTER, a=FROM_SOUTH * through(RIGHT_TURN, 6 * T - 35)), "a", "right", 7.1
    ),
    "turn_out": Shown(
        scene(CROSSROADS, APPROACH - 5 + OUTER, a=through(RIGHT_TURN, 6 * T - 35)), "a", "right", 7
    ),
    "oncoming_turn": Shown(
        scene(CROSSROADS, APPROACH - 5 + INNER, a=FROM_EAST * through(LEFT_TURN, 6 * T - 28)),
        "a",
        "right",
        6.7,
    ),
    "overtake": Shown(scene(HIGHWAY, CRUISE, a=6 * T + 28 + RIGHT), "a", "right", 7),
    "overtaken": Shown(scene(HIGHWAY, CRUISE, a=14 * T - 28 + LEFT), "a", "left", 7),
    "pedestrian_crossing": Shown(
        scene(CROSSROADS, _WAITING, a=_walker(-BOX_M + 1 + OUTER + _WALK)), "a", "right", 7
    ),
    "cyclist_pass": Shown(
        scene(HIGHWAY, CRUISE + RIGHT, a=Actor(5 * T + 35 + RIGHT - 2.2j, "BICYCLIST")), "a", "right", 7
    ),
    "tailgating": Shown(scene(HIGHWAY, 15 * T, a=13 * T + 32.2 + 2 * (T - 10).clip(0)), "a", "", 7),
    "swerve": Shown(scene(HIGHWAY, 12 * T + 1.7j * (ease(T, 7, 1.0) - ease(T, 11, 4))), "ego", "left", 7),
    "incident": Shown(scene(CROSSROADS, 10 * T - 70 + OUTER, a=OUTER + 10j * (T - 7.9)), "a", "right", 7.3),
}

NEAR_MISSES = {
    "lane_change": {
        "swerves and returns": scene(HIGHWAY, CRUISE + LEFT * SWERVE),
        "leans over the line for a while": scene(
            HIGHWAY, CRUISE + 0.68 * LEFT * (ease(T, 3, 2) - ease(T, 11, 2))
        ),
        "rides the line": scene(HIGHWAY, CRUISE + 0.54 * LEFT * SHIFT),
        "enters the oncoming lane": scene(HIGHWAY, CRUISE + LEFT + LEFT * SHIFT),
        "pulls off the road": scene(HIGHWAY, CRUISE + RIGHT + RIGHT * SHIFT),
        "turns at a junction": SHOWN["turn"].scene,
        "swings wide in a turn": scene(CROSSROADS, through(LEFT_TURN, 5 * T - 22) + WIDTH_M * ease(T, 8, 4)),
    },
    "cut_in": {
        "swerves and returns": scene(HIGHWAY, CRUISE, a=CRUISE + 14 + RIGHT * (1 - SWERVE)),
        "behind the ego": scene(HIGHWAY, CRUISE, a=CRUISE - 12 + RIGHT * (1 - SHIFT)),
        "out of range": scene(HIGHWAY, CRUISE, a=CRUISE + 55 + RIGHT * (1 - SHIFT)),
        "into the next lane": scene(HIGHWAY, CRUISE + LEFT, a=CRUISE + 14 + RIGHT * (1 - SHIFT)),
        "the ego moves behind it": scene(HIGHWAY, CRUISE + LEFT * SHIFT, a=CRUISE + 20 + LEFT),
        "turns in": SHOWN["turn_in"].scene,
        "crosses at a junction": scene(CROSSROADS, _WAITING, a=FROM_SOUTH * (2 * T - 20 + OUTER)),
        "in the road that the ego will turn into": scene(
            CROSSROADS, through(RIGHT_TURN, 5 * T - 45), a=-1j * (5 * T - 5 + INNER + RIGHT * SHIFT)
        ),
    },
    "cut_out": {
        "swerves and returns": scene(HIGHWAY, CRUISE, a=CRUISE + 16 + LEFT * SWERVE),
        "the ego moves from behind it": scene(HIGHWAY, CRUISE + LEFT * SHIFT, a=CRUISE + 20),
        "turns out": SHOWN["turn_out"].scene,
        "keeps straight while the ego turns": scene(
            CROSSROADS, through(RIGHT_TURN, 6 * T - 50), a=APPROACH + 15 + OUTER
        ),
        "its track ends on the line": scene(
            HIGHWAY, CRUISE, a=Actor(CRUISE + 16 + LEFT * SHIFT, seen_s=(0, 7.6))
        ),
    },
    "turn": {
        "follows a bend": scene(_bend(), through(LEFT_TURN, 5 * T - 22)),
        "changes lane sharply": scene(HIGHWAY, 2 * T + LEFT * SHIFT),
    },
    "hard_braking": {
        "brakes gently": scene(HIGHWAY, travel([4, 8], [14, 4])),
        "its position jumps": scene(HIGHWAY, CRUISE + 3 * (T > 7)),
    },
    "stop": {
        "rolls through": scene(HIGHWAY, travel([1, 6, 8, 13], [8, 1, 1, 8])),
        "stands throughout": scene(CROSSROADS, _WAITING),
    },
    "pull_away": {"creeps forward": scene(HIGHWAY, travel([4, 6, 8], [0, 1.2, 0]))},
    "lead_braking": {
        "in the next lane": scene(HIGHWAY, CRUISE, a=travel([5, 7.5], [12, 5]) + 20 + LEFT),
        "slows gently": scene(HIGHWAY, 7 * T, a=travel([4, 9], [10, 5]) + 20),
        "ahead of the lead": scene(HIGHWAY, 5 * T, a=travel([5, 7.5], [9, 3]) + 22, b=5 * T + 10),
    },
    "turn_in": {
        "joins the next lane": scene(
            CROSSROADS, APPROACH + INNER, a=FROM_SOUTH * through(RIGHT_TURN, 6 * T - 35)
        ),
        "the ego turns in behind it": scene(
            CROSSROADS, FROM_SOUTH * through(RIGHT_TURN, 6 * T - 50), a=APPROACH + 25 + OUTER
        ),
    },
    "turn_out": {
        "the ego takes the same turn": scene(
            CROSSROADS, through(RIGHT_TURN, 6 * T - 50), a=through(RIGHT_TURN, 6 * T - 35)
        ),
        "from the next lane": scene(CROSSROADS, APPROACH + INNER, a=through(RIGHT_TURN, 6 * T - 35)),
    },
    "oncoming_turn": {
        "turns away": scene(CROSSROADS, APPROACH + INNER, a=FROM_EAST * through(RIGHT_TURN, 6 * T - 28)),
        "behind the ego": scene(
            CROSSROADS, APPROACH + 35 + INNER, a=FROM_EAST * through(LEFT_TURN, 6 * T - 28)
        ),
        "keeps straight while the ego turns": scene(
            CROSSROADS, through(LEFT_TURN, 5 * T - 40), a=FROM_EAST * (APPROACH + 20 + INNER)
        ),
        "comes from a side road": scene(CROSSROADS, _WAITING, a=FROM_SOUTH * through(LEFT_TURN, 6 * T - 28)),
    },
    "overtake": {
        "a parked car": scene(HIGHWAY, CRUISE, a=70 + RIGHT + 0 * T),
        "an oncoming car": scene(HIGHWAY, CRUISE + LEFT, a=140 - CRUISE + 2 * LEFT),
        "only draws level": scene(HIGHWAY, CRUISE, a=CRUISE + 12 - 13 * SHIFT + RIGHT),
    },
    "overtaken": {
        "while standing": scene(HIGHWAY, 70 + 0 * T, a=CRUISE + LEFT),
        "two lanes away": scene(HIGHWAY, CRUISE + RIGHT, a=14 * T - 28 + LEFT),
    },
    "pedestrian_crossing": {
        "behind the ego": scene(CROSSROADS, _WAITING, a=_walker(_WAITING - 6 + _WALK)),
        "drifting over the middle": scene(
            CROSSROADS, _WAITING, a=_walker(_WAITING + 20 + (-1.3 + 0.4j) * (T - 7))
        ),
        "along the curb": scene(CROSSROADS, _WAITING, a=_walker(_WAITING - 3j + 1.4 * T)),
        "steps out and turns back": scene(
            CROSSROADS, _WAITING, a=_walker(_WAITING + 9 - 0.5j - 1.4j * abs(T - 7))
        ),
    },
    "tailgating": {
        "keeps its distance": scene(HIGHWAY, 15 * T, a=15 * T + 24),
        "in a slow queue": scene(HIGHWAY, 5 * T, a=5 * T + 8),
        "in the next lane": scene(HIGHWAY, 15 * T, a=15 * T + 12 + LEFT),
        "closes up for a moment": scene(HIGHWAY, 15 * T, a=15 * T + 16 + 2 * abs(T - 7)),
        "drops back from a cut-in": scene(
            HIGHWAY, 15 * T, a=15 * T + 11 + 1.3 * (T - 7).clip(0) + RIGHT * (1 - SHIFT)
        ),
    },
    "swerve": {
        "changes lane": SHOWN["lane_change"].scene,
        "turns": SHOWN["turn"].scene,
        "winds along a road": scene(None, 15 * T + 8j * np.sin(T * 0.6)),
    },
    "incident": {
        "crosses well behind": scene(CROSSROADS, 10 * T - 70 + OUTER, a=OUTER + 10j * (T - 9.5)),
        "brakes hard with room to spare": scene(HIGHWAY, travel([6, 8], [12, 0]), a=0 * T + 105),
        "a pedestrian waits at the curb": scene(
            HIGHWAY, CRUISE, a=_walker(70 - 2.5j + 1.4j * (T - 6).clip(max=0))
        ),
        "someone crosses before the waiting car": SHOWN["pedestrian_crossing"].scene,
    },
    "cyclist_pass": {
        "on a far path": scene(HIGHWAY, CRUISE, a=Actor(5 * T + 35 - 9j, "BICYCLIST")),
        "stays ahead": scene(HIGHWAY, 5 * T, a=Actor(5 * T + 12 - 2j, "BICYCLIST")),
    },
}
