"""Each road user's place on a map, and the direction of the traffic there."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import shapely

from drivecap.maneuvers.road import Road
from drivecap.maneuvers.states.columns import PLACES
from drivecap.scene import LaneGraph

# Further from every lane than this, the map has ended.
_MAPPED_M = 30.0
_NEAR_M = 50.0
_PARALLEL = np.cos(np.radians(45))


def map_columns(road: Road, position_m: np.ndarray, direction: np.ndarray) -> pd.DataFrame:
    """Return each point's distances to PLACES, and `course_rad`, `along`, `against` and `offset_m`.

    `along` tells whether it lies on a lane that runs its way, and `offset_m` is from that lane's middle.
    """
    lanes = road.lanes
    points = shapely.points(position_m.real, position_m.imag)
    outlines = _polygons(lanes.outline(lane) for lane in range(len(lanes)))
    areas = {
        "junction": outlines[lanes.in_junction],
        "crossing": _polygons(lanes.crossings),
        "road": np.append(outlines, _polygons(lanes.drivable_areas)),
        # Within a junction, everyone drives across these.
        "bike_lane": outlines[(lanes.lane_types == "BIKE") & ~lanes.in_junction],
        "bus_lane": outlines[(lanes.lane_types == "BUS") & ~lanes.in_junction],
        "vehicle_lane": outlines[~np.isin(lanes.lane_types, ("BIKE", "BUS"))],
    }
    columns = pd.DataFrame({f"{place}_m": _distances_m(points, areas[place]) for place in PLACES})
    columns[columns["road_m"] > _MAPPED_M] = np.nan
    if not _shows_crossings(lanes):
        columns["crossing_m"] = np.nan

    point, place = road.under(position_m)
    near = pd.DataFrame(
        {
            "agreement": (place.direction * direction[point].conj()).real,
            "course_rad": np.angle(place.direction),
            "offset_m": place.offset_m,
        },
        point,
    )
    best = near.sort_values("agreement").groupby(level=0).last().reindex(columns.index)
    is_along = best["agreement"] > _PARALLEL
    return columns.assign(
        along=is_along,
        # A junction's lanes overlap in every direction.
        against=(best["agreement"] < -_PARALLEL) & (columns["junction_m"] > 0),
        course_rad=best["course_rad"].where(is_along, np.angle(direction)),
        offset_m=best["offset_m"],
    )


def _shows_crossings(lanes: LaneGraph) -> bool:
    """Tell whether the map would hold a crossing if there were one. One of lanes alone would not."""
    return bool(len(lanes.crossings) or len(lanes.drivable_areas))


def _polygons(outlines: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([shapely.Polygon(each[:, :2]) if len(each) > 2 else None for each in outlines], object)


def _distances_m(points: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    distances_m = np.full(len(points), np.inf)
    if len(polygons):
        tree = shapely.STRtree(polygons)
        (rows, _), found_m = tree.query_nearest(points, _NEAR_M, return_distance=True, all_matches=False)
        distances_m[rows] = found_m
    return distances_m
