"""The one ingest: from sources to their tracks, events and states in a library.

`ingest` does these steps in a row, and the pipelines have a node for each.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library import stages
from drivecap.library.events import detection_details, detection_jobs, neighboring, run_detection
from drivecap.library.jobs import FAILURE_COLUMNS, Failures, Partitions, StageResult
from drivecap.library.ledger import DONE, Progress
from drivecap.library.notes import follow_markings, settle_notes
from drivecap.library.observations import Perceiver, track_footage
from drivecap.library.opening import recognized
from drivecap.library.perceived_tracks import place_road_users
from drivecap.library.recordings import Location, Recording, origin_of
from drivecap.library.registration import read_candidates, register
from drivecap.library.schemas import CAPTIONS, EVENTS, STATES_TABLE
from drivecap.library.states import states_entry, states_of, store_states
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings, user_wordings
from drivecap.maneuvers.windows import examine_during, is_short
from drivecap.scene import Scene
from drivecap.sources import Source
from drivecap.tables import joined

_log = logging.getLogger(__name__)

# Speeds, and what lasts, need a little of the time around a stretch.
_MARGIN_S = 15.0


def ingest(
    sources: Sequence[Source],
    store: Store,
    perceiver: Perceiver,
    detection: DetectionSettings,
    stated: Collection[str] = (),
    searched: Sequence[Path] | None = (),
) -> tuple[list[Recording], pd.DataFrame]:
    """Bring the sources into the library, and let go of those that were deleted from under `searched`.

    A recording keeps the settings that it was made with, unless `stated` names `perception` or `detection`.
    Return the sources' recordings, and the failures.
    """
    tracks, observations, perceived, states = (
        Partitions(store.library, stage)
        for stage in (stages.TRACKS, stages.OBSERVATIONS, stages.PERCEIVED_TRACKS, stages.STATES)
    )
    follow_markings(store)
    candidates = recognized(sources, store)
    failures = [read_candidates(candidates, tracks)]
    registration = register(candidates, tracks, searched)
    store.save_recordings(registration.recordings)
    found = registration.found
    failures.append(track_footage(found, tracks, perceiver, "perception" not in stated, observations))
    failures.append(place_road_users(found, observations, perceived))
    failures += _detect(found, observations, detection, "detection" in stated, store)
    failures += _detect(neighboring(found, store), observations, detection, False, store)
    settle_notes(store)
    failures.append(store_states(found, observations, states))
    return found, joined(failures, FAILURE_COLUMNS)


def ingest_stretch(
    source: Source, scene: Scene, stretch_s: tuple[float, float], detection: DetectionSettings, store: Store
) -> Recording:
    """Bring one stretch of a scene that is at hand into a scratch library, at the cost of that stretch."""
    name = scene.log_id
    recording = Recording(
        "source", name, (Location.of(source),), "", "source", name, scene.duration_s, origin_of(scene)
    )
    store.save_recordings([recording])
    findings = examine_during(scene, detection.model_copy(update={"viewpoint": None}), *stretch_s)
    details = detection_details(scene, findings) | {
        "wordings": user_wordings(detection),
        "recording_id": recording.id,
    }
    events = findings.events.assign(log_id=name, picture="", recording_id=recording.id)
    store.save(EVENTS, StageResult(events, {recording.id: Progress(DONE, "", details)}))
    near = scene if is_short(scene) else scene.window(stretch_s[0] - _MARGIN_S, stretch_s[1] + _MARGIN_S)
    slot = Partitions(store.library, stages.STATES).slot(recording)
    slot.fill(partial(states_of, recording, near))
    store.save_progress(STATES_TABLE, {recording.id: states_entry(slot)})
    return recording


def _detect(
    recordings: Sequence[Recording],
    observations: Partitions,
    settings: DetectionSettings,
    is_stated: bool,
    store: Store,
) -> Iterator[pd.DataFrame]:
    """Detect where that is due, each recording with its own settings, and yield the failures."""
    progress, events = store.progress(EVENTS.name), Partitions(store.library, stages.EVENTS)
    keys = {each: earlier.key for each, earlier in progress.items() if earlier.state == DONE}
    by_settings: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        details = {} if is_stated or recording.id not in progress else progress[recording.id].details
        if (chosen := details.get("settings")) is not None:
            by_settings[json.dumps(chosen)].append(recording)
        # Events whose settings are not known stay as long as they can.
        elif "settings" not in details or recording.id not in keys:
            by_settings[""].append(recording)
    captions_before = len(store.rows(CAPTIONS, ["log_id"]))
    for chosen, group in by_settings.items():
        its = DetectionSettings.parse(json.loads(chosen), "detection") if chosen else settings
        its = its.model_copy(update={"viewpoint": None})
        try:
            jobs = detection_jobs(group, observations, its)
        except InputError as error:
            if not chosen:
                raise
            # The user's rule is not at hand in this folder. Events that it has already found are kept.
            failures = Failures(stages.EVENTS)
            for recording in (each for each in group if each.id not in keys):
                failures.add(recording.source, error.message)
            yield failures.table()
            continue
        if due := [
            job
            for job in jobs
            if is_stated or keys.get(job.recording.id) != events.slot(job.recording, *job.inputs).key
        ]:
            store.save(EVENTS, result := run_detection(due, its, is_stated or bool(chosen), events))
            yield result.failures
    if (lost := captions_before - len(store.rows(CAPTIONS, ["log_id"]))) > 0:
        _log.info(
            "The new events outdate %s. The old events bring them back, and captioning writes new ones.",
            counted(lost, "caption"),
        )
