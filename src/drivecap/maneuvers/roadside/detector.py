"""One run of every roadside rule on a fixed camera's scene."""

from collections.abc import Iterable
from dataclasses import replace
from math import nan
from typing import Any

from drivecap.maneuvers.estimates import VIDEO
from drivecap.maneuvers.events import ADDED_COLUMNS, EVENT_COLUMNS, Event, event_table
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.roadside import ROADSIDE, STREET_RULES
from drivecap.maneuvers.roadside.street import PictureTrack, Street
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.maneuvers.rules.incidents import INCIDENT
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene.perception import Perception
from drivecap.scene.tracks import nearest_tick


def examine_street(log_id: str, perception: Perception, settings: DetectionSettings) -> Findings:
    """Return what happens before a fixed camera, and the stretches in which that cannot be told."""
    street = Street(perception, settings)
    users = {user.track_id: user for user in street.users}
    kinds = street_kinds(perception)
    stretches = [
        UnknownStretch(spot.start_s, spot.end_s, kinds, spot.reason) for spot in perception.blind_spots
    ]
    # While the camera pans or zooms, all that stands seems to move.
    shaken = [spot for spot in perception.blind_spots if spot.part == "ego"]
    rows = []
    for found in (found for rule in STREET_RULES for found in rule(street)):
        if isinstance(found, UnknownStretch):
            stretches.append(found)
        elif not any(spot.overlaps(*found.span_s) for spot in shaken):
            rows.append(_row(found, log_id, street, users[found.track_id]))
    rows.sort(key=lambda row: (row["time_s"], row["kind"], row["track_id"]))
    return Findings(event_table(rows), {}, tuple(sorted(_merged(stretches), key=lambda each: each.start_s)))


def street_kinds(perception: Perception) -> tuple[str, ...]:
    """Return the kinds that are looked for before a fixed camera."""
    return (*(name for name in ROADSIDE if perception.places or name not in AT_PLACES), INCIDENT.name)


def _row(event: Event, log_id: str, street: Street, actor: PictureTrack) -> dict[str, Any]:
    start_s, end_s = event.span_s
    speed_mps = street.measures(actor)["speed_mps"].iat[nearest_tick(actor.time_s, event.time_s)]
    return dict.fromkeys(EVENT_COLUMNS.keys() - ADDED_COLUMNS.keys(), nan) | {
        "log_id": log_id,
        "kind": event.kind,
        "track_id": event.track_id,
        "side": event.side,
        "time_s": round(event.time_s, 2),
        "start_s": round(start_s, 2),
        "end_s": round(end_s, 2),
        "category": actor.category,
        "actor_speed_mps": round(speed_mps, 1),
        "in_junction": None,
        "marking": event.marking,
        "visible": True,
        "evidence": VIDEO,
        **event.measures,
    }


def _merged(stretches: Iterable[UnknownStretch]) -> list[UnknownStretch]:
    """Join the stretches that overlap and have the same reason."""
    merged: list[UnknownStretch] = []
    for stretch in sorted(stretches, key=lambda each: (each.reason, each.start_s)):
        if merged and merged[-1].reason == stretch.reason and stretch.start_s <= merged[-1].end_s:
            merged[-1] = replace(merged[-1], end_s=max(merged[-1].end_s, stretch.end_s))
        else:
            merged.append(stretch)
    return merged
