"""Lane markings as strips of paint on the ground."""

import numpy as np

from drivecap.scene import LaneGraph
from drivecap.scene.geometry import stations_m

_WIDTH_M = 0.16
_PIECE_M = 3.0
_PIECES_PER_DASH = 3  # one painted, two bare
_DOUBLE_OFFSET_M = 0.14


def marking_strips(lanes: LaneGraph, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the paint of these lanes, or all, as (N, 4, 2) quadrilaterals, and which of them are yellow."""
    rows = np.arange(len(lanes)) if rows is None else rows
    strips = [np.zeros((0, 4, 2))]
    yellow = [np.zeros(0, bool)]
    for lines, marks in ((lanes.left, lanes.left_marks), (lanes.right, lanes.right_marks)):
        for line_m, mark in zip(lines.select(rows), marks[rows], strict=True):
            for strip in _strips(line_m, mark):
                strips.append(strip)
                yellow.append(np.full(len(strip), "YELLOW" in mark))
    return np.concatenate(strips), np.concatenate(yellow)


def _strips(line_m: np.ndarray, mark: str) -> list[np.ndarray]:
    dashed = [word.startswith("DASH") for word in mark.split("_") if word.startswith(("DASH", "SOLID"))]
    dashed *= 2 if mark.startswith("DOUBLE") else 1
    along_m = stations_m(line_m)
    if not dashed or along_m[-1] < _WIDTH_M:
        return []
    # Whole dash periods, so that the pattern continues evenly into the next segment.
    pieces = _PIECES_PER_DASH * max(1, round(along_m[-1] / _PIECE_M / _PIECES_PER_DASH))
    stops_m = np.linspace(0, along_m[-1], pieces + 1)
    points_m = np.column_stack([np.interp(stops_m, along_m, line_m[:, axis]) for axis in (0, 1)])
    tangent = np.gradient(points_m, axis=0)
    normal = tangent[:, ::-1] * (-1, 1) / np.maximum(np.linalg.norm(tangent, axis=1, keepdims=True), 1e-9)
    offsets_m = (0.0,) if len(dashed) == 1 else (_DOUBLE_OFFSET_M, -_DOUBLE_OFFSET_M)
    strips = []
    for is_dashed, offset_m in zip(dashed, offsets_m, strict=False):
        left, right = (points_m + (offset_m + edge * _WIDTH_M / 2) * normal for edge in (1, -1))
        quads = np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1)
        strips.append(quads[1::_PIECES_PER_DASH] if is_dashed else quads)
    return strips
