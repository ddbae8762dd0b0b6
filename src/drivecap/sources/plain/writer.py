"""The writer of any log as a plain log, which makes a template for one's own."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.files import atomic, write_json, write_text
from drivecap.scene import Camera, LaneGraph, Poses, Scene, Tracks
from drivecap.scene.camera import LOOKING_AHEAD
from drivecap.scene.geometry import matrix_euler_angles
from drivecap.sources.conventions import INTRINSICS, SYNTHETIC_MARK
from drivecap.sources.plain.angles import ANGLES
from drivecap.sources.plain.columns import POSITION_COLUMNS
from drivecap.tables import write_parquet_parts

_DECIMALS = 5


def write_plain_log(scene: Scene, folder: Path | str, tables: Literal["csv", "parquet"] = "csv") -> None:
    """Write the poses, tracks, lanes and calibration of `scene` into `folder`, which is new or empty.

    Times are seconds from the start of the log, at 10 Hz, so a spreadsheet keeps them. Pictures are not
    copied.
    """
    folder = Path(folder)
    if scene.poses is None or scene.ego is None:
        raise InputError(f"{scene.log_id} has no poses, which a plain log needs.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; give a new one.")
    frames: dict[str, Iterable[pd.DataFrame]] = {}
    if scene.tracks is not None:
        frames["tracks"] = _track_rows(scene.tracks, scene.ego, scene.tracks_from_s)
    if scene.cameras:
        frames["calibration"] = [pd.DataFrame([_camera_row(*named) for named in scene.cameras.items()])]
    if scene.lanes is not None:
        features = ",\n".join(map(json.dumps, _features(scene.lanes)))
        write_text(
            folder / "lanes.geojson", f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n'
        )
    if scene.synthetic:
        write_json(folder / SYNTHETIC_MARK, {"synthetic": True})
    # The poses make the folder a log, so they come last.
    frames["poses"] = [_pose_rows(scene.poses, scene.ego)]
    write = _write_csv if tables == "csv" else write_parquet_parts
    for name, parts in frames.items():
        with atomic(folder / f"{name}.{tables}") as scratch:
            write(scratch, (part.round(_DECIMALS) for part in parts))


def _write_csv(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate(parts):
            part.to_csv(file, index=False, header=number == 0)


def _pose_rows(poses: Poses, ego: Tracks) -> pd.DataFrame:
    time_s = ego.time_s[ego.valid[0]]
    city_SE3_ego = poses.at(time_s)
    return pd.DataFrame(
        np.column_stack([time_s, city_SE3_ego.translation_m, matrix_euler_angles(city_SE3_ego.rotation)]),
        columns=["time_s", *POSITION_COLUMNS, *(f"{angle}_rad" for angle in ANGLES)],
    )


def _track_rows(tracks: Tracks, ego: Tracks, from_s: float) -> Iterator[pd.DataFrame]:
    """Yield the rows in order of time, a part of the log at a time."""
    parts = filter(len, (piece.to_frame().sort_values("time_s", kind="stable") for piece in tracks.pieces()))
    first = next(parts, ego.to_frame().head(0))
    if (first["time_s"].min() if len(first) else 0) != round(from_s, _DECIMALS):
        # Tracks are known from the first row on, and a row for the ego does nothing else.
        yield ego.to_frame().head(1).assign(time_s=from_s)
    yield first
    yield from parts


def _camera_row(name: str, camera: Camera) -> dict[str, Any]:
    mount = camera.ego_SE3_camera
    angles_deg = np.degrees(matrix_euler_angles(mount.rotation @ LOOKING_AHEAD.T))
    return {
        "camera": name,
        **{column: getattr(camera, column) for column in INTRINSICS},
        **dict(zip(POSITION_COLUMNS, mount.translation_m, strict=True)),
        **{f"{angle}_deg": value for angle, value in zip(ANGLES, angles_deg, strict=True)},
    }


def _features(lanes: LaneGraph) -> Iterator[dict[str, Any]]:
    ids = [*map(str, lanes.ids), None]  # the row -1 is no lane
    successors = defaultdict(list)
    for row, other in lanes.successions.tolist():
        successors[row].append(ids[other])
    for row in range(len(lanes)):
        yield _feature(
            "MultiLineString",
            [lanes.left[row], lanes.right[row]],
            id=ids[row],
            type=lanes.lane_types[row].lower(),
            in_junction=bool(lanes.in_junction[row]),
            left_mark=lanes.left_marks[row].lower(),
            right_mark=lanes.right_marks[row].lower(),
            left_neighbor=ids[lanes.left_neighbors[row]],
            right_neighbor=ids[lanes.right_neighbors[row]],
            successors=successors[row],
        )
    for name, outlines in (("crossing", lanes.crossings), ("drivable_area", lanes.drivable_areas)):
        for outline in outlines:
            if len(outline) > 2:
                yield _feature("Polygon", [np.vstack([outline, outline[:1]])], type=name)


def _feature(shape: str, lines: list[np.ndarray], **properties: Any) -> dict[str, Any]:
    geometry = {"type": shape, "coordinates": [line.round(_DECIMALS).tolist() for line in lines]}
    return {"type": "Feature", "properties": properties, "geometry": geometry}
