"""A plain log's map: GeoJSON in meters, or in degrees if the poses are GPS fixes."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from drivecap.errors import InputError
from drivecap.scene import LaneGraph, Polylines
from drivecap.scene.lanes import LARGE_MAP_LANES, near_route
from drivecap.sources.parts.gps import Projection
from drivecap.sources.parts.links import LaneShapes
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.tabular.headers import find_columns, name_key, snake_case

DEFAULT_WIDTH_M = 3.5

_TYPES = {
    **dict.fromkeys(("", "vehicle", "lane", "car", "driving", "road"), "VEHICLE"),
    **dict.fromkeys(("bus", "buslane"), "BUS"),
    **dict.fromkeys(("bike", "bicycle", "biking", "bikelane", "cycle"), "BIKE"),
    **dict.fromkeys(("crossing", "crosswalk", "pedestriancrossing"), "CROSSING"),
    "drivablearea": "DRIVABLE_AREA",
}
_AREAS = ("CROSSING", "DRIVABLE_AREA")
_ALIASES = {
    "laneid": "id",
    "lanetype": "type",
    "width": "widthm",
    "junction": "injunction",
    "isintersection": "injunction",
    **{f"{side}neighbour": f"{side}neighbor" for side in ("left", "right")},
    **{f"{side}neighborid": f"{side}neighbor" for side in ("left", "right")},
}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class _Lane:
    id: str
    left_m: np.ndarray
    right_m: np.ndarray
    lane_type: str
    in_junction: bool | None
    properties: dict[str, Any]


def read_lanes(
    path: Path, route_m: np.ndarray | None = None, projection: Projection | None = None
) -> LaneGraph | None:
    """Return the map, or None if it has no lanes. Links that a lane does not state come from its shape.

    Of a city's map, only the lanes near the (N, 2) route are linked and returned. With a `projection`,
    the map is in degrees.
    """
    lanes: list[_Lane] = []
    outlines: dict[str, list[np.ndarray]] = {area: [] for area in _AREAS}
    lengths = []
    for number, feature in enumerate(_features(path), 1):
        try:
            feature = _by_key(feature)
            properties = _by_key(feature.get("properties") or {})
            kind = _TYPES.get(name_key(_text(properties.get("type"))))
            lines = _lines(feature["geometry"])
            if projection:
                lines = [_projected(line, projection) for line in lines]
            if not lines:
                continue
            if kind is None:
                raise ValueError(
                    f"type is {properties['type']!r}, not vehicle, bus, bike, crossing or drivable_area"
                )
            if (kind in _AREAS) != _text(_by_key(feature["geometry"])["type"]).lower().endswith("polygon"):
                raise ValueError("a lane must be a line, and a Polygon needs type crossing or drivable_area")
            if kind in _AREAS:
                outlines[kind] += lines
                continue
            lengths.append(shapely.LineString(lines[0]).length if np.abs(lines[0]).max() <= 180 else np.inf)
            lane_id = _text(properties.get("id", feature.get("id"))) or f"feature {number}"
            left_m, right_m = _boundaries(lines, properties)
            lanes.append(_Lane(lane_id, left_m, right_m, kind, _truth(properties), properties))
        except (ValueError, TypeError, KeyError, AttributeError, IndexError) as error:
            cause = error if type(error) is ValueError else "it is not a GeoJSON feature with coordinates"
            raise InputError(f"{path.name}, feature {number}: {cause}") from error
    if not lanes:
        return None
    if np.median(lengths) < 0.5:
        raise InputError(
            f"{path.name} seems to be in longitude and latitude; give the poses so too, or project it"
        )
    counts = Counter(lane.id for lane in lanes)
    if repeated := next((name for name, count in counts.items() if count > 1), None):
        raise InputError(f"{path.name} has two lanes with id {repeated!r}; give each its own")
    # A map that marks only its junction lanes means that the rest are not.
    marks_junctions = any(lane.in_junction is not None for lane in lanes)
    if route_m is not None and len(lanes) > LARGE_MAP_LANES:
        lanes = _near(lanes, route_m)
    return _lane_graph(lanes, outlines, marks_junctions)


def _near(lanes: list[_Lane], route_m: np.ndarray) -> list[_Lane]:
    """Return the lanes near the route. If none is, return the outermost, which show where the map lies."""
    bounds_m = Polylines.of([np.vstack([lane.left_m, lane.right_m]) for lane in lanes]).bounds_m
    rows = np.flatnonzero(near_route(bounds_m, route_m))
    if not len(rows):
        rows = np.union1d(bounds_m[:, :2].argmin(axis=0), bounds_m[:, 2:].argmax(axis=0))
    return [lanes[row] for row in rows]


def _features(path: Path) -> list[Any]:
    try:
        document = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name}, line {error.lineno}: it is not valid JSON ({error.msg})") from error
    features = _by_key(document).get("features") if isinstance(document, dict) else document
    if not isinstance(features, list):
        raise InputError(f"{path.name} is not a GeoJSON FeatureCollection")
    return features


def _by_key(mapping: dict[str, Any]) -> dict[str, Any]:
    return {_ALIASES.get(key := name_key(name), key): value for name, value in mapping.items()}


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _truth(properties: dict[str, Any]) -> bool | None:
    word = _text(properties.get("injunction")).lower()
    if word and word not in _TRUTHS:
        raise ValueError(f"in_junction is {word!r}, not true or false")
    return _TRUTHS.get(word)


def _lines(geometry: dict[str, Any] | None) -> list[np.ndarray]:
    """Return a geometry's lines or outer rings, flat on the ground. Points are ignored."""
    geometry = _by_key(geometry or {"type": "Point"})
    shape = geometry["type"].strip().lower()
    if shape.endswith("point"):
        return []
    parts = geometry["coordinates"] if shape.startswith("multi") else [geometry["coordinates"]]
    lines = []
    for part in parts:
        points_m = np.array([point[:2] for point in (part[0] if shape.endswith("polygon") else part)], float)
        if points_m.shape[1:] != (2,) or not np.isfinite(points_m).all():
            raise ValueError("every point needs a number for x and for y")
        points_m = points_m[np.append(True, np.diff(points_m, axis=0).any(axis=1))]
        if shape.endswith("polygon") and (points_m[0] == points_m[-1]).all():
            points_m = points_m[:-1]
        if len(points_m) < (3 if shape.endswith("polygon") else 2):
            raise ValueError("it has too few different points")
        lines.append(points_m)
    return lines


def _projected(degrees: np.ndarray, projection: Projection) -> np.ndarray:
    """Return the meters of a line's (N, 2) longitudes and latitudes."""
    points_m = projection.to_meters(degrees[:, 1], degrees[:, 0])
    if (np.abs(degrees) > (360, 90)).any() or not np.isfinite(points_m).all():
        raise ValueError("the poses are in degrees, so each point must be a longitude and then a latitude")
    return points_m


@lru_cache(maxsize=64)
def _width_property(names: tuple[str, ...]) -> tuple[str, float]:
    """Return the key of the property that holds a lane's width, and the meters in its unit."""
    header = find_columns(names, {"width_m": ()}).get("width_m")
    return (header.text, header.scale or 1.0) if header else ("widthm", 1.0)


def _boundaries(lines: list[np.ndarray], properties: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    if len(lines) == 1:
        key, unit_m = _width_property(tuple(name.replace("width", "width_") for name in properties))
        width = _text(properties.get(name_key(key)))
        if not width:
            width, unit_m = str(DEFAULT_WIDTH_M), 1.0
        if not re.fullmatch(r"\d+(\.\d+)?", width) or not 0 < float(width) * unit_m < 30:
            raise ValueError(f"width_m is {width!r}, not a lane's width in meters")
        offset_m = _left_normals(lines[0]) * float(width) * unit_m / 2
        return lines[0] + offset_m, lines[0] - offset_m
    if len(lines) > 2:
        raise ValueError("a lane is one line, its center, or two, its boundaries")
    first, second = lines
    ends_m = first[[0, -1]]
    other_ends_m = second[[0, -1]]
    if np.dot(ends_m[1] - ends_m[0], other_ends_m[1] - other_ends_m[0]) < 0 and (
        np.hypot(*(ends_m - other_ends_m[::-1]).T).sum() < np.hypot(*(ends_m - other_ends_m).T).sum()
    ):
        second = second[::-1]
    counterclockwise = shapely.is_ccw(shapely.linearrings(np.concatenate([first, second[::-1]])))
    return (second, first) if counterclockwise else (first, second)


def _left_normals(points_m: np.ndarray) -> np.ndarray:
    """Return a normal for each point, lengthened at a corner so that the lane keeps its width."""
    steps = np.diff(points_m, axis=0)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    before, after = np.vstack([steps[:1], steps]), np.vstack([steps, steps[-1:]])
    miter = (before + after) / np.maximum(1 + (before * after).sum(axis=1, keepdims=True), 0.5)
    return miter[:, ::-1] * (-1, 1)


def _lane_graph(
    lanes: list[_Lane], outlines: dict[str, list[np.ndarray]], marks_junctions: bool
) -> LaneGraph:
    row = {lane.id: index for index, lane in enumerate(lanes)}
    left = Polylines.of([lane.left_m for lane in lanes])
    right = Polylines.of([lane.right_m for lane in lanes])
    lane_types = np.array([lane.lane_type for lane in lanes], dtype=object)
    shapes = LaneShapes(left, right)

    def linked(lane: _Lane, key: str) -> list[int]:
        """Return the rows of the lanes that a property names. A map that was cut may lack some."""
        value = lane.properties.get(key)
        names = value if isinstance(value, list) else re.split(r"[,;]", _text(value))
        return [row[name] for name in map(_text, names) if name in row]

    def neighbors(side: str) -> np.ndarray:
        key = f"{side}neighbor"
        stated = np.array([key in lane.properties for lane in lanes])
        given = np.array([[*linked(lane, key), -1][0] for lane in lanes])
        return given if stated.all() else np.where(stated, given, shapes.neighbors[side])

    def marks(side: str) -> np.ndarray:
        names = [snake_case(_text(lane.properties.get(f"{side}mark"))).upper() for lane in lanes]
        whites = ("SOLID", "DASHED", "DOUBLE_SOLID")
        return np.array([f"{name}_WHITE" if name in whites else name or "UNKNOWN" for name in names], object)

    links = {(row[lane.id], other) for lane in lanes for other in linked(lane, "successors")}
    links |= {(other, row[lane.id]) for lane in lanes for other in linked(lane, "predecessors")}
    if unstated := {row[lane.id] for lane in lanes if "successors" not in lane.properties}:
        links |= {(first, second) for first, second in shapes.successions().tolist() if first in unstated}
    in_junction = np.array([bool(lane.in_junction) for lane in lanes])
    if not marks_junctions:
        in_junction = shapes.in_junction(lane_types != "BIKE")
    return LaneGraph(
        ids=np.array(list(row), dtype=object),
        left=left,
        right=right,
        left_marks=marks("left"),
        right_marks=marks("right"),
        lane_types=lane_types,
        in_junction=in_junction,
        left_neighbors=neighbors("left"),
        right_neighbors=neighbors("right"),
        successions=np.array(sorted(links), dtype=int).reshape(-1, 2),
        crossings=Polylines.of(outlines["CROSSING"]),
        drivable_areas=Polylines.of(outlines["DRIVABLE_AREA"]),
    )
