"""Running every rule on a scene."""

import pandas as pd

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, event_table
from drivecap.maneuvers.measures import measure, tick_of
from drivecap.maneuvers.own_rules import run_own_rule
from drivecap.maneuvers.rules import RULES
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from

_HITCH_M = 2.0


def detect(scene: Scene, settings: DetectionSettings) -> pd.DataFrame:
    """The scene's events in order of time, with the columns of EVENT_COLUMNS."""
    scene = seen_from(scene, settings.viewpoint)
    if scene.ego is None:
        return event_table([])
    drive = Drive(scene, scene.ego, settings)
    events = _without_doubles(drive, [event for rule in RULES for event in rule(drive)])
    events += [event for name in settings.rules for event in run_own_rule(name, drive)]
    rows = [measure(drive, event) for event in events]
    return event_table(sorted(rows, key=lambda row: (row["time_s"], row["kind"], row["track_id"])))


def _without_doubles(drive: Drive, events: list[Event]) -> list[Event]:
    """One event where a rider and a motorcycle, a truck and its trailer, or two tracks of a car gave two."""
    kept: list[Event] = []
    for event in sorted(events, key=lambda event: (round(event.time_s, 3), event.track_id)):
        if not any(_same(drive, event, other) for other in kept):
            kept.append(event)
    return kept


def _same(drive: Drive, event: Event, other: Event) -> bool:
    if (event.kind, event.side) != (other.kind, other.side):
        return False
    if abs(event.time_s - other.time_s) > drive.settings.tracking.duplicate_s:
        return False
    tick = tick_of(drive, event.time_s)
    first, second = drive.motion_of(event.track_id, tick), drive.motion_of(other.track_id, tick)
    if first is None or second is None:
        return False
    apart_m = (second.position_m[tick] - first.position_m[tick]) * first.direction[tick].conjugate()
    hitch_m = _HITCH_M if "VEHICULAR_TRAILER" in (first.category, second.category) else 0
    return bool(
        abs(apart_m.real) < (first.length_m + second.length_m) / 2 + hitch_m
        and abs(apart_m.imag) < max(first.width_m, second.width_m) / 2
    )
