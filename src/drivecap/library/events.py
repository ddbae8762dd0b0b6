"""Detecting every recording's events, and drawing each."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from drivecap.files import atomic, digest
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Job, StageResult, run_jobs, unknowns_of
from drivecap.library.perceived import perceived_job
from drivecap.library.recordings import Recording
from drivecap.library.schemas import EVENT_COLUMNS
from drivecap.library.stages import EVENTS, VIEWPOINT_EVENTS
from drivecap.maneuvers import DetectionSettings, examine, rules_fingerprint, user_wordings
from drivecap.maneuvers.findings import Findings
from drivecap.rendering.events import event_pictures
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.slots import Slot


def detection_jobs(recordings: Iterable[Recording], cache: Cache, settings: DetectionSettings) -> list[Job]:
    """Return the job of detecting in each recording."""
    inputs = (settings.model_dump(), rules_fingerprint(settings))
    compute = partial(_events_of, library=cache.library, settings=settings)
    return [perceived_job(recording, cache, inputs, compute) for recording in recordings]


def detect_in_recordings(
    recordings: Iterable[Recording], cache: Cache, settings: DetectionSettings, is_chosen: bool = False
) -> StageResult:
    """Return the recordings' events. Those that are stored for these settings are not detected again.

    Settings that a command chose over the configured ones are noted, for `drivecap index` to keep.
    """
    stage = VIEWPOINT_EVENTS if settings.viewpoint else EVENTS
    result = run_jobs(detection_jobs(recordings, cache, settings), cache, stage, EVENT_COLUMNS)
    details: dict[str, Any] = {"wordings": user_wordings(settings)}
    if is_chosen:
        details["settings"] = settings.model_dump(mode="json", exclude_defaults=True)
    progress = {
        recording_id: replace(each, details=each.details | details | {"recording_id": recording_id})
        for recording_id, each in result.progress.items()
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


def _events_of(scene: Scene, slot: Slot, library: Library, settings: DetectionSettings) -> pd.DataFrame:
    findings = examine(scene, settings)
    events = findings.events
    scene = seen_from(scene, settings.viewpoint)
    slot.write_details(detection_details(scene, findings))
    pictures = []
    for number, picture in enumerate(event_pictures(scene, events)):
        path = slot.files / f"{number:03d}.png"
        with atomic(path) as scratch:
            picture.save(scratch, compress_level=3)
        pictures.append(library.relative(path))
    return events.assign(picture=pd.array(pictures, "str"))
