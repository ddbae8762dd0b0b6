"""Scenes to events."""

import logging
from collections.abc import Collection
from functools import partial

from kedro.pipeline import Pipeline

from drivecap.counting import counted
from drivecap.library.events import detection_jobs, run_detection
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.scenes import Scenes
from drivecap.maneuvers import DetectionSettings
from drivecap.pipelines import perception
from drivecap.pipelines.datasets import TableWork
from drivecap.pipelines.nodes import step

_log = logging.getLogger(__name__)


def detect_events(
    scenes: Scenes, observations: Partitions, settings: DetectionSettings, stated: Collection[str]
) -> TableWork:
    """Detect as the recording car sees it, since captions and search are about its footage."""
    settings = settings.model_copy(update={"viewpoint": None})
    jobs = detection_jobs(scenes.recordings.values(), observations, settings)
    return lambda events: _logged(run_detection(jobs, settings, "detection" in stated, events))


def detect_from_viewpoint(scenes: Scenes, observations: Partitions, settings: DetectionSettings) -> TableWork:
    """Detect as the vehicle in `detection.viewpoint` sees it, if that is set."""
    jobs = detection_jobs(scenes.recordings.values() if settings.viewpoint else (), observations, settings)
    return partial(run_detection, jobs, settings, False)


def _logged(events: StageResult) -> StageResult:
    counts = ", ".join(f"{count} {kind}" for kind, count in events.rows["kind"].value_counts().items())
    _log.info("%s%s.", counted(len(events.rows), "event"), counts and f": {counts}")
    if unsure := sum(
        bool(each.details.get("unknown_kinds") or each.unknown_stretches) for each in events.progress.values()
    ):
        _log.info(
            "In %s, some or all kinds are unknown, throughout or for a stretch.", counted(unsure, "source")
        )
    return events


def create_pipeline() -> Pipeline:
    """Return the detection pipeline."""
    return perception.create_pipeline() + Pipeline(
        [
            step(detect_events, "scenes observations params:detection stated_settings", "events"),
            step(detect_from_viewpoint, "scenes observations params:detection", "viewpoint_events"),
        ]
    )
