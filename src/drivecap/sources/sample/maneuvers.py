"""How the ego, the actor and the other traffic of a synthetic drive move along its road."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drivecap.scene import EGO, STEP_S
from drivecap.scene.tracks import EGO_SIZE_M
from drivecap.sources.sample.drives import ACTOR, BODIES, COLORS, PAINTS, PEOPLE, SyntheticDrive
from drivecap.sources.sample.road import SyntheticRoad

_WALKING_MPS = (1.1, 1.9)
_NEAR_MISS_M = 0.8


@dataclass(frozen=True)
class Mover:
    """One road user, with its place on the road at each tick."""

    name: str
    body: str
    color: str
    along_m: np.ndarray
    left_m: np.ndarray

    @property
    def size_m(self) -> tuple[float, float, float]:
        """Its length, width and height."""
        return (BODIES | PEOPLE)[self.body][1]


def movers(
    drive: SyntheticDrive, road: SyntheticRoad, rng: np.random.Generator, time_s: np.ndarray
) -> list[Mover]:
    """Return the ego, the actor, and then the rest."""
    ego, actor = _ego_and_actor(drive, rng, time_s)
    if not drive.is_varied:
        return [ego, actor, *_sparse_traffic(drive, road, rng, time_s)]
    everyone = [ego, actor]
    for other in _dense_traffic(drive, road, rng, time_s, ego):
        if not any(_is_in_the_way(other, each) for each in everyone) and not _hides(other, actor, ego):
            everyone.append(other)
    return everyone


def _ego_and_actor(
    drive: SyntheticDrive, rng: np.random.Generator, time_s: np.ndarray
) -> tuple[Mover, Mover]:
    since_s = time_s - drive.time_s
    crossed = (1 - np.cos(np.pi * np.clip(since_s / drive.takes_s + 0.5, 0, 1))) / 2
    aside_m = drive.lane_width_m * (1 if drive.side == "left" else -1)
    ego_left_m = aside_m * crossed * (drive.maneuver == "lane_change") + _sway_m(rng, time_s)
    share_aside = {"cut_in": 1 - crossed, "cut_out": crossed}.get(drive.maneuver, 0 * crossed)
    drift_mps = rng.uniform(-0.3, 0.3) * (drive.gap_m / 7 if drive.is_varied else 1)
    left_m = aside_m * share_aside + _sway_m(rng, time_s)
    ego_along_m = drive.speed_mps * time_s
    gap_m = drive.gap_m + drift_mps * since_s
    match drive.maneuver:
        case "stop" | "pull_away" | "pedestrian_crossing":
            ramp = np.clip(since_s / drive.takes_s * (1 if drive.maneuver == "pull_away" else -1), 0, 1)
            floor = rng.choice([0, 0.25]) if drive.maneuver == "pedestrian_crossing" else 0
            ego_along_m = _travel_m(drive.speed_mps * np.maximum(ramp, floor))
            ego_left_m, left_m = 0 * time_s, 0 * time_s
            gap_m = drive.gap_m + 0 * time_s
            if drive.maneuver == "pedestrian_crossing":
                gap_m = np.interp(drive.time_s, time_s, ego_along_m) + drive.gap_m - ego_along_m
                left_m = -np.sign(aside_m) * rng.uniform(*_WALKING_MPS) * since_s
        case "overtake" | "overtaken":
            gap_m = rng.uniform(3, 6) * since_s * (1 if drive.maneuver == "overtaken" else -1)
            left_m = left_m + aside_m
        case "cyclist_pass":
            gap_m, left_m = -0.5 * drive.speed_mps * since_s, 0 * time_s - drive.lane_width_m / 2 - 0.5
        case "incident":
            # The vehicle ahead stops dead, and the ego only just behind it.
            ego_along_m, ahead_m = (
                _travel_m((drive.speed_mps - mps2 * (since_s + lead_s).clip(0)).clip(0))
                for mps2, lead_s in ((7.0, 1.0), (8.0, 2.2))
            )
            gap_m = ahead_m - ego_along_m
            gap_m += (BODIES[drive.body][1][0] + EGO_SIZE_M[0]) / 2 + _NEAR_MISS_M - gap_m.min()
            ego_left_m, left_m = 0 * time_s, 0 * time_s
        case "lead_braking":
            lost_mps = min(7.0, 0.8 * drive.speed_mps)
            ego_along_m = _travel_m(drive.speed_mps - lost_mps * np.clip((since_s + 0.2) / 1.8, 0, 1))
            gap_m = (
                drive.gap_m + 4 + _travel_m(drive.speed_mps - lost_mps * np.clip((since_s + 0.8) / 1.6, 0, 1))
            )
            gap_m = gap_m - ego_along_m
    return (
        Mover(EGO, "sedan", "", ego_along_m, ego_left_m),
        Mover(ACTOR, drive.body, drive.color, ego_along_m + gap_m, left_m),
    )


def _travel_m(speed_mps: np.ndarray) -> np.ndarray:
    return np.cumsum(speed_mps) * STEP_S


def _sway_m(rng: np.random.Generator, time_s: np.ndarray) -> np.ndarray:
    return rng.uniform(0, 0.15) * np.sin(time_s * rng.uniform(0.4, 0.9) + rng.uniform(0, 2 * np.pi))


def _sparse_traffic(
    drive: SyntheticDrive, road: SyntheticRoad, rng: np.random.Generator, time_s: np.ndarray
) -> Iterator[Mover]:
    """Yield vehicles that keep their lanes, clear of the actor. None depends on the maneuver."""
    for lane in road.lane_numbers:
        oncoming = lane == road.lane_numbers[-1]
        for _ in range(int(rng.integers(0, 2))):
            start_m = rng.uniform(15, 60) if abs(lane) > 1 else drive.gap_m + rng.uniform(20, 50)
            speed_mps = drive.speed_mps + rng.uniform(-0.4, 0.8)
            along_m = start_m + 120 - 12 * time_s if oncoming else start_m + speed_mps * time_s
            body = str(rng.choice(list(BODIES), p=(0.4, 0.3, 0.15, 0.1, 0.05)))
            left_m = lane * drive.lane_width_m + _sway_m(rng, time_s)
            yield Mover(f"other{lane:+d}", body, str(rng.choice(list(COLORS))), along_m, left_m)


def _dense_traffic(
    drive: SyntheticDrive, road: SyntheticRoad, rng: np.random.Generator, time_s: np.ndarray, ego: Mover
) -> Iterator[Mover]:
    """Yield vehicles in every lane and parked beside the road, and people there. Some would collide."""
    edges = (road.lane_numbers[0] - 0.95, road.lane_numbers[-1] + 0.95)
    for number in range(int(rng.integers(0, 28))):
        lane = rng.choice([*road.lane_numbers * 3, *edges])
        body = str(rng.choice(list(BODIES), p=(0.5, 0.27, 0.1, 0.08, 0.05)))
        if lane in edges:
            body = body if rng.random() < 0.7 else "pedestrian"
            along_m = rng.uniform(5, ego.along_m[-1] + 50) + 0 * time_s
        elif lane == road.lane_numbers[-1]:
            along_m = rng.uniform(30, 250) - rng.uniform(6, 14) * time_s
        else:
            along_m = ego.along_m * rng.uniform(0.92, 1.08) + rng.uniform(6, 90)
        left_m = lane * drive.lane_width_m + rng.uniform(-0.25, 0.25) + 0 * time_s
        yield Mover(f"other{number}", body, str(rng.choice(list(PAINTS))), along_m, left_m)


def _is_in_the_way(first: Mover, second: Mover) -> bool:
    is_level = np.abs(first.along_m - second.along_m) < (first.size_m[0] + second.size_m[0]) / 2 + 2.5
    return bool((is_level & (np.abs(first.left_m - second.left_m) < 2.4)).any())


def _hides(other: Mover, actor: Mover, ego: Mover) -> bool:
    """Return whether it is ever between the two in the ego's lane, where it would change the event."""
    is_between = (ego.along_m < other.along_m) & (other.along_m < actor.along_m)
    return bool((is_between & (np.abs(other.left_m - ego.left_m) < 2)).any())
