"""The labels of a clip in the layout that FiftyOne reads as a `FiftyOneVideoLabelsDataset`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from drivecap.reports.export.road_users import with_boxes
from drivecap.scene import STEP_S
from drivecap.searching.moments import KnownEvent, Moment

Element = dict[str, Any]


def manifest(names: Sequence[str]) -> Element:
    """Return the dataset's list of clips, given the name that each one's two files share."""
    index = [{"data": f"data/{name}.mp4", "labels": f"labels/{name}.json"} for name in names]
    return {
        "type": "eta.core.datasets.labeled_datasets.LabeledVideoDataset",
        "description": "",
        "index": index,
    }


def video_labels(moment: Moment, times_s: np.ndarray, road_users: pd.DataFrame) -> Element:
    """Return a clip's caption, events and boxes. `times_s` are those of its frames, in the source."""
    boxed = with_boxes(road_users)
    numbers = {track_id: number for number, track_id in enumerate(boxed["track_id"].unique(), 1)}
    by_tick = {
        tick: [_box(row, numbers[row["track_id"]], moment) for row in rows.to_dict("records")]
        for tick, rows in boxed.groupby("tick")
    }
    frames = {
        str(frame): {"frame_number": frame, "objects": {"objects": by_tick[tick]}}
        for frame, tick in enumerate(np.rint(times_s / STEP_S).astype(int).tolist(), 1)
        if tick in by_tick
    }
    described = {"caption": moment.caption, "source": moment.source, "match": moment.match}
    return {
        "attrs": _attributes(described | {"source_start_s": f"{moment.start_s:g}"}),
        "events": {"events": [_event(each, times_s) for each in moment.events]},
        "frames": frames,
    }


def _box(row: Element, number: int, moment: Moment) -> Element:
    details = {name: row[name] for name in ("track_id", "color", "body", "speed_mps", "ahead_m", "left_m")}
    return {
        "type": "eta.core.objects.DetectedObject",
        "name": "road_users",
        "label": row["category"].lower(),
        "index": number,
        "bounding_box": {
            "top_left": {"x": round(row["left"], 4), "y": round(row["top"], 4)},
            "bottom_right": {"x": round(row["right"], 4), "y": round(row["bottom"], 4)},
        },
        "attrs": _attributes(details | {"is_asked_for": row["track_id"] in moment.track_ids}),
    }


def _event(event: KnownEvent, times_s: np.ndarray) -> Element:
    first, last = np.searchsorted(times_s, (event.start_s, event.end_s)).clip(0, len(times_s) - 1) + 1
    return {
        "type": "eta.core.events.VideoEvent",
        "name": "events",
        "label": event.kind,
        "support": {"ranges": f"{first}-{last}"},
        "attrs": _attributes(event.model_dump(exclude={"kind", "label_id"})),
    }


def _attributes(values: Element) -> Element:
    def typed(name: str, value: Any) -> Element:
        kind = (
            "Boolean" if isinstance(value, bool) else "Categorical" if isinstance(value, str) else "Numeric"
        )
        value = round(value, 2) if kind == "Numeric" else value
        return {"type": f"eta.core.data.{kind}Attribute", "name": name, "value": value}

    return {
        "attrs": [typed(name, value) for name, value in values.items() if pd.notna(value) and value != ""]
    }
