"""The rule for conflicts between two road users before a fixed camera."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from drivecap.maneuvers.conflicts import (
    Outlines,
    clearance_m,
    deceleration_mps2,
    post_encroachment,
    time_to_collision_s,
)
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.incidents.measured import CROSSING_DEG, SLOWEST_MPS
from drivecap.maneuvers.kinds import finds
from drivecap.maneuvers.motion import Motion, angle_deg
from drivecap.maneuvers.roadside.street import Street
from drivecap.maneuvers.rules.incidents import INCIDENT
from drivecap.maneuvers.series import runs, with_gaps_filled
from drivecap.maneuvers.settings import Danger
from drivecap.scene.tracks import PEDESTRIANS, STEP_S, VEHICLES

NO_METERS = "without ground points in the zones file, only conflicts on crossing paths are found"
OVERLAP = "two tracks run through each other, which is a crash or a fault of the tracks"

_NEAR_M = 30.0
_WALKING_MPS = 0.7
_AROUND_TICKS = 40
_SAME_SPOT_M = 1.5
_SHORTEST_TICKS = 3
_REACTION_TICKS = 10
# Places are good to about this much, so a course that would only graze the other is none.
_GRAZE_M = 0.6


@finds(INCIDENT)
def near_misses(street: Street) -> Iterator[Event | UnknownStretch]:
    """Find those who cross one spot in quick succession and, given meters, those who brake to avoid another.

    The event's road user is the one on foot or on a bicycle, or else the one who comes second or brakes.
    """
    limits = street.settings.danger
    for one, other in _pairs(street):
        found = list(_near_crossing(one, other, limits))
        if not street.calibration:
            start_s, end_s = one.time_s[one.valid][[0, -1]].round(1).tolist()
            yield UnknownStretch(start_s, end_s, (INCIDENT.name,), NO_METERS)
            yield from found
            continue
        ticks = np.flatnonzero(one.valid & other.valid)
        ttc_s = np.full(len(one.valid), np.inf)
        ttc_s[ticks] = time_to_collision_s(_core(one, ticks), _core(other, ticks))
        crossing = next((each for each in found if isinstance(each, Event)), None)
        if course := _collision_course(one, other, ttc_s, limits):
            yield replace(crossing, measures={**course.measures, **crossing.measures}) if crossing else course
        elif crossing and 0 < ttc_s.min() <= limits.ttc_s:
            yield replace(crossing, measures={**crossing.measures, "min_ttc_s": round(ttc_s.min(), 2)})
        else:
            yield from found


def _pairs(street: Street) -> Iterator[tuple[Motion, Motion]]:
    """Yield on one clock each two who come near each other, if one of them is a vehicle that drives."""
    motions = [each for each in map(street.motion, street.users) if each.valid.any()]
    spans = np.rint(np.reshape([each.time_s[[0, -1]] for each in motions], (-1, 2)) / STEP_S).astype(int)
    drives = np.array(
        [each.category in VEHICLES and each.speed_mps[each.valid].max() >= SLOWEST_MPS for each in motions]
    )
    for row in np.flatnonzero(drives):
        meets = (spans[:, 0] <= spans[row, 1]) & (spans[row, 0] <= spans[:, 1])
        for other_row in np.flatnonzero(meets & (~drives | (np.arange(len(motions)) > row))):
            both = spans[[row, other_row]]
            ticks = np.arange(both[:, 0].max() - _AROUND_TICKS, both[:, 1].min() + _AROUND_TICKS)
            one, other = _at(motions[row], ticks), _at(motions[other_row], ticks)
            if (one.valid & other.valid & (np.abs(one.position_m - other.position_m) < _NEAR_M)).any():
                yield one, other


def _at(motion: Motion, ticks: np.ndarray) -> Motion:
    """Return a motion at ticks of the recording's clock, which may lie outside its track."""
    wanted = ticks - round(motion.time_s[0] / STEP_S)
    own = wanted.clip(0, len(motion.valid) - 1)
    names = ("ids", "position_m", "direction", "speed_mps", "travel_m")
    values = {name: getattr(motion, name)[own] for name in names}
    return replace(motion, valid=motion.valid[own] & (own == wanted), time_s=ticks * STEP_S, **values)


def _near_crossing(one: Motion, other: Motion, limits: Danger) -> Iterator[Event | UnknownStretch]:
    own, others = (np.flatnonzero(each.valid & (each.speed_mps >= _WALKING_MPS)) for each in (one, other))
    if not (len(own) and len(others) and _is_across(one.direction[own], other.direction[own]).any()):
        return
    # A lag in whole ticks is on average one tick longer than the time between the two.
    if not (found := post_encroachment(one, other, own, limits.street_pet_s + STEP_S)):
        return
    pet_s, at = found[0] - STEP_S, found[1]
    reach = _AROUND_TICKS + round(pet_s / STEP_S)
    own, others = (each[np.abs(each - at) <= reach] for each in (own, others))
    apart_m = np.abs(one.position_m[own, None] - other.position_m[others])
    if not apart_m.size or apart_m.min() > _SAME_SPOT_M:
        return
    row, column = np.unravel_index(apart_m.argmin(), apart_m.shape)
    passages = sorted([(int(own[row]), one), (int(others[column]), other)], key=lambda each: each[0])
    (first_at, first), (second_at, second) = passages
    # Those who follow each other round a corner point different ways at one time, but not at one spot.
    if not (
        _is_across(first.direction[first_at], second.direction[second_at])
        and _goes_over(first, first_at, second, second_at)
        and _goes_over(second, second_at, first, first_at)
    ):
        return
    start, end = max(first_at - _REACTION_TICKS, 0), min(second_at + _REACTION_TICKS, len(one.valid) - 1)
    if pet_s < STEP_S / 2:
        yield UnknownStretch(max(one.time_at(start), 0), one.time_at(end), (INCIDENT.name,), OVERLAP)
    # To step out behind a vehicle, or to roll off once the way is clear, is ordinary.
    elif second.category not in PEDESTRIANS and second.speed_mps[second_at] >= SLOWEST_MPS:
        measures = {"pet_s": round(pet_s, 1), "conflict": "crossing_paths"}
        actor = second if first.category in VEHICLES else first
        yield _event(actor, (first_at + second_at) // 2, start, end, measures)


def _is_across(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    across_deg = np.abs(angle_deg(one, other))
    return (across_deg >= CROSSING_DEG[0]) & (across_deg <= CROSSING_DEG[1])


def _goes_over(one: Motion, at: int, other: Motion, other_at: int) -> bool:
    """Tell whether one is followed without a break from clear of the other's path to clear beyond it."""
    start, stop = next(run for run in runs(one.valid) if run[0] <= at < run[1])
    way_m = one.position_m[max(start, at - _AROUND_TICKS) : min(stop, at + _AROUND_TICKS)]
    aside_m = ((way_m - other.position_m[other_at]) * other.direction[other_at].conj()).imag
    return bool(min(aside_m.max(), -aside_m.min()) > (one.length_m + other.width_m) / 2)


def _core(motion: Motion, ticks: np.ndarray) -> Outlines:
    return Outlines.of(motion, ticks)._replace(width_m=max(motion.width_m - _GRAZE_M, 0))


def _collision_course(one: Motion, other: Motion, ttc_s: np.ndarray, limits: Danger) -> Event | None:
    closing_mps = np.abs(one.speed_mps * one.direction - other.speed_mps * other.direction)
    needed_mps2 = closing_mps / (2 * ttc_s.clip(STEP_S))
    is_critical = (ttc_s > 0) & (ttc_s <= limits.ttc_s) & (closing_mps >= SLOWEST_MPS)
    is_critical &= needed_mps2 >= limits.required_mps2
    for start, stop in runs(with_gaps_filled(is_critical, _REACTION_TICKS)):
        critical = start + np.flatnonzero(is_critical[start:stop])
        around = np.arange(start, min(stop + _REACTION_TICKS, len(ttc_s)))
        # A track that ends there, or runs into the other, may have slipped to someone who stands.
        if len(critical) < _SHORTEST_TICKS or not (one.valid & other.valid)[around].all():
            continue
        if clearance_m(_core(one, around), _core(other, around)).min() < 0:
            continue
        braking = [(deceleration_mps2(each)[around].max(), each) for each in (one, other)]
        peak_mps2, braker = max(braking, key=lambda each: each[0])
        if peak_mps2 >= limits.evasive_mps2 and braker.category not in PEDESTRIANS:
            at = int(critical[ttc_s[critical].argmin()])
            measures = {
                "min_ttc_s": round(ttc_s[at], 2),
                "required_deceleration_mps2": round(needed_mps2[critical].max(), 1),
                "relative_speed_mps": round(closing_mps[at], 1),
                "conflict": "collision_course",
            }
            return _event(braker if other.category in VEHICLES else other, at, start, around[-1], measures)
    return None


def _event(actor: Motion, at: int, start: int, end: int, measures: dict[str, Any]) -> Event:
    # The event's picture and its search hit need the actor in view.
    seen = np.flatnonzero(actor.valid)
    time_s, start_s, end_s = (actor.time_at(np.clip(each, seen[0], seen[-1])) for each in (at, start, end))
    return Event(INCIDENT.name, time_s, actor.ids[0], "", start_s, end_s, "", measures)
