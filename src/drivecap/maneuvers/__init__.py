"""The detection of maneuvers in a Scene. docs/reference/kinds.md defines each kind."""

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import EVENT_COLUMNS, Event
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.roadside import ROADSIDE
from drivecap.maneuvers.rules import BUILT_IN, EGO_KINDS, KINDS
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.maneuvers.user_rules import rules_fingerprint, user_wordings
from drivecap.maneuvers.windows import detect, examine, unknown_kinds

__all__ = [
    "BUILT_IN",
    "EGO_KINDS",
    "EVENT_COLUMNS",
    "KINDS",
    "ROADSIDE",
    "DetectionSettings",
    "Drive",
    "Event",
    "Findings",
    "Kind",
    "UnknownStretch",
    "detect",
    "examine",
    "finds",
    "rules_fingerprint",
    "unknown_kinds",
    "user_wordings",
]
