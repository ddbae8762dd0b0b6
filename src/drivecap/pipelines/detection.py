"""Scenes to events."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.events import detect_in_logs
from drivecap.clips.logs import Scenes
from drivecap.library.folder import Library
from drivecap.maneuvers import DetectionSettings
from drivecap.pipelines.ingestion import INGESTION
from drivecap.tables import stamped

_log = logging.getLogger(__name__)


def detect_events(
    scenes: Scenes, library: Library, settings: DetectionSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    events, failures = detect_in_logs(scenes, library, settings)
    counts = ", ".join(f"{count} {kind}" for kind, count in events["kind"].value_counts().items())
    _log.info("%d events%s.", len(events), counts and f": {counts}")
    if partial := sum(len(kinds) > 0 for kinds in scenes.logs["unknown_kinds"]):
        _log.info(
            "In %d logs or videos, some or all kinds are unknown: there are no tracks or no map.", partial
        )
    events.attrs |= {"viewpoint": settings.viewpoint, "failed": list(failures["log_id"])}
    return stamped(events, scenes.logs), failures


def create_pipeline() -> Pipeline:
    inputs, outputs = ["scenes", "library", "params:detection"], ["events", "detection_failures"]
    return INGESTION + Pipeline([Node(detect_events, inputs, outputs, name="detect_events")])
