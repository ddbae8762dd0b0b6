"""One run of every rule on a scene, with the kinds that the scene cannot show."""

from dataclasses import replace
from math import inf

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.estimates import as_far_as_seen, settings_for
from drivecap.maneuvers.events import Event, event_table
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.kinds import Kind, declared_kinds, why_unknown
from drivecap.maneuvers.measures import measure, tick_of
from drivecap.maneuvers.rules import BUILT_IN, RULES
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.maneuvers.unknowns import unknown_stretches
from drivecap.maneuvers.user_rules import UserRule, user_rules
from drivecap.scene import STEP_S, Scene
from drivecap.scene.viewpoint import seen_from

_HITCH_M = 2.0


def examine_window(
    scene: Scene, settings: DetectionSettings, during_s: tuple[float, float] = (-inf, inf)
) -> Findings:
    """Run every rule on a scene that is short enough to hold in memory.

    A user's event that lies outside `during_s` is left to another window, which knows its actor.
    """
    scene = seen_from(scene, settings.viewpoint)
    rules = user_rules(settings)
    replaced = _replaced_kinds(rules)
    kinds = [kind for name, kind in BUILT_IN.items() if name not in replaced]
    if scene.ego is None:
        kinds += [kind for rule in rules for kind in rule.kinds]
        return Findings(event_table([]), _lacking(scene, kinds))
    drive = Drive(scene, scene.ego, settings_for(scene, settings))
    events = _built_in_events(drive, replaced)
    added: list[Event] = []
    for rule in rules:
        found, its_kinds = rule.run(drive)
        # An undeclared rule that is named after a built-in kind must not make an event count twice.
        namesakes = [event for event in found if event.kind == rule.kinds[0].name]
        events = [event for event in events if not any(_overlap(drive, event, one) for one in namesakes)]
        added += [one for one in found if one.span_s[1] >= during_s[0] and one.span_s[0] <= during_s[1]]
        kinds += its_kinds
    need_tracks = {kind.name for kind in kinds if "tracks" in kind.needs}
    rows = [
        measure(drive, event)
        for event in events + added
        if event.kind not in need_tracks or event.time_s >= scene.tracks_from_s - STEP_S / 2
    ]
    rows = as_far_as_seen(rows, scene, kinds)
    rows.sort(key=lambda row: (row["time_s"], row["kind"], row["track_id"]))
    return Findings(event_table(rows), *_unknowns(drive, kinds, {row["kind"] for row in rows}))


def _lacking(scene: Scene, kinds: list[Kind]) -> dict[str, str]:
    """Return the kinds whose needs the scene does not meet, each with the reason."""
    return {kind.name: reason for kind in kinds if (reason := why_unknown(scene, kind.needs))}


def _unknowns(
    drive: Drive, kinds: list[Kind], found: set[str]
) -> tuple[dict[str, str], tuple[UnknownStretch, ...]]:
    """Return the kinds that are unknown in all of the drive, and the stretches in which others are."""
    unknown = _lacking(drive.scene, kinds)
    stretches = list(unknown_stretches(drive, [kind for kind in kinds if kind.name not in unknown]))
    stretches.sort(key=lambda stretch: stretch.start_s)
    for name in dict.fromkeys(kind.name for kind in kinds if kind.name not in found):
        its = [stretch for stretch in stretches if name in stretch.kinds]
        covered_s = drive.time_s[0]
        for stretch in its:
            if stretch.start_s <= covered_s + STEP_S / 2:
                covered_s = max(covered_s, stretch.end_s)
        if its and covered_s >= drive.time_s[-1] - STEP_S / 2:
            unknown[name] = max(its, key=lambda stretch: stretch.end_s - stretch.start_s).reason
    partial = (
        replace(stretch, kinds=tuple(name for name in stretch.kinds if name not in unknown))
        for stretch in stretches
    )
    return unknown, tuple(stretch for stretch in partial if stretch.kinds)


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
