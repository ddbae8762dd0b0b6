"""KITTI's labelled boxes: a raw drive's tracklets in XML, and a tracking sequence's rows of text."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from drivecap.errors import InputError
from drivecap.scene import SE3, Scene
from drivecap.sources.kitti.text import parse_numbers, read_lines, short_name
from drivecap.sources.limits import reading
from drivecap.sources.parts.categories import category_of
from drivecap.sources.parts.tracks import box_tracks

TRACKLETS = "tracklet_labels.xml"
_LABEL_VALUES = 17
_BUMPER_BEHIND_AXLE_M = 1.0
_CATEGORIES = {"Person_sitting": "PEDESTRIAN", "Person (sitting)": "PEDESTRIAN", "Misc": "UNKNOWN"}


class LabelledBoxes(NamedTuple):
    """N labelled boxes, each in the frame of the sensor at its own time."""

    frame: np.ndarray  # (N,) KITTI's number of the frame
    names: np.ndarray  # (N, 2) the track's id, and KITTI's type, such as Van
    size_m: np.ndarray  # (N, 3) length, width, height
    center_m: np.ndarray  # (N, 3)
    forward: np.ndarray  # (N, 3) the direction in which each faces


def with_labels(scene: Scene, boxes: LabelledBoxes, frame_s: np.ndarray, ego_SE3_sensor: SE3) -> Scene:
    """Return the scene with the boxes as tracks. `frame_s` has each frame's time, or NaN without a pose."""
    assert scene.poses is not None and scene.ego is not None
    posed = np.isin(frame_s[boxes.frame], scene.poses.time_s)
    frame, names, size_m, center_m, forward = (values[posed] for values in boxes)
    city_SE3_sensor = scene.poses.at(frame_s[frame]).compose(ego_SE3_sensor)
    forward = city_SE3_sensor.rotate(forward)
    tracks = box_tracks(
        scene.ego.time_s,
        track_ids=names[:, 0],
        categories=np.array([_CATEGORIES.get(name) or category_of(name) for name in names[:, 1]], object),
        size_m=size_m,
        time_s=frame_s[frame],
        center_m=city_SE3_sensor.apply(center_m),
        heading_rad=np.arctan2(forward[:, 1], forward[:, 0]),
    )
    # KITTI labels only the camera's view, and then no box is wholly behind the car.
    front_m = ego_SE3_sensor.apply(boxes.center_m)[:, 0] + boxes.size_m[:, 0] / 2
    return replace(scene, tracks=tracks, tracks_only_ahead=not (front_m < -_BUMPER_BEHIND_AXLE_M).any())


def read_tracking_labels(path: Path, frame_count: int) -> LabelledBoxes:
    """Read boxes in the rectified camera's frame, which has x right, y down and z forward."""
    names = []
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
        names += words[1:3]
    frame, height_m, width_m, length_m, x_m, y_m, z_m, turn_rad = np.reshape(rows, (-1, 8)).T
    return LabelledBoxes(
        frame.astype(int),
        np.array(names, object).reshape(-1, 2),
        size_m=np.column_stack([length_m, width_m, height_m]),
        center_m=np.column_stack([x_m, y_m - height_m / 2, z_m]),  # A label places the box's bottom.
        forward=np.column_stack([np.cos(turn_rad), np.zeros_like(turn_rad), -np.sin(turn_rad)]),
    )


def read_tracklets(path: Path, frame_count: int) -> LabelledBoxes:
    """Read boxes in the lidar's frame. A track's id is its place in the file, counted from 0."""
    try:
        with reading(path):
            tracklets = ElementTree.parse(path).find("tracklets")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{TRACKLETS} is cut short or is not XML ({error})") from error
    if tracklets is None:
        raise InputError(f"{TRACKLETS} has no list of tracklets")
    names = []
    rows = []
    for number, tracklet in enumerate(tracklets.iterfind("item")):
        *size_m, first_frame = _numbers(tracklet, number, "l", "w", "h", "first_frame")
        poses = tracklet.findall("poses/item")
        if not 0 <= first_frame <= frame_count - len(poses):
            raise InputError(
                f"tracklet {number} of {TRACKLETS} lies outside the drive's {frame_count} frames"
            )
        for frame, pose in enumerate(poses, int(first_frame)):
            rows.append([frame, *size_m, *_numbers(pose, number, "tx", "ty", "tz", "rz")])
        names += [str(number), tracklet.findtext("objectType") or "Misc"] * len(poses)
    values = np.reshape(rows, (-1, 8))
    yaw_rad = values[:, 7]
    return LabelledBoxes(
        values[:, 0].astype(int),
        np.array(names, object).reshape(-1, 2),
        size_m=values[:, 1:4],
        center_m=values[:, 4:7] + np.outer(values[:, 3], (0, 0, 0.5)),  # A tracklet places the box's bottom.
        forward=np.column_stack([np.cos(yaw_rad), np.sin(yaw_rad), np.zeros_like(yaw_rad)]),
    )


def _numbers(element: Element, tracklet: int, *tags: str) -> list[float]:
    numbers = []
    for tag in tags:
        try:
            numbers.append(float(element.findtext(tag, "")))
        except ValueError as error:
            raise InputError(f"tracklet {tracklet} of {TRACKLETS} has no number for {tag}") from error
    return numbers
