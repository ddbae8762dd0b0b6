"""Where road users appear in a camera's picture, and whether something hides them."""

from dataclasses import dataclass

import numpy as np

from drivecap.scene.camera import NEAR_PLANE_M, Camera
from drivecap.scene.geometry import box_corners
from drivecap.scene.scene import Scene
from drivecap.scene.tracks import VEHICLES

_VELOCITY_WITHIN_S = 0.5
_GRID = (np.arange(8) + 0.5) / 8


@dataclass(frozen=True)
class Sighting:
    """Says where a road user is in a picture, and how much of it can be seen."""

    box_px: tuple[float, float, float, float]  # left, top, right, bottom, inside the picture
    in_picture: float  # share of its whole box that lies inside the picture
    unhidden: float  # share of `box_px` that no nearer vehicle covers

    @property
    def area_px(self) -> float:
        """Return the area of the part of the box that is inside the picture."""
        left, top, right, bottom = self.box_px
        return (right - left) * (bottom - top)


def sighting(scene: Scene, camera: Camera, track_id: str, time_s: float) -> Sighting | None:
    """Return how a track appears at `time_s`, or None if it is out of view. Only vehicles can hide it."""
    if scene.tracks is None or scene.poses is None:
        return None
    tracks = scene.tracks.window(time_s - _VELOCITY_WITHIN_S, time_s + _VELOCITY_WITHIN_S)
    tick = tracks.tick(time_s)
    present = np.flatnonzero(tracks.valid[:, tick])
    is_actor = tracks.ids[present] == track_id
    if not is_actor.any():
        return None
    # Cameras have their own clock: move the boxes to the picture's time, and use the pose of that time.
    centers_m = tracks.center_m[present, tick].copy()
    if late_s := time_s - tracks.time_s[tick]:
        centers_m[:, :2] += tracks.velocity_mps[present, tick] * late_s
    corners_m = box_corners(centers_m, tracks.heading_rad[present, tick], tracks.size_m[present])
    corners_m = scene.poses.at(time_s).compose(camera.ego_SE3_camera).inverse().apply(corners_m)
    depth_m = corners_m[..., 2].mean(axis=1)
    in_front = corners_m[..., 2].max(axis=1) > NEAR_PLANE_M
    corners_m[..., 2] = np.maximum(corners_m[..., 2], NEAR_PLANE_M)
    pixels = camera.project(corners_m)
    low, high = pixels.min(axis=1), pixels.max(axis=1)

    actor = int(is_actor.argmax())
    start, end = np.clip([low[actor], high[actor]], 0, (camera.width_px, camera.height_px))
    if not in_front[actor] or (end <= start).any():
        return None
    nearer = in_front & (depth_m < depth_m[actor]) & np.isin(tracks.categories[present], list(VEHICLES))
    probes = start + (end - start) * np.stack(np.meshgrid(_GRID, _GRID), axis=-1).reshape(-1, 1, 2)
    hidden = ((probes >= low[nearer]) & (probes <= high[nearer])).all(axis=2).any(axis=1)
    in_picture = np.prod((end - start) / (high[actor] - low[actor]))
    return Sighting((start[0], start[1], end[0], end[1]), float(in_picture), float(1 - hidden.mean()))
