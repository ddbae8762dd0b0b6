"""The events that a clip shows, and the pictures that point out who acts."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from drivecap.captions.clips.windows import camera_view
from drivecap.captions.settings import CaptionSettings
from drivecap.files import digest
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.ledger import DONE, Progress
from drivecap.library.observations import perceived_job
from drivecap.library.recordings import RENDERED, renamed
from drivecap.library.reviews import events_keys
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import EVENTS, FACT_COLUMNS, SHOWN_EVENT_COLUMNS
from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.rendering.marks import Box, crop, marked
from drivecap.scene import EGO, FRONT_CAMERA, Camera, Scene
from drivecap.scene.scene import FRONT
from drivecap.scene.visibility import Sighting, sighting
from drivecap.slots import Slot
from drivecap.tables import content_key, joined, table

# Shares of the actor's box that must be in the picture and unhidden: to count as shown, and to be described.
_SHOWN = 0.25
_SEEN_WELL = 0.7
_UNNAMED = "added at "
_SMALLEST_CROP_PX = 16
_AROUND_EVENT_S = 2.0
_MARKED_SIDE_PX = 768
_CROP_SOURCE_SIDE_PX = 2048


def find_facts(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    observations: Partitions,
    settings: CaptionSettings,
    facts: Partitions,
) -> StageResult:
    """Return a row for each event that each clip shows.

    Each recording's details list the `events_keys` of its clips, which the captions take over.
    """
    clips = scenes.select(clips)
    keys = clips.assign(key=events_keys(clips, events)).groupby("recording_id")["key"].agg(list)
    if settings.kinds is not None:
        events = events[events["kind"].isin(settings.kinds)]
    # A busy line is crossed every second, and its name means nothing to an encoder.
    events = events[~events["kind"].isin(AT_PLACES)]
    events = events[["log_id", "kind", "side", "track_id", "category", "time_s", "distance_m"]]
    # Someone who adds an event need not name its actor, who then has no box to mark.
    unnamed = events["kind"].isin(list(EGO_KINDS)).map({True: EGO, False: _UNNAMED}).astype("str")
    unnamed = unnamed.where(unnamed == EGO, _UNNAMED + events["time_s"].astype("str"))
    events = events.assign(track_id=events["track_id"].where(events["track_id"] != "", unnamed))
    events_of = dict(list(events.groupby("log_id")))
    jobs = []
    for log_id, its_clips in clips.groupby("log_id", sort=False):
        if log_id in events_of:
            recording = scenes.recordings[log_id]
            its_clips = renamed(its_clips, recording.first_name)[
                ["clip_id", "camera", "start_s", "end_s", "frame_times_s"]
            ]
            its_events = renamed(events_of[log_id], recording.first_name)
            describable = settings.describe_rendered or recording.origin != RENDERED
            count = settings.marked_frames if settings.checks and describable else 0
            compute = partial(_facts_of, clips=its_clips, events=its_events, frames=count)
            jobs.append(
                perceived_job(recording, observations, (content_key(its_clips, its_events), count), compute)
            )
    result = facts.run(jobs, SHOWN_EVENT_COLUMNS | {"recording_id": "str"})
    detections = scenes.progress(EVENTS)
    wordings = [
        _wording(kind, detections[log_id]) if log_id in detections else ""
        for log_id, kind in zip(result.rows["log_id"], result.rows["kind"], strict=True)
    ]
    progress = {
        recording_id: replace(
            result.progress.get(recording_id, Progress(DONE)), details={"events_keys": its_keys}
        )
        for recording_id, its_keys in keys.items()
    }
    return StageResult(
        joined([result.rows.assign(wording=wordings)], FACT_COLUMNS), progress, result.failures
    )


def _wording(kind: str, detection: Progress) -> str:
    """Return a kind's wording where that is not the built-in one."""
    if kind == "incident" and detection.details.get("mount") == "fixed":
        return "{actor} has a near miss with a vehicle"
    return detection.details.get("wordings", {}).get(kind, "")


def _facts_of(
    scene: Scene, slot: Slot, clips: pd.DataFrame, events: pd.DataFrame, frames: int
) -> pd.DataFrame:
    rows = []
    pictures = _Pictures(scene, clips["camera"].iloc[0], slot)
    in_order = events.sort_values("time_s", kind="stable").to_dict("records")
    event_times_s = [event["time_s"] for event in in_order]
    for clip in clips.itertuples():
        first = bisect_right(event_times_s, clip.frame_times_s[0])
        during = in_order[first : bisect_left(event_times_s, clip.frame_times_s[-1])]
        if any(event["track_id"] != EGO for event in during):
            pictures.move_to(clip.frame_times_s[0], clip.frame_times_s[-1])
        shown = [event for event in during if pictures.show(event["track_id"], clip.frame_times_s)]
        actors = dict.fromkeys(event["track_id"] for event in shown if event["track_id"] != EGO)
        letters = {actor: _letter(index) for index, actor in enumerate(actors)}
        marked_frames, crops = [], {}
        if frames and letters and pictures.calibrated:
            times_s = _covering_times_s(clip, [event["time_s"] for event in shown], frames)
            marked_frames = pictures.marked(times_s, letters)
            # Crops come from the real colors of real pictures only.
            if scene.footage:
                crops = {actor: pictures.crop(actor, [*times_s, *clip.frame_times_s]) for actor in letters}
        rows += [
            event
            | {
                "clip_id": clip.clip_id,
                "letter": letters.get(event["track_id"], ""),
                "time_s": round(event["time_s"] - clip.start_s, 2),
                "crop": crops.get(event["track_id"], ""),
                "marked_frames": marked_frames,
            }
            for event in shown
        ]
    return table(rows, SHOWN_EVENT_COLUMNS)


def _letter(index: int) -> str:
    return ascii_uppercase[index % 26] * (index // 26 + 1)


def _covering_times_s(clip: Any, event_times_s: Sequence[float], count: int) -> list[float]:
    """Return times from just before the first event to just after the last, which clips can share."""
    first_s = max(clip.frame_times_s[0], event_times_s[0] - _AROUND_EVENT_S)
    last_s = min(clip.frame_times_s[-1], event_times_s[-1] + _AROUND_EVENT_S)
    return np.linspace(first_s, last_s, count).round(2).tolist()


class _Pictures:
    """One camera of one scene."""

    def __init__(self, scene: Scene, camera_name: str, slot: Slot) -> None:
        self._scene, self._slot = scene, slot
        self._window = scene
        self._footage, camera = camera_view(scene, camera_name)
        self.calibrated = camera is not None
        # A typical front camera is good enough to tell what is in view, but not to draw a box.
        self._camera: Camera | None = camera or (FRONT_CAMERA if camera_name == FRONT else None)
        if scene.perception:
            # The boxes were found in the front camera's own pictures, and hold for no other's.
            self.calibrated = self._footage is scene.footage[FRONT]
            self._camera = FRONT_CAMERA if self.calibrated else None

    def move_to(self, start_s: float, end_s: float) -> None:
        """Read the tracks of one clip, in which all sightings until the next call lie."""
        if (tracks := self._scene.tracks) is not None:
            window = tracks.window(start_s - _AROUND_EVENT_S, end_s + _AROUND_EVENT_S)
            self._window = replace(self._scene, tracks=window)

    def show(self, track_id: str, times_s: Sequence[float]) -> bool:
        is_vouched_for = track_id == EGO or track_id.startswith(_UNNAMED)
        return is_vouched_for or any(self._sighting(track_id, time_s, _SHOWN) for time_s in times_s)

    def marked(self, times_s: Sequence[float], letters: dict[str, str]) -> list[str]:
        paths = []
        for frame in self._footage.frames(times_s, _MARKED_SIDE_PX):
            if frame:
                taken_s, picture = frame
                seen = {letter: self._sighting(actor, taken_s, _SHOWN) for actor, letter in letters.items()}
                boxes = {letter: self._box_in(picture, where) for letter, where in seen.items() if where}
                paths.append(self._save(marked(picture, boxes), f"marked-{digest(taken_s, boxes)}"))
        return paths

    def crop(self, track_id: str, times_s: Sequence[float]) -> str:
        """Save the actor's best view and return its path, or nothing if it is never seen well."""
        seen = {t: where for t in times_s if (where := self._sighting(track_id, t, _SEEN_WELL))}
        best_s = max(
            seen, key=lambda t: seen[t].area_px * (seen[t].unhidden * seen[t].in_picture) ** 4, default=None
        )
        frame = None if best_s is None else next(self._footage.frames([best_s], _CROP_SOURCE_SIDE_PX))
        if not frame or not (where := self._sighting(track_id, frame[0], _SHOWN)):
            return ""
        left, top, right, bottom = box = self._box_in(frame[1], where)
        if min(right - left, bottom - top) < _SMALLEST_CROP_PX:
            return ""
        return self._save(crop(frame[1], box), f"crop-{digest(track_id, frame[0])}")

    def _sighting(self, track_id: str, time_s: float, least_share: float) -> Sighting | None:
        where = self._camera and sighting(self._window, self._camera, track_id, time_s)
        return where if where and where.in_picture * where.unhidden >= least_share else None

    def _box_in(self, picture: Image.Image, where: Sighting) -> Box:
        assert self._camera is not None
        across, down = picture.width / self._camera.width_px, picture.height / self._camera.height_px
        left, top, right, bottom = where.box_px
        return left * across, top * down, right * across, bottom * down

    def _save(self, picture: Image.Image, name: str) -> str:
        return self._slot.write_picture(picture, f"{name}.jpg", quality=90)
