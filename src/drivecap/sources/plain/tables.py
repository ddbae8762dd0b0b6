"""The plain source's tables of poses and tracks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.scene import EGO, STEP_S, Poses, Tracks, TrackSamples
from drivecap.scene.geometry import euler_quaternion, forward_axis
from drivecap.scene.tracks import EGO_SIZE_M, typical_size_m
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M, SIZE
from drivecap.sources.limits import check_track_count
from drivecap.sources.plain.angles import ANGLE_COLUMNS, read_angles
from drivecap.sources.plain.categories import read_categories
from drivecap.sources.plain.motion import Samples
from drivecap.sources.tables import Table, read_table

POSITION_COLUMNS = {
    f"{axis}_m": (axis, f"t{axis}_m", f"position_{axis}", f"pos_{axis}") for axis in ("x", "y", "z")
}
_TIME_UNITS_S = {"time_s": 1.0, "time_ms": 1e-3, "time_us": 1e-6, "time_ns": 1e-9}
_COLUMNS = {
    "time_s": ("timestamp_s", "time_sec", "seconds", "time", "timestamp", "t"),
    **{f"time_{unit}": (f"timestamp_{unit}",) for unit in ("ms", "us", "ns")},
    **POSITION_COLUMNS,
    **{f"center_{axis}_m": (f"center_{axis}", f"centre_{axis}_m", f"centre_{axis}") for axis in ("x", "y")},
    "forward_m": ("forward",),
    "left_m": ("left",),
    **ANGLE_COLUMNS,
    "track_id": ("track_uuid", "track", "object_id", "id"),
    "category": ("object_type", "class", "type", "label"),
    **{name: (name.removesuffix("_m"),) for name in SIZE},
}
_SAME_PLACE_M = 0.25
_LARGEST_SIZE_M = 200


@dataclass(frozen=True)
class TimedTable:
    """Holds the rows of a table that have a time, with those times in seconds."""

    table: Table
    time_column: str
    time_s: np.ndarray  # on the file's own clock


def read_timed_table(path: Path, required: Sequence[str] = ()) -> TimedTable:
    """Read a table of poses or tracks, and drop the rows that have no time."""
    table = read_table(path, _COLUMNS, required)
    # A header that names its unit outranks a bare `time`.
    column = next((name for name in reversed(_TIME_UNITS_S) if name in table), "time_s")
    table.require([column])
    time_s = table.seconds(column, _TIME_UNITS_S[column])
    known = ~np.isnan(time_s)
    if not known.any():
        table.refuse(~known, column, "and no row has a time")
    elif column == "time_s":
        table.refuse(time_s > 1e11, column, "too large for seconds; name it time_ms, time_us or time_ns")
    return TimedTable(replace(table, cells=table.cells[known]), column, time_s[known])


def read_poses(rows: TimedTable, zero_s: float) -> tuple[Poses, float]:
    """Return rear-axle poses, and the longest gap in them that can be bridged."""
    at_center = "x_m" not in rows.table and "center_x_m" in rows.table
    position_m = _position_m(rows.table, ("center_x_m", "center_y_m") if at_center else ("x_m", "y_m"))
    position_m[:, 2] = _filled(position_m[:, 2], rows.time_s)
    track = np.zeros(len(position_m), int)
    samples = _samples(rows, zero_s, track, position_m, read_angles(rows.table))
    if not len(samples):
        raise InputError(f"{rows.table.path.name} holds no valid pose")
    max_gap_s = samples.max_gap_s
    samples = samples.with_headings(np.zeros(len(samples))).filled_in()
    quaternion = euler_quaternion(samples.angles_rad)
    axle_m = samples.position_m - at_center * CENTER_AHEAD_OF_AXLE_M * forward_axis(quaternion)
    return Poses(samples.time_s, quaternion, axle_m), max_gap_s


def read_tracks(rows: TimedTable, zero_s: float, poses: Poses, ego: Tracks) -> Tracks:
    """Return the other road users in the city frame, on the ego's clock."""
    table = rows.table
    track_id = table.text("track_id")
    track, ids = pd.factorize(track_id)
    check_track_count(len(ids), len(ego.time_s))
    position_m, angles_rad = _track_poses(table, rows.time_s - zero_s, poses, ego)
    table.refuse((track_id == "") & ~np.isnan(position_m[:, 0]), "track_id", "but a position needs one")
    categories = read_categories(table, track, position_m)
    size_m = _sizes_m(table, track, categories)
    position_m[(np.asarray(ids.str.lower() == EGO) | (categories == "EGO_VEHICLE"))[track]] = np.nan
    position_m[rows.time_s - zero_s > 2 * ego.time_s[-1] + 60] = np.nan  # long past the last pose
    if (unknown := np.isnan(position_m[:, 2])).any():
        road_m = poses.at(rows.time_s[unknown] - zero_s).translation_m[:, 2]
        position_m[unknown, 2] = road_m + size_m[track[unknown], 2] / 2

    samples = _samples(rows, zero_s, track, position_m, angles_rad)
    max_gap_s = samples.max_gap_s
    # What never moves is most likely parked along the ego's road.
    samples = samples.with_headings(_nearest_heading_rad(samples, ego)).filled_in()
    collected = TrackSamples()
    collected.add(
        track=samples.track,
        time_s=samples.time_s,
        center_m=samples.position_m,
        heading_rad=samples.angles_rad[:, 0],
    )
    return collected.to_tracks(
        ego.time_s, ids=ids.to_numpy(object), categories=categories, size_m=size_m, max_gap_s=max_gap_s
    )


def _position_m(table: Table, columns: tuple[str, str]) -> np.ndarray:
    if columns[0] not in table and any(name.startswith(("lat", "lon")) for name in table.cells):
        raise InputError(
            f"{table.path.name} needs x_m and y_m in meters; project longitude and latitude, to UTM for one"
        )
    table.require(columns)
    position_m = np.column_stack([table.numbers(name) for name in (*columns, "z_m")])
    if np.isnan(position_m[:, :2]).any(axis=1).all():
        table.refuse(np.ones(len(table), bool), columns[0], "and no row has a position")
    return position_m


def _track_poses(
    table: Table, time_s: np.ndarray, poses: Poses, ego: Tracks
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position and angles in the city frame."""
    angles_rad = read_angles(table)
    if "x_m" in table or "forward_m" not in table:
        centered = "x_m" not in table and "center_x_m" in table
        position_m = _position_m(table, ("center_x_m", "center_y_m") if centered else ("x_m", "y_m"))
        apart = np.abs(position_m[:, :2] - poses.at(time_s).translation_m[:, :2])
        apart = apart[table.words("track_id") != EGO]
        if np.isfinite(apart).any() and 0 < np.nanmax(apart) < 0.02:
            raise InputError(
                f"the positions in {table.path.name} look like longitude and latitude; "
                "project every file to meters, to UTM for one"
            )
        return position_m, angles_rad
    relative_m = _position_m(table, ("forward_m", "left_m"))
    relative_m[:, 2] = np.nan_to_num(relative_m[:, 2], nan=EGO_SIZE_M[2] / 2)
    ticks = np.minimum(np.rint(time_s / STEP_S), len(ego.time_s)).astype(int)
    relative_m[~np.append(ego.valid[0], False)[ticks]] = np.nan
    city_SE3_ego = poses.at(time_s)
    angles_rad[:, 0] += city_SE3_ego.yaw_rad
    return city_SE3_ego.apply(relative_m), angles_rad


def _samples(
    rows: TimedTable, zero_s: float, track: np.ndarray, position_m: np.ndarray, angles_rad: np.ndarray
) -> Samples:
    """Return the rows that have a position, in order, with each track and time once."""
    time_s = np.round(rows.time_s - zero_s, 6)
    order = np.lexsort((position_m[:, 1], position_m[:, 0], time_s, track))
    order = order[np.isfinite(position_m[order]).all(axis=1)]
    repeats = np.zeros(len(order), bool)
    repeats[1:] = (np.diff(track[order]) == 0) & (np.diff(time_s[order]) == 0)
    moved_m = np.linalg.norm(np.diff(position_m[order, :2], axis=0, prepend=0), axis=1)
    rows.table.refuse(
        np.isin(np.arange(len(track)), order[repeats & (moved_m > _SAME_PLACE_M)]),
        rows.time_column,
        "and another row puts the same road user elsewhere at that time; if a spreadsheet rounded the "
        "times, export them again as seconds from the start of the log",
    )
    order = order[~repeats]
    samples = Samples(track[order], time_s[order], position_m[order], angles_rad[order])
    if samples.faces_away_from_travel():
        raise InputError(
            f"the headings in {rows.table.path.name} do not follow the direction of travel; count them "
            "counterclockwise from the x axis, as heading_rad or heading_deg, or leave the column out"
        )
    return samples


def _filled(values: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(time_s[known])]
    return np.interp(time_s, time_s[known], values[known]) if len(known) else np.zeros_like(values)


def _sizes_m(table: Table, track: np.ndarray, categories: np.ndarray) -> np.ndarray:
    sizes_m = pd.DataFrame({name: table.numbers(name) for name in SIZE})
    for name in SIZE:
        table.refuse(sizes_m[name] > _LARGEST_SIZE_M, name, "but must be in meters")
    stated_m = sizes_m.where(sizes_m > 0).groupby(track).median().to_numpy()
    typical_m = np.array([typical_size_m(category) for category in categories]).reshape(-1, 3)
    return np.where(np.isnan(stated_m), typical_m, stated_m)


def _nearest_heading_rad(samples: Samples, ego: Tracks) -> np.ndarray:
    """Return, for each sample, the ego's heading where it comes nearest to that track's start."""
    _, first, track = np.unique(samples.track, return_index=True, return_inverse=True)
    stride = max(5, len(ego.time_s) // 500)
    offsets_m = samples.position_m[first, None, :2] - ego.center_m[:, ::stride, :2]
    return ego.heading_rad[0, ::stride][np.linalg.norm(offsets_m, axis=-1).argmin(axis=1)][track]
