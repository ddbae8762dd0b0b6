"""The maps of nuPlan, which are GeoPackages: SQLite files with geometry in longitude and latitude."""

import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from drivecap.scene import LaneGraph
from drivecap.sources.nuplan.database import opened
from drivecap.sources.parts.maps import Lane, lane_graph

_MARKS = {0: "DASHED_WHITE", 2: "SOLID_WHITE"}
_BIKE_LANE = 1
# A geometry starts with 8 bytes and a bounding box, whose size depends on three bits of the fourth byte.
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


def parse_map(path: Path) -> LaneGraph | None:
    """Return a city's whole map, in the frame of its logs."""
    with opened(path) as database:
        return _lane_graph(database)


def _lane_graph(database: sqlite3.Connection) -> LaneGraph | None:
    layers = _Layers(database)
    lines = layers.points_m("boundaries")
    kinds = database.execute("SELECT fid, boundary_type_fid FROM boundaries")
    marks = {fid: _MARKS.get(kind, "UNKNOWN") for fid, kind in kinds}
    lane_paths, connector_paths = (layers.baselines_m(owner) for owner in ("lane_fid", "lane_connector_fid"))
    lanes = []
    links = []
    query = "SELECT lane_fid, left_boundary_fid, right_boundary_fid, lane_type_fid FROM lanes_polygons"
    for fid, left, right, kind in database.execute(query):
        if left in lines and right in lines:
            lane_type = "BIKE" if kind == _BIKE_LANE else "VEHICLE"
            lane = Lane(str(fid), lines[left], lines[right], marks[left], marks[right], lane_type)
            lanes.append(_with_traffic(lane, lane_paths.get(int(fid))))
    query = """
        SELECT link.fid, left_boundary_fid, right_boundary_fid,
            exit_lane_fid, entry_lane_fid, intersection_fid
        FROM lane_connectors AS link
        JOIN gen_lane_connectors_scaled_width_polygons ON lane_connector_fid = link.fid
    """
    bike_lanes = {lane.id for lane in lanes if lane.lane_type == "BIKE"}
    for fid, left, right, before, after, junction in database.execute(query):
        if left in lines and right in lines:
            name = f"connector_{fid}"
            lane_type = "BIKE" if {str(before), str(after)} & bike_lanes else "VEHICLE"
            lane = Lane(
                name, lines[left], lines[right], lane_type=lane_type, in_junction=junction is not None
            )
            lanes.append(_with_traffic(lane, connector_paths.get(int(fid))))
            links += [(str(before), name), (name, str(after))]
    paved = [*layers.points_m("road_segments").values(), *layers.points_m("intersections").values()]
    return lane_graph(lanes, links, list(layers.points_m("crosswalks").values()), paved)


def _with_traffic(lane: Lane, baseline_m: np.ndarray | None) -> Lane:
    """Return a lane whose boundaries run along its baseline path. Lanes of both directions share them."""
    guide_m = lane.right_m if baseline_m is None else baseline_m
    left_m, right_m = (
        line_m if (line_m[-1] - line_m[0]) @ (guide_m[-1] - guide_m[0]) >= 0 else line_m[::-1]
        for line_m in (lane.left_m, lane.right_m)
    )
    if shapely.LinearRing(np.concatenate([right_m, left_m[::-1]])).is_ccw:
        return replace(lane, left_m=left_m, right_m=right_m)
    # The left boundary lies on the right. Without a baseline path, only that tells the direction.
    if baseline_m is None:
        return replace(lane, left_m=left_m[::-1], right_m=right_m[::-1])
    return replace(lane, left_m=right_m, right_m=left_m, left_mark=lane.right_mark, right_mark=lane.left_mark)


class _Layers:
    """A map's geometry in meters, in the UTM zone that the map names."""

    def __init__(self, database: sqlite3.Connection) -> None:
        from pyproj import Transformer  # Logs without a map need not wait for this import.

        self._database = database
        zone = dict(database.execute("SELECT key, value FROM meta"))["projectedCoordSystem"]
        self._to_meters = Transformer.from_crs("EPSG:4326", zone, always_xy=True)

    def baselines_m(self, owner: str) -> dict[int, np.ndarray]:
        """Return the paths that show the direction of traffic, by the id in the column `owner`."""
        if not self._database.execute("SELECT 1 FROM sqlite_master WHERE name = 'baseline_paths'").fetchone():
            return {}
        query = f"SELECT fid, {owner} FROM baseline_paths WHERE {owner} IS NOT NULL"
        lines = self.points_m("baseline_paths")
        return {int(lane): lines[fid] for fid, lane in self._database.execute(query) if fid in lines}

    def points_m(self, layer: str) -> dict[int, np.ndarray]:
        """Return the (N, 2) points of each line, or of each polygon's outline, by the feature's id."""
        blobs = dict(self._database.execute(f"SELECT fid, geom FROM {layer} WHERE geom IS NOT NULL"))
        shapes = shapely.from_wkb([blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :] for blob in blobs.values()])
        shapes = shapely.get_geometry(shapes, 0)
        outlines = shapely.get_exterior_ring(shapes)
        shapes = np.where(shapely.is_missing(outlines), shapes, outlines)
        points_m = np.column_stack(self._to_meters.transform(*shapely.get_coordinates(shapes).T))
        lines = np.split(points_m, np.cumsum(shapely.get_num_coordinates(shapes)))
        return {
            fid: line
            for fid, line in zip(blobs, lines, strict=False)
            if len(line) > 1 and np.isfinite(line).all()
        }
