"""Lanes along the car's path, wherever it saw the markings."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from drivecap.maneuvers.series import fit_lines, fitted_steps, runs
from drivecap.scene import STEP_S, LaneGraph, Polylines

_LONGEST_GAP_TICKS = 7
_SHORTEST_TICKS = 20
_SHORTEST_M = 10.0
_POINT_STEP_M = 2.0
_POINTS_PER_SEGMENT = 15
# The markings were seen about this far ahead of the car's last place.
_SEEN_AHEAD_M = 24.0
_WIDTH_M = (2.8, 4.0)
# No car moves this many lanes in one tick, so the lines before and after are not the same ones.
_JUMP_LANES = 0.3


class _Stretch(NamedTuple):
    """A stretch of road with unbroken markings. Line 0 is at `edge_m`, and line 1 is to its right."""

    edge_m: np.ndarray  # (N,) complex
    across_m: np.ndarray  # (N,) complex, one lane to the right
    lanes: range
    ticks: np.ndarray


def marked_lanes(
    steps: pd.DataFrame, camera_m: np.ndarray, heading_rad: np.ndarray, height_m: float
) -> tuple[LaneGraph | None, np.ndarray]:
    """Return the ego's lanes and those beside them, if it ever saw its own, and at which ticks it did.

    `steps` are of MOTION_COLUMNS. The camera's complex place and its heading are given at each tick.
    """
    lefts: list[np.ndarray] = []
    rights: list[np.ndarray] = []
    neighbors: list[list[int]] = []
    successions = []
    is_marked = np.zeros(len(camera_m), dtype=bool)
    for stretch in _stretches(steps, camera_m, heading_rad, height_m):
        is_marked[stretch.ticks] = True
        count = len(stretch.lanes)
        last = len(stretch.edge_m) - 1
        for start, stop in pairwise([*range(0, last, _POINTS_PER_SEGMENT), last]):
            for lane in stretch.lanes:
                row = len(lefts)
                for lines, line in ((lefts, lane), (rights, lane + 1)):
                    points_m = (stretch.edge_m + line * stretch.across_m)[start : stop + 1]
                    lines.append(np.column_stack([points_m.real, points_m.imag]))
                neighbors.append([row + side if lane + side in stretch.lanes else -1 for side in (-1, 1)])
                successions += [(row - count, row)] if start else []
    if not lefts:
        return None, is_marked
    unknown = np.full(len(lefts), "", dtype=object)
    left_neighbors, right_neighbors = np.array(neighbors).T
    graph = LaneGraph(
        ids=np.arange(len(lefts)),
        left=Polylines.of(lefts),
        right=Polylines.of(rights),
        left_marks=unknown,
        right_marks=unknown,
        lane_types=np.full(len(lefts), "VEHICLE", dtype=object),
        in_junction=np.zeros(len(lefts), dtype=bool),
        left_neighbors=left_neighbors,
        right_neighbors=right_neighbors,
        successions=np.array(successions, dtype=int).reshape(-1, 2),
        crossings=Polylines.of([]),
        drivable_areas=Polylines.of([]),
    )
    return graph, is_marked


def _stretches(
    steps: pd.DataFrame, camera_m: np.ndarray, heading_rad: np.ndarray, height_m: float
) -> Iterator[_Stretch]:
    seen = steps.dropna(subset="left_line")
    seen_ticks = seen["time_s"].to_numpy() / STEP_S
    width = (seen["right_line"] - seen["left_line"]).to_numpy()
    # This counts lanes to the right, and rises by one with each change of lane that way.
    across = np.unwrap(-seen["left_line"].to_numpy() / width, period=1)
    is_linked = (np.diff(seen_ticks) <= _LONGEST_GAP_TICKS) & (np.abs(np.diff(across)) < _JUMP_LANES)
    for start, stop in runs(is_linked):
        part = slice(start, stop + 1)
        ticks = np.arange(max(round(seen_ticks[start]), 0), min(round(seen_ticks[stop]) + 1, len(camera_m)))
        if len(ticks) < _SHORTEST_TICKS:
            continue
        travel_m = np.cumsum(np.abs(np.diff(camera_m[ticks], prepend=camera_m[ticks[0]])))
        if travel_m[-1] < _SHORTEST_M:
            continue
        position = np.interp(ticks, seen_ticks[part], across[part])
        position, _ = fit_lines(position, np.ones(len(ticks), bool), 2)
        widths = median_filter(np.interp(ticks, seen_ticks[part], width[part]), 101, mode="nearest")
        across_m = -1j * np.exp(1j * heading_rad[ticks]) * np.clip(widths * height_m, *_WIDTH_M)
        # The lines are laid out from the lane that the car is mostly in, which keeps errors of width small.
        position -= np.floor(np.median(position))
        stations_m = np.arange(0, travel_m[-1], _POINT_STEP_M)
        middle_m = np.interp(stations_m, travel_m, camera_m[ticks] - (position - 0.5) * across_m)
        middle_m, direction = _with_the_road_in_view(middle_m)
        lane_m = (
            -1j * direction * np.interp(np.arange(len(middle_m)) * _POINT_STEP_M, travel_m, np.abs(across_m))
        )
        lanes = range(int(np.floor(position.min())) - 1, int(np.floor(position.max())) + 2)
        yield _Stretch(middle_m - lane_m / 2, lane_m, lanes, ticks)


def _with_the_road_in_view(middle_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a lane's middle, extended past the car's last place, and its direction at each point."""
    direction = np.exp(1j * np.angle(fitted_steps(middle_m, 6)))
    beyond_m = middle_m[-1] + direction[-1] * np.arange(_POINT_STEP_M, _SEEN_AHEAD_M, _POINT_STEP_M)
    return np.append(middle_m, beyond_m), np.pad(direction, (0, len(beyond_m)), "edge")
