"""Scores of maneuvers from video alone against video_events.csv, as filmed and mirrored."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from PIL import ImageOps

from benchmarks.perception.bench import Bench, Row

_TOLERANCE_S = 1.0
_NEVER_FALSELY = ("lane_change", "cut_in", "turn")
_MIRRORED = {"left": "right", "right": "left", "": ""}


def score_events(bench: Bench) -> Iterator[Row]:
    """Yield a row for each clear label, and for each clip that has no lane change, cut-in or turn."""
    if not (path := bench.data / "video_events.csv").is_file():
        return
    labels = pd.read_csv(path).query("clear == 1")
    quiet = [*bench.data.glob("dashcam/none_*.mp4"), *bench.data.glob("video/dashcam/*.mp4")]
    for video, row in bench.among({*(bench.data / name for name in labels["file"]), *quiet}):
        events = bench.events(video)
        mirrored = bench.events(video, lambda _, picture: ImageOps.mirror(picture))
        mirrored = mirrored.assign(side=mirrored["side"].map(_MIRRORED))
        views = {"right": events, "mirrored": mirrored}
        if video in quiet:
            yield (
                row
                | {"labelled": "none"}
                | {name: not each["kind"].isin(_NEVER_FALSELY).any() for name, each in views.items()}
            )
        for label in labels[labels["file"] == video.relative_to(bench.data).as_posix()].itertuples():
            yield (
                row | {"labelled": label.event} | {name: _holds(each, label) for name, each in views.items()}
            )


def _holds(events: pd.DataFrame, label: Any) -> bool:
    """Tell whether an event fits a label such as ego_lane_change_left or cut_in_from_right."""
    names = (events["kind"] + "_" + events["side"]).str.rstrip("_")
    is_named = names == label.event.removeprefix("ego_").replace("_from_", "_")
    return bool(
        (is_named & events["time_s"].between(label.start_s - _TOLERANCE_S, label.end_s + _TOLERANCE_S)).any()
    )
