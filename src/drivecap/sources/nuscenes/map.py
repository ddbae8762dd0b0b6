"""The map expansion of nuScenes, version 1.3, in which a lane is a center line of arcs inside a polygon.

Points are complex numbers here, x + iy.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely

from drivecap.errors import InputError
from drivecap.scene import LaneGraph
from drivecap.sources.parts.maps import Lane, lane_graph

_SPACING_M = 1.5
_USUAL_HALF_WIDTH_M = 1.75
_WIDEST_HALF_WIDTH_M = 5.0
# An edge that crosses the lane more steeply than this is one of its ends, and not one of its sides.
_SIDE_COSINE = 0.8
_TURNS = {"L": 1, "S": 0, "R": -1}
_MARKS = {
    "DOUBLE_DASHED_WHITE": "DOUBLE_DASH_WHITE",
    "DOUBLE_SOLID_WHITE": "DOUBLE_SOLID_WHITE",
    "SINGLE_SOLID_WHITE": "SOLID_WHITE",
    "SINGLE_SOLID_YELLOW": "SOLID_YELLOW",
}


def center_line(paths: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced points, and unit directions, along paths that each have three arcs or lines."""
    pieces = []
    for path in paths:
        x_m, y_m, heading_rad = path["start_pose"]
        start_m = complex(x_m, y_m)
        for shape, length_m in zip(path["shape"], path["segment_length"], strict=True):
            curvature = _TURNS[shape] / path["radius"] if _TURNS[shape] else 0.0
            pieces.append((start_m, heading_rad, curvature, length_m))
            start_m += _chord_m(heading_rad, curvature, length_m)
            heading_rad += curvature * length_m
    starts_m, headings_rad, curvatures, lengths_m = map(np.array, zip(*pieces, strict=True))
    ends_m = np.cumsum(lengths_m)
    along_m = np.linspace(0, ends_m[-1], int(np.clip(ends_m[-1] / _SPACING_M, 0, 10_000)) + 2)
    piece = np.searchsorted(ends_m[:-1], along_m)
    into_m = along_m - (ends_m - lengths_m)[piece]
    points_m = starts_m[piece] + _chord_m(headings_rad[piece], curvatures[piece], into_m)
    return points_m, np.exp(1j * (headings_rad[piece] + curvatures[piece] * into_m))


def _chord_m(heading_rad: np.ndarray, curvature: np.ndarray | float, length_m: np.ndarray) -> np.ndarray:
    """Return the vector from the start of an arc to its end. The sinc makes it hold for a line too."""
    turn_rad = curvature * length_m
    return length_m * np.sinc(turn_rad / (2 * np.pi)) * np.exp(1j * (heading_rad + turn_rad / 2))


def parse_map(path: Path) -> LaneGraph | None:
    """Return a city's whole map."""
    layers = orjson.loads(path.read_bytes())
    if "arcline_path_3" not in layers:
        raise InputError(f"{path.name} has no center lines; download version 1.3 of the map expansion")
    nodes_m = {node["token"]: complex(node["x"], node["y"]) for node in layers["node"]}
    polygons = {polygon["token"]: polygon["exterior_node_tokens"] for polygon in layers["polygon"]}

    def outline_m(record: dict[str, Any]) -> np.ndarray:
        return np.array([nodes_m[node] for node in polygons.get(record.get("polygon_token"), [])], complex)

    def areas(records: list[dict[str, Any]]) -> list[np.ndarray]:
        return [_xy(outline) for outline in map(outline_m, records) if len(outline) > 2]

    junctions = areas([segment for segment in layers["road_segment"] if segment["is_intersection"]])
    junction_tree = shapely.STRtree([shapely.Polygon(outline) for outline in junctions])
    connectors = {record["token"] for record in layers["lane_connector"]}
    lanes = []
    for record in (*layers["lane"], *layers["lane_connector"]):
        if not (paths := layers["arcline_path_3"].get(record["token"])):
            continue
        center_m, direction = center_line(paths)
        left_m, right_m = _boundaries(center_m, direction, outline_m(record))
        is_connector = record["token"] in connectors
        middle = shapely.Point(_xy(center_m)[(len(center_m) - 1) // 2 : len(center_m) // 2 + 1].mean(axis=0))
        lane = Lane(
            record["token"],
            left_m,
            right_m,
            left_mark="NONE" if is_connector else _mark(record["left_lane_divider_segments"]),
            right_mark="NONE" if is_connector else _mark(record["right_lane_divider_segments"]),
            lane_type="BIKE" if record.get("lane_type") == "BIKE" else "VEHICLE",
            # Connectors also join lanes where a road only widens or narrows.
            in_junction=is_connector and len(junction_tree.query(middle, "intersects")) > 0,
        )
        lanes.append(lane)
    connectivity = layers["connectivity"].items()
    links = [(token, other) for token, linked in connectivity for other in linked["outgoing"]]
    links += [(other, token) for token, linked in connectivity for other in linked["incoming"]]
    # The layer `drivable_area` has whole blocks as holes, which an outline cannot show.
    return lane_graph(lanes, links, areas(layers["ped_crossing"]), areas(layers["road_segment"]))


def _boundaries(center_m: np.ndarray, direction: np.ndarray, outline_m: np.ndarray) -> list[np.ndarray]:
    """Return the left and the right boundary: where lines at right angles to the center meet the outline."""
    # For each point and each edge, x runs along the lane and y to the left.
    start_m = (outline_m - center_m[:, None]) * direction.conj()[:, None]
    edge_m = np.roll(start_m, -1, axis=1) - start_m
    is_side = np.abs(edge_m.real) > _SIDE_COSINE * np.abs(edge_m)
    share = -start_m.real / np.where(is_side, edge_m.real, 1)
    is_met = is_side & (share >= 0) & (share <= 1)
    leftward_m = start_m.imag + share * edge_m.imag
    boundaries = []
    for side in (1, -1):
        outward_m = side * leftward_m
        half_m = outward_m.min(axis=1, initial=np.inf, where=is_met & (outward_m > 0))
        known = np.flatnonzero(half_m < _WIDEST_HALF_WIDTH_M)
        half_m = (
            np.interp(np.arange(len(half_m)), known, half_m[known]) if len(known) else _USUAL_HALF_WIDTH_M
        )
        boundaries.append(_xy(center_m + 1j * side * half_m * direction))
    return boundaries


def _mark(segments: list[dict[str, str]]) -> str:
    """Return the line that most of a lane's side has. The type NIL stands for no paint."""
    types = Counter(segment["segment_type"] for segment in segments if segment["segment_type"] != "NIL")
    if not types:
        return "NONE" if segments else "UNKNOWN"
    return _MARKS.get(types.most_common(1)[0][0], "UNKNOWN")


def _xy(points_m: np.ndarray) -> np.ndarray:
    return np.column_stack([points_m.real, points_m.imag])
