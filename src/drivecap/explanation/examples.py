"""Moments to train on: their pictures, and their text from the rules or from people."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.captions.clips.settings import SplitSettings
from drivecap.captions.clips.splits import split_recordings
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.explanation.causes import justification
from drivecap.explanation.logged import EventFilter, LoggedDrives
from drivecap.explanation.pictures import STREAMS, check_in_front, view_of
from drivecap.explanation.reviewed import rejection_filter
from drivecap.explanation.settings import ExplanationSettings
from drivecap.explanation.texts import read_explanation_texts
from drivecap.library.jobs import Job, Partitions, StageResult
from drivecap.library.reviews import REJECTED
from drivecap.library.scenes import Scenes
from drivecap.maneuvers import DetectionSettings, rules_fingerprint
from drivecap.scene import Scene
from drivecap.slots import Slot
from drivecap.tables import content_key, table

_log = logging.getLogger(__name__)

_OWN_COLUMNS = {
    "log_id": "str",
    "time_s": "float64",
    **dict.fromkeys(("action", "justification"), "str"),
    **dict.fromkeys(("along", "across"), "str"),  # what the plan does; empty where there is none
    **dict.fromkeys(STREAMS, "str"),  # paths inside the library
}
_REJECTED_EVENT = ["kind", "side", "track_id", "time_s"]
MOMENT_COLUMNS = {**_OWN_COLUMNS, "origin": "str", "split": "str"}


def build_moments(
    scenes: Scenes,
    labels: pd.DataFrame,
    settings: ExplanationSettings,
    detection: DetectionSettings,
    split: SplitSettings,
    plans: Partitions,
) -> StageResult:
    """Return the scenes' moments with their pictures, text and split."""
    texts = _texts_by_log(scenes, Path(settings.texts).expanduser()) if settings.texts else {}
    shared = (
        settings.horizon_s,
        settings.stride_s,
        settings.history_s,
        settings.speed_chart,
        detection.model_dump(),
        rules_fingerprint(detection),
    )
    compute = partial(_moments_of, settings=settings, detection=detection)
    rejections = dict(list(labels[labels["verdict"] == REJECTED].groupby("recording_id")))
    jobs = [
        Job(
            recording,
            (
                shared,
                texts and content_key(texts[log_id]),
                content_key(rejections[recording.id][_REJECTED_EVENT]) if recording.id in rejections else "",
            ),
            partial(compute, texts=texts.get(log_id), event_filter=rejection_filter(labels, recording.id)),
        )
        for log_id, recording in scenes.recordings.items()
        if (log_id in texts if texts else not recording.source.is_video)
    ]
    if not jobs:
        raise InputError("Plain videos hold no plans; add driving logs, or give explanation.texts.")
    result = plans.run(jobs, _OWN_COLUMNS)
    log_ids = result.rows["log_id"]
    used = scenes.only(log_ids).recordings.values()
    origins = {recording.log_id: recording.origin for recording in used}
    splits = split_recordings(used, split)
    return replace(result, rows=result.rows.assign(origin=log_ids.map(origins), split=log_ids.map(splits)))


def _texts_by_log(scenes: Scenes, path: Path) -> dict[str, pd.DataFrame]:
    texts = scenes.for_originals(read_explanation_texts(path))
    # BDD-X names videos by their file, which may since have been converted, or made into a plain log.
    names = {Path(log_id).stem: log_id for log_id in scenes}
    log_ids = texts["log_id"].map(lambda name: name if name in scenes else names.get(Path(name).stem))
    if log_ids.isna().all():
        raise InputError(f"{path.name} names none of the logs or videos; its first is {texts['log_id'][0]}.")
    if log_ids.isna().any():
        _log.info("Left out %s whose log or video is not here.", counted(log_ids.isna().sum(), "text"))
    return dict(list(texts.groupby(log_ids)))


def _moments_of(
    scene: Scene,
    slot: Slot,
    texts: pd.DataFrame | None,
    event_filter: EventFilter,
    settings: ExplanationSettings,
    detection: DetectionSettings,
) -> pd.DataFrame:
    drives = LoggedDrives(scene, detection, settings.horizon_s, event_filter) if scene.poses else None
    if texts is None:
        times_s = np.arange(
            settings.history_s, scene.duration_s - settings.horizon_s + 1e-6, settings.stride_s
        )
    else:
        times_s = (
            texts["start_s"] + np.minimum(texts["end_s"], texts["start_s"] + settings.horizon_s)
        ).to_numpy() / 2
    rows = []
    for number, time_s in enumerate(times_s.round(2).tolist()):
        drive = drives.at(time_s) if drives else None
        try:
            view, plan = view_of(scene, time_s, settings.history_s), drive.plan(time_s) if drive else None
            if view.is_stand_in:
                raise InputError(f"{scene.log_id} has no frame at {time_s:g} s.")
            if plan:
                check_in_front(plan, view.calibration)
        except InputError as error:
            _log.info("%s: the moment at %g s is left out. %s", scene.log_id, time_s, error.message)
            continue
        row = {"time_s": time_s, "along": "", "across": ""}
        if drive and plan:
            action = drive.action(plan, time_s)
            row |= vars(action) | {
                "action": action.sentence,
                "justification": justification(action, drive.surroundings(time_s)),
            }
        if texts is not None:
            row |= texts.iloc[number][["action", "justification"]].to_dict()
        for stream, picture in view.streams(plan, settings.speed_chart).items():
            row[stream] = slot.write_picture(picture, f"{number:04d}-{stream}.jpg", quality=92)
        rows.append(row)
    return table(rows, _OWN_COLUMNS)
