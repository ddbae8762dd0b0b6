"""A scene as another of its vehicles saw it."""

from dataclasses import replace

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.geometry import Poses
from drivecap.scene.scene import Scene
from drivecap.scene.tracks import EGO

RECORDING_CAR = "recording_car"
# The ego frame's origin is the rear axle, on the ground.
_AXLE_BEHIND_CENTER_LENGTHS = 0.29


def seen_from(scene: Scene, track_id: str | None) -> Scene:
    """Return the scene with that track as the ego, and the old ego as the track `recording_car`.

    The result has no cameras, since they belong to the recording car. Its clock is unchanged.
    """
    if track_id is None or track_id == EGO:
        return scene
    tracks = scene.tracks
    if tracks is None or not (chosen := tracks.select(tracks.ids == track_id).in_memory).valid.any():
        raise InputError(f"it has no track {track_id} to take as the viewpoint")
    ego = replace(chosen, ids=np.array([EGO], dtype=object))
    others = tracks.select(tracks.ids != track_id)
    if scene.ego is not None:
        others = others.together_with(replace(scene.ego, ids=np.array([RECORDING_CAR], dtype=object)))
    known = ego.valid[0]
    length_m, _, height_m = ego.size_m[0]
    ground_m = ego.center_m[0, known] - (0, 0, height_m / 2)
    axle_behind_m = _AXLE_BEHIND_CENTER_LENGTHS * length_m
    poses = Poses.level(ego.time_s[known], ground_m, ego.heading_rad[0, known], axle_behind_m)
    return replace(scene, poses=poses, ego=ego, tracks=others, cameras={}, footage={})
