"""Argoverse 2's vector maps (`log_map_archive_*.json`)."""

import json
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from drivecap.scene import LaneGraph, Polylines
from drivecap.sources.limits import reading
from drivecap.sources.parts.maps import naming_map_faults


def read_map(folder: Path) -> LaneGraph | None:
    """Return the map in `folder`, or None if there is none or it has no lanes."""
    path = min(folder.glob("log_map_archive_*.json"), default=None)
    if path is None:
        return None
    with reading(path), naming_map_faults(path):
        return _lane_graph(_parse(path.read_bytes())) or None


def _parse(data: bytes) -> dict[str, Any]:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # A few public maps hold NaN, which only the slower parser accepts.
        return json.loads(data)


def _polylines(lines: list[list[dict[str, float]]]) -> Polylines:
    """Return the lines without their unknown points."""
    points = list(chain.from_iterable(lines))
    x_m, y_m = (np.fromiter(map(itemgetter(axis), points), float, len(points)) for axis in "xy")
    known = np.isfinite(x_m + y_m)
    offsets = np.cumsum([0, *map(len, lines)])
    return Polylines(
        np.column_stack([x_m[known], y_m[known]]), np.concatenate([[0], np.cumsum(known)])[offsets]
    )


def _lane_graph(archive: dict[str, Any]) -> LaneGraph:
    segments = sorted(archive["lane_segments"].values(), key=itemgetter("id"))
    left, right = _boundaries(segments)
    usable = (np.diff(left.offsets) > 1) & (np.diff(right.offsets) > 1)
    if not usable.all():
        segments = [segment for segment, keep in zip(segments, usable, strict=True) if keep]
        left, right = _boundaries(segments)
    row = {segment["id"]: index for index, segment in enumerate(segments)}
    # Either list can be incomplete, and either can point outside the local map.
    links = {(segment["id"], other) for segment in segments for other in segment["successors"]}
    links |= {(other, segment["id"]) for segment in segments for other in segment["predecessors"]}
    successions = sorted((row[a], row[b]) for a, b in links if a in row and b in row)

    def column(key: str, dtype: type = object) -> np.ndarray:
        return np.array([segment[key] for segment in segments], dtype=dtype)

    def neighbors(key: str) -> np.ndarray:
        return np.array([row.get(segment[key], -1) for segment in segments], dtype=int)

    crossings = archive.get("pedestrian_crossings", {}).values()
    return LaneGraph(
        ids=column("id"),
        left=left,
        right=right,
        left_marks=column("left_lane_mark_type"),
        right_marks=column("right_lane_mark_type"),
        lane_types=column("lane_type"),
        in_junction=column("is_intersection", bool),
        left_neighbors=neighbors("left_neighbor_id"),
        right_neighbors=neighbors("right_neighbor_id"),
        successions=np.array(successions, dtype=int).reshape(-1, 2),
        crossings=_polylines([crossing["edge1"] + crossing["edge2"][::-1] for crossing in crossings]),
        drivable_areas=_polylines(
            [area["area_boundary"] for area in archive.get("drivable_areas", {}).values()]
        ),
    )


def _boundaries(segments: list[dict[str, Any]]) -> tuple[Polylines, Polylines]:
    return (
        _polylines([segment["left_lane_boundary"] for segment in segments]),
        _polylines([segment["right_lane_boundary"] for segment in segments]),
    )
