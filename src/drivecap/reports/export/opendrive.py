"""A map's lanes as ASAM OpenDRIVE, in which each lane segment is a road with one lane."""

import numpy as np
import shapely
from scenariogeneration import xodr

from drivecap.scene import LaneGraph

_STRAIGHT_WITHIN_M = 0.02
_WIDEST_M = 10.0
_PLAIN_WIDTH_M = 3.5
_LANE_TYPES = {"BIKE": xodr.LaneType.biking}


def opendrive(lanes: LaneGraph | None, route_m: np.ndarray, origin_m: np.ndarray) -> xodr.OpenDrive:
    """Return the lanes around `origin_m`, or with no map one plain lane along the ego's (N, 2) route."""
    roads = xodr.OpenDrive("drivecap", revMinor="6")
    if lanes is None or not len(lanes):
        route = shapely.LineString(route_m - origin_m)
        # A car that stands still has no route, so it gets a short stretch of road.
        route = route if route.length > 1 else shapely.LineString([(-10, 0), (10, 0)])
        left, right = (route.offset_curve(side * _PLAIN_WIDTH_M / 2) for side in (1, -1))
        made = [_road(1, left, right, "NONE", "NONE", "VEHICLE")]
    else:
        made = [
            _road(
                lane + 1,
                shapely.LineString(lanes.left[lane] - origin_m),
                shapely.LineString(lanes.right[lane] - origin_m),
                lanes.left_marks[lane],
                lanes.right_marks[lane],
                lanes.lane_types[lane],
            )
            for lane in range(len(lanes))
        ]
    for road in filter(None, made):
        roads.add_road(road)
    return roads


def _road(
    number: int,
    left: shapely.LineString,
    right: shapely.LineString,
    left_mark: str,
    right_mark: str,
    kind: str,
) -> xodr.Road | None:
    """Return a road whose reference line is the lane's left edge, or None if that has no length."""
    points_m = shapely.get_coordinates(
        shapely.remove_repeated_points(left.simplify(_STRAIGHT_WITHIN_M), 0.01)
    )
    steps_m = np.diff(points_m @ (1, 1j))
    if not len(steps_m) or not np.abs(steps_m).all():
        return None
    plan = xodr.PlanView()
    for (x_m, y_m), step_m in zip(points_m.tolist(), steps_m.tolist(), strict=False):
        plan.add_fixed_geometry(xodr.Line(abs(step_m)), x_m, y_m, float(np.angle(step_m)))
    widths_m = shapely.distance(shapely.points(points_m), right).clip(0, _WIDEST_M)
    stations_m = np.cumsum([0, *np.abs(steps_m)])
    pieces = list(zip(widths_m, np.diff(widths_m) / np.abs(steps_m), stations_m, strict=False))
    lane = xodr.Lane(_LANE_TYPES.get(kind, xodr.LaneType.driving), a=pieces[0][0], b=pieces[0][1])
    for width_m, slope, station_m in pieces[1:]:
        lane.add_lane_width(a=width_m, b=slope, soffset=station_m)
    section = xodr.LaneSection(0, xodr.Lane().add_roadmark(_mark(left_mark)))
    section.add_right_lane(lane.add_roadmark(_mark(right_mark)))
    return xodr.Road(number, plan, xodr.Lanes().add_lanesection(section))


def _mark(name: str) -> xodr.RoadMark:
    kinds = {"SOLID": xodr.RoadMarkType.solid, "DASH": xodr.RoadMarkType.broken}
    kind = next((kind for word, kind in kinds.items() if word in name), xodr.RoadMarkType.none)
    color = xodr.RoadMarkColor.yellow if "YELLOW" in name else xodr.RoadMarkColor.standard
    return xodr.RoadMark(kind, 0.15, color=color)
