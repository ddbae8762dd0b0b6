"""A plain log: a folder of poses and, if wished, tracks, lanes, calibration and video."""

import glob
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from drivecap.errors import InputError
from drivecap.scene import Scene, Tracks
from drivecap.scene.world import WallClock
from drivecap.sources.conventions import SYNTHETIC_MARK, tracks_are_late
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.limits import check_duration, check_pose_rate
from drivecap.sources.parts.tracks import ego_track
from drivecap.sources.plain.cameras import picture_files, picture_patterns, read_cameras
from drivecap.sources.plain.columns import ANY_PLACE, PLACES, TIME_COLUMN
from drivecap.sources.plain.lanes import read_lanes
from drivecap.sources.plain.pictures import picture_folders
from drivecap.sources.plain.poses import PoseRows
from drivecap.sources.plain.track_rows import TrackRows
from drivecap.sources.plain.tracks import TrackBuilder
from drivecap.sources.reader import Reader
from drivecap.sources.tabular.tables import TABLE_SUFFIXES, WORKBOOK_SUFFIXES, columns_in
from drivecap.sources.tabular.times import Calendar

# A workbook counts so that it is refused by name rather than passed over.
_TABLE = (TABLE_SUFFIXES, WORKBOOK_SUFFIXES)
_SUFFIXES = {"poses": _TABLE, "tracks": _TABLE, "calibration": _TABLE, "lanes": ((".geojson", ".json"), ())}
_FARTHEST_FROM_EGO_M = 500


class PlainLogReader(Reader):
    """The reader of the folder of one plain log."""

    name = "plain"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has a table of poses, or that seems to have lost one."""
        if _named(names, "poses"):
            return True
        # Tracks alone are a log that lost its poses, unless they go with videos or with folders below.
        holds_other_sources = any(is_video(name) or name.endswith("/") for name in names)
        return bool(_named(names, "tracks")) and not holds_other_sources

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the log. Its time 0 is the first pose, or the first track row unless that is much later."""
        names = sorted(file.name for file in path.iterdir())
        poses_path, tracks_path, calibration_path, lanes_path = (
            _only(path, _named(names, part)) for part in _SUFFIXES
        )
        if poses_path is None:
            raise InputError("it has tracks but no poses.csv or poses.parquet")
        pose_place, track_place = _places(poses_path, tracks_path)
        calendar = Calendar()
        pose_rows = PoseRows.read(poses_path, pose_place, calendar)
        first_pose_s = float(pose_rows.time_s.min())
        track_rows = TrackRows(tracks_path, track_place) if tracks_path else None
        if track_rows:
            track_rows.read(calendar, pose_rows.projection)
        scene = _moving_scene(log_id, pose_rows, track_rows)
        scene = replace(
            scene,
            wall_clock=WallClock.of_unix(scene.clock_start_s, is_utc=not calendar.lacks_zone),
            route=pose_rows.projection.route(scene.poses) if pose_rows.projection and scene.poses else None,
        )
        assert scene.ego is not None

        lanes = None
        if lanes_path and (
            lanes := read_lanes(lanes_path, scene.ego.center_m[0, :, :2], pose_rows.projection)
        ):
            _check_frame(lanes_path, lanes.left.points_m, scene.ego)
        videos = [path / name for name in names if is_video(name)]
        folders = list(picture_folders(path))
        cameras, footage = read_cameras(
            calibration_path, videos, folders, first_pose_s, scene.clock_start_s, scene.duration_s, calendar
        )
        return replace(
            scene, lanes=lanes, cameras=cameras, footage=footage, synthetic=SYNTHETIC_MARK in names
        )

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
        """Return whether the file is a video, the poses or the tracks. The others are read whole."""
        return is_video(name) or any(_named([name], part) for part in ("poses", "tracks"))


def _used(names: Collection[str]) -> list[str]:
    return [*(name for part in _SUFFIXES for name in _named(names, part)), *filter(is_video, names)]


def _places(poses_path: Path, tracks_path: Path | None) -> tuple[str, str]:
    """Return the keys of `PLACES` by which the poses and the tracks give their positions."""

    def offered(path: Path) -> list[str]:
        columns = columns_in(path, {**TIME_COLUMN, **ANY_PLACE})
        return [place for place in PLACES if place in columns]

    of_poses = [place for place in offered(poses_path) if place != "forward_m"] or ["x_m"]
    if tracks_path is None:
        return of_poses[0], ""
    of_tracks = offered(tracks_path) or [of_poses[0]]
    if of_poses[0] == "latitude_deg":
        usable = [place for place in of_tracks if place in ("latitude_deg", "forward_m")]
        if not usable:
            raise InputError(
                f"{poses_path.name} has latitude and longitude, and {tracks_path.name} has meters in a frame "
                "of its own; give the tracks as latitude and longitude too, or as forward_m and left_m"
            )
        return "latitude_deg", usable[0]
    if of_tracks[0] != "latitude_deg":
        return of_poses[0], of_tracks[0]
    if "latitude_deg" not in of_poses:
        raise InputError(
            f"{tracks_path.name} has latitude and longitude, so {poses_path.name} needs them too"
        )
    return "latitude_deg", "latitude_deg"


def _moving_scene(log_id: str, pose_rows: PoseRows, track_rows: TrackRows | None) -> Scene:
    """Return a scene with the log's clock, the ego and the tracks."""
    first_pose_s = float(pose_rows.time_s.min())
    last_pose_s = float(pose_rows.time_s.max())
    first_track_s = first_pose_s
    if track_rows is not None and track_rows.ids:
        first_track_s = float(track_rows.first_s)
        if first_track_s > last_pose_s or track_rows.last_s < first_pose_s:
            raise InputError(
                f"the times in {pose_rows.path.name} and {track_rows.path.name} do not overlap; "
                "give both on one clock"
            )
    zero_s = first_pose_s if tracks_are_late(first_track_s - first_pose_s) else first_track_s
    duration_s = check_duration(round(last_pose_s - zero_s, 6))
    motion = pose_rows.motion(zero_s)
    check_pose_rate(duration_s, len(pose_rows.time_s))
    ego = ego_track(motion.poses, duration_s, motion.max_gap_s)
    tracks = None
    if track_rows is not None:
        builder = TrackBuilder(track_rows, zero_s, motion, ego)
        tracks = builder.build()
        _check_frame(track_rows.path, builder.extremes_m, ego)
    tracks_from_s = round(first_track_s - zero_s, 6)
    return Scene(
        log_id, duration_s, motion.poses, ego, tracks, clock_start_s=zero_s, tracks_from_s=tracks_from_s
    )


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
