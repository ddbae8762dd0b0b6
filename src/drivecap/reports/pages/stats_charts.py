"""The charts of the statistics page, as data URLs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from drivecap.reports.pages.pictures import chart_url
from drivecap.reports.stats.distributions import MEASURES, Distribution
from drivecap.reports.stats.exposure import KindRate
from drivecap.reports.stats.summary import CameraCounts
from drivecap.reports.stats.trip import Trip

_BLUE = "#3b7ddd"
_RED = "#c8372d"
_ROAD_USERS = ("car", "truck", "bus", "motorcycle", "cyclist", "pedestrian")
_DPI = 130


def kinds_chart(rates: list[KindRate]) -> str:
    """Return bars of the events of each kind that has any."""
    rates = [each for each in rates if each.events]
    figure, axes = _chart(7, 0.7 + 0.26 * len(rates))
    axes.bar_label(axes.barh(range(len(rates)), [each.events for each in rates], color=_BLUE), padding=3)
    axes.set_yticks(range(len(rates)), [each.kind for each in rates], parse_math=False)
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="events")
    return chart_url(figure, _DPI)


def distribution_chart(distribution: Distribution) -> str:
    """Return a histogram."""
    figure, axes = _chart(3.4, 2.4)
    measure = MEASURES[distribution.measure]
    edges = np.array(distribution.bin_edges) / measure.size
    axes.bar(
        edges[:-1], distribution.bin_counts, np.diff(edges), align="edge", color=_BLUE, edgecolor="white"
    )
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set(xlabel=measure.title, ylabel="events")
    return chart_url(figure, _DPI)


def camera_chart(counts: CameraCounts) -> str:
    """Return stacked bars of those who are first seen in each step of time."""
    figure, axes = _chart(5, 2.5)
    below = np.zeros(len(counts.starts_s))
    for name, arrived in counts.arrived.items():
        color = f"C{_ROAD_USERS.index(name)}" if name in _ROAD_USERS else "gray"
        axes.bar(counts.starts_s, arrived, 0.92 * counts.step_s, below, align="edge", color=color, label=name)
        below += arrived
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set(xlabel="time (s)", ylabel=f"first seen in {counts.step_s:g} s")
    if counts.arrived:
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
    return chart_url(figure, _DPI)


def route_chart(trip: Trip) -> str:
    """Return the route from above, colored by speed, with the riskiest moments numbered."""
    figure, axes = _chart(4.6, 3.6)
    path = trip.path
    x_m, y_m = (path[name] - path[name].iat[0] for name in ("x_m", "y_m"))
    axes.plot(x_m, y_m, color="lightgray", zorder=0)
    figure.colorbar(axes.scatter(x_m, y_m, 12, 3.6 * path["speed_mps"], vmin=0), label="km/h")
    axes.annotate("start", (0, 0), (4, 4), textcoords="offset points")
    _mark(axes, trip, x_m.to_numpy(), y_m.to_numpy())
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    return chart_url(figure, _DPI)


def speed_chart(trip: Trip) -> str:
    """Return the speed over time, with the riskiest moments numbered."""
    figure, axes = _chart(6.4, 3.6)
    time_s, speed_kmh = trip.path["time_s"].to_numpy(), 3.6 * trip.path["speed_mps"].to_numpy()
    axes.plot(time_s, speed_kmh, color=_BLUE)
    _mark(axes, trip, time_s, speed_kmh)
    axes.set(xlabel="time (s)", ylabel="speed (km/h)", ylim=(0, 1.15 * max(speed_kmh.max(), 1)))
    return chart_url(figure, _DPI)


def _mark(axes: Axes, trip: Trip, across: np.ndarray, up: np.ndarray) -> None:
    badge = {"boxstyle": "circle", "color": _RED}
    for number, moment in enumerate(trip.riskiest, 1):
        x, y = (float(np.interp(moment.time_s, trip.path["time_s"], values)) for values in (across, up))
        axes.annotate(str(number), (x, y), color="white", ha="center", va="center", size=8, bbox=badge)


def _chart(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
