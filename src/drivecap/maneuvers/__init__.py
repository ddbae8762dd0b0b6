"""Finding maneuvers in a Scene. docs/events.md defines each kind and describes the method."""

from drivecap.maneuvers.detector import detect
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import EVENT_COLUMNS, KINDS, Event, unknown_kinds
from drivecap.maneuvers.own_rules import rules_fingerprint
from drivecap.maneuvers.settings import DetectionSettings

__all__ = [
    "EVENT_COLUMNS",
    "KINDS",
    "DetectionSettings",
    "Drive",
    "Event",
    "detect",
    "rules_fingerprint",
    "unknown_kinds",
]
