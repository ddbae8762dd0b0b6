"""Scenes to events."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.counting import counted
from drivecap.library.cache import Cache
from drivecap.library.events import detect_in_recordings
from drivecap.library.jobs import FAILURE_COLUMNS, StageResult
from drivecap.library.scenes import Scenes
from drivecap.maneuvers import DetectionSettings
from drivecap.parameters import configured_parameters
from drivecap.pipelines import perception
from drivecap.tables import joined

_log = logging.getLogger(__name__)


def detect_events(
    scenes: Scenes, tracked_footage: pd.DataFrame, cache: Cache, settings: DetectionSettings
) -> tuple[StageResult, pd.DataFrame, pd.DataFrame]:
    """Return the scenes' events, those seen from a viewpoint if one is set, and the failures.

    The library's events are always the recording car's, since captions and search are about its footage.
    `tracked_footage` only makes this node wait for the tracks, which lie in the cache.
    """
    recordings = scenes.recordings.values()
    from_the_car = settings.model_copy(update={"viewpoint": None})
    events = detect_in_recordings(
        recordings, cache, from_the_car, from_the_car != configured_parameters().detection
    )
    elsewhere = detect_in_recordings(recordings if settings.viewpoint else (), cache, settings)
    counts = ", ".join(f"{count} {kind}" for kind, count in events.rows["kind"].value_counts().items())
    _log.info("%s%s.", counted(len(events.rows), "event"), counts and f": {counts}")
    if partial := sum(
        bool(each.details.get("unknown_kinds") or each.unknown_stretches) for each in events.progress.values()
    ):
        _log.info(
            "In %s, some or all kinds are unknown, throughout or for a stretch.", counted(partial, "source")
        )
    return events, elsewhere.rows, joined([events.failures, elsewhere.failures], FAILURE_COLUMNS)


def create_pipeline() -> Pipeline:
    """Return the detection pipeline."""
    inputs = ["scenes", "tracked_footage", "cache", "params:detection"]
    return perception.create_pipeline() + Pipeline(
        [
            Node(
                detect_events,
                inputs,
                ["events", "viewpoint_events", "detection_failures"],
                name="detect_events",
            )
        ]
    )
