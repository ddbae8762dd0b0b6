"""A stretch of a log as plain numbers, for the browser to draw from above."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from drivecap.errors import NotFoundError
from drivecap.maneuvers.language.sentences import noun
from drivecap.perception.settings import PerceptionSettings
from drivecap.rendering.markings import marking_strips
from drivecap.scene import STEP_S, Scene, Tracks
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import ROAD_USERS

_RANGE_M = 90.0
_USUAL_FIELD_OF_VIEW_RAD = math.radians(PerceptionSettings().field_of_view_deg)


def birdseye(scene: Scene, start_s: float, end_s: float) -> dict[str, Any]:
    """Return the map and each track's pose, or null, at each tick, in meters from where the ego starts."""
    scene = scene.window(start_s, end_s)
    if scene.ego is None:
        raise NotFoundError(f"{scene.log_id} is a plain video, with no tracks or map.")
    route_m = scene.ego.center_m[0, :, :2]
    low_m, high_m = route_m.min(axis=0) - _RANGE_M, route_m.max(axis=0) + _RANGE_M

    def near(outlines_m: Iterable[np.ndarray]) -> list[list[list[float]]]:
        shown = (
            o
            for o in outlines_m
            if len(o) and (o.max(axis=0) > low_m).all() and (o.min(axis=0) < high_m).all()
        )
        return [(outline_m - route_m[0]).round(2).tolist() for outline_m in shown]

    def moving(tracks: Tracks, row: int) -> dict[str, Any]:
        poses = np.column_stack([tracks.center_m[row, :, :2] - route_m[0], tracks.heading_rad[row]])
        return {
            "id": str(tracks.ids[row]),
            "noun": noun(tracks.categories[row]),
            "size_m": tracks.size_m[row, :2].round(2).tolist(),
            "poses": [
                p if ok else None for p, ok in zip(poses.round(3).tolist(), tracks.valid[row], strict=True)
            ],
        }

    view = {
        "start_s": float(scene.ego.time_s[0]),
        "step_s": STEP_S,
        "ego": moving(scene.ego, 0),
        "others": [],
        "map": {},
        # The camera's field of view, if that is all in which road users are known.
        "seen_rad": _field_of_view_rad(scene) if "tracks" in scene.estimated else None,
        "unknown_s": _unknown_stretches_s(scene, end_s),
    }
    if (tracks := scene.tracks) is not None:
        close = tracks.valid & (np.linalg.norm(tracks.center_m[..., :2] - route_m, axis=2) < _RANGE_M)
        users = np.isin(tracks.categories, list(ROAD_USERS))
        view["others"] = [moving(tracks, row) for row in np.flatnonzero(close.any(axis=1) & users).tolist()]
    if (lanes := scene.lanes) is not None and "lanes" not in scene.estimated:
        strips_m, yellow = marking_strips(lanes)
        view["map"] = {
            "paved": near(lanes.drivable_areas),
            "lanes": near(map(lanes.outline, range(len(lanes)))),
            "crossings": near(lanes.crossings),
            "white": near(strips_m[~yellow]),
            "yellow": near(strips_m[yellow]),
        }
    return view


def _field_of_view_rad(scene: Scene) -> float:
    camera = scene.cameras.get(FRONT)
    return 2 * math.atan(camera.width_px / 2 / camera.fx_px) if camera else _USUAL_FIELD_OF_VIEW_RAD


def _unknown_stretches_s(scene: Scene, end_s: float) -> list[tuple[float, float]]:
    """Return when nothing is known of other road users, which an empty road would not tell."""
    if scene.tracks is None:
        return [(0.0, end_s + STEP_S)]
    spots = scene.perception.blind_spots if scene.perception else ()
    unseen_s = [(spot.start_s, spot.end_s + STEP_S) for spot in spots if spot.part == "tracks"]
    return [(0.0, scene.tracks_from_s), *unseen_s] if scene.tracks_from_s > 0 else unseen_s
