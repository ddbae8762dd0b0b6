"""Detecting every log's events, and drawing each from above."""

from functools import partial
from pathlib import Path

import pandas as pd

from drivecap.clips.logs import LogJob, Scenes, run_jobs
from drivecap.files import atomic
from drivecap.library.folder import EVENTS, Library
from drivecap.maneuvers import EVENT_COLUMNS, DetectionSettings, detect, rules_fingerprint
from drivecap.rendering.birdseye import draw_event
from drivecap.scene import Scene

PICTURED_EVENT_COLUMNS = {**EVENT_COLUMNS, "picture": "str"}


def detect_in_logs(
    scenes: Scenes, library: Library, settings: DetectionSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    inputs = (settings.model_dump(), rules_fingerprint(settings))
    compute = partial(_events_of, library=library, settings=settings)
    jobs = [
        LogJob(scenes.sources[log.log_id], (log.fingerprint, inputs), compute)
        for log in scenes.logs.itertuples()
    ]
    return run_jobs(jobs, library, EVENTS, "Detecting", PICTURED_EVENT_COLUMNS)


def _events_of(scene: Scene, files: Path, library: Library, settings: DetectionSettings) -> pd.DataFrame:
    events, pictures = detect(scene, settings), []
    for number, event in enumerate(events.to_dict("records")):
        path = files / f"{number:03d}.png"
        with atomic(path) as scratch:
            draw_event(scene, event, settings.viewpoint).save(scratch)
        pictures.append(library.relative(path))
    return events.assign(picture=pd.array(pictures, "str"))
