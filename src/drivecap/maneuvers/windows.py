"""Examining a whole drive."""

import pandas as pd

from drivecap.maneuvers.detector import examine_window
from drivecap.maneuvers.findings import Findings
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import Scene


def examine(scene: Scene, settings: DetectionSettings) -> Findings:
    """Return the scene's events, and the kinds and stretches that are unknown in it."""
    return examine_window(scene, settings)


def detect(scene: Scene, settings: DetectionSettings) -> pd.DataFrame:
    """Return the scene's events in order of time, with the columns of EVENT_COLUMNS."""
    return examine(scene, settings).events


def unknown_kinds(scene: Scene, settings: DetectionSettings | None = None) -> dict[str, str]:
    """Return the kinds that cannot be told anywhere in the scene, each with the reason.

    With `settings`, this includes the kinds of the user's rules.
    """
    return examine(scene, settings or DetectionSettings()).unknown_kinds
