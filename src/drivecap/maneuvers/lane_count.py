"""The number of lanes that a map has side by side in the ego's direction."""

from collections.abc import Iterable

import numpy as np
import shapely

from drivecap.maneuvers.motion import on_ground
from drivecap.scene import LaneGraph, Scene

_ACROSS_M = 25.0
_NARROWEST_M = 2.2
_SEAM_M = 0.7
_ALONG = 0.9


def lanes_of_the_ego(scene: Scene, times_s: Iterable[float]) -> int | None:
    """Return the count, if it is the same at each of these times that lies outside a junction."""
    ego = scene.ego
    if ego is None or scene.lanes is None or "lanes" in scene.estimated:
        return None
    ticks = [tick for tick in map(ego.tick, times_s) if ego.valid[0, tick]]
    counts = {
        _count(
            scene.lanes.near(ego.center_m[0, [tick], :2], _ACROSS_M),
            complex(on_ground(ego.center_m[0, tick])),
            np.exp(1j * ego.heading_rad[0, tick]),
        )
        for tick in ticks
    } - {0}
    return counts.pop() if len(counts) == 1 else None


def _count(lanes: LaneGraph, place_m: complex, direction: complex) -> int:
    """Return how many lanes adjoin along a line across the ego, or 0 in a junction or off the map."""
    across = shapely.LineString([(0, -_ACROSS_M), (0, _ACROSS_M)])
    spans_m = []
    for lane in range(len(lanes)):
        outline_m = (on_ground(lanes.outline(lane)) - place_m) / direction
        cut = shapely.make_valid(shapely.Polygon(np.column_stack([outline_m.real, outline_m.imag]))) & across
        if cut.is_empty:
            continue
        _, right_m, _, left_m = cut.bounds
        if lanes.in_junction[lane] and right_m <= 0 <= left_m:
            return 0
        edge_m = on_ground(lanes.left[lane])
        chord_m = (edge_m[-1] - edge_m[0]) / direction
        is_for_cars = lanes.lane_types[lane] != "BIKE" and left_m - right_m >= _NARROWEST_M
        if is_for_cars and chord_m.real > _ALONG * abs(chord_m):
            spans_m.append((right_m, left_m))
    runs: list[list[tuple[float, float]]] = []
    for right_m, left_m in sorted(spans_m):
        if not runs or right_m > runs[-1][-1][1] + _SEAM_M:
            runs.append([(right_m, left_m)])
        # Lanes that part or merge overlap, and count as one until they are side by side.
        elif right_m > runs[-1][-1][1] - _SEAM_M:
            runs[-1].append((right_m, left_m))
    return next((len(run) for run in runs if run[0][0] <= 0 <= run[-1][1]), 0)
