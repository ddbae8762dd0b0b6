"""The table of road users that `drivecap tracks` writes, its counts over time, and the footage with boxes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.captions.clips.windows import camera_view
from drivecap.errors import InputError
from drivecap.library.perceived_tracks import perceived_rows
from drivecap.library.tracks import track_parts
from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.estimates import VIDEO
from drivecap.maneuvers.roadside.detector import examine_street
from drivecap.maneuvers.roadside.zones import LINE_CROSSING
from drivecap.rendering.stand_ins import WithStandIns
from drivecap.rendering.tracks import with_boxes
from drivecap.scene import EGO, STEP_S, Scene, Tracks
from drivecap.scene.directions import ways_over
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import clock
from drivecap.scene.visibility import boxes_in_view
from drivecap.searching.index.previews import without_gaps
from drivecap.sources.video.writer import comment_of, write_mp4
from drivecap.tables import Schema, joined

TRACK_FILE_COLUMNS = {
    **dict.fromkeys(("source", "track_id", "category"), "str"),
    **dict.fromkeys(
        ("time_s", *EDGES, "ahead_m", "left_m", "distance_m", "x_m", "y_m", "speed_mps"), "float64"
    ),
    **dict.fromkeys(("color", "body", "direction", "state", "evidence"), "str"),
    "confidence": "float64",
    "detector": "str",
}
COUNT_COLUMNS = {
    "source": "str",
    "start_s": "float64",
    "end_s": "float64",
    "category": "str",
    "arrived": "int64",  # those that are first seen in the stretch, so these add up to all
    "present": "int64",  # those that are seen at any time in it
}
CROSSED = "crossed "  # The column for each line and direction begins so.
_VIDEO_SIDE_PX = 1280
_VIDEO_COMMENT = "drivecap tracks"


def track_table(scene: Scene) -> pd.DataFrame:
    """Return a row of TRACK_FILE_COLUMNS for each road user but the ego, at each tick of its track."""
    if scene.perception:
        rows = perceived_rows(scene).assign(evidence=VIDEO)
        rows = rows[rows["track_id"] != EGO]
    elif scene.tracks is not None:
        rows = pd.concat(annotated_parts(scene, scene.tracks)).assign(evidence="tracks")
    else:
        raise InputError("it has no tracks, and none were read from footage")
    rows = rows.reindex(columns=list(TRACK_FILE_COLUMNS)).assign(source=scene.log_id)
    rows["distance_m"] = np.hypot(rows["ahead_m"], rows["left_m"])
    rows = joined([rows], TRACK_FILE_COLUMNS)
    digits = dict.fromkeys(TRACK_FILE_COLUMNS, 2) | dict.fromkeys(EDGES, 4)
    return rows.round(digits).fillna(dict.fromkeys(rows.select_dtypes("str"), ""))


def crossings_by_way(scene: Scene, settings: DetectionSettings) -> dict[str, pd.DataFrame]:
    """Return the crossings of each of a scene's lines in each direction, by the name of their column."""
    seen = scene.perception
    if not (seen and (lines := [place for place in seen.places if not place.is_zone])):
        return {}
    events = examine_street(scene.log_id, seen, settings).events
    events = events[events["kind"] == LINE_CROSSING.name]
    return {
        f"{CROSSED}{line.name}: {way.words}": events[
            (events["marking"] == line.name) & (events["side"] == side)
        ]
        for line in lines
        for side, way in ways_over(line, seen.aspect).items()
    }


def counts_over_time(
    rows: pd.DataFrame, duration_s: float, every_s: float, crossings: Mapping[str, pd.DataFrame] = {}
) -> pd.DataFrame:
    """Return a row of COUNT_COLUMNS for each stretch and category of one source's `track_table`.

    Each of its `crossings_by_way` adds a column.
    """
    starts_s = np.arange(0, max(duration_s, STEP_S), every_s).round(3)

    def in_stretches(timed: pd.DataFrame) -> pd.DataFrame:
        return timed.assign(
            start_s=starts_s[(np.searchsorted(starts_s, timed["time_s"], "right") - 1).clip(0)]
        )

    seen = in_stretches(rows).drop_duplicates(["track_id", "start_s"]).sort_values("start_s", kind="stable")
    seen = seen.assign(arrived=~seen["track_id"].duplicated(), present=True)
    keys = ["source", "start_s", "category"]
    every = pd.MultiIndex.from_product(
        [rows["source"].unique(), starts_s, sorted(set(rows["category"]))], names=keys
    )
    counts = seen.groupby(keys)[["arrived", "present"]].sum().reindex(every, fill_value=0).reset_index()
    counts["end_s"] = np.minimum(counts["start_s"] + every_s, duration_s)
    crossed = {
        name: in_stretches(events).value_counts(keys[1:]).reindex(every.droplevel(0), fill_value=0).to_numpy()
        for name, events in crossings.items()
    }
    counts = pd.concat([counts, pd.DataFrame(crossed, counts.index)], axis=1)
    return joined([counts], count_columns([counts]))


def count_columns(counts: Sequence[pd.DataFrame]) -> Schema:
    """Return the columns of several sources' counts. One that lacks a line has no number there."""
    return COUNT_COLUMNS | {name: "Int64" for each in counts for name in each if name not in COUNT_COLUMNS}


def write_track_video(path: Path, scene: Scene, rows: pd.DataFrame) -> None:
    """Write the front camera's footage with the boxes of the scene's `track_table`."""
    if not (scene.perception or FRONT in scene.cameras):
        raise InputError("it has no calibration of its front camera, so its tracks cannot be drawn")
    footage = WithStandIns(scene, *camera_view(scene, FRONT))
    by_tick = rows.groupby(np.rint(rows["time_s"] / STEP_S).astype(int)).indices
    places = scene.perception.places if scene.perception else ()
    pictures = (
        with_boxes(picture, rows.iloc[by_tick.get(tick, [])], places)
        for tick, picture in enumerate(
            without_gaps(footage, clock(scene.duration_s).tolist(), _VIDEO_SIDE_PX)
        )
    )
    write_mp4(path, pictures, round(1 / STEP_S), comment=_VIDEO_COMMENT)


def is_track_video(path: Path) -> bool:
    """Tell whether `write_track_video` wrote a file."""
    return comment_of(path) == _VIDEO_COMMENT


def annotated_parts(scene: Scene, tracks: Tracks) -> Iterator[pd.DataFrame]:
    """Yield a log's own tracks, with their places from the ego, and boxes if it has a calibration."""
    camera = scene.cameras.get(FRONT)
    for rows in track_parts(tracks):
        if scene.ego is not None:
            ticks = np.searchsorted(scene.ego.time_s, rows["time_s"] - STEP_S / 2)
            ego_m = np.where(scene.ego.valid[0, ticks], scene.ego.center_m[0, ticks, :2] @ (1, 1j), np.nan)
            apart_m = (rows[["x_m", "y_m"]].to_numpy() @ (1, 1j) - ego_m) * np.exp(
                -1j * scene.ego.heading_rad[0, ticks]
            )
            rows = rows.assign(ahead_m=apart_m.real, left_m=apart_m.imag)
        if camera and scene.poses and len(rows):
            window = tracks.window(rows["time_s"].min(), rows["time_s"].max())
            boxes = pd.concat(
                boxes_in_view(window, scene.poses, camera, time_s).assign(time_s=time_s)
                for time_s in rows["time_s"].unique()
            )
            rows = rows.merge(
                boxes.astype({"track_id": rows["track_id"].dtype}), "left", ["track_id", "time_s"]
            )
        yield rows
