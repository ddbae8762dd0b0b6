"""A plan, its lane lines and the road's boundaries, as a camera sees them."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from drivecap.scene import Camera
from drivecap.scene.camera import NEAR_PLANE_M
from drivecap.scene.geometry import stations_m
from drivecap.scene.plan import Plan

_ROAD = (255, 220, 0)
_LANE = (40, 110, 255)
_RED_AT_MPS = 16.0
_CHART_MPS = 2.5
_PLAN_WIDTH_M = 0.9
_STEP_M = 0.5


def speed_color(speed_mps: float) -> tuple[int, int, int]:
    """Return the color for a speed, from green at rest to red when fast."""
    share = min(1.0, speed_mps / _RED_AT_MPS)
    return round(255 * share), round(255 * (1 - share)), 0


def project_segments(camera: Camera, line_m: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index and the end pixels of each segment of an ego-frame line.

    Segments are clipped at the near plane, and those wholly behind it are left out.
    """
    points_m = camera.ego_SE3_camera.inverse().apply(line_m)
    for number in np.flatnonzero(np.maximum(points_m[:-1, 2], points_m[1:, 2]) > NEAR_PLANE_M).tolist():
        ends_m = points_m[number : number + 2].copy()
        if ends_m[:, 2].min() < NEAR_PLANE_M:
            share = (NEAR_PLANE_M - ends_m[0, 2]) / (ends_m[1, 2] - ends_m[0, 2])
            ends_m[ends_m[:, 2].argmin()] = ends_m[0] + share * (ends_m[1] - ends_m[0])
        yield number, camera.project(ends_m)


def draw_plan(camera: Camera, plan: Plan, over: Image.Image) -> Image.Image:
    """Return a copy of `over` that shows the road's lines, and the path colored by speed."""
    picture = over.copy()
    draw = ImageDraw.Draw(picture)
    thin_px = max(1, round(camera.width_px / 160))
    for lines, color in ((plan.road_boundaries, _ROAD), (plan.lane_lines, _LANE)):
        for line_m in lines:
            for _, pixels in project_segments(camera, line_m):
                draw.line(pixels.ravel().tolist(), color, thin_px)

    station_m = stations_m(plan.points_m)
    if station_m[-1] < _STEP_M:
        return picture
    even_m = np.linspace(0, station_m[-1], min(600, int(station_m[-1] / _STEP_M) + 1))
    *axes, speed_mps = (np.interp(even_m, station_m, values) for values in (*plan.points_m.T, plan.speed_mps))
    middle_m = np.column_stack(axes)
    heading = np.arctan2(np.gradient(axes[1]), np.gradient(axes[0]))
    aside_m = _PLAN_WIDTH_M / 2 * np.column_stack([-np.sin(heading), np.cos(heading), 0 * heading])
    left, right = (dict(project_segments(camera, middle_m + sign * aside_m)) for sign in (1, -1))
    for number in sorted(left.keys() & right.keys(), reverse=True):
        draw.polygon(
            np.concatenate([left[number], right[number][::-1]]).ravel().tolist(),
            speed_color(speed_mps[number]),
        )
    return picture


def draw_speed_chart(picture: Image.Image, plan: Plan) -> None:
    """Draw a chart in the sky of how the planned speed differs from the present one over time.

    Perspective squeezes a plan's last seconds into a few pixels, and a slow plan never comes into view.
    """
    shares = np.linspace(0, 1, 31)
    draw = ImageDraw.Draw(picture)
    speed_mps = np.interp(shares * plan.time_s[-1], plan.time_s, plan.speed_mps)
    x_px = picture.width * (0.25 + 0.5 * shares)
    level_px = 0.14 * picture.height
    y_px = level_px * (1 - 0.8 * np.tanh((speed_mps - speed_mps[0]) / _CHART_MPS))
    thick_px = 0.08 * level_px
    for step in range(len(shares) - 1):
        top_px, bottom_px = sorted((level_px, y_px[step + 1]))
        draw.rectangle(
            (x_px[step], top_px - thick_px, x_px[step + 1], bottom_px + thick_px),
            speed_color(speed_mps[step]),
        )
    draw.line((x_px[0], level_px, x_px[-1], level_px), "white")
