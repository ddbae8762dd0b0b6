"""A moment as an ASAM OpenSCENARIO 1.2 file, in which the ego and those near it replay their paths."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scenariogeneration import xosc

from drivecap.errors import InputError
from drivecap.maneuvers.language.sentences import noun
from drivecap.maneuvers.series import runs
from drivecap.reports.export.opendrive import opendrive
from drivecap.scene import EGO, Scene, Tracks
from drivecap.scene.tracks import PEDESTRIANS, ROAD_USERS
from drivecap.searching.moments import Moment

_NEAR_M = 50.0
_MAP_REACH_M = 80.0
# An entity's origin is its rear axle, which lies this share of its length behind its center.
_AXLE_SHARE = 0.29
_CATEGORIES = {
    "truck": xosc.VehicleCategory.truck,
    "trailer": xosc.VehicleCategory.trailer,
    "bus": xosc.VehicleCategory.bus,
    "motorcycle": xosc.VehicleCategory.motorbike,
    "cyclist": xosc.VehicleCategory.bicycle,
}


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
    entities, start, act = xosc.Entities(), xosc.Init(), xosc.Act("replay", _at("begin", 0))
    for name, track in _named(ego, others):
        entities.add_scenario_object(name, _entity(name, track))
        act.add_maneuver_group(_replay(name, track, origin_m, start))
    board = xosc.StoryBoard(start, _at("end", ego.time_s[-1] - ego.time_s[0], "stop"))
    board.add_story(xosc.Story("recording").add_act(act))
    parameters = xosc.ParameterDeclarations()
    for name, value in (("start_s", ego.time_s[0]), ("origin_x_m", origin_m[0]), ("origin_y_m", origin_m[1])):
        parameters.add_parameter(xosc.Parameter(f"source_{name}", xosc.ParameterType.double, f"{value:.3f}"))
    roads = path.with_suffix(".xodr")
    opendrive(window.lanes, ego.center_m[0, :, :2], origin_m).write_xml(str(roads))
    title = _plain(f"{moment.source}: {moment.caption}")
    network = xosc.RoadNetwork(roads.name)
    scenario = xosc.Scenario(title, "drivecap", parameters, entities, board, network, xosc.Catalog(), 2)
    scenario.write_xml(str(path))


def _named(ego: Tracks, others: Tracks) -> Iterator[tuple[str, Tracks]]:
    yield "Ego", ego
    for row in np.flatnonzero((others.valid[:, 1:] & others.valid[:, :-1]).any(axis=1)).tolist():
        # Ids are the user's text, and a name that begins with $ would be read as a parameter.
        name = re.sub(r"[^\w-]", "_", others.ids[row], flags=re.ASCII)
        yield f"track_{name}" + (f"_{row}" if name != others.ids[row] else ""), others.select([row])


def _plain(text: str) -> str:
    return "".join(filter(str.isprintable, text)).lstrip("$")


def _axle_offset_m(track: Tracks) -> float:
    return 0.0 if track.categories[0] in PEDESTRIANS else round(_AXLE_SHARE * track.size_m[0, 0], 3)


def _entity(name: str, track: Tracks) -> xosc.Vehicle | xosc.Pedestrian:
    length_m, width_m, height_m = track.size_m[0].round(3).tolist()
    offset_m = _axle_offset_m(track)
    box = xosc.BoundingBox(width_m, length_m, height_m, offset_m, 0, height_m / 2)
    if track.categories[0] in PEDESTRIANS:
        return xosc.Pedestrian(name, 75, xosc.PedestrianCategory.pedestrian, box)
    category = xosc.VehicleCategory.car if track.ids[0] == EGO else _CATEGORIES.get(noun(track.categories[0]))
    front, rear = (
        xosc.Axle(turn_rad, 0.7, 0.85 * width_m, x_m, 0.35) for turn_rad, x_m in ((0.6, 2 * offset_m), (0, 0))
    )
    return xosc.Vehicle(name, category or xosc.VehicleCategory.car, box, front, rear, 70, 10, 10)


def _replay(name: str, track: Tracks, origin_m: np.ndarray, start: xosc.Init) -> xosc.ManeuverGroup:
    """Return the events by which a road user appears, follows its path and leaves."""
    time_s = (track.time_s - track.time_s[0]).round(2).tolist()
    heading_rad = track.heading_rad[0]
    axle_m = (track.center_m[0, :, :2] - origin_m) @ (1, 1j) - _axle_offset_m(track) * np.exp(
        1j * heading_rad
    )
    places = [
        xosc.WorldPosition(round(point.real, 3), round(point.imag, 3), 0, round(heading, 4))
        for point, heading in zip(axle_m.tolist(), heading_rad.tolist(), strict=True)
    ]
    maneuver = xosc.Maneuver(f"{name}_replay")

    def add(what: str, tick: int, *actions: object) -> None:
        event = xosc.Event(f"{name}_{what}_{tick}", xosc.Priority.parallel)
        for number, action in enumerate(actions):
            event.add_action(f"{name}_{what}_{tick}_{number}", action)
        maneuver.add_event(event.add_trigger(_at(f"{name}_{what}_{tick}_time", time_s[tick])))

    for first, stop in ((first, stop) for first, stop in runs(track.valid[0]) if stop - first > 1):
        path = xosc.Trajectory(f"{name}_path_{first}", False)
        path.add_shape(xosc.Polyline(time_s[first:stop], places[first:stop]))
        follow = xosc.FollowTrajectoryAction(
            path, xosc.FollowingMode.position, xosc.ReferenceContext.absolute, 1, 0
        )
        if first:
            add("enters", first, xosc.AddEntityAction(name, places[first]), follow)
        else:
            start.add_init_action(name, xosc.TeleportAction(places[0]))
            add("drives", first, follow)
        if stop < len(time_s):
            add("leaves", stop, xosc.DeleteEntityAction(name))
    return xosc.ManeuverGroup(f"{name}_group").add_actor(name).add_maneuver(maneuver)


def _at(name: str, time_s: float, point: str = "start") -> xosc.ValueTrigger:
    condition = xosc.SimulationTimeCondition(round(float(time_s), 2), xosc.Rule.greaterOrEqual)
    return xosc.ValueTrigger(name, 0, xosc.ConditionEdge.none, condition, point)
