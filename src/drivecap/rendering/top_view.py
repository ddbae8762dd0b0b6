"""Painting the ground as seen from above."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from drivecap.rendering.markings import marking_strips
from drivecap.scene import LaneGraph, Polylines

_PAVED = "#747b85"
_LANE = "#565d68"
_BIKE_LANE = "#587567"
_LANE_EDGE = "#68707b"
_CROSSING = "#8c939c"
_WHITE_PAINT = "#f4f4f4"
_YELLOW_PAINT = "#f0cd55"


@dataclass(frozen=True)
class TopView:
    """A picture of the ground as seen from above. Later shapes cover earlier ones."""

    draw: ImageDraw.ImageDraw
    size_px: np.ndarray
    px_per_m: float
    axes: np.ndarray  # (2, 2) columns: the picture's right and down, in the city frame
    center_m: np.ndarray

    @classmethod
    def around(
        cls, image: Image.Image, points_m: np.ndarray, up_rad: float, border_m: float, narrowest_m: float
    ) -> "TopView":
        """Return a view that holds all of the (N, 2) points, with the direction `up_rad` at the top."""
        axes = np.array([[np.sin(up_rad), -np.cos(up_rad)], [-np.cos(up_rad), -np.sin(up_rad)]])
        low_m = (points_m @ axes).min(0)
        high_m = (points_m @ axes).max(0)
        size_px = np.array(image.size)
        px_per_m = (size_px / np.maximum(high_m - low_m + 2 * border_m, narrowest_m)).min()
        return cls(ImageDraw.Draw(image), size_px, px_per_m, axes, axes @ (low_m + high_m) / 2)

    def pixels(self, points_m: np.ndarray) -> np.ndarray:
        """Return where (..., 2) city-frame points fall in the picture."""
        return (points_m - self.center_m) @ self.axes * self.px_per_m + self.size_px / 2

    def shows(self, lines: Polylines) -> np.ndarray:
        """Return whether each line's bounding box reaches into the picture."""
        bounds_px = Polylines(self.pixels(lines.points_m), lines.offsets).bounds_m
        return np.logical_and.reduce((bounds_px[:, 2:] >= 0) & (bounds_px[:, :2] <= self.size_px), axis=1)

    def polygons(
        self, outlines_m: Iterable[np.ndarray], fill: str | None, edge: str | None = None, width_px: int = 1
    ) -> None:
        """Draw each outline with a fill, an edge or both."""
        for outline_m in outlines_m:
            if len(outline_m) < 3:
                continue
            pixels = self.pixels(outline_m).ravel().tolist()
            if fill:
                self.draw.polygon(pixels, fill)
            if edge:
                self.draw.line(pixels + pixels[:2], edge, width_px)

    def arrow(self, line_m: np.ndarray, color: str, width_px: int) -> None:
        """Draw a line with an arrowhead at its end, unless it is shorter than the head."""
        pixels = self.pixels(line_m)
        head_px = 4 * width_px
        behind = np.flatnonzero(np.linalg.norm(pixels - pixels[-1:], axis=1) > head_px)
        if len(behind):
            self.draw.line(pixels.ravel().tolist(), color, width_px)
            along = pixels[-1] - pixels[behind[-1]]
            along *= head_px / np.linalg.norm(along)
            across = along[::-1] * (-0.5, 0.5)
            self.draw.polygon((pixels[-1] + [along, across, -across]).ravel().tolist(), color)


def draw_map(view: TopView, lanes: LaneGraph) -> None:
    """Draw the drivable areas, lanes, crossings and markings that are in view."""
    rows = np.flatnonzero(view.shows(lanes.left) | view.shows(lanes.right))
    for_bikes = lanes.lane_types[rows] == "BIKE"
    view.polygons(lanes.drivable_areas, _PAVED)
    view.polygons(map(lanes.outline, rows[for_bikes]), _BIKE_LANE)
    view.polygons(map(lanes.outline, rows[~for_bikes]), _LANE)
    view.polygons(lanes.crossings, _CROSSING)
    for line_m in (*lanes.left.select(rows), *lanes.right.select(rows)):
        view.draw.line(view.pixels(line_m).ravel().tolist(), _LANE_EDGE)
    strips_m, yellow = marking_strips(lanes, rows)
    view.polygons(strips_m[~yellow], _WHITE_PAINT)
    view.polygons(strips_m[yellow], _YELLOW_PAINT)
