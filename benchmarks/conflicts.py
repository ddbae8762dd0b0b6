"""Incidents in simulated logs: built conflicts, each with a near twin that is safe."""

from collections.abc import Callable

import click
import numpy as np
import pandas as pd

from drivecap.cli.benchmark import show
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import STEP_S, Scene
from tests.maneuvers.built import Actor, T, ease, moved, noisy, scene

_MEET_S = 7.0
_BUMPERS_M = 4.7
_NOISE_M = 0.03
Random = np.random.Generator


def _braking(speed_mps: float, final_mps: float, rate_mps2: float) -> np.ndarray:
    """Return the travel of one who has slowed by `_MEET_S`, and is at 0 then."""
    speeds_mps = (final_mps + rate_mps2 * (_MEET_S - T)).clip(final_mps, speed_mps)
    travel_m = np.cumsum(speeds_mps) * STEP_S
    return travel_m - np.interp(_MEET_S, T, travel_m)


def standing_car(random: Random, is_conflict: bool) -> Scene:
    """Build an emergency stop just short of a car. Its twin stops as hard with room, or gently."""
    rate_mps2, room_m = random.uniform(6, 8), random.uniform(0.3, 1.5)
    if not is_conflict:
        rate_mps2, room_m = [(rate_mps2, random.uniform(14, 25)), (random.uniform(1.5, 2.5), 2)][
            random.integers(2)
        ]
    return scene(None, _braking(random.uniform(10, 18), 0, rate_mps2), a=0 * T + _BUMPERS_M + room_m)


def rear_end(random: Random, is_conflict: bool) -> Scene:
    """Build a crash into a slower car. Its twin falls in behind it."""
    slow_mps, closing_mps = random.uniform(0, 12), random.uniform(4, 8)
    rate_mps2, room_m = (25, -0.5) if is_conflict else (2, random.uniform(5, 10))
    ego = _braking(slow_mps + closing_mps, slow_mps, rate_mps2)
    return scene(None, ego, a=slow_mps * (T - _MEET_S) + _BUMPERS_M + room_m)


def cut_in(random: Random, is_conflict: bool) -> Scene:
    """Build a slow car that cuts in and forces hard braking. Its twin is nearly as fast as the ego."""
    slow_mps = random.uniform(8, 18)
    closing_mps, room_m = (random.uniform(8, 11), random.uniform(0.3, 1.2)) if is_conflict else (2, 6)
    across_m = random.choice([-3.5, 3.5]) * (1 - ease(T, _MEET_S - 2.5, 2.5))
    other = slow_mps * (T - _MEET_S) + _BUMPERS_M + room_m + 1j * across_m
    return scene(None, _braking(slow_mps + closing_mps, slow_mps, random.uniform(6, 8)), a=other)


def darting_out(random: Random, is_conflict: bool) -> Scene:
    """Build a person or rider who runs out and is just missed. The twin has left when the ego arrives."""
    category, pace_mps = [("PEDESTRIAN", 2.0), ("BICYCLIST", 3.5)][random.integers(2)]
    in_lane_s = _MEET_S - (random.uniform(0.5, 0.9) if is_conflict else random.uniform(3.5, 5))
    other = 2.8 + random.uniform(0.3, 1.2) + 1j * random.choice([-1, 1]) * pace_mps * (T - in_lane_s)
    return scene(None, _braking(random.uniform(9, 14), 0, random.uniform(6, 8)), a=Actor(other, category))


def crossing(random: Random, is_conflict: bool) -> Scene:
    """Build a car that crosses under 0.5 s before or behind the ego. Its twin leaves 1.2 s or more."""
    ego_mps, other_mps = random.uniform(8, 14, 2)
    pet_s = random.uniform(0.1, 0.5) if is_conflict else random.uniform(1.2, 2.5)
    lag_s = random.choice([-1, 1]) * (pet_s + 3.3 / ego_mps + 3.3 / other_mps)
    other = 1j * random.choice([-1, 1]) * other_mps * (T - _MEET_S - lag_s)
    return scene(None, ego_mps * (T - _MEET_S), a=other)


def head_on(random: Random, is_conflict: bool) -> Scene:
    """Build an oncoming car in the ego's lane, dodged at the last moment. Its twin returns in time."""
    ego_mps, other_mps = random.uniform(9, 15, 2)
    ego, other = ego_mps * (T - _MEET_S), -other_mps * (T - _MEET_S)
    if is_conflict:
        dodge_m = 2.6 * (ease(T, _MEET_S - 0.65, random.uniform(1.2, 1.5)) - ease(T, _MEET_S + 3, 4))
        return scene(None, ego - 1j * dodge_m, a=other)
    return scene(None, ego, a=other + 3.2j * ease(T, _MEET_S - random.uniform(2.5, 4), 3))


FAMILIES: tuple[Callable[[Random, bool], Scene], ...] = (
    *(standing_car, rear_end, cut_in),
    *(darting_out, crossing, head_on),
)


def outcomes(seed: int, pairs: int) -> pd.DataFrame:
    """Return each family's found, false and missed incidents, in turned worlds with noisy positions."""
    random = np.random.default_rng(seed)
    rows = []
    for family in FAMILIES:
        for is_conflict in (True, False) * pairs:
            built = moved(family(random, is_conflict), random.uniform(0, 2 * np.pi))
            events = detect(noisy(built, random.integers(2**32), _NOISE_M), DetectionSettings())
            times_s = events.loc[events["kind"] == "incident", "time_s"]
            found = is_conflict and bool((abs(times_s - _MEET_S) <= 2).any())
            rows.append((family.__name__, found, len(times_s) - found, is_conflict - found))
    return pd.DataFrame(rows, columns=["family", "found", "false", "missed"]).groupby("family").sum()


def f1(counts: pd.DataFrame) -> float:
    """Return the F1 of all families together."""
    found, false, missed = counts.sum()
    return 2 * found / (2 * found + false + missed)


@click.command()
@click.option("--seed", default=1, show_default=True, help="The rule was developed on seed 0.")
@click.option(
    "--pairs", type=click.IntRange(1, 10_000), default=100, show_default=True, help="In each family."
)
def main(seed: int, pairs: int) -> None:
    """Score incidents on simulated conflicts and their safe twins."""
    counts = outcomes(seed, pairs)
    show(counts.reset_index())
    click.echo(f"F1 {f1(counts):.3f}")
