"""The clips of a scene, and their saved frames."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from drivecap.captions.clips.selection import showing
from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.clips.splits import split_recordings
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.jobs import Job, Partitions, StageResult
from drivecap.library.recordings import Recording
from drivecap.library.schemas import CLIP_COLUMNS, WINDOW_COLUMNS
from drivecap.maneuvers.series import runs
from drivecap.rendering.driver_view import DriverView
from drivecap.scene import FRONT_CAMERA, Camera, Footage, Scene
from drivecap.scene.camera import filmed_stretches
from drivecap.scene.scene import FRONT
from drivecap.slots import Slot
from drivecap.tables import content_key, joined, table

_log = logging.getLogger(__name__)

# Frames keep clear of a window's ends. With the defaults they fall on one grid, which windows share.
_MARGIN = 0.05
_SHORTEST_CLIP_S = 2.0
_SAMPLE_SIDE_PX = 32

Span = tuple[float, float]


def windows(duration_s: float, settings: ClipSettings, sliding: bool) -> list[Span]:
    """Return each clip's start and end. Clips that do not slide cover the source without overlap."""
    if duration_s <= settings.window_s:
        spans = [(0.0, duration_s)]
    elif sliding:
        starts_s = np.arange(0, duration_s - settings.window_s + 1e-6, settings.stride_s)
        spans = [(start_s, start_s + settings.window_s) for start_s in starts_s]
    else:
        # A remainder under half a window joins the last clip.
        starts_s = np.arange(int(duration_s / settings.window_s + 0.5)) * settings.window_s
        spans = list(zip(starts_s, [*starts_s[1:], duration_s], strict=True))
    spans = _spread(spans, settings.max_clips_per_log)
    return [(round(float(start_s), 3), round(float(end_s), 3)) for start_s, end_s in spans]


def _windows_in(stretches: list[Span], scene: Scene, settings: ClipSettings) -> list[Span]:
    """Return the clips of each of the scene's stretches."""
    spans = [
        (round(first_s + start_s, 3), round(first_s + end_s, 3))
        for first_s, last_s in stretches
        for start_s, end_s in windows(last_s - first_s, settings, sliding=scene.has_camera_rig)
    ]
    return _spread(spans, settings.max_clips_per_log)


def _sampled_stretches(footage: Footage, duration_s: float) -> list[Span]:
    """Return the stretches that have pictures, as a look at every second finds them."""
    times_s = np.arange(0, duration_s, 1.0).tolist()
    taken_s = [frame[0] if frame else np.nan for frame in footage.frames(times_s, _SAMPLE_SIDE_PX)]
    spans = ((taken_s[start], taken_s[stop - 1]) for start, stop in runs(~np.isnan(taken_s)))
    clipped = ((max(first_s, 0.0), min(last_s, duration_s)) for first_s, last_s in spans)
    return [(first_s, last_s) for first_s, last_s in clipped if last_s - first_s >= _SHORTEST_CLIP_S]


def _spread(spans: list[Span], most: int | None) -> list[Span]:
    if not most or len(spans) <= most:
        return spans
    return [spans[int(share * len(spans))] for share in (np.arange(most) + 0.5) / most]


def camera_view(scene: Scene, name: str) -> tuple[Footage, Camera | None]:
    """Return the pictures of the camera `name`, drawn if the log has none, and its calibration if known."""
    if not scene.has_camera_rig:
        return scene.footage.get(name, scene.footage[FRONT]), None
    if name in scene.footage:
        return scene.footage[name], scene.cameras.get(name)
    if scene.footage:
        raise InputError(f"it has no pictures from the camera {name}, only from {', '.join(scene.footage)}")
    if name != FRONT and name not in scene.cameras:
        raise InputError(f"it has neither pictures nor a calibration for the camera {name}")
    camera = scene.cameras.get(name, FRONT_CAMERA)
    return DriverView(scene, camera), camera


def frame_jobs(
    recordings: Iterable[Recording],
    settings: ClipSettings,
    frames: Partitions,
    selection: pd.DataFrame | None = None,
) -> list[Job]:
    """Return the job of cutting each recording into clips and storing their frames.

    With a `selection`, only its clips are cut, unless all of a recording's are already there.
    """
    moments_of = dict(list(selection.groupby("recording_id"))) if selection is not None else {}
    compute, key = partial(_clips_of, settings=settings), settings.model_dump()
    return [
        Job(each, (key,), compute)
        if (moments := moments_of.get(each.id)) is None or frames.slot(each, key).is_filled
        else Job(each, (key, content_key(moments)), partial(compute, moments=moments))
        for each in recordings
    ]


def gather_clips(jobs: Sequence[Job], frames: Partitions, split: SplitSettings) -> StageResult:
    """Return the clips that the jobs have cut, each dealt to training or validation."""
    result = frames.gather(jobs, WINDOW_COLUMNS | {"recording_id": "str"})
    recordings, log_ids = [job.recording for job in jobs], result.rows["log_id"]
    origins = {recording.log_id: recording.origin for recording in recordings}
    clips = result.rows.assign(
        origin=log_ids.map(origins), split=log_ids.map(split_recordings(recordings, split))
    )
    return replace(result, rows=joined([clips], CLIP_COLUMNS))


def _clips_of(
    scene: Scene, slot: Slot, settings: ClipSettings, moments: pd.DataFrame | None = None
) -> pd.DataFrame:
    footage, _ = camera_view(scene, settings.camera)
    cut = partial(_cut, scene=scene, footage=footage, slot=slot, settings=settings, moments=moments)
    rows = cut(filmed_stretches(footage, 0.0, scene.duration_s) or [(0.0, scene.duration_s)])
    # A camera that ran for less than one window of its log still gives a shorter clip.
    rows = rows or cut(_sampled_stretches(footage, scene.duration_s))
    if not rows:
        raise InputError("its camera lacks a frame for every one of its clips")
    return table(rows, WINDOW_COLUMNS)


def _cut(
    stretches: list[Span],
    scene: Scene,
    footage: Footage,
    slot: Slot,
    settings: ClipSettings,
    moments: pd.DataFrame | None,
) -> list[dict[str, Any]]:
    """Save the frames of the stretches' clips, and return a row for each clip that has all of its frames."""
    shares = np.linspace(_MARGIN, 1 - _MARGIN, settings.frames)
    spans = _windows_in(stretches, scene, settings)
    wanted = {
        (start_s, end_s): (start_s + shares * (end_s - start_s)).round(3).tolist()
        for start_s, end_s in (spans if moments is None else compress(spans, showing(spans, moments)))
    }
    times_s = sorted({time_s for times in wanted.values() for time_s in times})
    saved = {}
    for time_s, frame in zip(times_s, footage.frames(times_s, settings.frame_side_px), strict=True):
        if frame:
            name = f"{'frame' if scene.footage else 'rendered'}-{time_s:09.3f}.jpg"
            saved[time_s] = (round(frame[0], 3), slot.write_picture(frame[1], name, quality=90))
    rows = [
        {
            "clip_id": f"{scene.log_id}@{start_s:.1f}",
            "camera": settings.camera if scene.has_camera_rig or footage is not scene.footage[FRONT] else "",
            "start_s": start_s,
            "end_s": end_s,
            "frame_times_s": [saved[time_s][0] for time_s in times],
            "frames": [saved[time_s][1] for time_s in times],
            "ego_speed_mps": _mean_speed_mps(scene, start_s, end_s),
        }
        for (start_s, end_s), times in wanted.items()
        if all(time_s in saved for time_s in times)
    ]
    if 0 < len(rows) < len(wanted):
        _log.warning(
            "%s: left out %s for lack of a frame.", scene.log_id, counted(len(wanted) - len(rows), "clip")
        )
    return rows


def _mean_speed_mps(scene: Scene, start_s: float, end_s: float) -> float:
    if scene.ego is None:
        return np.nan
    ticks = scene.ego.ticks_between(start_s, end_s)
    time_s = scene.ego.time_s[ticks]
    inside = ticks[scene.ego.valid[0, ticks] & (time_s >= start_s) & (time_s <= end_s)]
    return float(np.linalg.norm(scene.ego.velocity_mps[0, inside], axis=1).mean()) if len(inside) else np.nan
