"""The joining of ground tracks that a tracker lost and picked up again under a new id."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from drivecap.maneuvers.motion import on_ground
from drivecap.maneuvers.settings import Tracking
from drivecap.maneuvers.stitching import stitch
from drivecap.scene import STEP_S, Tracks
from drivecap.scene.geometry import wrap_angle

_VELOCITY_TICKS = 5


def join_fragments(tracks: Tracks, settings: Tracking) -> tuple[Tracks, np.ndarray]:
    """Return the joined tracks, and the (K, T) id of each at each tick. Every track needs a valid tick."""
    ticks = len(tracks.time_s)
    ids = np.broadcast_to(tracks.ids[:, None], tracks.valid.shape)
    first, last = tracks.valid.argmax(axis=1), ticks - 1 - tracks.valid[:, ::-1].argmax(axis=1)
    longest_gap = round(settings.fragment_gap_s / STEP_S)
    chains = stitch(
        first, last, longest_gap, partial(_misses_m, tracks, first, last), settings.fragment_miss_m
    )
    pairs = [pair for chain in chains for pair in pairwise(chain)]
    if not pairs:
        return tracks, ids
    ids, center_m, heading_rad, valid = (
        values.copy() for values in (ids, tracks.center_m, tracks.heading_rad, tracks.valid)
    )
    # Latest first, so that a chain of fragments folds into its first.
    for old, new in reversed(pairs):
        lost, found = last[old], first[new]
        for values in (ids, center_m, heading_rad, valid):
            values[old, found:] = values[new, found:]
        share = np.linspace(0, 1, found - lost, endpoint=False)
        from_m = center_m[old, lost]
        from_rad = heading_rad[old, lost]
        center_m[old, lost:found] = from_m + share[:, None] * (center_m[old, found] - from_m)
        heading_rad[old, lost:found] = from_rad + share * wrap_angle(heading_rad[old, found] - from_rad)
        ids[old, (lost + found) // 2 + 1 : found] = ids[old, found]
        valid[old, lost:found] = True
    kept = np.array([chain[0] for chain in chains])
    return replace(tracks, center_m=center_m, heading_rad=heading_rad, valid=valid).select(kept), ids[kept]


def _misses_m(
    tracks: Tracks, first: np.ndarray, last: np.ndarray, old: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """Return how far each `new` track starts from where the `old` one was heading."""
    alike = (tracks.categories[old] == tracks.categories[new]) & (last[old] - first[old] >= _VELOCITY_TICKS)
    end_m = on_ground(tracks.center_m[old, last[old]])
    before_m = on_ground(tracks.center_m[old, np.maximum(last[old] - _VELOCITY_TICKS, 0)])
    expected_m = end_m + (end_m - before_m) / _VELOCITY_TICKS * (first[new] - last[old])
    miss_m = on_ground(tracks.center_m[new, first[new]]) - expected_m
    miss_m = miss_m * np.exp(-1j * tracks.heading_rad[old, last[old]])
    # A miss to the side counts double: joining two neighbors would make up a change of lane.
    return np.where(alike, np.hypot(miss_m.real, 2 * miss_m.imag), np.inf)
