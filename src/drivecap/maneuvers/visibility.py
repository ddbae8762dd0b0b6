"""Whether the front camera can show a road user."""

import numpy as np

from drivecap.scene import FRONT_CAMERA, Scene
from drivecap.scene.geometry import box_corners
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import VEHICLES

_LOOKS = 5


def is_visible(scene: Scene, track_id: str, time_s: float, within_s: float) -> bool | None:
    """Whether, at some moment near `time_s`, part of its box is in the picture and behind no vehicle."""
    tracks, camera = scene.tracks, scene.cameras.get(FRONT, FRONT_CAMERA)
    if tracks is None or scene.poses is None:
        return None
    row = int(np.flatnonzero(tracks.ids == track_id)[0])
    ticks = np.array([tracks.tick(time_s + shift_s) for shift_s in np.linspace(-within_s, within_s, _LOOKS)])
    center_m = tracks.center_m[row, ticks]
    # Points somewhat inside the box: a sliver of a corner shows nothing.
    corners_m = box_corners(center_m, tracks.heading_rad[row, ticks], 0.7 * tracks.size_m[row])
    points_m = np.concatenate([corners_m, center_m[:, None]], axis=1).swapaxes(0, 1)  # (9, looks, 3)
    city_SE3_ego = scene.poses.at(tracks.time_s[ticks])
    in_picture = camera.sees(city_SE3_ego.inverse().apply(points_m)) & tracks.valid[row, ticks]
    lens_m = city_SE3_ego.apply(camera.ego_SE3_camera.translation_m)
    solid = np.array([category in VEHICLES for category in tracks.categories])
    for look in np.flatnonzero(in_picture.any(axis=0)):
        # A box that holds the actor's center is the actor, or its vehicle, or a double of it.
        apart = np.linalg.norm(tracks.center_m[:, ticks[look]] - center_m[look], axis=1) > tracks.size_m[:, 1]
        rows = solid & apart & tracks.valid[:, ticks[look]]
        boxes = tracks.center_m[rows, ticks[look]], tracks.heading_rad[rows, ticks[look]], tracks.size_m[rows]
        if not _blocked(lens_m[look], points_m[in_picture[:, look], look], *boxes).all():
            return True
    return False


def _blocked(
    lens_m: np.ndarray,
    points_m: np.ndarray,
    center_m: np.ndarray,
    heading_rad: np.ndarray,
    size_m: np.ndarray,
) -> np.ndarray:
    """For each point, whether the line from the lens enters one of the boxes on its way."""
    x_m, y_m, z_m = np.moveaxis(np.vstack([lens_m, points_m])[:, None] - center_m, -1, 0)
    cos, sin = np.cos(heading_rad), np.sin(heading_rad)
    local_m = np.stack([x_m * cos + y_m * sin, y_m * cos - x_m * sin, z_m], axis=-1)  # (1 + P, boxes, 3)
    ray_m = local_m[1:] - local_m[0]
    ray_m[np.abs(ray_m) < 1e-9] = 1e-9
    low, high = (-size_m / 2 - local_m[0]) / ray_m, (size_m / 2 - local_m[0]) / ray_m
    enters, leaves = np.minimum(low, high).max(axis=-1), np.maximum(low, high).min(axis=-1)
    return ((enters > 0) & (enters < np.minimum(leaves, 1))).any(axis=1)
