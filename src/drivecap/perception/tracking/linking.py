"""The fragments of one road user's track, on either side of an occlusion or a seam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivecap.maneuvers.stitching import stitch

LONGEST_GAP_S = 2.5
# One who vanishes at the picture's edge has left, and the next to appear there is someone else.
_LONGEST_GAP_AT_EDGE_S = 0.7
_SPEED_OVER_S = 0.8
# A fragment may begin this many box sizes from where the other leads, and more after a long gap.
_MISS_SIZES = 0.5
_MISS_SIZES_PER_S = 0.2
_MOST_LOG_GROWTH = 0.5


class Fragment(NamedTuple):
    """One unbroken part of a track."""

    times_s: np.ndarray  # (N,) rising
    boxes: np.ndarray  # (N, 4)
    is_vehicle: bool


class _End(NamedTuple):
    time_s: float
    center: np.ndarray
    size: np.ndarray
    velocity: np.ndarray | None
    is_leaving: bool
    is_vehicle: bool


def chains(fragments: Sequence[Fragment]) -> list[list[int]]:
    """Return the fragments' indices, grouped by road user and in order of time."""
    firsts = [_end(each.times_s, each.boxes, each.is_vehicle) for each in fragments]
    lasts = [_end(each.times_s[::-1], each.boxes[::-1], each.is_vehicle) for each in fragments]
    starts_s, ends_s = (np.array([end.time_s for end in ends]) for ends in (firsts, lasts))

    def costs(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return np.array([_cost(lasts[old], firsts[new]) for old, new in zip(earlier, later, strict=True)])

    return stitch(starts_s, ends_s, LONGEST_GAP_S, costs, 1)


def _end(times_s: np.ndarray, boxes: np.ndarray, is_vehicle: bool) -> _End:
    """Describe the end of a fragment that comes first in these arrays."""
    near = np.abs(times_s - times_s[0]) <= _SPEED_OVER_S
    centers = (boxes[near, :2] + boxes[near, 2:]) / 2
    has_speed = np.ptp(times_s[near]) > 0.15
    velocity = np.polyfit(times_s[near] - times_s[0], centers, 1)[0] if has_speed else None
    size = np.median(boxes[near, 2:] - boxes[near, :2], axis=0)
    is_moving = velocity is None or np.hypot(*(velocity / size)) > _MISS_SIZES_PER_S
    is_cut_off = boxes[0, :2].min() < 0.01 or boxes[0, 2:].max() > 0.99
    return _End(times_s[0], centers[0], size, velocity, bool(is_moving and is_cut_off), is_vehicle)


def _cost(last: _End, first: _End) -> float:
    """Return how badly two ends fit each other. Below 1, they can be one road user's."""
    gap_s = first.time_s - last.time_s
    if last.is_vehicle != first.is_vehicle or (gap_s > _LONGEST_GAP_AT_EDGE_S and last.is_leaving):
        return np.inf
    size = (last.size + first.size) / 2
    velocities = [end.velocity for end in (last, first) if end.velocity is not None] or [np.zeros(2)]
    misses = [np.hypot(*((first.center - last.center - each * gap_s) / size)) for each in velocities]
    growth = np.abs(np.log(first.size / last.size)).mean()
    return max(np.mean(misses) / (_MISS_SIZES + _MISS_SIZES_PER_S * gap_s), growth / _MOST_LOG_GROWTH)
