"""Scores of the geometry alone, on labelled boxes and on boxes projected from logs, with no detector."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from benchmarks.mapless import is_set_aside
from benchmarks.perception.bench import DEVELOPMENT, SET_ASIDE, Bench, Row
from benchmarks.perception.tracking import KITTI_SIZE_PX, distance_errors
from drivecap.evaluation.annotations import read_kitti_labels
from drivecap.evaluation.detection import score_detection
from drivecap.maneuvers import detect
from drivecap.perception.driving.calibration import calibrate
from drivecap.perception.driving.drive import with_places
from drivecap.perception.driving.odometry import MOTION_COLUMNS, Odometry
from drivecap.perception.driving.view import PinholeView, focal_of
from drivecap.perception.filling import filled_scene
from drivecap.perception.observation import Observation
from drivecap.perception.settings import PerceptionSettings
from drivecap.scene import FRONT_CAMERA, Camera, Scene
from drivecap.scene.perception import BOX_COLUMNS, EDGES
from drivecap.scene.visibility import boxes_in_view
from drivecap.sources import find_sources
from drivecap.sources.labels import read_labels
from drivecap.tables import joined

DASHCAM = Camera(1280, 720, 762.7, 762.7, 640.0, 360.0, FRONT_CAMERA.ego_SE3_camera)

_SEEN_AS = {
    **{name: name for name in ("REGULAR_VEHICLE", "TRUCK", "BUS", "MOTORCYCLIST", "BICYCLIST", "PEDESTRIAN")},
    **dict.fromkeys(("BOX_TRUCK", "LARGE_VEHICLE"), "TRUCK"),
    "MOTORCYCLE": "MOTORCYCLIST",
}
_NOISE_SHARE = 0.04  # of a box's size, for each edge
_NOISE_TICKS = 2.0
_SMALLEST_PX = 15
_HIDDEN_SHARE = 0.7
_SCORED_M = 30.0


def score_distances(bench: Bench) -> Iterator[Row]:
    """Yield the median error of distance from KITTI's labelled boxes, with the camera unknown."""
    width_px, height_px = KITTI_SIZE_PX
    aspect = height_px / width_px
    guess = PinholeView(0.5, aspect / 2, focal_of(bench.perceiver.settings.field_of_view_deg))
    paths = sorted(bench.data.glob("kitti_tracking/label_02/*.txt"))
    for name in bench.sets if paths else ():
        errors = []
        for path in (path for number, path in enumerate(paths) if (number % 3 == 1) == (name == SET_ASIDE)):
            labels = read_kitti_labels(path).query("is_scored").sort_values(["track_id", "frame"])
            boxes = labels.assign(
                body=np.where(labels["type"] == "Van", "van", ""), category=labels["category"].map(_SEEN_AS)
            )
            boxes[EDGES] /= (width_px, height_px) * 2
            errors.append(
                distance_errors(labels, with_places(boxes, calibrate(boxes, [], guess, aspect, aspect)))
            )
        every = np.concatenate(errors)
        yield {
            "set": name,
            "sequences": len(errors),
            "boxes": len(every),
            "median_error": np.median(every),
            "error_at_90": np.quantile(every, 0.9),
        }


def score_cuts(bench: Bench, folders: list[Path]) -> Iterator[Row]:
    """Yield the scores of cut-ins and cut-outs within 30 m, from noisy boxes in place of tracks."""
    for folder in folders:
        every_label = read_labels(folder / "labels.csv")
        for name in bench.sets:
            sources = [
                each for each in find_sources(folder) if is_set_aside(each.log_id) == (name != DEVELOPMENT)
            ]
            scenes = [each.read() for each in sources]
            by_id = {scene.log_id: scene for scene in scenes}
            labels = every_label[every_label["log_id"].isin(list(by_id))]
            is_near = [_is_near(by_id[row.log_id], row.track_id, row.time_s) for row in labels.itertuples()]
            labels = labels.assign(clear=labels["clear"] & np.array(is_near, bool), track_id="")
            for lanes in ("map", "none"):
                seen = (as_seen(each if lanes == "map" else replace(each, lanes=None)) for each in scenes)
                events = pd.concat(detect(each, bench.detection) for each in seen)
                scores = score_detection(events, labels, [each.log_id for each in sources], {})
                for row in scores[scores["kind"].isin(("cut_in", "cut_out"))].to_dict("records"):
                    yield {"set": name, "logs": folder.name, "lanes": lanes} | {
                        str(key): value for key, value in row.items()
                    }


def as_seen(scene: Scene, noise_share: float = _NOISE_SHARE) -> Scene:
    """Return a log with its tracks replaced by what an uncalibrated dashcam's noisy boxes give."""
    assert scene.tracks is not None and scene.poses is not None
    tracks = scene.tracks.in_memory
    tracks = tracks.select(np.isin(tracks.categories, list(_SEEN_AS)))
    frames = (
        _unhidden(boxes_in_view(tracks, scene.poses, DASHCAM, time_s)).assign(time_s=time_s)
        for time_s in tracks.time_s
    )
    boxes = pd.concat(frames).sort_values(["track_id", "time_s"], ignore_index=True)
    edges = boxes[EDGES].to_numpy()
    # A detector errs in the same way for several frames.
    noise = gaussian_filter1d(np.random.default_rng(0).normal(size=edges.shape), _NOISE_TICKS, axis=0)
    noise *= (
        noise_share / max(noise.std(), 1e-9) * np.tile(edges[:, 2:] - edges[:, :2], 2) if len(edges) else 0
    )
    boxes[EDGES] = np.where(edges % 1 == 0, edges, edges + noise).clip(0, 1)
    categories = boxes["track_id"].map(dict(zip(tracks.ids, tracks.categories, strict=True))).map(_SEEN_AS)
    boxes = joined(
        [boxes.assign(category=categories, body="", color="", score=1.0, confidence=1.0, detector="")],
        BOX_COLUMNS,
    )
    steps = pd.DataFrame({"time_s": tracks.time_s, "brightness": 128.0, "path_change": 0.0}).reindex(
        columns=list(MOTION_COLUMNS)
    )
    observation = Observation(boxes, Odometry(steps, None, None), DASHCAM.height_px / DASHCAM.width_px)
    return filled_scene(replace(scene, tracks=None, cameras={}), [observation], PerceptionSettings())


def _is_near(scene: Scene, track_id: str, time_s: float) -> bool:
    assert scene.tracks is not None and scene.ego is not None
    tick = scene.ego.tick(time_s)
    apart_m = scene.tracks.center_m[scene.tracks.ids == track_id, tick] - scene.ego.center_m[0, tick]
    return bool((np.linalg.norm(apart_m, axis=1) <= _SCORED_M).any())


def _unhidden(boxes: pd.DataFrame) -> pd.DataFrame:
    """Leave out the boxes that are tiny, or mostly behind one that stands lower in the picture."""
    edges = boxes[EDGES].to_numpy()
    shared = (
        np.minimum(edges[:, None, 2:], edges[:, 2:]) - np.maximum(edges[:, None, :2], edges[:, :2])
    ).clip(0)
    covered = (shared.prod(axis=2) * (edges[:, 3] > edges[:, None, 3])).max(axis=1, initial=0)
    sizes = edges[:, 2:] - edges[:, :2]
    return boxes[
        (covered < _HIDDEN_SHARE * sizes.prod(axis=1)) & (sizes[:, 1] * DASHCAM.height_px > _SMALLEST_PX)
    ]
