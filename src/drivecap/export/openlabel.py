"""Moments as ASAM OpenLABEL 1.0 actions."""

from collections.abc import Sequence
from typing import Any

from drivecap.query.moments import KnownEvent, Moment
from drivecap.scene import EGO

# OpenLABEL counts in frames. These are ticks of the scene's clock, not a video's own frames.
RATE_HZ = 10


def openlabel(moments: Sequence[Moment]) -> dict[str, Any]:
    """Return one source's document. Each event is an action, and so is each moment without one."""
    actions, relations, bounds = [], [], set[int]()
    objects: dict[str, dict[str, Any]] = {}

    def interval(start_s: float, end_s: float) -> list[dict[str, int]]:
        ticks = round(start_s * RATE_HZ), round(end_s * RATE_HZ)
        bounds.update(ticks)
        return [{"frame_start": ticks[0], "frame_end": ticks[1]}]

    for moment in (moment for moment in moments if not moment.events):
        data = {
            "text": [{"name": "caption", "val": moment.caption}],
            "num": [{"name": "score", "val": moment.score}],
        }
        actions.append(
            {"type": "moment", "frame_intervals": interval(moment.start_s, moment.end_s), "action_data": data}
        )
    for event in {e.model_dump_json(): e for moment in moments for e in moment.events}.values():
        if event.track_id:
            kind = "ego_vehicle" if event.track_id == EGO else event.category.lower()
            objects.setdefault(event.track_id, {"name": event.track_id, "type": kind})
            relations.append(
                {
                    "type": "isActorOf",
                    "rdf_subjects": [{"type": "object", "uid": str(list(objects).index(event.track_id))}],
                    "rdf_objects": [{"type": "action", "uid": str(len(actions))}],
                }
            )
        actions.append(
            {
                "type": event.kind,
                "frame_intervals": interval(event.start_s, event.end_s),
                "action_data": _data(event),
            }
        )
    return {
        "openlabel": {
            "metadata": {"schema_version": "1.0.0", "tagged_file": moments[0].path, "annotator": "drivecap"},
            "frame_intervals": [{"frame_start": min(bounds), "frame_end": max(bounds)}],
            "frames": {
                str(tick): {"frame_properties": {"timestamp": tick / RATE_HZ}} for tick in sorted(bounds)
            },
            "objects": {str(uid): element for uid, element in enumerate(objects.values())},
            "actions": _numbered(actions),
            "relations": _numbered(relations),
        }
    }


def _data(event: KnownEvent) -> dict[str, Any]:
    fields = {
        "text": ("sentence", "side", "verdict", "evidence"),
        "num": ("time_s", "distance_m", "ego_speed_mps", "min_ttc_s"),
    }
    return {
        group: [
            {"name": name, "val": getattr(event, name)}
            for name in names
            if getattr(event, name) not in (None, "")
        ]
        for group, names in fields.items()
    }


def _numbered(elements: list[dict[str, Any]]) -> dict[str, Any]:
    return {str(uid): {"name": f"{element['type']}_{uid}", **element} for uid, element in enumerate(elements)}
