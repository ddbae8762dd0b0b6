"""Where road users appear in a camera's picture, and whether something hides them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivecap.scene.camera import NEAR_PLANE_M, Camera
from drivecap.scene.geometry import Poses, box_corners
from drivecap.scene.perception import EDGES, Perception
from drivecap.scene.scene import Scene
from drivecap.scene.tracks import VEHICLES, Tracks

_VELOCITY_WITHIN_S = 0.5
_GRID = (np.arange(8) + 0.5) / 8


@dataclass(frozen=True)
class Sighting:
    """The place of a road user in a picture, and how much of it can be seen."""

    box_px: tuple[float, float, float, float]  # left, top, right, bottom, inside the picture
    in_picture: float  # share of its whole box that lies inside the picture
    unhidden: float  # share of `box_px` that no nearer vehicle covers

    @property
    def area_px(self) -> float:
        """The area of the part of the box that is inside the picture."""
        left, top, right, bottom = self.box_px
        return (right - left) * (bottom - top)


class _Projected(NamedTuple):
    ids: np.ndarray
    categories: np.ndarray
    low_px: np.ndarray
    high_px: np.ndarray
    depth_m: np.ndarray
    in_front: np.ndarray


def sighting(scene: Scene, camera: Camera, track_id: str, time_s: float) -> Sighting | None:
    """Return how a track appears at `time_s`, or None if it is out of view. Only vehicles can hide it."""
    if scene.perception:
        return _perceived_sighting(scene.perception, camera, track_id, time_s)
    if scene.tracks is None or scene.poses is None:
        return None
    ids, categories, low, high, depth_m, in_front = _projected(scene.tracks, scene.poses, camera, time_s)
    is_actor = ids == track_id
    if not is_actor.any():
        return None
    actor = int(is_actor.argmax())
    start, end = np.clip([low[actor], high[actor]], 0, (camera.width_px, camera.height_px))
    if not in_front[actor] or (end <= start).any():
        return None
    nearer = in_front & (depth_m < depth_m[actor]) & np.isin(categories, list(VEHICLES))
    probes = start + (end - start) * np.stack(np.meshgrid(_GRID, _GRID), axis=-1).reshape(-1, 1, 2)
    hidden = ((probes >= low[nearer]) & (probes <= high[nearer])).all(axis=2).any(axis=1)
    in_picture = np.prod((end - start) / (high[actor] - low[actor]))
    return Sighting((start[0], start[1], end[0], end[1]), float(in_picture), float(1 - hidden.mean()))


def boxes_in_view(tracks: Tracks, poses: Poses, camera: Camera, time_s: float) -> pd.DataFrame:
    """Return `track_id` and the EDGES of each track that a camera faces at a time, hidden or not."""
    ids, _, low, high, _, in_front = _projected(tracks, poses, camera, time_s)
    edges = (np.hstack([low, high]) / np.tile((camera.width_px, camera.height_px), 2)).clip(0, 1)
    is_in_view = in_front & (edges[:, 2:] > edges[:, :2]).all(axis=1)
    return pd.DataFrame(edges[is_in_view], columns=EDGES).assign(track_id=ids[is_in_view])


def unhidden_shares(edges: np.ndarray) -> np.ndarray:
    """Return how much of each of a frame's (N, 4) boxes is not covered by a lower, and so nearer, one."""
    shared = (
        np.minimum(edges[:, None, 2:], edges[:, 2:]) - np.maximum(edges[:, None, :2], edges[:, :2])
    ).clip(0)
    covered = (shared.prod(axis=2) * (edges[:, 3] > edges[:, None, 3])).sum(axis=1)
    return 1 - covered / np.maximum((edges[:, 2:] - edges[:, :2]).prod(axis=1), 1e-9)


def _projected(tracks: Tracks, poses: Poses, camera: Camera, time_s: float) -> _Projected:
    tracks = tracks.window(time_s - _VELOCITY_WITHIN_S, time_s + _VELOCITY_WITHIN_S)
    tick = tracks.tick(time_s)
    present = np.flatnonzero(tracks.valid[:, tick])
    # Cameras have their own clock: move the boxes to the picture's time, and use the pose of that time.
    centers_m = tracks.center_m[present, tick].copy()
    if late_s := time_s - tracks.time_s[tick]:
        centers_m[:, :2] += tracks.velocity_mps[present, tick] * late_s
    corners_m = box_corners(centers_m, tracks.heading_rad[present, tick], tracks.size_m[present])
    corners_m = poses.at(time_s).compose(camera.ego_SE3_camera).inverse().apply(corners_m)
    depth_m = corners_m[..., 2].mean(axis=1)
    in_front = corners_m[..., 2].max(axis=1) > NEAR_PLANE_M
    corners_m[..., 2] = np.maximum(corners_m[..., 2], NEAR_PLANE_M)
    pixels = camera.project(corners_m)
    ids, categories = tracks.ids[present], tracks.categories[present]
    return _Projected(ids, categories, pixels.min(axis=1), pixels.max(axis=1), depth_m, in_front)


def _perceived_sighting(
    perception: Perception, camera: Camera, track_id: str, time_s: float
) -> Sighting | None:
    """Return the box in which a road user was tracked, which holds only what can be seen of it."""
    boxes = perception.boxes_at(time_s)
    for left, top, right, bottom in boxes.loc[boxes["track_id"] == track_id, EDGES].to_numpy():
        width_px = camera.width_px
        height_px = camera.height_px
        return Sighting((left * width_px, top * height_px, right * width_px, bottom * height_px), 1.0, 1.0)
    return None
