"""What happens on each synthetic drive, and how it looks, drawn from a seed."""

from dataclasses import dataclass, replace

import numpy as np

DURATION_S = 10.0
COLORS = {
    "red": (200, 30, 30),
    "blue": (35, 80, 205),
    "green": (30, 145, 65),
    "yellow": (245, 215, 30),
    "orange": (245, 125, 20),
    "white": (250, 250, 250),
    "black": (24, 24, 26),
}
PAINTS = COLORS | {"gray": (160, 163, 170), "dark gray": (78, 80, 86), "brown": (105, 72, 48)}
# body: category, then length, width and height in meters
BODIES = {
    "sedan": ("REGULAR_VEHICLE", (4.6, 1.85, 1.42)),
    "suv": ("REGULAR_VEHICLE", (4.7, 1.95, 1.75)),
    "van": ("REGULAR_VEHICLE", (5.3, 2.0, 2.2)),
    "truck": ("BOX_TRUCK", (7.2, 2.4, 3.2)),
    "bus": ("BUS", (11.0, 2.5, 3.1)),
}
PEOPLE = {"pedestrian": ("PEDESTRIAN", (0.6, 0.7, 1.75)), "rider": ("BICYCLIST", (1.8, 0.7, 1.75))}
LIGHTS = ("day", "overcast", "dusk", "night")
SETTINGS = ("town", "country", "open")
MANEUVERS = (
    ("cut_in", "left"),
    ("cut_out", "right"),
    ("lane_change", "left"),
    ("none", ""),
    ("cut_in", "right"),
    ("cut_out", "left"),
    ("lane_change", "right"),
)
_SIDED = ("cut_in", "cut_out", "lane_change", "pedestrian_crossing", "turn", "cut_in", "cut_out")
VARIED_MANEUVERS = (
    *((maneuver, side) for side in ("left", "right") for maneuver in _SIDED),
    *(("overtake", "right"), ("overtaken", "left"), ("cyclist_pass", "right")),
    *((maneuver, "") for maneuver in ("lead_braking", "stop", "pull_away", "none")),
)
ACTOR = "actor"


@dataclass(frozen=True)
class SyntheticDrive:
    """One synthetic drive: its maneuver, its actor, its road and its look."""

    name: str
    maneuver: str
    side: str
    time_s: float  # when the lane edge is crossed
    takes_s: float
    gap_m: float  # from the ego to the actor, center to center
    body: str
    color: str
    light: str
    setting: str
    speed_mps: float
    curvature_per_m: float
    winding: bool  # the bend reverses, as in an S
    lanes_left: int
    lanes_right: int
    lane_width_m: float
    seed: int  # for other traffic and scenery
    duration_s: float = DURATION_S
    is_varied: bool = False  # its traffic, its camera and its pictures' texture are drawn from the seed too


def draw_drive(seed: int, index: int) -> SyntheticDrive:
    """Draw a drive at random. Maneuvers take turns by `index`, so that a few drives hold every one."""
    rng = np.random.default_rng([seed, index])
    maneuver, side = MANEUVERS[index % len(MANEUVERS)]
    # Every other drive that would be uneventful has a near miss.
    maneuver = "incident" if maneuver == "none" and index // len(MANEUVERS) % 2 else maneuver
    body = str(rng.choice(list(BODIES)))
    return SyntheticDrive(
        name=f"synthetic-{seed}-{index:04d}",
        maneuver=maneuver,
        side=side,
        time_s=round(rng.uniform(3.0, 7.0), 1),
        takes_s=rng.uniform(2.8, 4.2),
        gap_m=rng.uniform(12.0, 26.0) + BODIES[body][1][0] / 2,
        body=body,
        color=str(rng.choice(list(COLORS))),
        light=str(rng.choice(LIGHTS)),
        setting=str(rng.choice(SETTINGS)),
        speed_mps=rng.uniform(8.0, 20.0),
        curvature_per_m=float(rng.choice([-1, 0, 1]) / rng.uniform(300.0, 900.0)),
        winding=bool(rng.random() < 0.4),
        lanes_left=int(rng.integers(1, 3)),
        lanes_right=int(rng.integers(1, 3)),
        lane_width_m=rng.uniform(3.2, 3.8),
        seed=int(rng.integers(2**31)),
    )


def draw_varied_drive(seed: int, index: int) -> SyntheticDrive:
    """Draw a drive from far wider ranges, and with more kinds of event, for a model that is to carry over."""
    rng = np.random.default_rng([seed, index, 1])
    maneuver, side = VARIED_MANEUVERS[index % len(VARIED_MANEUVERS)]
    is_slow = maneuver in ("turn", "pedestrian_crossing", "cyclist_pass", "stop", "pull_away")
    body = {"pedestrian_crossing": "pedestrian", "cyclist_pass": "rider"}.get(maneuver) or str(
        rng.choice(list(BODIES), p=(0.45, 0.25, 0.12, 0.1, 0.08))
    )
    is_narrow = maneuver == "turn" or (is_slow and rng.random() < 0.6)
    return replace(
        draw_drive(seed, index),
        name=f"varied-{seed}-{index:04d}",
        maneuver=maneuver,
        side=side,
        time_s=round(rng.uniform(2.5, 7.5), 1),
        takes_s=rng.uniform(2.0, 5.5),
        gap_m=rng.uniform(6, 12) if body == "pedestrian" else np.exp(rng.uniform(np.log(9), np.log(45))),
        body=body,
        color=str(rng.choice(list(COLORS))),
        speed_mps=rng.uniform(*((1.5, 5) if body == "pedestrian" else (4, 9) if is_slow else (7, 28))),
        curvature_per_m=float(rng.choice([-1, 0, 1]) / rng.uniform(150.0, 900.0)),
        lanes_left=0 if is_narrow else int(rng.integers(1, 3)),
        lanes_right=0 if is_narrow else int(rng.integers(1, 3)),
        is_varied=True,
    )
