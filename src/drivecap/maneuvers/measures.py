"""The measured columns that people filter events by."""

from math import nan
from typing import Any

import numpy as np

from drivecap.errors import InputError
from drivecap.maneuvers.conflicts import deceleration_mps2
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.lead import lead_id
from drivecap.maneuvers.looming import looming_ttc_s
from drivecap.maneuvers.motion import Motion
from drivecap.scene import FRONT_CAMERA
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import nearest_tick
from drivecap.scene.visibility import sighting

# Centers nearer than this along the path are level, and have no gap to speak of.
_ABREAST_M = 1.0


def tick_of(drive: Drive, time_s: float) -> int:
    """Return the drive's tick that is nearest to a time."""
    return nearest_tick(drive.time_s, time_s)


def measure(drive: Drive, event: Event) -> dict[str, Any]:
    """Return the event as a row of the events table."""
    scene = drive.scene
    ego = drive.ego
    tick = tick_of(drive, event.time_s)
    actor = drive.motion_of(event.track_id, tick)
    if actor is None:
        raise InputError(
            f"a rule gave a {event.kind} event to track {event.track_id}, which is not in the log"
        )
    ahead: Motion | None = actor
    if actor is ego:
        lead = lead_id(drive, tick)
        ahead = None if lead is None else drive.motion_of(lead, tick)
    gap_m, headway_s, min_ttc_s = _closeness(drive, event, ahead) if ahead else (nan, nan, nan)
    start_s, end_s = event.span_s
    leg = drive.leg_at(tick)
    during = slice(tick_of(drive, start_s), tick_of(drive, end_s) + 1)
    numbers = {
        "time_s": float(event.time_s),
        "start_s": float(start_s),
        "end_s": float(end_s),
        "distance_m": abs(actor.position_m[tick] - ego.position_m[tick]),
        "ego_speed_mps": ego.speed_mps[tick],
        "actor_speed_mps": actor.speed_mps[tick],
        "gap_m": gap_m,
        "headway_s": headway_s,
        "min_ttc_s": min_ttc_s,
        "peak_deceleration_mps2": max(deceleration_mps2(ego)[during].max(), 0.0),
    }
    if actor is not ego:
        relative_mps = (
            actor.speed_mps[tick] * actor.direction[tick] - ego.speed_mps[tick] * ego.direction[tick]
        )
        numbers["relative_speed_mps"] = abs(relative_mps)
        numbers["actor_lateral_speed_mps"] = abs((relative_mps * ego.direction[tick].conjugate()).imag)
    if scene.perception and ahead:
        boxes = scene.perception.boxes
        track = boxes[boxes["track_id"] == ahead.ids[tick]]
        numbers["min_ttc_s"] = looming_ttc_s(track).loc[start_s:end_s].min() if len(track) else nan
    measures = numbers | dict(event.measures)
    return {
        name: round(float(each), 2) if isinstance(each, float | np.floating) else each
        for name, each in measures.items()
    } | {
        "log_id": scene.log_id,
        "kind": event.kind,
        "track_id": event.track_id,
        "side": event.side,
        "category": actor.category,
        "in_junction": _in_junction(drive, actor.position_m[tick]),
        "marking": event.marking,
        "visible": actor is ego or _visible(drive, event),
        "evidence": "map" if leg and leg.mapped else "tracks",
    }


def _closeness(drive: Drive, event: Event, other: Motion) -> tuple[float, float, float]:
    """Return the gap and headway at the event's time, and the least time to collision during it."""
    ego = drive.ego
    tick = tick_of(drive, event.time_s)
    leg = drive.leg_at(tick)
    if leg is None:
        return nan, nan, nan
    first, last = (tick_of(drive, time_s) for time_s in event.span_s)
    ticks = slice(first, last + 1)
    now = tick - first
    both = leg.path.locate(np.concatenate([ego.position_m[ticks], other.position_m[ticks]]))
    ego_place, place = both[: last + 1 - first], both[last + 1 - first :]
    facing = other.direction[ticks] * place.direction.conj()
    cos, sin = np.abs(facing.real), np.abs(facing.imag)
    along_m = other.length_m * cos + other.width_m * sin
    across_m = other.length_m * sin + other.width_m * cos
    gap_m = place.station_m - ego_place.station_m - (ego.length_m + along_m) / 2
    closing_mps = ego.speed_mps[ticks] - other.speed_mps[ticks] * facing.real
    in_the_way = np.abs(place.offset_m - ego_place.offset_m) < (ego.width_m + across_m) / 2
    still_mps = drive.settings.speeds.stopped_mps
    at_risk = in_the_way & (gap_m > 0) & (closing_mps > still_mps) & other.valid[ticks] & ego.valid[ticks]
    min_ttc_s = (gap_m[at_risk] / closing_mps[at_risk]).min() if at_risk.any() else nan
    if place.station_m[now] - ego_place.station_m[now] < _ABREAST_M:
        return nan, nan, min_ttc_s
    gap_now_m = max(gap_m[now], 0.0)
    return gap_now_m, gap_now_m / ego.speed_mps[tick] if ego.speed_mps[tick] > still_mps else nan, min_ttc_s


def _visible(drive: Drive, event: Event) -> bool:
    camera = drive.scene.cameras.get(FRONT, FRONT_CAMERA)
    settings = drive.settings.visible
    for share in (0, -1, 1, -0.5, 0.5):
        time_s = drive.time_s[tick_of(drive, event.time_s + share * settings.within_s)]
        seen = sighting(drive.scene, camera, event.track_id, time_s)
        if seen and min(seen.in_picture, seen.unhidden) >= settings.min_share:
            return True
    return False


def _in_junction(drive: Drive, point_m: complex) -> bool | None:
    if drive.road is None:
        return None
    _, place = drive.road.under(np.array([point_m]))
    return bool(drive.road.in_junction[place.lane].any())
