"""The sequences of KITTI's tracking benchmark."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.scene import Poses, Scene, Tracks
from drivecap.scene.tracks import clock
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M, EVERY_CAMERA
from drivecap.sources.kitti.calibration import CAMERA_NAMES, read_tracking_calibration
from drivecap.sources.kitti.motion import OXTS_VALUES, Boxes, oxts_poses, place_boxes, read_matrix_poses
from drivecap.sources.kitti.pictures import numbered_pictures, picture_footage
from drivecap.sources.kitti.text import parse_numbers, read_lines, read_rows, short_name
from drivecap.sources.limits import check_duration
from drivecap.sources.reader import DatasetReader

# The benchmark has no times, and states this rate.
_PERIOD_S = 0.1
_USUAL_SIZE_PX = (1242, 375)
_TEXT_FOLDERS = ("oxts", "poses", "calib", "label_02")
_LABEL_VALUES = 17
_SPLITS = {"training": "train", "testing": "test"}


class TrackingReader(DatasetReader):
    """Reads a folder such as `training`, in which each sequence has a file in each subfolder."""

    name = "kitti_tracking"

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has `label_02` or `oxts`, and another of the benchmark's subfolders."""
        found = {folder for folder in _TEXT_FOLDERS if f"{folder}/" in names}
        return len(found) > 1 and not found.isdisjoint({"label_02", "oxts"})

    def members(self, path: Path) -> list[str]:
        """Return the number of each sequence that has any text file."""
        files = (file for folder in _TEXT_FOLDERS for file in (path / folder).glob("*.txt"))
        return [file.stem for file in files if file.stem.isdecimal()]

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read one sequence. Its time 0 is frame 0."""
        poses = _read_poses(path, member)
        duration_s = check_duration(float(poses.time_s[-1]))
        ego = Tracks.of_ego(poses, clock(duration_s), CENTER_AHEAD_OF_AXLE_M)
        pictures = _pictures(path, member)
        labels = path / "label_02" / f"{member}.txt"
        calibration_file = path / "calib" / f"{member}.txt"
        cameras = {}
        tracks = None
        only_ahead = False
        if labels.exists() or calibration_file.exists():
            calibration = read_tracking_calibration(calibration_file, _picture_size(pictures))
            cameras = calibration.cameras
            if labels.exists() and calibration.ego_SE3_rectified:
                boxes = _read_labels(labels, len(poses.time_s))
                tracks = place_boxes(boxes, poses.time_s, poses, calibration.ego_SE3_rectified, ego)
                only_ahead = boxes.lie_only_ahead(calibration.ego_SE3_rectified)
        footage = {name: picture_footage(numbered, poses.time_s) for name, numbered in pictures.items()}
        return Scene(
            log_id,
            duration_s,
            poses,
            ego,
            tracks,
            cameras=cameras,
            footage=footage,
            tracks_only_ahead=only_ahead,
        )

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the sequence's text files and pictures."""
        pictures = (file for numbered in _pictures(path, member).values() for file in numbered.values())
        return [*(path / folder / f"{member}.txt" for folder in _TEXT_FOLDERS), *pictures]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the text files and for the pictures of `cameras`."""
        pictures = (
            f"image_0{number}/*/*.*"
            for number, name in CAMERA_NAMES.items()
            if {name, EVERY_CAMERA} & set(cameras)
        )
        return [*(f"{folder}/*.txt" for folder in _TEXT_FOLDERS), *pictures]

    def stated_split(self, path: Path, member: str) -> str | None:
        """Return `train` for the folder `training`, and `test` for `testing`."""
        return _SPLITS.get(path.name) or super().stated_split(path, member)


def _read_poses(path: Path, member: str) -> Poses:
    oxts = path / "oxts" / f"{member}.txt"
    matrices = path / "poses" / f"{member}.txt"
    if oxts.exists():
        packets = read_rows(oxts, OXTS_VALUES)
        return oxts_poses(np.arange(len(packets)) * _PERIOD_S, packets)
    if matrices.exists():
        return read_matrix_poses(matrices, _PERIOD_S)
    raise InputError(
        f"the car's poses are missing; they belong in {short_name(oxts)} or {short_name(matrices)}"
    )


def _pictures(path: Path, member: str) -> dict[str, dict[int, Path]]:
    """Return the numbered pictures of each camera that has any."""
    folders = {name: path / f"image_0{number}" / member for number, name in CAMERA_NAMES.items()}
    return {name: numbered for name, folder in folders.items() if (numbered := numbered_pictures(folder))}


def _picture_size(pictures: dict[str, dict[int, Path]]) -> tuple[int, int]:
    """Return the size of the first picture that opens. It differs by a few pixels from date to date."""
    for numbered in pictures.values():
        for path in numbered.values():
            with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
                return picture.size
    return _USUAL_SIZE_PX


def _read_labels(path: Path, frame_count: int) -> Boxes:
    """Read boxes in the rectified camera's frame, which has x right, y down and z forward."""
    track_ids = []
    types = []
    rows = []
    for line, text in enumerate(read_lines(path), 1):
        words = text.split()
        # A tracker's results add a score.
        if len(words) not in (_LABEL_VALUES, _LABEL_VALUES + 1):
            raise InputError(
                f"line {line} of {short_name(path)} has {len(words)} values, but needs {_LABEL_VALUES}"
            )
        if words[2] == "DontCare":
            continue
        rows.append(parse_numbers([words[0], *words[10:17]], path, line))
        if not 0 <= rows[-1][0] < frame_count:
            raise InputError(
                f"line {line} of {short_name(path)} is for frame {words[0]}, "
                f"but the poses end at frame {frame_count - 1}"
            )
        track_ids.append(words[1])
        types.append(words[2])
    frame, height_m, width_m, length_m, x_m, y_m, z_m, turn_rad = np.array(rows).reshape(-1, 8).T
    return Boxes(
        frame=frame.astype(int),
        track_ids=np.array(track_ids, dtype=object),
        types=types,
        size_m=np.column_stack([length_m, width_m, height_m]),
        # A label places the middle of the box's bottom.
        center_m=np.column_stack([x_m, y_m - height_m / 2, z_m]),
        forward=np.column_stack([np.cos(turn_rad), np.zeros_like(turn_rad), -np.sin(turn_rad)]),
    )
