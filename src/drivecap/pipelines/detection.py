"""Scenes to events."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.events import detect_in_recordings
from drivecap.library.cache import Cache
from drivecap.library.jobs import StageResult
from drivecap.library.scenes import Scenes
from drivecap.maneuvers import DetectionSettings
from drivecap.parameters import configured_parameters
from drivecap.pipelines.ingestion import INGESTION

_log = logging.getLogger(__name__)


def detect_events(
    scenes: Scenes, cache: Cache, settings: DetectionSettings
) -> tuple[StageResult, pd.DataFrame]:
    """Find the maneuvers in each scene."""
    is_chosen = settings != configured_parameters().detection
    events = detect_in_recordings(scenes.recordings.values(), cache, settings, is_chosen)
    counts = ", ".join(f"{count} {kind}" for kind, count in events.rows["kind"].value_counts().items())
    _log.info("%d events%s.", len(events.rows), counts and f": {counts}")
    if partial := sum(bool(each.details.get("unknown_kinds")) for each in events.progress.values()):
        _log.info(
            "In %d logs or videos, some or all kinds are unknown: there are no tracks or no map.", partial
        )
    return events, events.failures


def create_pipeline() -> Pipeline:
    """Return the detection pipeline."""
    inputs = ["scenes", "cache", "params:detection"]
    return INGESTION + Pipeline(
        [Node(detect_events, inputs, ["events", "detection_failures"], name="detect_events")]
    )
