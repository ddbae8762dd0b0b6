"""Frames with their road users' boxes, as the datasets for object detection that supervision writes."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.files import read_json, write_json
from drivecap.library.cache import Cache
from drivecap.library.perceived_tracks import mount_of
from drivecap.library.store import Store
from drivecap.maneuvers.estimates import VIDEO
from drivecap.reports.export.road_users import has_estimated_tracks, road_users_between, with_boxes
from drivecap.scene import EGO, STEP_S, Scene
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import ROAD_USERS
from drivecap.scene.visibility import boxes_in_view, sighting
from drivecap.searching.moments import Moment

# All of them, so that a class has the same number in every export.
CATEGORIES = sorted(ROAD_USERS)
_ANY_SIDE_PX = 16_384
# A projected box of which nearer vehicles leave less than this would label their pixels.
_LEAST_UNHIDDEN = 0.25


class FrameDataset:
    """The frames of moments, one for each second and each moment's own, gathered in a folder."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._detections: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._rows: dict[tuple[str, str, float], dict[str, Any]] = {}
        (folder / "images").mkdir()

    def add(self, name: str, moment: Moment) -> None:
        """Write a moment's frames, less those that another moment has brought already."""
        scene = self._store.recording(moment.source_id).scene()
        if moment.camera not in scene.footage:
            raise InputError("it has no pictures from a camera")
        evidence, boxes_at = self._boxes(scene, moment)
        seconds = range(math.ceil(moment.start_s), math.ceil(moment.end_s))
        times_s = sorted(
            {round(moment.time_s, 1), *(each for each in seconds if abs(each - moment.time_s) >= 0.5)}
        )
        is_empty = True
        for time_s, picture in filter(None, scene.footage[moment.camera].frames(times_s, _ANY_SIDE_PX)):
            if (boxes := boxes_at(time_s)) is None:
                continue
            is_empty = False
            if (key := (moment.source_id, moment.camera, round(time_s, 3))) in self._rows:
                continue
            boxes = boxes[boxes["category"].isin(CATEGORIES)]
            path = self._folder / "images" / f"{name}_{round(1000 * time_s):08d}.jpg"
            picture.convert("RGB").save(path, quality=95)
            self._detections[str(path)] = (
                (boxes[EDGES].to_numpy(float).clip(0, 1) * np.tile(picture.size, 2)).round(1),
                np.array([CATEGORIES.index(each) for each in boxes["category"]], int),
            )
            self._rows[key] = {
                "file_name": f"images/{path.name}",
                "source": moment.source,
                "camera": moment.camera,
                "time_s": key[2],
                "evidence": evidence,
                "track_ids": boxes["track_id"].tolist(),
            }
        if is_empty:
            raise InputError("it has no frame then whose road users are known")

    def write_coco(self) -> None:
        """Write the boxes as one COCO file."""
        self._finished().as_coco(annotations_path=str(path := self._folder / "annotations.json"))
        document = read_json(path)
        # supervision puts every picture under CC BY 4.0, and dates it today.
        for image in document["images"]:
            del image["license"], image["date_captured"]
        write_json(path, document | {"licenses": []})

    def write_yolo(self) -> None:
        """Write the boxes as a YOLO file for each picture."""
        self._finished().as_yolo(None, str(self._folder / "labels"), str(self._folder / "data.yaml"))

    def _finished(self) -> Any:
        import supervision as sv  # It takes a second, which the other formats need not wait for.

        boxes = {path: sv.Detections(xyxy, class_id=ids) for path, (xyxy, ids) in self._detections.items()}
        pd.DataFrame(self._rows.values()).to_json(
            self._folder / "metadata.jsonl", orient="records", lines=True, force_ascii=False
        )
        return sv.DetectionDataset([each.lower() for each in CATEGORIES], list(boxes), boxes)

    def _boxes(self, scene: Scene, moment: Moment) -> tuple[str, Callable[[float], pd.DataFrame | None]]:
        """Return where the boxes come from, and what gives those of a frame's time, if they are known."""
        recording = self._store.recording(moment.source_id)
        if scene.tracks is not None and not has_estimated_tracks(self._store, recording):
            if not (scene.poses and moment.camera in scene.cameras):
                raise InputError(f"it has no calibration of the camera {moment.camera}, so it has no boxes")
            return "tracks", lambda time_s: _projected(scene, moment.camera, time_s)
        # A picture without boxes would teach a detector that it shows nobody.
        if moment.camera != FRONT or not mount_of(recording, Cache(self._store.library)):
            raise InputError(f"its road users were not tracked in the camera {moment.camera}")
        rows = with_boxes(road_users_between(self._store, recording, moment.start_s - 1, moment.end_s + 1))
        last = math.floor(recording.duration_s / STEP_S)
        return VIDEO, lambda time_s: rows[rows["tick"] == min(round(time_s / STEP_S), last)]


def _projected(scene: Scene, camera_name: str, time_s: float) -> pd.DataFrame | None:
    assert scene.tracks is not None and scene.poses is not None
    if not scene.tracks.time_s[0] - STEP_S <= time_s <= scene.tracks.time_s[-1] + STEP_S:
        return None
    camera, tracks = scene.cameras[camera_name], scene.tracks.window(time_s - 1, time_s + 1)
    boxes = boxes_in_view(tracks, scene.poses, camera, time_s)
    boxes["category"] = boxes["track_id"].map(dict(zip(tracks.ids, tracks.categories, strict=True)))
    seen = (each != EGO and sighting(scene, camera, each, time_s) for each in boxes["track_id"])
    return boxes.loc[[bool(each and each.unhidden >= _LEAST_UNHIDDEN) for each in seen]]
