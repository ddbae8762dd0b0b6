"""Writing a scene as an Argoverse 2 Sensor log."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial.transform import Rotation

from drivecap.scene import SE3, Camera, LaneGraph, Poses, Scene, Tracks
from drivecap.scene.geometry import yaw_quaternion
from drivecap.sources.av2.sensor import ANNOTATIONS, POSES, TRANSLATION
from drivecap.sources.conventions import INTRINSICS, QUATERNION, SIZE

_ZERO_NS = 315_970_000_000_000_000


def write_sensor_log(scene: Scene, folder: Path) -> None:
    """Write a scene's poses, tracks, map and calibration into `folder`."""
    if scene.poses is None:
        raise ValueError("A Sensor log needs the ego's poses.")
    folder.mkdir(parents=True, exist_ok=True)
    poses = scene.poses
    timestamps = {"timestamp_ns": _nanoseconds(poses.time_s)}
    pd.DataFrame(timestamps | _pose_columns(poses.at(poses.time_s))).to_feather(folder / POSES)
    if scene.tracks is not None:
        _annotations(scene.tracks, poses).to_feather(folder / ANNOTATIONS)
    if scene.lanes is not None:
        (folder / "map").mkdir(exist_ok=True)
        name = f"log_map_archive_{folder.name}____SYN_city_0.json"
        (folder / "map" / name).write_text(json.dumps(_map_archive(scene.lanes)))
    if scene.cameras:
        _write_calibration(scene.cameras, folder / "calibration")


def write_camera_images(frames: Iterable[tuple[float, Image.Image]], folder: Path, camera: str) -> None:
    """Write timed pictures into the log at `folder`, as the JPEG files of `camera`."""
    images = folder / "sensors" / "cameras" / camera
    images.mkdir(parents=True, exist_ok=True)
    for time_s, image in frames:
        image.save(images / f"{_nanoseconds(np.array(time_s))}.jpg", quality=90)


def _nanoseconds(time_s: np.ndarray) -> np.ndarray:
    return _ZERO_NS + np.rint(time_s * 1e9).astype(np.int64)


def _pose_columns(poses: SE3) -> dict[str, np.ndarray]:
    quaternion = Rotation.from_matrix(poses.rotation).as_quat(scalar_first=True)
    return dict(zip(QUATERNION + TRANSLATION, np.hstack([quaternion, poses.translation_m]).T, strict=True))


def _annotations(tracks: Tracks, poses: Poses) -> pd.DataFrame:
    tick, row = np.nonzero(tracks.valid.T)
    city_SE3_box = SE3.from_quaternion(
        yaw_quaternion(tracks.heading_rad[row, tick]), tracks.center_m[row, tick]
    )
    return pd.DataFrame(
        {
            "timestamp_ns": _nanoseconds(tracks.time_s[tick]),
            "track_uuid": tracks.ids[row],
            "category": tracks.categories[row],
            **dict(zip(SIZE, tracks.size_m[row].T, strict=True)),
            **_pose_columns(poses.at(tracks.time_s[tick]).inverse().compose(city_SE3_box)),
            "num_interior_pts": 0,
        }
    )


def _map_archive(lanes: LaneGraph) -> dict[str, Any]:
    def points(line_m: np.ndarray) -> list[dict[str, float]]:
        return [{"x": x, "y": y, "z": 0.0} for x, y in line_m.round(2).tolist()]

    ids = [int(lane_id) for lane_id in lanes.ids]
    segments = {
        lane_id: {
            "id": lane_id,
            "is_intersection": bool(lanes.in_junction[row]),
            "lane_type": lanes.lane_types[row],
            "left_lane_boundary": points(lanes.left[row]),
            "right_lane_boundary": points(lanes.right[row]),
            "left_lane_mark_type": lanes.left_marks[row],
            "right_lane_mark_type": lanes.right_marks[row],
            "left_neighbor_id": [*ids, None][lanes.left_neighbors[row]],
            "right_neighbor_id": [*ids, None][lanes.right_neighbors[row]],
            "successors": [ids[after] for before, after in lanes.successions if before == row],
            "predecessors": [ids[before] for before, after in lanes.successions if after == row],
        }
        for row, lane_id in enumerate(ids)
    }
    crossings = {
        number: {"id": number, "edge1": points(outline[:2]), "edge2": points(outline[:1:-1])}
        for number, outline in enumerate(lanes.crossings)
    }
    areas = {
        number: {"id": number, "area_boundary": points(outline)}
        for number, outline in enumerate(lanes.drivable_areas)
    }
    return {"lane_segments": segments, "pedestrian_crossings": crossings, "drivable_areas": areas}


def _write_calibration(cameras: dict[str, Camera], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    names = {"sensor_name": list(cameras)}
    lenses = {column: [getattr(camera, column) for camera in cameras.values()] for column in INTRINSICS}
    pd.DataFrame(names | lenses).assign(k1=0.0, k2=0.0, k3=0.0).to_feather(folder / "intrinsics.feather")
    mounts = [camera.ego_SE3_camera for camera in cameras.values()]
    stacked = SE3(np.array([m.rotation for m in mounts]), np.array([m.translation_m for m in mounts]))
    pd.DataFrame(names | _pose_columns(stacked)).to_feather(folder / "egovehicle_SE3_sensor.feather")
