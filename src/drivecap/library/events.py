"""Detecting every recording's events, and drawing each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from drivecap.files import digest
from drivecap.library.jobs import Job, Partitions, StageResult
from drivecap.library.joining import Cut, Part, cuts_of, examine_part
from drivecap.library.ledger import DONE, unknowns_of
from drivecap.library.observations import Observed, perceived_job
from drivecap.library.recordings import Recording
from drivecap.library.schemas import EVENT_COLUMNS
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings, rules_fingerprint, user_wordings
from drivecap.maneuvers.findings import Findings
from drivecap.rendering.events import event_pictures
from drivecap.scene import Scene
from drivecap.scene.calibration import Calibration
from drivecap.scene.directions import ways_over
from drivecap.scene.perception import Place
from drivecap.scene.viewpoint import seen_from
from drivecap.slots import Slot
from drivecap.sources.video.series import neighbors_of

_PICTURES_OF_A_KIND = 10


def detection_jobs(
    recordings: Iterable[Recording], observations: Partitions, settings: DetectionSettings
) -> list[Job]:
    """Return the job of detecting in each recording, with its neighbors if it is one file of several."""
    inputs = (settings.model_dump(), rules_fingerprint(settings))
    held = videos_by_path(Store(observations.library))

    @cache
    def part_at(path: Path) -> Part | None:
        recording = held.get(path)
        if recording and any(at.path == path and at.is_unchanged for at in recording.locations):
            return Part(path, recording.duration_s, Observed.of(recording, observations))
        return None

    def key_of(part: Part | None) -> tuple[Any, ...] | None:
        return (held[part.path].id, part.observed and part.observed.key()) if part else None

    jobs = []
    for recording in recordings:
        cuts = cuts_of(recording.source, part_at)
        keys = [(cut.is_at_start, cut.offset_s, key_of(cut.earlier), key_of(cut.later)) for cut in cuts]
        compute = partial(_events_of, cuts=cuts, settings=settings)
        jobs.append(perceived_job(recording, observations, (*inputs, *keys), compute))
    return jobs


def neighboring(recordings: Sequence[Recording], store: Store) -> list[Recording]:
    """Return the library's other recordings that share a cut with one of these."""
    held = videos_by_path(store)
    paths = (path for each in recordings if each.source.is_video for path in neighbors_of(each.source.path))
    found = {held[path].id: held[path] for path in paths if path in held}
    ids = {each.id for each in recordings}
    return [each for each in found.values() if each.id not in ids and each.locations[0].is_unchanged]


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
        details |= {"shapes": list(map(shape_digest, seen.places)), "ground": ground_digest(seen.calibration)}
        lines = [place for place in seen.places if not place.is_zone]
        details["ways"] = {it.name: ways_over(it, seen.aspect) for it in lines}
        details["courses"] = {
            it.name: ((it.points[1] - it.points[0]) * (1, seen.aspect)).round(3).tolist() for it in lines
        }
    return details


def shape_digest(place: Place) -> str:
    """Return a digest of a line's or a zone's points. A line's is the same whichever end comes first."""
    # The app writes four decimals, so a line that it has written back keeps its digest.
    points = place.points.round(4).tolist()
    return digest(points if place.is_zone else sorted(points))


def ground_digest(calibration: Calibration | None) -> str | None:
    """Return a digest of a calibration, or None if there is none."""
    return digest(calibration.homography.round(4).tolist()) if calibration else None


def videos_by_path(store: Store) -> dict[Path, Recording]:
    """Return the library's videos by each of their files, copies included."""
    videos = (each for each in store.recordings().values() if each.source.is_video)
    return {location.path: each for each in videos for location in each.locations}


def _events_of(scene: Scene, slot: Slot, cuts: Sequence[Cut], settings: DetectionSettings) -> pd.DataFrame:
    findings = examine_part(scene, cuts, settings)
    scene = seen_from(scene, settings.viewpoint)
    slot.write_details(detection_details(scene, findings))
    # The report shows a few of each kind, and a busy camera has thousands of crossings an hour.
    shown = findings.events.groupby("kind").head(_PICTURES_OF_A_KIND)
    pictures = [
        slot.write_picture(picture, f"{number:03d}.png", compress_level=3)
        for number, picture in enumerate(event_pictures(scene, shown))
    ]
    picture = pd.Series(pictures, shown.index, "str")
    return findings.events.assign(picture=picture.reindex(findings.events.index, fill_value=""))
