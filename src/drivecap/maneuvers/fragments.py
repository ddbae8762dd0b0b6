"""The joining of ground tracks that a tracker lost and picked up again under a new id."""

from dataclasses import replace

import numpy as np

from drivecap.maneuvers.motion import on_ground
from drivecap.maneuvers.settings import Tracking
from drivecap.scene import STEP_S, Tracks
from drivecap.scene.geometry import wrap_angle

_VELOCITY_TICKS = 5


def join_fragments(tracks: Tracks, settings: Tracking) -> tuple[Tracks, np.ndarray]:
    """Return the joined tracks, and the (K, T) id of each at each tick. Every track needs a valid tick."""
    ticks = len(tracks.time_s)
    ids = np.broadcast_to(tracks.ids[:, None], tracks.valid.shape)
    first, last = tracks.valid.argmax(axis=1), ticks - 1 - tracks.valid[:, ::-1].argmax(axis=1)
    pairs = _continuations(tracks, first, last, settings)
    if not pairs:
        return tracks, ids
    ids, center_m, heading_rad, valid = (
        values.copy() for values in (ids, tracks.center_m, tracks.heading_rad, tracks.valid)
    )
    # Latest first, so that a chain of fragments folds into its first.
    for old, new in sorted(pairs, key=lambda pair: -first[pair[1]]):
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
    kept = np.delete(np.arange(len(tracks)), [new for _, new in pairs])
    return replace(tracks, center_m=center_m, heading_rad=heading_rad, valid=valid).select(kept), ids[kept]


def _continuations(
    tracks: Tracks, first: np.ndarray, last: np.ndarray, settings: Tracking
) -> list[tuple[int, int]]:
    """Return the pairs of rows where the second starts about where and when the first was heading."""
    gap = first[None] - last[:, None]
    old, new = np.nonzero((gap > 0) & (gap <= round(settings.fragment_gap_s / STEP_S)))
    alike = (tracks.categories[old] == tracks.categories[new]) & (last[old] - first[old] >= _VELOCITY_TICKS)
    old, new = old[alike], new[alike]
    end_m = on_ground(tracks.center_m[old, last[old]])
    step_m = (end_m - on_ground(tracks.center_m[old, last[old] - _VELOCITY_TICKS])) / _VELOCITY_TICKS
    miss_m = on_ground(tracks.center_m[new, first[new]]) - end_m - step_m * gap[old, new]
    miss_m = miss_m * np.exp(-1j * tracks.heading_rad[old, last[old]])
    # A miss to the side counts double: joining two neighbors would make up a change of lane.
    misses_m = np.hypot(miss_m.real, 2 * miss_m.imag)
    pairs: dict[int, int] = {}
    for pair in np.argsort(misses_m)[: np.count_nonzero(misses_m < settings.fragment_miss_m)]:
        if old[pair] not in pairs and new[pair] not in pairs.values():
            pairs[int(old[pair])] = int(new[pair])
    return list(pairs.items())
