"""The road users in each clip's pictures, and the number of lanes that the map gives the ego there."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from drivecap.captions.clips.windows import camera_view
from drivecap.files import digest
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.observations import perceived_job
from drivecap.library.recordings import renamed
from drivecap.library.scenes import Scenes
from drivecap.library.stages import IN_VIEW
from drivecap.maneuvers.lane_count import lanes_of_the_ego
from drivecap.maneuvers.language.facts import ClipFacts, RoadUser
from drivecap.rendering.marks import crop
from drivecap.scene import EGO, STEP_S, Scene
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import ROAD_USERS, VEHICLES
from drivecap.scene.visibility import boxes_in_view, unhidden_shares
from drivecap.slots import Slot
from drivecap.tables import content_key, table

# A clip has a row for the ego, whose `others_known` and `lanes` are about the clip, and one for each other.
IN_VIEW_COLUMNS = {
    **dict.fromkeys(("clip_id", "log_id", "track_id", "category", "color", "body", "crop"), "str"),
    **dict.fromkeys(("prominence", "lanes"), "float64"),
    **dict.fromkeys(("is_perceived", "others_known"), "bool"),
}
_BLANK = {"category": "", "color": "", "body": "", "crop": "", "prominence": 0.0, "lanes": np.nan}
# Shares of the picture's height, from which a road user is seen well enough to be told of.
_WELL_SEEN = 0.07
_PERSON_WELL_SEEN = 0.1
_EDGE = 0.008
_LEAST_UNHIDDEN = 0.6
_SHORTEST_TRACK_S = 1.0
_CONFIDENCE_THRESHOLD = 0.9
_CROPS_FOR_A_CLIP = 4
_SMALLEST_CROP_PX = 24


def find_in_view(scenes: Scenes, clips: pd.DataFrame, observations: Partitions) -> StageResult:
    """Return the rows of IN_VIEW_COLUMNS for these clips."""
    jobs = []
    for log_id, its_clips in clips.groupby("log_id", sort=False):
        recording = scenes.recordings[log_id]
        its_clips = renamed(its_clips, recording.first_name)[["clip_id", "camera", "frame_times_s", "frames"]]
        compute = partial(_rows_of, clips=its_clips)
        jobs.append(perceived_job(recording, observations, (content_key(its_clips),), compute))
    return Partitions(observations.library, IN_VIEW).run(jobs, IN_VIEW_COLUMNS | {"recording_id": "str"})


def with_those_in_view(facts: dict[str, ClipFacts], rows: pd.DataFrame) -> dict[str, ClipFacts]:
    """Return the facts, by clip id, with what those rows say."""
    facts = dict(facts)
    names = [field.name for field in fields(RoadUser)]
    for clip_id, its in rows[rows["clip_id"].isin(list(facts))].groupby("clip_id"):
        ego = its[its["track_id"] == EGO].iloc[0]
        users = tuple(
            RoadUser(*row) for row in its.loc[its["track_id"] != EGO, names].itertuples(index=False)
        )
        facts[clip_id] = replace(
            facts[clip_id],
            road_users=users if ego["others_known"] else None,
            lanes=None if pd.isna(ego["lanes"]) else int(ego["lanes"]),
        )
    return facts


def _rows_of(scene: Scene, slot: Slot, clips: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for clip in clips.itertuples():
        boxes = _boxes(scene, clip.camera or FRONT, list(clip.frame_times_s))
        shared = _BLANK | {
            "clip_id": clip.clip_id,
            "is_perceived": scene.perception is not None,
            "others_known": boxes is not None,
        }
        lanes = lanes_of_the_ego(scene, clip.frame_times_s)
        rows.append(shared | {"track_id": EGO, "lanes": lanes or np.nan})
        if boxes is not None:
            frames = dict(zip(clip.frame_times_s, clip.frames, strict=True)) if scene.footage else {}
            rows += [shared | each for each in _road_users(boxes, frames, slot)]
    return table(rows, IN_VIEW_COLUMNS)


def _boxes(scene: Scene, camera_name: str, times_s: list[float]) -> pd.DataFrame | None:
    """Return everyone's boxes between the frames, or None if they are unknown.

    `frame_s` is set where a box lies in one of the frames, and is surely a road user.
    """
    footage, camera = camera_view(scene, camera_name)
    if seen := scene.perception:
        is_blind = any(
            spot.part == "tracks" and spot.overlaps(times_s[0], times_s[-1]) for spot in seen.blind_spots
        )
        if is_blind or footage is not scene.footage[FRONT]:
            return None
        boxes = seen.boxes[seen.boxes["time_s"].between(times_s[0] - STEP_S, times_s[-1] + STEP_S)]
        scores = boxes.groupby("track_id")["score"]
        is_sure = (scores.transform("size") * STEP_S >= _SHORTEST_TRACK_S) & (
            scores.transform("median") >= _CONFIDENCE_THRESHOLD
        )
        frames_s = {round(time_s / STEP_S): time_s for time_s in times_s}
        return boxes.assign(frame_s=np.rint(boxes["time_s"] / STEP_S).map(frames_s).where(is_sure))
    if not (camera and scene.poses and scene.tracks is not None and times_s[0] >= scene.tracks_from_s):
        return None
    tracks = scene.tracks.window(times_s[0] - 1, times_s[-1] + 1)
    boxes = pd.concat(
        boxes_in_view(tracks, scene.poses, camera, t).assign(time_s=t, frame_s=t) for t in times_s
    )
    categories = boxes["track_id"].map(dict(zip(tracks.ids, tracks.categories, strict=True)))
    return boxes.assign(category=categories, color="", body="")[categories.isin(list(ROAD_USERS)).to_numpy()]


def _road_users(boxes: pd.DataFrame, frames: dict[float, str], slot: Slot) -> Iterator[dict[str, Any]]:
    """Yield each one's row, the most prominent first. The first few vehicles get a crop."""
    boxes = boxes.reset_index(drop=True).assign(prominence=0.0)
    for _, at_once in boxes.groupby("time_s"):
        edges = at_once[EDGES].to_numpy()
        height = edges[:, 3] - edges[:, 1]
        # What the picture's edge cuts off is often taken for something else.
        is_whole = (edges[:, :2].min(axis=1) > _EDGE) & (edges[:, 2:].max(axis=1) < 1 - _EDGE)
        is_large = height >= np.where(at_once["category"].isin(list(VEHICLES)), _WELL_SEEN, _PERSON_WELL_SEEN)
        is_seen = (
            at_once["frame_s"].notna() & is_whole & is_large & (unhidden_shares(edges) >= _LEAST_UNHIDDEN)
        )
        boxes.loc[at_once.index, "prominence"] = height * is_seen
    best = boxes.sort_values(["prominence", "track_id"], ascending=[False, True]).drop_duplicates("track_id")
    cropped = best[(best["prominence"] > 0) & best["category"].isin(list(VEHICLES))].head(_CROPS_FOR_A_CLIP)
    for index, user in best.iterrows():
        row = user[["track_id", "category", "color", "body", "prominence"]].to_dict()
        yield row | {"crop": _saved_crop(user, frames, slot) if frames and index in cropped.index else ""}


def _saved_crop(user: pd.Series, frames: dict[float, str], slot: Slot) -> str:
    with Image.open(slot.root / frames[user["frame_s"]]) as frame:
        left, top, right, bottom = user[EDGES].to_numpy(float) * np.tile(frame.size, 2)
        if min(right - left, bottom - top) < _SMALLEST_CROP_PX:
            return ""
        name = f"crop-{digest(user['track_id'], user['frame_s'])}.jpg"
        return slot.write_picture(crop(frame, (left, top, right, bottom)), name, quality=90)
