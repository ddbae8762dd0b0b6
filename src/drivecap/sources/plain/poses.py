"""A plain log's table of poses, in meters or as GPS fixes."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import Poses
from drivecap.scene.geometry import euler_quaternion, forward_axis, yaw_quaternion
from drivecap.scene.tracks import MAX_GAP_S
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M
from drivecap.sources.limits import check_pose_count
from drivecap.sources.parts.gps import (
    Fixes,
    Projection,
    has_gps_jitter,
    poses_from_fixes,
    poses_from_positions,
)
from drivecap.sources.parts.motion import DRIVING_MPS, Samples, check_motion, ordered_rows
from drivecap.sources.parts.pose_checks import sound_rows
from drivecap.sources.plain.angles import read_angles
from drivecap.sources.plain.columns import columns_for, read_positions, refuse_line, timed_batches
from drivecap.sources.plain.compass import Convention, HeadingColumn, read_headings
from drivecap.sources.tabular.headers import Columns
from drivecap.sources.tabular.times import Calendar

_SPEED_COLUMN = {"speed_mps": ("ground_speed", "gps_speed", "sog", "velocity")}


@dataclass(frozen=True)
class EgoMotion:
    """The recording car's poses on the scene's clock, and what their table has shown."""

    poses: Poses  # of the rear axle
    max_gap_s: float  # the longest gap between poses that can be bridged
    convention: Convention | None = None  # of headings beside latitude and longitude


@dataclass(frozen=True)
class PoseRows:
    """The N rows of a table of poses that have a time, as numbers and in the file's order."""

    path: Path
    place: str  # the key of `PLACES` by which the table gives positions
    line: np.ndarray  # (N,)
    time_s: np.ndarray  # (N,) on the file's own clock
    positions: np.ndarray  # (N, 3) meters, or latitude and longitude
    angles: np.ndarray  # (N, 3) heading, pitch and roll in radians; of fixes, heading, bearing and speed
    heading_column: HeadingColumn | None  # only of fixes

    @classmethod
    def read(cls, path: Path, place: str, calendar: Calendar) -> "PoseRows":
        """Read a table of poses, and refuse one that has no position."""
        parts = []
        count = 0
        heading_column = None
        for table, time_s in timed_batches(path, _columns(place), calendar):
            if place == "latitude_deg":
                headings, heading_column = read_headings(table)
                angles = np.column_stack([headings, table.numbers("bearing_deg"), table.numbers("speed_mps")])
            else:
                angles = read_angles(table)
            parts.append((table.cells.index.to_numpy(), time_s, read_positions(table, place), angles))
            count += len(table)
            check_pose_count(path.name, count)
        if not count:
            raise InputError(f"{path.name} has no rows")
        line, time_s, positions, angles = map(np.concatenate, zip(*parts, strict=True))
        if np.isnan(positions[:, :2]).any(axis=1).all():
            refuse_line(path, _columns(place), line[0], place, "and no row has a position")
        return cls(path, place, line, time_s, positions, angles, heading_column)

    @cached_property
    def projection(self) -> Projection | None:
        """The projection that the whole log shares, or None if its positions are meters."""
        if self.place != "latitude_deg":
            return None
        return Projection.around(*self.positions[np.argsort(self.time_s), :2].T)

    def motion(self, zero_s: float) -> EgoMotion:
        """Return the poses on a clock that starts at the file's time `zero_s`."""
        time_s = np.round(self.time_s - zero_s, 6)
        if self.projection:
            return self._of_fixes(time_s, self.projection)
        position_m = np.column_stack([self.positions[:, :2], _filled(self.positions[:, 2], self.time_s)])
        rows = self._ordered(time_s, position_m)
        samples = Samples.of_one(time_s[rows], position_m[rows], self.angles[rows])
        is_gps = has_gps_jitter(samples.time_s, samples.position_m[:, :2])
        word = "row" if self.path.suffix.lower() == ".parquet" else "line"
        samples = samples.at(
            sound_rows(samples, self.path, is_gps, lambda row: f"{word} {self.line[rows[row]]}")
        )
        if is_gps:
            return EgoMotion(_smoothed(samples), MAX_GAP_S)
        max_gap_s = samples.max_gap_s
        samples = samples.with_headings(np.zeros(len(samples))).filled_in()
        quaternion = euler_quaternion(samples.angles_rad)
        axle_m = samples.position_m
        if self.place == "center_x_m":
            axle_m = axle_m - CENTER_AHEAD_OF_AXLE_M * forward_axis(quaternion)
        return EgoMotion(Poses(samples.time_s, quaternion, axle_m), max_gap_s)

    def _of_fixes(self, time_s: np.ndarray, projection: Projection) -> EgoMotion:
        """Return level poses from latitudes and longitudes, which are smoothed if they are noisy."""
        position_m = np.column_stack([projection.to_meters(*self.positions[:, :2].T), np.zeros(len(time_s))])
        rows = self._ordered(time_s, position_m)
        time_s = time_s[rows]
        check_motion(self.path.name, Samples.of_one(time_s, position_m[rows]))
        latitude_deg, longitude_deg = self.positions[rows, :2].T
        headings, bearing_deg, speed_mps = self.angles[rows].T
        try:
            poses = poses_from_fixes(
                Fixes(time_s, latitude_deg, longitude_deg, speed_mps, bearing_deg), projection, self.path
            )
        except InputError as error:
            raise InputError(f"{self.path.name}: {error.message}") from error
        if self.heading_column is None or (stated := ~np.isnan(headings)).sum() == 0:
            return EgoMotion(poses, MAX_GAP_S)

        before_m, after_m = (
            poses.at(time_s + shift_s).translation_m[:, :2] @ (1, 1j) for shift_s in (-0.5, 0.5)
        )
        is_driving = np.abs(after_m - before_m) > DRIVING_MPS
        travel_rad = np.where(is_driving, np.angle(after_m - before_m), np.nan)
        north_rad = projection.heading_rad(latitude_deg, longitude_deg, np.zeros(len(rows)))
        convention = self.heading_column.decide(headings, north_rad, travel_rad)
        # A plain receiver's heading is only its course, which is noise at a standstill.
        is_precise = poses.speed_error_mps is None or not poses.speed_error_mps.any()
        if not is_driving.any() or (is_precise and np.isnan(bearing_deg).all() and stated.mean() > 0.9):
            heading_rad = np.unwrap(convention.heading_rad(headings, north_rad)[stated])
            poses = replace(
                poses, quaternion=yaw_quaternion(np.interp(poses.time_s, time_s[stated], heading_rad))
            )
        return EgoMotion(poses, MAX_GAP_S, convention)

    def _ordered(self, time_s: np.ndarray, position_m: np.ndarray) -> np.ndarray:
        refuse = partial(refuse_line, self.path, _columns(self.place))
        rows = ordered_rows(np.zeros(len(time_s), int), time_s, position_m, self.line, refuse)
        if not len(rows):
            raise InputError(f"{self.path.name} holds no valid pose")
        return rows


def _columns(place: str) -> Columns:
    return {**columns_for(place), **(_SPEED_COLUMN if place == "latitude_deg" else {})}


def _smoothed(samples: Samples) -> Poses:
    """Return the poses of GPS fixes that were saved in meters, at the heights that the table gives."""
    poses = poses_from_positions(samples.time_s, samples.position_m[:, :2])
    height_m = np.interp(poses.time_s, samples.time_s, samples.position_m[:, 2])
    return replace(poses, translation_m=np.column_stack([poses.translation_m[:, :2], height_m]))


def _filled(values: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """Return values with the unknown ones interpolated over time, or zeros if none is known."""
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(time_s[known])]
    return np.interp(time_s, time_s[known], values[known]) if len(known) else np.zeros_like(values)
