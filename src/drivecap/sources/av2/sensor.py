"""Argoverse 2 Sensor logs, of which only the poses are required."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecap.errors import InputError
from drivecap.scene import SE3, STEP_S, Camera, Footage, Poses, Scene, Tracks, TrackSamples
from drivecap.scene.geometry import forward_axis
from drivecap.sources.av2.anchor import ANCHOR, anchored
from drivecap.sources.av2.map import read_map
from drivecap.sources.conventions import (
    INTRINSICS,
    QUATERNION,
    SIZE,
    SYNTHETIC_MARK,
    tracks_are_late,
)
from drivecap.sources.decoding.images import ImageSequence
from drivecap.sources.limits import check_pose_count, check_track_count
from drivecap.sources.parts.motion import Samples
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.parts.tracks import ego_track, slip_m
from drivecap.sources.reader import Reader
from drivecap.sources.tabular.arrow import codes, floats, read_columns, record_batches

POSES = "city_SE3_egovehicle.feather"
ANNOTATIONS = "annotations.feather"
TRANSLATION = ("tx_m", "ty_m", "tz_m")
_POSE_COLUMNS = ("timestamp_ns", *QUATERNION, *TRANSLATION)
_BOX_COLUMNS = (*_POSE_COLUMNS, "track_uuid", "category", *SIZE)


class SensorLogReader(Reader):
    """The reader of the folder of one Sensor log."""

    name = "av2_sensor"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has a table of poses or of annotations."""
        return POSES in names or ANNOTATIONS in names

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the log. Its time 0 is the first pose, or the first annotation unless that is much later."""
        pose_table, pose_ns = _timed(POSES, read_columns(path / POSES, _POSE_COLUMNS))
        if not len(pose_table):
            raise InputError(f"{POSES} has no rows")
        check_pose_count(POSES, len(pose_table))
        has_boxes = (path / ANNOTATIONS).exists()
        box_ns = _ends_ns(path / ANNOTATIONS) if has_boxes else []
        first_pose_ns = int(pose_ns.min())
        first_box_ns = min(box_ns, default=first_pose_ns)
        zero_ns = first_pose_ns if tracks_are_late((first_box_ns - first_pose_ns) / 1e9) else first_box_ns
        # Subtract as integers: a float cannot hold a nanosecond timestamp.
        poses = _poses(pose_table, (pose_ns - zero_ns) / 1e9)
        box_s = [(each - zero_ns) / 1e9 for each in box_ns]
        if box_s and (poses.time_s[-1] < min(box_s) or poses.time_s[0] > max(box_s)):
            raise InputError(f"the times in {POSES} and {ANNOTATIONS} do not overlap")
        duration_s = float(poses.time_s[-1])
        stated, poses = poses, checked_poses(poses, path / POSES)
        ego = ego_track(poses, duration_s)
        tracks = _tracks(path / ANNOTATIONS, zero_ns, poses, ego) if has_boxes else None
        if tracks and Samples.of_poses(stated).faces_away_from_travel():
            tracks = min(tracks, _tracks(path / ANNOTATIONS, zero_ns, stated, ego), key=slip_m)
        scene = Scene(
            log_id,
            duration_s,
            poses=poses,
            ego=ego,
            tracks=tracks,
            lanes=read_map(path / "map"),
            cameras=_cameras(path / "calibration"),
            footage=_footage(path / "sensors" / "cameras", zero_ns),
            synthetic=(path / SYNTHETIC_MARK).exists(),
            clock_start_s=zero_ns / 1e9,
            tracks_from_s=(first_box_ns - zero_ns) / 1e9,
        )
        return anchored(scene, poses, path)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the tables, the map, the calibration and every camera's pictures."""
        patterns = ("*.feather", ANCHOR, *_in_subfolders(["*"]))
        return [file for pattern in patterns for file in path.glob(pattern)]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the tables, the map, the calibration and the pictures of `cameras`."""
        return [POSES, ANNOTATIONS, ANCHOR, *_in_subfolders(cameras)]

    def is_streamed(self, name: str) -> bool:
        """Return whether the file is the annotations, which are read in batches."""
        return name == ANNOTATIONS


def _in_subfolders(cameras: Sequence[str]) -> list[str]:
    pictures = (f"sensors/cameras/{camera}/*.jpg" for camera in cameras)
    return ["map/log_map_archive_*.json", "calibration/*.feather", *pictures]


def _ends_ns(path: Path) -> list[int]:
    """Return the first and the last time in each batch of the annotations."""
    batches_ns = (_timed(path.name, table)[1] for table in record_batches(path, ["timestamp_ns"]))
    return [int(end) for time_ns in batches_ns if len(time_ns) for end in (time_ns.min(), time_ns.max())]


def _timed(name: str, table: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """Return the rows that have a time, and their times in nanoseconds."""
    if table["timestamp_ns"].null_count:
        table = table.filter(table["timestamp_ns"].is_valid())
    time_ns = table["timestamp_ns"].to_numpy()
    if len(table) and (time_ns.dtype.kind not in "iufM" or not np.isfinite(time_ns).all()):
        raise InputError(f"timestamp_ns in {name} holds something other than nanoseconds")
    return table, time_ns.astype("datetime64[ns]" if time_ns.dtype.kind == "M" else np.int64).view(np.int64)


def _poses(table: pa.Table, time_s: np.ndarray) -> Poses:
    values = floats(table, QUATERNION + TRANSLATION)
    known = np.isfinite(values.sum(axis=1)) & values[:, :4].any(axis=1)
    if not known.any():
        raise InputError(f"{POSES} holds no valid pose")
    if not (known.all() and (np.diff(time_s) > 0).all()):
        time_s, first = np.unique(time_s[known], return_index=True)
        values = values[known][first]
    return Poses(time_s, values[:, :4], values[:, 4:])


def _tracks(path: Path, zero_ns: int, poses: Poses, ego: Tracks) -> Tracks:
    """Read the annotations in batches, and return every road user but the ego."""
    samples = TrackSamples()
    # A track takes its category and size from its earliest box, in whatever order the rows are.
    earliest: dict[int, tuple[float, str, list[float]]] = {}
    # A box is placed by the ego's pose, so it is unknown wherever that is.
    is_posed = np.append(ego.valid[0], False)
    for batch in record_batches(path, _BOX_COLUMNS):
        table, time_ns = _timed(path.name, batch)
        time_s = (time_ns - zero_ns) / 1e9
        values = floats(table, QUATERNION + TRANSLATION + SIZE)
        ids, id_index = codes(table, "track_uuid")
        numbers = samples.numbers(ids)
        check_track_count(int(numbers.max(initial=-1)) + 1)
        posed = is_posed[np.minimum(np.rint(time_s / STEP_S).astype(int), len(ego.time_s))]
        rows = np.flatnonzero(posed & np.isfinite(values.sum(axis=1)))
        if not len(rows):
            continue
        rows = rows[np.argsort(time_s[rows], kind="stable")]
        first = np.full(len(ids), len(rows))
        np.minimum.at(first, id_index[rows], np.arange(len(rows)))
        first = rows[first[first < len(rows)]]
        names, name = codes(table.select(["category"]).take(first), "category")
        boxes = zip(time_s[first].tolist(), names[name], values[first, 7:].tolist(), strict=True)
        for number, box in zip(numbers[id_index[first]].tolist(), boxes, strict=True):
            if number not in earliest or box[0] < earliest[number][0]:
                earliest[number] = box
        values = values.T[:7].take(rows, axis=1).T
        center_m, heading_rad = _in_city(poses, time_s[rows], values[:, :4], values[:, 4:])
        samples.add(
            track=numbers[id_index[rows]], time_s=time_s[rows], center_m=center_m, heading_rad=heading_rad
        )

    ids = samples.ids
    described = [earliest.get(number, (0.0, "", [0.0] * 3)) for number in range(len(ids))]
    categories = np.array([category for _, category, _ in described], dtype=object)
    size_m = np.array([size_m for _, _, size_m in described])
    tracks = samples.to_tracks(ego.time_s, ids=ids, categories=categories, size_m=size_m)
    is_ego = tracks.categories == "EGO_VEHICLE"
    return tracks.select(~is_ego) if is_ego.any() else tracks


def _in_city(
    poses: Poses, time_s: np.ndarray, quaternion: np.ndarray, center_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the city-frame centers and headings of boxes that are in order of time.

    Boxes of one sweep share a pose, which is worked out once.
    """
    starts = np.flatnonzero(np.diff(time_s, prepend=-np.inf))
    city_SE3_ego = poses.at(time_s[starts])
    counts = np.diff(starts, append=len(time_s))
    # With the boxes on the last axis, NumPy runs along rows of thousands and not of three.
    rotation = np.repeat(city_SE3_ego.rotation.transpose(1, 2, 0), counts, axis=-1)
    center_m = np.einsum("ijn,jn->in", rotation, center_m.T)
    center_m += np.repeat(city_SE3_ego.translation_m.T, counts, axis=-1)
    forward = np.einsum("ijn,jn->in", rotation[:2], forward_axis(quaternion).T)
    heading_rad = np.arctan2(forward[1], forward[0])
    heading_rad[np.isnan(heading_rad)] = 0  # A box whose quaternion is all zeros still has a position.
    return center_m.T, heading_rad


def _cameras(folder: Path) -> dict[str, Camera]:
    if not (folder / "intrinsics.feather").exists():
        return {}
    lenses = read_columns(folder / "intrinsics.feather", ("sensor_name", *INTRINSICS))
    mounts = read_columns(
        folder / "egovehicle_SE3_sensor.feather", ("sensor_name", *QUATERNION, *TRANSLATION)
    )
    ego_SE3_sensor = SE3.from_quaternion(floats(mounts, QUATERNION), floats(mounts, TRANSLATION))
    row = {name: index for index, name in enumerate(mounts["sensor_name"].to_pylist())}
    return {
        name: Camera(int(width), int(height), fx, fy, cx, cy, ego_SE3_sensor[row[name]])
        for name, (width, height, fx, fy, cx, cy) in zip(
            lenses["sensor_name"].to_pylist(), floats(lenses, INTRINSICS), strict=True
        )
        if name in row
    }


def _footage(folder: Path, zero_ns: int) -> dict[str, Footage]:
    return {
        camera.name: ImageSequence(camera, zero_ns)
        for camera in sorted(folder.glob("*/"))
        if next(camera.glob("[0-9]*.jpg"), None)
    }
