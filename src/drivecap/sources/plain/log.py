"""The plain source: a folder with a table of poses and, if wished, tracks, lanes, calibration and video."""

import glob
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import shapely

from drivecap.errors import InputError
from drivecap.scene import Scene, Tracks
from drivecap.scene.tracks import clock
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M, SYNTHETIC_MARK
from drivecap.sources.limits import check_duration, check_pose_rate
from drivecap.sources.plain.cameras import picture_files, picture_patterns, read_cameras
from drivecap.sources.plain.lanes import read_lanes
from drivecap.sources.plain.pictures import picture_folders
from drivecap.sources.plain.tables import read_poses, read_timed_table, read_tracks
from drivecap.sources.reader import Reader
from drivecap.sources.tables import TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from drivecap.sources.videos import is_video

# A workbook counts so that it is refused by name rather than passed over.
_TABLE = (TABLE_SUFFIXES, WORKBOOK_SUFFIXES)
_SUFFIXES = {"poses": _TABLE, "tracks": _TABLE, "calibration": _TABLE, "lanes": ((".geojson", ".json"), ())}
_FARTHEST_FROM_EGO_M = 500


class PlainLogReader(Reader):
    """Reads the folder of one plain log."""

    name = "plain"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has a table of poses, or that seems to have lost one."""
        if _named(names, "poses"):
            return True
        # Tracks alone are a log that lost its poses, unless they go with videos or with folders below.
        holds_other_sources = any(is_video(name) or name.endswith("/") for name in names)
        return bool(_named(names, "tracks")) and not holds_other_sources

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the log. Its time 0 is the earliest track row, or the first pose if it has no tracks."""
        return _read_log(path, log_id)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the log's tables, map, videos and timed pictures."""
        names = [file.name for file in path.iterdir() if file.is_file()]
        calibration = next((path / name for name in _named(names, "calibration")), None)
        return [*(path / name for name in _used(names)), *picture_files(path, calibration)]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the tables and the map, and for all the videos if any camera is wanted.

        All are needed because matching a video to its camera depends on the other videos' names.
        """
        files = [name for name in names if not name.endswith("/")]
        used = [glob.escape(name) for name in _used(files) if cameras or not is_video(name)]
        return [*used, *picture_patterns(names, cameras)]

    def is_streamed(self, name: str) -> bool:
        """Return whether the file is a video, since the tables are read whole."""
        return is_video(name)


def _used(names: Collection[str]) -> list[str]:
    return [*(name for part in _SUFFIXES for name in _named(names, part)), *filter(is_video, names)]


def _read_log(folder: Path, log_id: str) -> Scene:
    names = sorted(path.name for path in folder.iterdir())
    poses_path, tracks_path, calibration_path, lanes_path = (
        _only(folder, _named(names, part)) for part in _SUFFIXES
    )
    if poses_path is None:
        raise InputError("it has tracks but no poses.csv or poses.parquet")
    pose_rows = read_timed_table(poses_path)
    track_rows = read_timed_table(tracks_path, ["track_id"]) if tracks_path else None
    if not len(pose_rows.time_s):
        raise InputError(f"{poses_path.name} has no rows")
    first_pose_s = zero_s = pose_rows.time_s.min()
    if track_rows is not None and len(track_rows.time_s):
        zero_s = track_rows.time_s.min()
        if zero_s > pose_rows.time_s.max() or track_rows.time_s.max() < first_pose_s:
            raise InputError(
                f"the times in {poses_path.name} and {track_rows.table.path.name} do not overlap; "
                "give both on one clock"
            )
    duration_s = check_duration(round(float(pose_rows.time_s.max() - zero_s), 6))
    check_duration(zero_s - first_pose_s)
    poses, max_gap_s = read_poses(pose_rows, zero_s)
    check_pose_rate(duration_s, len(pose_rows.time_s))
    ego = Tracks.of_ego(poses, clock(duration_s), CENTER_AHEAD_OF_AXLE_M, max_gap_s)

    tracks = lanes = None
    if tracks_path and track_rows:
        tracks = read_tracks(track_rows, zero_s, poses, ego)
        _check_frame(
            tracks_path,
            np.concatenate([piece.center_m[piece.valid][:, :2] for piece in tracks.pieces()]),
            ego,
        )
    if lanes_path and (lanes := read_lanes(lanes_path, ego.center_m[0, :, :2])):
        _check_frame(lanes_path, lanes.left.points_m, ego)
    videos = [folder / name for name in names if is_video(name)]
    cameras, footage = read_cameras(
        calibration_path, videos, list(picture_folders(folder)), first_pose_s, zero_s, duration_s
    )
    is_synthetic = SYNTHETIC_MARK in names
    return Scene(log_id, duration_s, poses, ego, tracks, lanes, cameras, footage, is_synthetic, float(zero_s))


def _named(names: Collection[str], part: str) -> list[str]:
    for suffixes in _SUFFIXES[part]:
        if found := sorted(name for name in names if name.lower() in [part + suffix for suffix in suffixes]):
            return found
    return []


def _only(folder: Path, names: list[str]) -> Path | None:
    if len(names) > 1:
        raise InputError(f"it has both {' and '.join(names)}; keep one")
    return folder / names[0] if names else None


def _check_frame(path: Path, points_m: np.ndarray, ego: Tracks) -> None:
    if not len(points_m):
        return
    here, route = (shapely.box(*xy.min(axis=0), *xy.max(axis=0)) for xy in (points_m, ego.center_m[0, :, :2]))
    if (apart_m := here.distance(route)) > _FARTHEST_FROM_EGO_M:
        raise InputError(
            f"everything in {path.name} is at least {apart_m:,.0f} m from the poses; give both in one frame"
        )
