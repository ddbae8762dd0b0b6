"""Crashes and near misses in measured tracks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from drivecap.maneuvers.conflicts import (
    Outlines,
    clearance_m,
    deceleration_mps2,
    lateral_acceleration_mps2,
    post_encroachment,
    time_to_collision_s,
)
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.motion import Motion, angle_deg, on_ground, smooth
from drivecap.maneuvers.series import runs, with_gaps_filled
from drivecap.scene import STEP_S
from drivecap.scene.tracks import VEHICLES

# Whoever never comes this near, center to center, was in no danger.
_NEAR_M = 12.0
SLOWEST_MPS = 2.5
_SHORTEST_TICKS = 2
_SAME_CONFLICT_TICKS = 15
_REACTION_TICKS = 10
_APPROACH_TICKS = 15
# Labelled boxes are a little too large, so touching is not yet contact.
_OVERLAP_M = 0.15
# Harder than this, a track has jumped, unless it has hit something.
_IMPOSSIBLE_MPS2 = 13.0
CROSSING_DEG = (35.0, 145.0)


def measured_incidents(drive: Drive, swerves: Sequence[Event]) -> Iterator[Event]:
    """Yield each contact, each collision course that takes hard action to leave, and each near crossing."""
    if drive.road_users is None:
        return
    tracks, ids = drive.road_users
    ego = drive.ego
    is_near = tracks.valid & ego.valid & (np.abs(on_ground(tracks.center_m) - ego.position_m) < _NEAR_M)
    rows = np.flatnonzero(is_near.any(axis=1))
    for other in smooth(tracks.select(rows), drive.settings.tracking.smoothing_s, ids[rows]):
        is_tracked = other.valid & ego.valid
        ticks = np.flatnonzero(
            is_tracked & (np.abs(other.position_m - ego.position_m) < drive.settings.range_m)
        )
        found = list(_collision_courses(drive, other, ticks, swerves))
        yield from found or _near_crossing(drive, other, ticks)


def _collision_courses(
    drive: Drive, other: Motion, ticks: np.ndarray, swerves: Sequence[Event]
) -> Iterator[Event]:
    ego, limits = drive.ego, drive.settings.danger
    ours, theirs = Outlines.of(ego, ticks), Outlines.of(other, ticks)
    ttc_s, closing_mps = np.full(len(ego.valid), np.inf), np.zeros(len(ego.valid))
    ttc_s[ticks] = time_to_collision_s(ours, theirs)
    closing_mps[ticks] = np.abs(theirs.velocity_mps - ours.velocity_mps)
    # This is the deceleration rate to avoid a crash (DRAC).
    needed_mps2 = closing_mps / (2 * ttc_s.clip(STEP_S))
    is_critical = (
        (ttc_s <= limits.ttc_s) & (closing_mps >= SLOWEST_MPS) & (needed_mps2 >= limits.required_mps2)
    )
    for start, stop in runs(with_gaps_filled(is_critical, _SAME_CONFLICT_TICKS)):
        # A track that is born on top of the ego is a ghost.
        approach = start + np.flatnonzero(is_critical[start:stop] & (ttc_s[start:stop] > 0))
        if len(approach) < _SHORTEST_TICKS:
            continue
        around = ticks[(ticks >= start - _REACTION_TICKS // 2) & (ticks < stop + _REACTION_TICKS)]
        clear_m = clearance_m(Outlines.of(ego, around), Outlines.of(other, around))
        has_contact = bool(clear_m.min() < -_OVERLAP_M)
        reaction = _reaction(drive, other, around, swerves, has_contact)
        if not (reaction or (has_contact and other.category not in VEHICLES)):
            continue
        at = int(around[(clear_m < 0).argmax()] if has_contact else start + ttc_s[start:stop].argmin())
        measures = {
            "min_ttc_s": 0.0 if has_contact else ttc_s[approach].min(),
            "required_deceleration_mps2": needed_mps2[approach[0] if has_contact else approach].max(),
            "contact": has_contact,
            "reaction": reaction,
        }
        yield _event(drive, other, at, approach[0], around[-1], measures)


def _reaction(
    drive: Drive, other: Motion, ticks: np.ndarray, swerves: Sequence[Event], has_contact: bool
) -> str:
    """Return what either did to avoid the other, or nothing if neither did anything hard."""
    hard_mps2 = drive.settings.danger.evasive_mps2
    most_mps2 = np.inf if has_contact else _IMPOSSIBLE_MPS2
    start_s, end_s = drive.time_s[ticks[[0, -1]]]
    if any(each.span_s[0] <= end_s and start_s <= each.span_s[1] for each in swerves):
        return "swerves"
    if hard_mps2 <= deceleration_mps2(drive.ego)[ticks].max() < most_mps2:
        return "brakes"
    if hard_mps2 <= deceleration_mps2(other)[ticks].max() < most_mps2:
        return "actor_brakes"
    # One who turns steers steadily, and one who dodges steers both ways.
    sideways_mps2 = lateral_acceleration_mps2(other)[ticks]
    dodge_mps2 = min(sideways_mps2.max(), -sideways_mps2.min())
    return "actor_swerves" if drive.settings.danger.swerve_mps2 <= dodge_mps2 < most_mps2 else ""


def _near_crossing(drive: Drive, other: Motion, ticks: np.ndarray) -> Iterator[Event]:
    ego = drive.ego
    across_deg = np.abs(angle_deg(other.direction[ticks], ego.direction[ticks]))
    ticks = ticks[
        (across_deg >= CROSSING_DEG[0])
        & (across_deg <= CROSSING_DEG[1])
        & (ego.speed_mps[ticks] >= 2 * SLOWEST_MPS)
        & (other.speed_mps[ticks] >= 1)
        & (np.abs(other.position_m[ticks] - ego.position_m[ticks]) < _NEAR_M)
    ]
    if len(ticks) and (found := post_encroachment(ego, other, ticks, drive.settings.danger.pet_s)):
        pet_s, at = found
        # Outlines that overlap while nobody is slowed are a fault of the tracks.
        # So is a track that turns up at the spot, and was not seen to come across.
        earlier = at - _APPROACH_TICKS
        came_deg = abs(angle_deg(other.direction[max(earlier, 0)], ego.direction[at]))
        has_come = (
            earlier >= 0 and other.valid[earlier:at].all() and CROSSING_DEG[0] <= came_deg <= CROSSING_DEG[1]
        )
        if pet_s > 0 and has_come:
            yield _event(drive, other, at, ticks[0], ticks[-1], {"pet_s": pet_s, "contact": False})


def _event(drive: Drive, other: Motion, at: int, start: int, end: int, measures: dict[str, Any]) -> Event:
    """Return the incident, with where the other comes from as it begins."""
    ego = drive.ego
    place_m = (other.position_m[start] - ego.position_m[start]) * ego.direction[start].conj()
    course = other.direction[start] * ego.direction[start].conj()
    across_deg = abs(np.angle(course, deg=True)) * (
        other.speed_mps[start] >= drive.settings.speeds.stopped_mps
    )
    side = ""
    if across_deg > CROSSING_DEG[1]:
        conflict = "oncoming"
    elif across_deg >= CROSSING_DEG[0]:
        conflict, side = "crossing", side_name(-course.imag)
    elif abs(place_m.imag) > (ego.width_m + other.width_m) / 2:
        conflict, side = "merging", side_name(place_m.imag)
    else:
        conflict = "ahead" if place_m.real > 0 else "behind"
    time_s, start_s, end_s = map(ego.time_at, (at, start, end))
    return Event(
        "incident", time_s, other.ids[at], side, start_s, end_s, "", measures | {"conflict": conflict}
    )
