"""Argoverse 2 Motion Forecasting scenarios, which have 2D tracks and a map."""

from collections.abc import Sequence
from fnmatch import filter as matching
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import STEP_S, Poses, Scene, TrackSamples
from drivecap.sources.av2.map import read_map
from drivecap.sources.av2.track_ends import with_mended_ends
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M
from drivecap.sources.limits import check_track_count
from drivecap.sources.parts.categories import category_of
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.parts.tracks import ego_track, sizes_or_typical_m
from drivecap.sources.reader import Reader
from drivecap.sources.tabular.arrow import codes, column_names, floats, read_columns

_SCENARIO = "scenario_*.parquet"
_PATTERNS = (_SCENARIO, "log_map_archive_*.json")
_NUMBERS = ("timestep", "position_x", "position_y", "heading")
_VELOCITY = ("velocity_x", "velocity_y")
_CATEGORIES = {"riderless_bicycle": "BICYCLE", "construction": "CONSTRUCTION_CONE"}


class ScenarioReader(Reader):
    """The reader of the folder of one Motion Forecasting scenario."""

    name = "av2_forecasting"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has a scenario's table."""
        return bool(matching(names, _SCENARIO))

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the scenario. Its time 0 is the first time step that has a valid row."""
        file, *others = sorted(path.glob(_SCENARIO))
        if others:
            raise InputError("the folder holds several scenarios; give each a folder of its own")
        velocities = _VELOCITY if set(_VELOCITY) <= set(column_names(file)) else ()
        table = read_columns(file, ("track_id", "object_type", *_NUMBERS, *velocities))
        values = floats(table, _NUMBERS)
        ids, track = codes(table, "track_id")
        type_names, object_type = codes(table, "object_type")
        known = np.isfinite(values).all(axis=1)
        is_ego = (ids == "AV")[track]
        if not (known & is_ego).any():
            raise InputError(f"{file.name} has no valid row for the recording car, track AV")
        if velocities:
            velocity_mps = floats(table, velocities)[known] @ (1, 1j)
            position_m = with_mended_ends(
                track[known], values[known, 0], values[known, 1:3] @ (1, 1j), velocity_mps
            )
            values[known, 1:3] = np.column_stack([position_m.real, position_m.imag])
        first_step = values[known, 0].min()
        values[:, 0] = (values[:, 0] - first_step) * STEP_S
        ego_rows = values[known & is_ego]
        ego_rows = ego_rows[np.unique(ego_rows[:, 0], return_index=True)[1]]
        # The track is that of the car's center, and poses are those of its rear axle.
        poses = Poses.level(ego_rows[:, 0], ego_rows[:, 1:3], ego_rows[:, 3], CENTER_AHEAD_OF_AXLE_M)
        duration_s = float(poses.time_s[-1])
        poses = checked_poses(poses, file)
        ego = ego_track(poses, duration_s)
        check_track_count(len(ids))

        rows = known & ~is_ego
        used, first, track = np.unique(track[rows], return_index=True, return_inverse=True)
        categories = np.array([_CATEGORIES.get(name) or category_of(name) for name in type_names], object)
        categories = categories[object_type[rows][first]]
        size_m = sizes_or_typical_m(categories)
        time_s, x_m, y_m, heading_rad = values[rows].T
        center_m = np.column_stack([x_m, y_m, size_m[track, 2] / 2])
        samples = TrackSamples()
        samples.add(track=track, time_s=time_s, center_m=center_m, heading_rad=heading_rad)
        tracks = samples.to_tracks(ego.time_s, ids=ids[used], categories=categories, size_m=size_m)
        start_s = float(first_step * STEP_S)
        return Scene(log_id, duration_s, poses, ego, tracks, read_map(path), clock_start_s=start_s)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the scenario's table and its map."""
        return [file for pattern in _PATTERNS for file in path.glob(pattern)]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the scenario's table and its map."""
        return [*_PATTERNS]
