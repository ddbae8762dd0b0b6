"""The fragments of one road user's track, on either side of an occlusion or a seam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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


def chains(fragments: Sequence[Fragment]) -> list[list[int]]:
    """Return the fragments' indices, grouped by road user and in order of time."""
    firsts = [_end(each.times_s, each.boxes) for each in fragments]
    lasts = [_end(each.times_s[::-1], each.boxes[::-1]) for each in fragments]
    starts_s = np.array([first.time_s for first in firsts])
    links = []
    for earlier, last in enumerate(lasts):
        for later in np.flatnonzero(
            (starts_s > last.time_s) & (starts_s <= last.time_s + LONGEST_GAP_S)
        ).tolist():
            is_alike = fragments[earlier].is_vehicle == fragments[later].is_vehicle
            if is_alike and (cost := _cost(last, firsts[later])) < 1:
                links.append((cost, earlier, later))
    successor: dict[int, int] = {}
    continued: set[int] = set()
    for _, earlier, later in sorted(links):
        if earlier not in successor and later not in continued:
            successor[earlier] = later
            continued.add(later)
    groups = [[row] for row in range(len(fragments)) if row not in continued]
    for group in groups:
        while group[-1] in successor:
            group.append(successor[group[-1]])
    return groups


def _end(times_s: np.ndarray, boxes: np.ndarray) -> _End:
    """Describe the end of a fragment that comes first in these arrays."""
    near = np.abs(times_s - times_s[0]) <= _SPEED_OVER_S
    centers = (boxes[near, :2] + boxes[near, 2:]) / 2
    has_speed = np.ptp(times_s[near]) > 0.15
    velocity = np.polyfit(times_s[near] - times_s[0], centers, 1)[0] if has_speed else None
    size = np.median(boxes[near, 2:] - boxes[near, :2], axis=0)
    is_moving = velocity is None or np.hypot(*(velocity / size)) > _MISS_SIZES_PER_S
    is_cut_off = boxes[0, :2].min() < 0.01 or boxes[0, 2:].max() > 0.99
    return _End(times_s[0], centers[0], size, velocity, bool(is_moving and is_cut_off))


def _cost(last: _End, first: _End) -> float:
    """Return how badly two ends fit each other. Below 1, they can be one road user's."""
    gap_s = first.time_s - last.time_s
    if gap_s > _LONGEST_GAP_AT_EDGE_S and last.is_leaving:
        return np.inf
    size = (last.size + first.size) / 2
    velocities = [end.velocity for end in (last, first) if end.velocity is not None] or [np.zeros(2)]
    misses = [np.hypot(*((first.center - last.center - each * gap_s) / size)) for each in velocities]
    growth = np.abs(np.log(first.size / last.size)).mean()
    return max(np.mean(misses) / (_MISS_SIZES + _MISS_SIZES_PER_S * gap_s), growth / _MOST_LOG_GROWTH)
