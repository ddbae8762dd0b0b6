"""A map's lanes as ASAM OpenDRIVE, in which each lane segment is a road with one lane."""

from typing import NamedTuple

import numpy as np
import shapely

from drivecap.scene import LaneGraph

_STRAIGHT_WITHIN_M = 0.02
_WIDEST_M = 10.0
_PLAIN_WIDTH_M = 3.5


class _Piece(NamedTuple):
    """A straight part of a road's reference line, with the lane's width at its start."""

    station_m: float
    x_m: float
    y_m: float
    heading_rad: float
    length_m: float
    width_m: float
    widening: float  # meters of width for each meter of length


class OpenDriveRoad(NamedTuple):
    """A road of one lane, whose left edge is the reference line."""

    number: int
    pieces: list[_Piece]
    left_mark: str = "NONE"
    right_mark: str = "NONE"
    lane_type: str = "VEHICLE"


def roads_of(lanes: LaneGraph | None, route_m: np.ndarray, origin_m: np.ndarray) -> list[OpenDriveRoad]:
    """Return the lanes around `origin_m`, or with no map one plain lane along the ego's (N, 2) route."""
    if lanes is None or not len(lanes):
        route = shapely.LineString(route_m - origin_m)
        # A car that stands still has no route, so it gets a short stretch of road.
        route = route if route.length > 1 else shapely.LineString([(-10, 0), (10, 0)])
        edges = (route.offset_curve(side * _PLAIN_WIDTH_M / 2) for side in (1, -1))
        roads = [OpenDriveRoad(1, _pieces(*edges))]
    else:
        roads = []
        for lane in range(len(lanes)):
            edges = (shapely.LineString(side[lane] - origin_m) for side in (lanes.left, lanes.right))
            marks = lanes.left_marks[lane], lanes.right_marks[lane]
            roads.append(OpenDriveRoad(lane + 1, _pieces(*edges), *marks, lanes.lane_types[lane]))
    return [road for road in roads if road.pieces]


def _pieces(left: shapely.LineString, right: shapely.LineString) -> list[_Piece]:
    """Return the straight parts of a lane's left edge, or none if that has no length."""
    line = shapely.remove_repeated_points(left.simplify(_STRAIGHT_WITHIN_M), 0.01)
    points_m = shapely.get_coordinates(line)
    steps_m = np.diff(points_m @ (1, 1j))
    lengths_m = np.abs(steps_m)
    if not lengths_m.all():
        return []
    widths_m = shapely.distance(shapely.points(points_m), right).clip(0, _WIDEST_M)
    stations_m = np.cumsum([0, *lengths_m])
    widenings = np.diff(widths_m) / lengths_m
    return list(map(_Piece, stations_m, *points_m.T, np.angle(steps_m), lengths_m, widths_m, widenings))
