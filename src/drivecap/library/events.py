"""Detecting every recording's events, and drawing each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from drivecap.files import digest
from drivecap.library.jobs import Job, Partitions, StageResult
from drivecap.library.ledger import DONE, unknowns_of
from drivecap.library.observations import perceived_job
from drivecap.library.recordings import Recording
from drivecap.library.schemas import EVENT_COLUMNS
from drivecap.maneuvers import DetectionSettings, examine, rules_fingerprint, user_wordings
from drivecap.maneuvers.findings import Findings
from drivecap.rendering.events import event_pictures
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.slots import Slot


def detection_jobs(
    recordings: Iterable[Recording], observations: Partitions, settings: DetectionSettings
) -> list[Job]:
    """Return the job of detecting in each recording."""
    inputs = (settings.model_dump(), rules_fingerprint(settings))
    compute = partial(_events_of, settings=settings)
    return [perceived_job(recording, observations, inputs, compute) for recording in recordings]


def run_detection(
    jobs: Sequence[Job], settings: DetectionSettings, is_chosen: bool, events: Partitions
) -> StageResult:
    """Return the jobs' events. Those that are stored for these settings are not detected again.

    Settings that a command chose are noted, for `drivecap index` to keep.
    """
    result = events.run(jobs, EVENT_COLUMNS)
    details: dict[str, Any] = {"wordings": user_wordings(settings)}
    if is_chosen:
        details["settings"] = settings.model_dump(mode="json", exclude_defaults=True)
    progress = {
        each: replace(its, details=its.details | details | {"recording_id": each})
        if its.state == DONE
        else its
        for each, its in result.progress.items()
    }
    return replace(result, progress=progress)


def detection_details(scene: Scene, findings: Findings) -> dict[str, Any]:
    """Return what is kept beside a recording's events: what is unknown, and what its camera is."""
    details = unknowns_of(findings)
    if seen := scene.perception:
        details |= {"mount": seen.mount, "places": [(place.name, place.is_zone) for place in seen.places]}
        # The app writes four decimals, so a line that it has written back keeps its digest.
        details["shapes"] = [digest(place.points.round(4).tolist()) for place in seen.places]
    return details


def _events_of(scene: Scene, slot: Slot, settings: DetectionSettings) -> pd.DataFrame:
    findings = examine(scene, settings)
    scene = seen_from(scene, settings.viewpoint)
    slot.write_details(detection_details(scene, findings))
    pictures = [
        slot.write_picture(picture, f"{number:03d}.png", compress_level=3)
        for number, picture in enumerate(event_pictures(scene, findings.events))
    ]
    return findings.events.assign(picture=pd.array(pictures, "str"))
