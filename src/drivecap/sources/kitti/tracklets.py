"""The labels of a raw drive: boxes in the lidar's frame, in XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree

from drivecap.errors import InputError
from drivecap.sources.kitti.motion import Boxes
from drivecap.sources.limits import check_file_size

TRACKLETS = "tracklet_labels.xml"


def read_tracklets(path: Path, frame_count: int) -> Boxes:
    """Read every box of a drive. A track's id is its place in the file, counted from 0."""
    track_ids = []
    types = []
    rows = []
    for number, tracklet in enumerate(_parse(path).iterfind("item")):
        *size_m, first_frame = _numbers(tracklet, number, "l", "w", "h", "first_frame")
        poses = tracklet.findall("poses/item")
        if not 0 <= first_frame <= frame_count - len(poses):
            raise InputError(
                f"tracklet {number} of {TRACKLETS} lies outside the drive's {frame_count} frames"
            )
        for frame, pose in enumerate(poses, int(first_frame)):
            rows.append([frame, *size_m, *_numbers(pose, number, "tx", "ty", "tz", "rz")])
        track_ids += [str(number)] * len(poses)
        types += [tracklet.findtext("objectType") or "Misc"] * len(poses)
    values = np.array(rows).reshape(-1, 8)
    yaw_rad = values[:, 7]
    return Boxes(
        frame=values[:, 0].astype(int),
        track_ids=np.array(track_ids, dtype=object),
        types=types,
        size_m=values[:, 1:4],
        # A tracklet places the middle of the box's bottom.
        center_m=values[:, 4:7] + np.outer(values[:, 3], (0, 0, 0.5)),
        forward=np.column_stack([np.cos(yaw_rad), np.sin(yaw_rad), np.zeros_like(yaw_rad)]),
    )


def _parse(path: Path) -> Element:
    try:
        check_file_size(TRACKLETS, path.stat().st_size)
        tracklets = ElementTree.parse(path).find("tracklets")
    except OSError as error:
        raise InputError(f"{TRACKLETS} cannot be read ({error.strerror})") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{TRACKLETS} is cut short or is not XML ({error})") from error
    if tracklets is None:
        raise InputError(f"{TRACKLETS} has no list of tracklets")
    return tracklets


def _numbers(element: Element, tracklet: int, *tags: str) -> list[float]:
    numbers = []
    for tag in tags:
        try:
            numbers.append(float(element.findtext(tag, "")))
        except ValueError as error:
            raise InputError(f"tracklet {tracklet} of {TRACKLETS} has no number for {tag}") from error
    return numbers
