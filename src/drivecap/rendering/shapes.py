"""Low-polygon models of road users and scenery, each filling the unit cube around the origin.

x points forward, y left and z up. Faces are listed in the order in which to paint them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

PAINT, GLASS, RUBBER, TAIL_LAMP, HEAD_LAMP, PLATE, BARK, SKIN = range(8)
_Face = tuple[np.ndarray, int]  # four corners, counterclockwise seen from outside; a material
_Range = tuple[float, float]


@dataclass(frozen=True)
class Mesh:
    """The F four-cornered faces of a model, and the material of each."""

    corners: np.ndarray  # (F, 4, 3)
    materials: np.ndarray  # (F,)


def _block(
    x: _Range, y: _Range, z: _Range, material: int, top_x: _Range | None = None, top_y: _Range | None = None
) -> dict[str, _Face]:
    """Return a box whose top may be smaller than its base. Each side starts at its lower left corner."""

    def ring(along: _Range, across: _Range, height: float) -> list[tuple[float, float, float]]:
        return [(along[i], across[j], height) for i, j in ((0, 1), (0, 0), (1, 0), (1, 1))]

    low, high = ring(x, y, z[0]), ring(top_x or x, top_y or y, z[1])
    faces = {
        name: (np.array([low[i], low[(i + 1) % 4], high[(i + 1) % 4], high[i]]), material)
        for i, name in enumerate(("rear", "right", "front", "left"))
    }
    return faces | {"top": (np.array(high), material)}


def _patch(face: _Face, across: _Range, up: _Range, material: int) -> _Face:
    """Return a part of `face`, given in shares of its width and height."""
    a, b, c, d = face[0]
    shares = ((across[0], up[0]), (across[1], up[0]), (across[1], up[1]), (across[0], up[1]))
    return np.array([(1 - v) * (a + u * (b - a)) + v * (d + u * (c - d)) for u, v in shares]), material


def _panes(face: _Face, count: int, up: _Range, span: _Range = (0.05, 0.95)) -> list[_Face]:
    edges = np.linspace(*span, count + 1)
    gap = (edges[1] - edges[0]) * 0.05
    return [_patch(face, (edges[i] + gap, edges[i + 1] - gap), up, GLASS) for i in range(count)]


def _wheels(axles: Sequence[float], length: float, height: float) -> list[_Face]:
    return [
        face
        for x in axles
        for y in ((-0.49, -0.33), (0.33, 0.49))
        for face in _block((x - length / 2, x + length / 2), y, (-0.5, height - 0.5), RUBBER).values()
    ]


def _trim(body: dict[str, _Face], lamps_up: _Range, bumper_up: float) -> list[_Face]:
    faces = []
    for end, lamp in (("rear", TAIL_LAMP), ("front", HEAD_LAMP)):
        faces += [_patch(body[end], across, lamps_up, lamp) for across in ((0.03, 0.2), (0.8, 0.97))]
        faces.append(_patch(body[end], (0, 1), (0, bumper_up), RUBBER))
        faces.append(_patch(body[end], (0.4, 0.6), (bumper_up * 1.5, bumper_up * 2.6), PLATE))
    return faces


def _car(waist: float, cabin_x: _Range, roof_x: _Range) -> list[_Face]:
    body = _block((-0.5, 0.5), (-0.5, 0.5), (-0.36, waist), PAINT, (-0.485, 0.47), (-0.48, 0.48))
    cabin = _block(cabin_x, (-0.47, 0.47), (waist, 0.5), PAINT, roof_x, (-0.36, 0.36))
    windows = [_panes(cabin[side], count, (0.12, 0.85)) for side, count in _CAR_WINDOWS.items()]
    return [
        *_wheels((-0.3, 0.31), 0.15, 0.3),
        *body.values(),
        *_trim(body, (0.62, 0.85), 0.17),
        *cabin.values(),
        *(pane for panes in windows for pane in panes),
    ]


_CAR_WINDOWS = {"rear": 1, "front": 1, "left": 2, "right": 2}


def _coach(side_windows: int, window_span: _Range, rear_windows: int, nose: float) -> list[_Face]:
    body = _block((-0.5, 0.5), (-0.5, 0.5), (-0.39, 0.5), PAINT, (-0.49, nose), (-0.46, 0.46))
    return [
        *_wheels((-0.3, 0.32), 0.11, 0.25),
        *body.values(),
        *_trim(body, (0.2, 0.33), 0.08),
        *_panes(body["rear"], rear_windows, (0.6, 0.88)),
        *_panes(body["front"], 1, (0.5, 0.92)),
        *_panes(body["right"], side_windows, (0.55, 0.88), window_span),
        *_panes(body["left"], side_windows, (0.55, 0.88), (1 - window_span[1], 1 - window_span[0])),
    ]


def _truck() -> list[_Face]:
    cab = _block((0.27, 0.5), (-0.45, 0.45), (-0.36, 0.2), PAINT, (0.27, 0.46))
    box = _block((-0.5, 0.26), (-0.5, 0.5), (-0.28, 0.5), PAINT)
    return [
        *_wheels((-0.3, 0.37), 0.13, 0.26),
        *_block((-0.5, 0.3), (-0.42, 0.42), (-0.37, -0.28), RUBBER).values(),
        *(face for name, face in cab.items() if name != "front"),
        *(pane for side in ("left", "right") for pane in _panes(cab[side], 1, (0.55, 0.9))),
        *box.values(),
        _patch(box["rear"], (0.49, 0.51), (0.03, 0.97), RUBBER),
        *(_patch(box["rear"], across, (0.02, 0.1), TAIL_LAMP) for across in ((0.03, 0.2), (0.8, 0.97))),
        cab["front"],
        *_panes(cab["front"], 1, (0.55, 0.92)),
        *(_patch(cab["front"], across, (0.15, 0.28), HEAD_LAMP) for across in ((0.03, 0.2), (0.8, 0.97))),
    ]


def _figure(lower: dict[str, _Face]) -> list[_Face]:
    torso = _block((-0.2, 0.2), (-0.42, 0.42), (0.0, 0.35), PAINT)
    head = _block((-0.12, 0.12), (-0.17, 0.17), (0.36, 0.5), SKIN)
    return [*lower.values(), *torso.values(), *head.values()]


def _tree() -> list[_Face]:
    narrow = (-0.22, 0.22)
    wide = (-0.5, 0.5)
    return [
        *_block((-0.05, 0.05), (-0.05, 0.05), (-0.5, -0.15), BARK).values(),
        *_block(narrow, narrow, (-0.2, 0.05), PAINT, wide, wide).values(),
        *_block(wide, wide, (0.05, 0.5), PAINT, (-0.12, 0.12), (-0.12, 0.12)).values(),
    ]


def _building() -> list[_Face]:
    walls = _block((-0.5, 0.5), (-0.5, 0.5), (-0.5, 0.5), PAINT)
    windows = [
        _patch(walls[side], (u, u + 0.16), (v, v + 0.16), GLASS)
        for side in ("rear", "left", "right")
        for u in (0.12, 0.42, 0.72)
        for v in (0.15, 0.43, 0.71)
    ]
    return [*walls.values(), *windows]


_BUILDERS = {
    "sedan": lambda: _car(0.12, (-0.36, 0.24), (-0.22, 0.08)),
    "suv": lambda: _car(0.08, (-0.48, 0.24), (-0.44, 0.1)),
    "van": lambda: _coach(1, (0.62, 0.88), 2, 0.33),
    "bus": lambda: _coach(7, (0.04, 0.96), 1, 0.49),
    "truck": _truck,
    "pedestrian": lambda: _figure(_block((-0.17, 0.17), (-0.3, 0.3), (-0.5, 0.0), RUBBER)),
    "rider": lambda: _figure(_block((-0.5, 0.5), (-0.15, 0.15), (-0.5, 0.0), RUBBER, (-0.35, 0.35))),
    "block": lambda: list(_block((-0.5, 0.5), (-0.5, 0.5), (-0.5, 0.5), PAINT).values()),
    "tree": _tree,
    "building": _building,
}
_BY_CATEGORY = {
    "REGULAR_VEHICLE": "sedan",
    "LARGE_VEHICLE": "van",
    **dict.fromkeys(("BUS", "SCHOOL_BUS", "ARTICULATED_BUS"), "bus"),
    **dict.fromkeys(("TRUCK", "BOX_TRUCK", "TRUCK_CAB"), "truck"),
    **dict.fromkeys(("PEDESTRIAN", "OFFICIAL_SIGNALER"), "pedestrian"),
    **dict.fromkeys(("BICYCLIST", "MOTORCYCLIST", "WHEELED_RIDER"), "rider"),
}


@cache
def shape(name: str) -> Mesh:
    """Return the model with this name, such as `sedan` or `tree`."""
    corners, materials = zip(*_BUILDERS[name](), strict=True)
    return Mesh(np.array(corners), np.array(materials))


def shape_name(category: str) -> str:
    """Return the name of the model that stands for a category of road user."""
    return _BY_CATEGORY.get(category, "block")
