"""A moment as an ASAM OpenSCENARIO file, in which the ego and those near it replay their paths.

It is of version 1.0, the only one that CARLA's ScenarioRunner takes.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import jinja2
import numpy as np

from drivecap.errors import InputError
from drivecap.maneuvers.language.sentences import noun
from drivecap.maneuvers.series import runs
from drivecap.reports.export.opendrive import roads_of
from drivecap.scene import Scene, Tracks
from drivecap.scene.tracks import PEDESTRIANS, ROAD_USERS
from drivecap.searching.moments import Moment

_NEAR_M = 50.0
_MAP_REACH_M = 80.0
# An entity's origin is its rear axle, which lies this share of its length behind its center.
_AXLE_SHARE = 0.29
_CATEGORIES = {
    "truck": "truck",
    "trailer": "trailer",
    "bus": "bus",
    "motorcycle": "motorbike",
    "cyclist": "bicycle",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)


class _Pose(NamedTuple):
    x_m: float
    y_m: float
    heading_rad: float


class _Entity(NamedTuple):
    name: str
    category: str
    size_m: list[float]
    axle_offset_m: float
    poses: list[_Pose]  # of the rear axle, at every tick
    spans: list[tuple[int, int]]  # the ticks at which it appears and is gone


def write_scenario(scene: Scene, moment: Moment, path: Path) -> None:
    """Write the .xosc file at `path`, and beside it the .xodr file of its roads.

    Time 0 is the moment's start, and the ego is then at the origin. Heights are dropped.
    """
    if scene.ego is None or scene.tracks is None:
        raise InputError("it has no measured tracks, and places that are read from video are too rough")
    window = scene.window(moment.start_s, moment.end_s, _MAP_REACH_M)
    ego, tracks = window.ego, window.tracks
    assert ego is not None and tracks is not None
    if len(ego.time_s) < 2 or not ego.valid.all():
        raise InputError("the ego's poses do not cover it")
    origin_m = ego.center_m[0, 0, :2]
    is_near = (np.linalg.norm((tracks.center_m - ego.center_m)[..., :2], axis=2) <= _NEAR_M) & tracks.valid
    is_wanted = is_near.any(axis=1) & np.isin(tracks.categories, list(ROAD_USERS))
    others = tracks.select(np.flatnonzero(is_wanted | np.isin(tracks.ids, moment.track_ids)))
    roads = path.with_suffix(".xodr")
    _write_xml(roads, "roads.xodr", roads=roads_of(window.lanes, ego.center_m[0, :, :2], origin_m))
    _write_xml(
        path,
        "scenario.xosc",
        title="".join(filter(str.isprintable, f"{moment.source}: {moment.caption}")),
        source={"start_s": ego.time_s[0], "origin_x_m": origin_m[0], "origin_y_m": origin_m[1]},
        roads_file=roads.name,
        times_s=(ego.time_s - ego.time_s[0]).round(2).tolist(),
        entities=[_entity(name, track, origin_m) for name, track in _named(ego, others)],
    )


def _write_xml(path: Path, template: str, **values: Any) -> None:
    root = ElementTree.fromstring(_TEMPLATES.get_template(template).render(values, now=datetime.now()))
    ElementTree.indent(root, "    ")
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _named(ego: Tracks, others: Tracks) -> Iterator[tuple[str, Tracks]]:
    yield "Ego", ego
    for row in np.flatnonzero((others.valid[:, 1:] & others.valid[:, :-1]).any(axis=1)).tolist():
        # Ids are the user's text, and a name that begins with $ would be read as a parameter.
        name = re.sub(r"[^\w-]", "_", others.ids[row], flags=re.ASCII)
        yield f"track_{name}" + (f"_{row}" if name != others.ids[row] else ""), others.select([row])


def _entity(name: str, track: Tracks, origin_m: np.ndarray) -> _Entity:
    is_on_foot = track.categories[0] in PEDESTRIANS
    category = "pedestrian" if is_on_foot else _CATEGORIES.get(noun(track.categories[0]), "car")
    offset_m = 0.0 if is_on_foot else round(_AXLE_SHARE * track.size_m[0, 0], 3)
    heading_rad = track.heading_rad[0]
    axle_m = (track.center_m[0, :, :2] - origin_m) @ (1, 1j) - offset_m * np.exp(1j * heading_rad)
    poses = list(map(_Pose, axle_m.real.round(3), axle_m.imag.round(3), heading_rad.round(4)))
    spans = [(first, stop) for first, stop in runs(track.valid[0]) if stop - first > 1]
    return _Entity(name, category, track.size_m[0].round(3).tolist(), offset_m, poses, spans)
