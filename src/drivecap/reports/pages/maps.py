"""Routes and events in Web Mercator, laid out for the template that draws them as SVG."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from drivecap.errors import InputError
from drivecap.library.contents import Contents
from drivecap.searching.coverage import Span

_TILE_PX = 256
_MOST_ZOOM = 18
_EQUATOR_M = 40_075_017
# Okabe and Ito's colors, which people with any kind of color blindness tell apart.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_OTHERS = "#7a8594"
_TILE_URL = re.compile(r"(https?://[\w.-]+(?::\d+)?)/\S*")


class Pin(NamedTuple):
    """An event or a moment on a map."""

    latitude: float
    longitude: float
    group: str
    words: str
    risk: float
    label: str = ""


@dataclass(frozen=True)
class Map:
    """What a map shows, in pixels."""

    routes: list[dict[str, Any]]
    pins: list[dict[str, Any]]
    colors: dict[str, str]  # of the groups that have their own
    tiles: list[dict[str, Any]]
    tile_server: str
    scale: tuple[float, str]
    corners: tuple[tuple[float, float], ...]  # the degrees at the top left and the bottom right
    world_px: float  # the length of the equator


def tile_server(tiles: str | None) -> str:
    """Return the server in a template of tiles' addresses, or nothing if there is no template."""
    if tiles is None:
        return ""
    match = _TILE_URL.fullmatch(tiles)
    if not (match and all(f"{{{name}}}" in tiles for name in "zxy")):
        raise InputError("Name tiles by an address such as https://HOST/{z}/{x}/{y}.png.")
    return match[1]


def map_of(
    contents: Contents,
    spans: Mapping[str, Sequence[Span]],
    groups: Mapping[str, str],
    pins: Sequence[Pin],
    tiles: str | None = None,
    size: tuple[int, int] = (1200, 640),
) -> Map | None:
    """Lay out those spans of the recordings' routes, and the pins, or return None if nothing has a place."""
    lines = [(each, line) for each, its in spans.items() for line in _lines(contents, each, its)]
    pinned = np.reshape([pin[:2] for pin in pins], (-1, 2))
    if not len(degrees := np.concatenate([pinned, *(line for _, line in lines)])):
        return None
    points, size_px = _mercator(degrees, degrees[0, 1]), np.array(size)
    low, high = points.min(axis=0), points.max(axis=0)
    world_px = min(0.85 * (size_px / np.maximum(high - low, 1e-12)).min(), _TILE_PX * 2**_MOST_ZOOM)
    corner_px = (low + high) / 2 * world_px - size_px / 2

    def to_px(places: np.ndarray) -> np.ndarray:
        return (_mercator(places, degrees[0, 1]) * world_px - corner_px).round(1)

    names = sorted({*(groups[each] for each, _ in lines), *(pin.group for pin in pins)})
    colors = dict(zip(names, _COLORS, strict=False)) if len(names) <= len(_COLORS) else _commonest(pins)
    routes = [
        {"points": _polyline(to_px(line)), "color": colors.get(groups[each], _OTHERS)}
        | {"name": contents.recordings[each].log_id}
        for each, line in lines
    ]
    placed = [
        pin._asdict() | {"x": x, "y": y, "color": colors.get(pin.group, _OTHERS)}
        for pin, (x, y) in zip(pins, to_px(pinned).tolist(), strict=True)
    ]
    first, last = (_degrees(each / world_px) for each in (corner_px, corner_px + size_px))
    meters_per_px = _EQUATOR_M * math.cos(math.radians(_degrees((low + high) / 2)[0])) / world_px
    return Map(
        routes,
        _with_label_places(placed),
        colors | ({"others": _OTHERS} if len(colors) < len(names) else {}),
        list(_tiles(tiles, world_px, corner_px, size_px)) if tiles else [],
        tile_server(tiles),
        _scale(meters_per_px),
        (first, last),
        world_px,
    )


def _lines(contents: Contents, recording_id: str, spans: Sequence[Span]) -> Iterator[np.ndarray]:
    """Yield the degrees along each part of a route that has a fix."""
    for start_s, end_s in spans if (route := contents.route(recording_id)) else ():
        assert route is not None
        degrees = route.at(np.linspace(start_s, end_s, int(end_s - start_s) + 2))
        parts = np.split(degrees, np.flatnonzero(np.diff(np.isnan(degrees[:, 0]))) + 1)
        yield from (part for part in parts if not np.isnan(part[0, 0]))


def _mercator(degrees: np.ndarray, near_longitude: float) -> np.ndarray:
    """Return points on a world whose side is 1, which goes on past the 180th meridian."""
    longitude_deg = (degrees[:, 1] - near_longitude + 180) % 360 - 180 + near_longitude
    north = np.arcsinh(np.tan(np.radians(degrees[:, 0].clip(-85, 85))))
    return np.column_stack([longitude_deg / 360 + 0.5, 0.5 - north / math.tau])


def _degrees(point: np.ndarray) -> tuple[float, float]:
    return math.degrees(math.atan(math.sinh((0.5 - point[1]) * math.tau))), point[0] % 1 * 360 - 180


def _commonest(pins: Sequence[Pin]) -> dict[str, str]:
    commonest = Counter(pin.group for pin in pins).most_common()
    return {name: color for (name, _), color in zip(commonest, _COLORS, strict=False)}


def _polyline(points_px: np.ndarray) -> str:
    is_new = np.append(True, np.diff(points_px // 2, axis=0).any(axis=1))
    return " ".join(f"{x:g},{y:g}" for x, y in (*points_px[is_new], points_px[-1]))


def _with_label_places(pins: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Move each label along a spiral until it covers no earlier one. A line then leads to its place."""
    taken: list[complex] = []
    for pin in (each for each in pins if each["label"]):
        spiral = (complex(pin["x"], pin["y"]) + 14 * step**0.5 * 1j ** (1.528 * step) for step in range(999))
        taken.append(next(it for it in spiral if all(abs(it - other) >= 25 for other in taken)))
        pin |= {"label_x": round(taken[-1].real, 1), "label_y": round(taken[-1].imag, 1)}
    return pins


def _scale(meters_per_px: float) -> tuple[float, str]:
    power_m = 10 ** math.floor(math.log10(200 * meters_per_px))
    length_m = max(step * power_m for step in (1, 2, 5) if step * power_m <= 200 * meters_per_px)
    words = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
    return round(length_m / meters_per_px, 1), words


def _tiles(
    template: str, world_px: float, corner_px: np.ndarray, size_px: np.ndarray
) -> Iterator[dict[str, Any]]:
    zoom = max(round(math.log2(world_px / _TILE_PX)), 0)
    side_px = world_px / 2**zoom
    first, last = ((each // side_px).astype(int) for each in (corner_px, corner_px + size_px))
    for x, y in product(range(first[0], last[0] + 1), range(max(first[1], 0), min(last[1] + 1, 2**zoom))):
        url = template.replace("{z}", str(zoom)).replace("{x}", str(x % 2**zoom)).replace("{y}", str(y))
        yield {"url": url, "x": x * side_px - corner_px[0], "y": y * side_px - corner_px[1], "side": side_px}
