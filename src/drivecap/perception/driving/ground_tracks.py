"""The scene's tracks, from the places of road users as seen from the camera."""

import numpy as np
import pandas as pd

from drivecap.maneuvers.series import fitted_steps
from drivecap.perception.driving.sizes import size_prior
from drivecap.scene import STEP_S, Tracks, TrackSamples
from drivecap.scene.tracks import EGO_SIZE_M, PEDESTRIANS, VEHICLES

_FARTHEST_M = 80.0
# The ego's speed and a vehicle's distance are rough, so a parked one seems to drift by this much.
_DRIFT_SHARE = 0.4
_DRIFT_M = 2.0
_MOVING_MPS = 1.0
# A road user who leaves by the side of the picture this near is followed on until it has been passed.
_BESIDE_M = 12.0
_UNSEEN_TICKS = 50
# One who keeps the ego's pace was out of sight beside it at least this long.
_BESIDE_TICKS = 10
_SEEN_TICKS = 12
_STRAIGHT_RAD = np.radians(10)


def ground_tracks(
    boxes: pd.DataFrame, camera_m: np.ndarray, heading_rad: np.ndarray, ticks_s: np.ndarray
) -> Tracks:
    """Return the road users in the city frame.

    `boxes` have `ahead_m` and `left_m`. The camera's complex place and its heading are given at each tick.
    """
    samples = TrackSamples()
    described = []
    placed = boxes[np.hypot(boxes["ahead_m"], boxes["left_m"]) < _FARTHEST_M]
    facing = np.exp(1j * heading_rad)
    travel_m = np.cumsum(np.abs(np.diff(camera_m, prepend=camera_m[0])))
    for number, (track_id, track) in enumerate(placed.groupby("track_id", sort=False)):
        category = track["category"].iat[0]
        prior = size_prior(category, track["body"].iat[0])
        described.append((track_id, category, prior[:3]))
        ticks = np.rint(track["time_s"].to_numpy() / STEP_S).astype(int)
        place_m = camera_m[ticks] + facing[ticks] * (track["ahead_m"] + 1j * track["left_m"]).to_numpy()
        driven_m = travel_m[ticks[-1]] - travel_m[ticks[0]]
        if category in PEDESTRIANS:
            place_m = _at_a_walk(place_m, facing[ticks], ticks, driven_m)
        elif category in VEHICLES and np.abs(place_m - place_m[0]).max() < _DRIFT_SHARE * driven_m + _DRIFT_M:
            place_m = np.full(len(ticks), place_m[track["ahead_m"].to_numpy().argmin()])
        else:
            ticks, place_m = _with_unseen_ends(track, ticks, place_m, camera_m, facing)
        samples.add(
            track=np.full(len(ticks), number),
            time_s=ticks * STEP_S,
            center_m=np.column_stack([place_m.real, place_m.imag, np.full(len(ticks), prior.height_m / 2)]),
            heading_rad=_headings_rad(place_m, heading_rad[ticks]),
        )
    ids, categories, sizes_m = zip(*described, strict=True) if described else ((), (), ())
    return samples.to_tracks(
        ticks_s, ids=np.array(ids, object), categories=np.array(categories, object), size_m=np.array(sizes_m)
    )


def _at_a_walk(place_m: np.ndarray, facing: np.ndarray, ticks: np.ndarray, driven_m: float) -> np.ndarray:
    """Take out the drift along the road that the ego's rough speed lends to someone on foot."""
    along = facing[len(facing) // 2]
    drift_m = ((place_m[-1] - place_m[0]) * along.conjugate()).real
    if not driven_m:
        return place_m
    lent_m = np.clip(drift_m, -_DRIFT_SHARE * driven_m, _DRIFT_SHARE * driven_m)
    return place_m - lent_m * along * (ticks - ticks[-1]) / max(ticks[-1] - ticks[0], 1)


def _with_unseen_ends(
    track: pd.DataFrame, ticks: np.ndarray, place_m: np.ndarray, camera_m: np.ndarray, facing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Extend a track that enters or leaves close by, at its own speed, to where it is behind the ego."""
    length_m = size_prior(track["category"].iat[0], track["body"].iat[0]).length_m
    parts = [(ticks, place_m)]
    for way in (-1, 1) if len(ticks) >= _SEEN_TICKS else ():
        end = track.iloc[-1 if way > 0 else 0]
        seen_ticks = ticks[::way][-_SEEN_TICKS:]
        unseen = seen_ticks[-1] + way * np.arange(1, _UNSEEN_TICKS + 1)
        unseen = unseen[(unseen >= 0) & (unseen < len(facing))]
        is_at_a_side = (
            min(end["left"], 1 - end["right"]) < end["right"] - end["left"] and end["ahead_m"] < _BESIDE_M
        )
        course = facing[seen_ticks[-1]]
        if not is_at_a_side or abs(np.angle(course / facing[seen_ticks[0]])) > _STRAIGHT_RAD:
            continue
        seen_m = place_m[::way][-_SEEN_TICKS:]
        step_m = np.polyfit(seen_ticks, (seen_m * course.conjugate()).real, 1)[0]
        further_m = seen_m[-1] + course * step_m * (unseen - seen_ticks[-1])
        behind_m = -((further_m - camera_m[unseen]) * facing[unseen].conj()).real
        passed = np.flatnonzero(behind_m > (length_m + EGO_SIZE_M[0]) / 2 + 2)
        count = passed[0] + 1 if len(passed) else _BESIDE_TICKS
        parts.append((unseen[:count], further_m[:count]))
    ticks, place_m = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(ticks)
    return ticks[order], place_m[order]


def _headings_rad(place_m: np.ndarray, ego_heading_rad: np.ndarray) -> np.ndarray:
    """Return the direction of travel. One who stands is taken to face as the ego does."""
    step_m = fitted_steps(place_m, 5)
    return np.where(np.abs(step_m) > _MOVING_MPS * STEP_S, np.angle(step_m), ego_heading_rad)
