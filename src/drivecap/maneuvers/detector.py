"""The detector runs every rule on a scene, and says which kinds the scene cannot show."""

from contextlib import suppress

import pandas as pd

from drivecap.errors import InputError
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, event_table
from drivecap.maneuvers.findings import Findings
from drivecap.maneuvers.kinds import declared_kinds, why_unknown
from drivecap.maneuvers.measures import measure, tick_of
from drivecap.maneuvers.rules import BUILT_IN, RULES
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.maneuvers.user_rules import UserRule, user_rules
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from

_HITCH_M = 2.0


def examine_window(scene: Scene, settings: DetectionSettings) -> Findings:
    """Run every rule on a scene that is short enough to hold in memory."""
    return Findings(_events(scene, settings), _unknown_kinds(scene, settings))


def _events(scene: Scene, settings: DetectionSettings) -> pd.DataFrame:
    scene = seen_from(scene, settings.viewpoint)
    if scene.ego is None:
        return event_table([])
    drive = Drive(scene, scene.ego, settings)
    rules = user_rules(settings)
    events = _built_in_events(drive, _replaced_kinds(rules))
    added: list[Event] = []
    for rule in rules:
        found = rule.events(drive)
        # An undeclared rule that is named after a built-in kind must not make an event count twice.
        namesakes = [event for event in found if event.kind == rule.kinds[0].name]
        events = [event for event in events if not any(_overlap(drive, event, one) for one in namesakes)]
        added += found
    events += added
    rows = [measure(drive, event) for event in events]
    return event_table(sorted(rows, key=lambda row: (row["time_s"], row["kind"], row["track_id"])))


def _unknown_kinds(scene: Scene, settings: DetectionSettings) -> dict[str, str]:
    # `detect` reports a viewpoint that the scene lacks.
    with suppress(InputError):
        scene = seen_from(scene, settings.viewpoint)
    rules = user_rules(settings)
    replaced = _replaced_kinds(rules)
    reasons = {
        name: why_unknown(scene, kind.needs) for name, kind in BUILT_IN.items() if name not in replaced
    }
    unknown = {name: reason for name, reason in reasons.items() if reason}
    for rule in rules:
        unknown |= rule.unknown_kinds(scene, settings)
    return unknown


def _replaced_kinds(rules: list[UserRule]) -> set[str]:
    """Return the names that the user's rules declare. Each replaces a built-in kind of that name."""
    return {kind.name for rule in rules for kind in declared_kinds(rule.function)}


def _built_in_events(drive: Drive, replaced: set[str]) -> list[Event]:
    events: list[Event] = []
    for rule in RULES:
        known = {kind.name for kind in declared_kinds(rule) if not why_unknown(drive.scene, kind.needs)}
        if wanted := known - replaced:
            events += [event for event in rule(drive) if event.kind in wanted]
    return _without_doubles(drive, events)


def _overlap(drive: Drive, event: Event, other: Event) -> bool:
    """Tell whether two events have the same kind and actor, and happen at about the same time."""
    apart_s = max(event.span_s[0], other.span_s[0]) - min(event.span_s[1], other.span_s[1])
    alike = (event.kind, event.track_id) == (other.kind, other.track_id)
    return alike and apart_s <= drive.settings.tracking.duplicate_s


def _without_doubles(drive: Drive, events: list[Event]) -> list[Event]:
    """Keep one event where a rider and a motorcycle, a truck and its trailer, or two tracks gave two."""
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
