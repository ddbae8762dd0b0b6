"""Moments as ASAM OpenLABEL 1.0: actions, the road users' boxes, and frames that name both."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from drivecap.scene import EGO
from drivecap.scene.perception import EDGES
from drivecap.searching.moments import KnownEvent, Moment

# OpenLABEL counts in frames. These are ticks of the scene's clock, not a video's own frames.
RATE_HZ = 10
_WORLD = "world"
_STREAM = "front_camera"
_CUBOID = ("x_m", "y_m", "z_m", "heading_rad", "length_m", "width_m", "height_m")
_EVENT_FIELDS = {
    "text": ("sentence", "side", "verdict", "evidence"),
    "num": (
        "time_s",
        "distance_m",
        "ego_speed_mps",
        "actor_speed_mps",
        "gap_m",
        "headway_s",
        "min_ttc_s",
        "risk",
    ),
}

Element = dict[str, Any]


def openlabel(
    moments: Sequence[Moment], road_users: pd.DataFrame, size_px: tuple[int, int] | None, tagged_file: str
) -> Element:
    """Return one source's document. Each event is an action, and so is each moment without one.

    `road_users` are from `road_users_between`, and `size_px` is that of their boxes' pictures.
    """
    events = {event.model_dump_json(): event for moment in moments for event in moment.events}.values()
    plain = [moment for moment in moments if not moment.events]
    actions = [_moment_action(each) for each in plain] + [_event_action(each) for each in events]
    objects = {each.track_id: _object(each.track_id, each.category) for each in events if each.track_id}
    for track_id, its in road_users.groupby("track_id", sort=False):
        objects[track_id] = _object(track_id, its["category"].iat[0]) | {
            "frame_intervals": _intervals(its["tick"])
        }
    uids = {track_id: str(uid) for uid, track_id in enumerate(objects)}
    relations = [
        {
            "type": "isActorOf",
            "rdf_subjects": [{"type": "object", "uid": uids[event.track_id]}],
            "rdf_objects": [{"type": "action", "uid": str(uid)}],
        }
        for uid, event in enumerate(events, len(plain))
        if event.track_id
    ]
    frames: dict[int, Element] = defaultdict(lambda: defaultdict(dict))
    for uid, action in enumerate(actions):
        (interval,) = action["frame_intervals"]
        for tick in range(interval["frame_start"], interval["frame_end"] + 1):
            frames[tick]["actions"][str(uid)] = {}
    for row in road_users.to_dict("records"):
        frames[row["tick"]]["objects"][uids[row["track_id"]]] = {"object_data": _boxes(row, size_px)}
    stream = (
        {"type": "camera", "description": "Boxes are in pixels of {} by {}.".format(*size_px)}
        if size_px
        else {}
    )
    return {
        "openlabel": {
            "metadata": {"schema_version": "1.0.0", "tagged_file": tagged_file, "annotator": "drivecap"},
            "coordinate_systems": {_WORLD: {"type": "scene_cs", "parent": "", "children": []}},
            **({"streams": {_STREAM: stream}} if stream else {}),
            "frame_intervals": _intervals(pd.Series(list(frames))),
            "frames": {
                str(tick): {"frame_properties": {"timestamp": tick / RATE_HZ}, **frames[tick]}
                for tick in sorted(frames)
            },
            "objects": {uids[track_id]: element for track_id, element in objects.items()},
            "actions": _numbered(actions),
            "relations": _numbered(relations),
        }
    }


def _moment_action(moment: Moment) -> Element:
    data = {
        "text": [{"name": "caption", "val": moment.caption}],
        "num": [{"name": "score", "val": moment.score}],
    }
    return {"type": "moment", "frame_intervals": _span(moment.start_s, moment.end_s), "action_data": data}


def _event_action(event: KnownEvent) -> Element:
    return {
        "type": event.kind,
        "frame_intervals": _span(event.start_s, event.end_s),
        "action_data": _data(event),
    }


def _object(track_id: str, category: str) -> Element:
    return {"name": track_id, "type": "ego_vehicle" if track_id == EGO else category.lower()}


def _span(start_s: float, end_s: float) -> list[dict[str, int]]:
    return [{"frame_start": round(start_s * RATE_HZ), "frame_end": round(end_s * RATE_HZ)}]


def _intervals(ticks: pd.Series) -> list[dict[str, int]]:
    ticks = ticks.drop_duplicates().sort_values()
    runs = ticks.groupby((ticks.diff() != 1).cumsum().to_numpy())
    return [{"frame_start": int(run.iat[0]), "frame_end": int(run.iat[-1])} for _, run in runs]


def _boxes(row: Element, size_px: tuple[int, int] | None) -> Element:
    data: Element = {}
    left, top, right, bottom = (row[edge] for edge in EDGES)
    if size_px and pd.notna(left):
        shares = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
        values = [round(share * side_px, 1) for share, side_px in zip(shares, size_px * 2, strict=True)]
        data["bbox"] = [
            {"name": "box", "val": values, "attributes": {"text": [{"name": "stream", "val": _STREAM}]}}
        ]
    x_m, y_m, z_m, heading_rad, *size_m = (round(row[name], 3) for name in _CUBOID)
    if pd.notna([x_m, y_m, z_m, heading_rad, *size_m]).all():
        values = [x_m, y_m, z_m, 0, 0, heading_rad, *size_m]
        data["cuboid"] = [{"name": "cuboid", "val": values, "coordinate_system": _WORLD}]
    return data


def _data(event: KnownEvent) -> dict[str, Any]:
    return {
        group: [
            {"name": name, "val": getattr(event, name)}
            for name in names
            if getattr(event, name) not in (None, "")
        ]
        for group, names in _EVENT_FIELDS.items()
    }


def _numbered(elements: list[dict[str, Any]]) -> dict[str, Any]:
    return {str(uid): {"name": f"{element['type']}_{uid}", **element} for uid, element in enumerate(elements)}
