"""A bird's-eye picture of one event, with the ego driving up the page."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from drivecap.errors import InputError
from drivecap.rendering.top_view import TopView, draw_map
from drivecap.scene import EGO, Scene, Tracks
from drivecap.scene.geometry import box_corners
from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS, VEHICLES

SIZE_PX = (480, 560)
_BANNER_PX = 52
# Pillow does not smooth edges, so draw larger and shrink.
_OVERSAMPLING = 2
_CONTEXT_S = 1.5
_NARROWEST_VIEW_M = 36.0
_LONG_EVENT_S = 10.0
_FAR_M = 150.0
_BORDER_M = 7.0
_TRAFFIC_S = 10.0
_PARKED_M = 6.0
_TRAIL_WIDTH_M = 2.0

_GROUND = "#e7ebe4"
_DRIVEN = "#cdd2d0"
_TRAIL = "#98a0a8"
_BANNER = "#1d232b"
_TEXT = "#ffffff"
_FAINT_TEXT = "#b4bdc9"
_EGO = "#3d9bff"
_ACTOR = "#ff8a2b"
_VEHICLE = "#aab2bc"
_PERSON = "#c9a6e8"
_EDGE = "#22272e"


def draw_event(scene: Scene, event: Mapping[str, Any]) -> Image.Image:
    """Draw the ego (blue) and the actor (orange) at the event's time, with their trails and starts."""
    if scene.ego is None:
        raise InputError(f"{scene.log_id} has no poses to draw an event from.")
    time_s = event["time_s"]
    start_s, end_s = (_within_reach_s(scene.ego, time_s, event[name]) for name in ("start_s", "end_s"))
    ticks = scene.ego.ticks_between(start_s - _CONTEXT_S, end_s + _CONTEXT_S)
    ego = scene.ego.at_ticks(ticks, keep_unknown=True)
    others = scene.tracks
    featured = [(ego, _EGO)]
    if others is not None and (actor := others.select(others.ids == event["track_id"]).at_ticks(ticks)):
        featured.append((actor, _ACTOR))
    now = ego.tick(time_s)
    start = ego.tick(start_s)
    trails_m = [track.center_m[0, track.valid[0], :2] for track, _ in featured]

    width_px, height_px = (_OVERSAMPLING * side for side in (SIZE_PX[0], SIZE_PX[1] - _BANNER_PX))
    image = Image.new("RGB", (width_px, height_px), _GROUND)
    in_view_m = np.concatenate([*trails_m, ego.center_m[:, now, :2]])
    view = TopView.around(image, in_view_m, ego.heading_rad[0, 0], _BORDER_M, _NARROWEST_VIEW_M)
    if scene.lanes:
        draw_map(view, scene.lanes.near(view.center_m[None], np.hypot(*view.size_px) / view.px_per_m / 2))
    if others and event.get("evidence", "map" if scene.lanes else "tracks") != "map":
        _draw_traffic(view, others.window(start_s - _TRAFFIC_S, end_s + _TRAFFIC_S))
    if others:
        _draw_bystanders(view, others.window(time_s, time_s), 0)
    for (track, color), trail_m in zip(featured, trails_m, strict=True):
        view.arrow(trail_m, color, 2 * _OVERSAMPLING)
        if track.valid[0, start]:
            view.polygons(_footprints_m(track, start), None, color, _OVERSAMPLING)
    for track, color in featured:
        view.polygons(_footprints_m(track, now), color, _EDGE, _OVERSAMPLING)

    picture = Image.new("RGB", SIZE_PX, _BANNER)
    picture.paste(image.reduce(_OVERSAMPLING), (0, _BANNER_PX))
    _annotate(ImageDraw.Draw(picture), event, view.px_per_m / _OVERSAMPLING)
    return picture


def _within_reach_s(ego: Tracks, time_s: float, edge_s: float) -> float:
    """Return an event's start or end, or a nearer time if the ego drives too far in between to show it."""
    route_m = ego.center_m[0, ego.ticks_between(*sorted((time_s, edge_s))), :2]
    if abs(edge_s - time_s) <= _LONG_EVENT_S or np.ptp(route_m, axis=0).max() <= _FAR_M:
        return edge_s
    return time_s + np.sign(edge_s - time_s) * _LONG_EVENT_S / 2


def _draw_traffic(view: TopView, tracks: Tracks) -> None:
    """Draw the ground that vehicles drive over, which shows the road where no map does."""
    lines = [
        view.pixels(center_m[valid, :2]).ravel().tolist()
        for center_m, valid, category in zip(tracks.center_m, tracks.valid, tracks.categories, strict=True)
        if category in VEHICLES and valid.any() and np.ptp(center_m[valid, :2], axis=0).max() > _PARKED_M
    ]
    for color, width_px in ((_DRIVEN, round(_TRAIL_WIDTH_M * view.px_per_m)), (_TRAIL, _OVERSAMPLING)):
        for line in lines:
            view.draw.line(line, color, width_px, joint="curve")


def _draw_bystanders(view: TopView, tracks: Tracks, tick: int) -> None:
    footprints_m = _footprints_m(tracks, tick)
    for group, color in ((VEHICLES, _VEHICLE), (CYCLISTS | PEDESTRIANS, _PERSON)):
        rows = np.array([category in group for category in tracks.categories], dtype=bool)
        view.polygons(footprints_m[rows], color, _EDGE, 1)


def _footprints_m(tracks: Tracks, tick: int) -> np.ndarray:
    """Return (K, 5, 2) outlines that have a pointed front and are large enough to see."""
    corners_m = box_corners(tracks.center_m[:, tick], tracks.heading_rad[:, tick], tracks.size_m.clip(1.0))
    front_left, rear_left, rear_right, front_right = np.moveaxis(corners_m[:, :4, :2], 1, 0)
    taper_m = (rear_left - front_left) * 0.15
    nose = (front_left + front_right) / 2
    return np.stack([nose, front_left + taper_m, rear_left, rear_right, front_right + taper_m], axis=1)


def _annotate(draw: ImageDraw.ImageDraw, event: Mapping[str, Any], px_per_m: float) -> None:
    title = str(event["kind"]).replace("_", " ").capitalize()
    draw.text((12, 6), f"{title} ({event['side']})" if event["side"] else title, _TEXT, _font(19))
    facts = [f"at {event['time_s']:.1f} s"]
    if event["track_id"] != EGO:
        facts.append(f"{str(event['category']).replace('_', ' ').lower()} {event['distance_m']:.0f} m away")
    if (speed_mps := event.get("ego_speed_mps")) is not None:
        facts.append(f"ego at {speed_mps:.0f} m/s")
    draw.text((12, 31), ", ".join(facts), _FAINT_TEXT, _font(13))
    legend = [("ego", _EGO), ("actor", _ACTOR)]
    for row, (name, color) in enumerate(legend[: 1 if event["track_id"] == EGO else 2]):
        draw.rectangle((SIZE_PX[0] - 66, 13 + 18 * row, SIZE_PX[0] - 57, 22 + 18 * row), color)
        draw.text((SIZE_PX[0] - 50, 9 + 18 * row), name, _FAINT_TEXT, _font(13))
    right_px = 14 + 10 * px_per_m
    bottom_px = SIZE_PX[1] - 14
    draw.rounded_rectangle((8, bottom_px - 9, right_px + 42, bottom_px + 9), 4, _BANNER)
    draw.line((14, bottom_px, right_px, bottom_px), _TEXT, 2)
    draw.text((right_px + 6, bottom_px - 8), "10 m", _TEXT, _font(12))


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)
