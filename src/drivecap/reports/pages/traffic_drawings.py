"""The pictures, diagrams and clips of a traffic study's page."""

import base64
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image
from scipy.ndimage import gaussian_filter

from drivecap.maneuvers.roadside.movements import ARMS
from drivecap.rendering.thumbnails import jpeg_url
from drivecap.rendering.tracks import with_boxes
from drivecap.reports.pages.pictures import chart_url
from drivecap.reports.traffic.study import CLIP_REACH_S, Study
from drivecap.scene import STEP_S
from drivecap.sources.video.writer import write_mp4

Colors = dict[tuple[str, str], str]  # by `from` and `to`
UNCOUNTED = "#c9ced6"
# The drawings' own units.
WIDTH = 600
_RING = 130
_PICTURE_PX = 960
_CLIP_PX = 720
_CLIP_QUALITY = 32
_MOST_PATHS = 400
_MOST_LABELS = 8
_DPI = 130


def backdrops(study: Study) -> tuple[str, str]:
    """Return a frame from a judged part of the footage, plain and under the heat map, as data URLs."""
    edges_s = np.linspace(0, study.series.duration_s, 10)
    time_s = edges_s[study.judged_s(edges_s).round(1).argmax() :][:2].mean()
    (frame,) = study.series.frames([time_s], _PICTURE_PX)
    frame = frame or Image.new("RGB", (WIDTH, round(WIDTH * study.aspect)), "gray")
    # The root keeps a lane visible beside a stop line.
    heat = np.sqrt(gaussian_filter(study.heat_s, 1.2))
    heat /= heat.max() or 1
    colors = colormaps["inferno"](0.25 + 0.75 * heat)
    colors[..., 3] = (2.5 * heat).clip(0, 0.85)
    layer = Image.fromarray((255 * colors).astype(np.uint8)).resize(frame.size, Image.Resampling.BICUBIC)
    heated = Image.alpha_composite(frame.convert("L").convert("RGBA"), layer)
    return jpeg_url(frame, _PICTURE_PX), jpeg_url(heated, _PICTURE_PX)


def overlay(study: Study, colors: Colors) -> dict[str, Any]:
    """Return the `paths` and `places` to draw over the picture, and its `height`."""
    scale = np.array([WIDTH, WIDTH * study.aspect])

    def points(shares: np.ndarray) -> str:
        return " ".join(f"{x:.0f},{y:.0f}" for x, y in shares * scale)

    paths = [
        (points(np.column_stack([(way["left"] + way["right"]) / 2, way["bottom"]])), color)
        for way, color in _drawn_ways(study, colors)
    ]
    places = [
        (place, points(place.points), *(place.points.mean(axis=0).clip(0.07, 0.93) * scale).round())
        for place in study.places
    ]
    return {"paths": paths, "places": places, "height": round(scale[1])}


def diagram(study: Study, colors: Colors) -> dict[str, Any]:
    """Return the `nodes` on a ring, in the order in which they lie in the picture, and `arrows` between."""
    counts = study.movements.groupby(["from", "to"]).size()
    if study.lines:
        middles = np.array([line.points.mean(axis=0) @ (1, 1j * study.aspect) for line in study.lines])
        angles = np.angle(middles - middles.mean())
        even = 2 * np.pi * angles.argsort().argsort() / len(angles)
        ring = np.exp(1j * (even + np.angle(np.exp(1j * (angles - even)).sum())))
        at = dict(zip((line.name for line in study.lines), _RING * ring, strict=True))
    else:
        used = {name for movement in counts.index for name in movement}
        at = {name: _RING * (-1j) ** number for number, name in enumerate(ARMS) if name in used}
    arrows = []
    for (first, last), count in counts[counts.index.get_level_values("to") != ""].items():
        # Opposite movements leave and arrive side by side.
        start, end = at[first] * 0.88 * np.exp(-0.16j), at[last] * 0.8 * np.exp(0.16j)
        bend = (start + end) / 4
        arrows.append(
            {
                "path": "M{} Q{} {}".format(*(f"{z.real:.0f},{z.imag:.0f}" for z in (start, bend, end))),
                "label": 0.49 * start + 0.42 * bend + 0.09 * end,
                "count": count,
                "width": round(2 + 10 * count / counts.max(), 1),
                "color": colors[first, last],
            }
        )
    return {
        "nodes": [(name, place, counts.get((name, ""), 0)) for name, place in at.items()],
        "arrows": arrows,
    }


def time_chart(counts: pd.DataFrame, labels: list[str], is_partial: pd.Series, colors: Colors) -> str:
    """Return stacked bars of each movement's counts. An interval that is judged in part is shaded."""
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    edges, below = np.arange(len(counts) + 1), np.zeros(len(counts))
    for movement, color in colors.items():
        above = below + counts[movement].to_numpy()
        axes.stairs(above, edges, baseline=below, fill=True, color=color)
        below = above
    shade = is_partial * 1.05 * below.max()
    axes.stairs(shade, edges, fill=True, facecolor="none", hatch="//", edgecolor="#5b667566")
    step = -(-len(labels) // _MOST_LABELS)
    axes.set_xticks(edges[:-1:step], labels[::step], size=8)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(ylabel="road users", xlim=(0, len(counts)))
    return chart_url(figure, _DPI)


def view_from_above(study: Study, colors: Colors) -> str | None:
    """Return the paths on the ground, or None if the camera is not calibrated."""
    if study.paths["x_m"].isna().all():
        return None
    ways, its_colors = zip(*_drawn_ways(study, colors), strict=True)
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    places_m = [way[["x_m", "y_m"]].dropna().to_numpy() for way in ways]
    axes.add_collection(LineCollection(places_m, colors=its_colors, linewidths=1))
    axes.autoscale()
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    return chart_url(figure, _DPI)


def conflict_clip(study: Study, track_id: str, time_s: float) -> str | None:
    """Return the seconds around a conflict, with its road user's box, as an MP4 data URL."""
    boxes = study.conflict_boxes[track_id, time_s]
    span_s = max(time_s - CLIP_REACH_S, 0), min(time_s + CLIP_REACH_S, study.series.duration_s)
    times_s = np.arange(*span_s, STEP_S).round(1).tolist()
    pictures = [
        with_boxes(frame, boxes[boxes["time_s"] == at_s])
        for at_s, frame in zip(times_s, study.series.frames(times_s, _CLIP_PX), strict=True)
        if frame
    ]
    if not pictures:
        return None
    with TemporaryDirectory() as folder:
        write_mp4(path := Path(folder) / "clip.mp4", pictures, round(1 / STEP_S), _CLIP_QUALITY)
        return f"data:video/mp4;base64,{base64.b64encode(path.read_bytes()).decode()}"


def _drawn_ways(study: Study, colors: Colors) -> list[tuple[pd.DataFrame, str]]:
    """Return a sample of the paths, each with its movement's color. Those that are not counted come first."""
    movements, ids = study.movements, study.paths["track_id"].unique()
    of_user = {
        user: colors[first, last] for user, first, last in movements[["track_id", "from", "to"]].to_numpy()
    }
    sample = study.paths[study.paths["track_id"].isin(ids[:: len(ids) // _MOST_PATHS + 1])]
    ways = [(way, of_user.get(user, UNCOUNTED)) for user, way in sample.groupby("track_id")]
    return sorted(ways, key=lambda each: each[1] != UNCOUNTED)
