"""Readers of people's annotations of video: CVAT's XML, which JAAD uses too, and KITTI's label files."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
from defusedxml import ElementTree

from drivecap.errors import InputError, describe
from drivecap.scene.perception import EDGES
from drivecap.scene.tracks import STEP_S
from drivecap.sources.parts.categories import category_of

SMALLEST_PX = 25
KITTI_SEQUENCES = {
    "2011_09_26_drive_0005_sync": "0000",
    "2011_09_26_drive_0009_sync": "0001",
    "2011_09_26_drive_0013_sync": "0003",
}
_ROAD_USERS = ("Car", "Van", "Truck", "Pedestrian", "Cyclist")
_LABEL_COLUMNS = [
    *("frame", "track_id", "type", "truncated", "occluded", "alpha"),
    *EDGES,
    *("height_m", "width_m", "length_m", "x_m", "y_m", "z_m", "turn_rad"),
]


def read_xml(path: Path) -> Element:
    """Return the root of an XML file."""
    try:
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, OSError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as XML ({describe(error)}).") from error


def read_cvat_extent(path: Path) -> tuple[int, int, int]:
    """Return the width and height in pixels, and the number of frames, of the video that was labelled."""
    task = read_xml(path)
    width, height, frames = (
        int(task.findtext(f".//{name}", "0")) for name in ("width", "height", "task/size")
    )
    return width, height, frames


def read_cvat_boxes(path: Path) -> pd.DataFrame:
    """Return a row for each box in the picture: `track`, `frame`, its `type`, and its edges in pixels.

    `is_stopped` and `is_crossing` follow the attributes of traffic cameras' labels and of JAAD's.
    """
    try:
        rows = [
            (
                track.get("id", str(number)),
                int(box.attrib["frame"]),
                box.findtext("attribute[@name='type']") or track.get("label"),
                *(float(box.get(edge, "nan")) for edge in ("xtl", "ytl", "xbr", "ybr")),
                "true" in (box.findtext(f"attribute[@name='{name}']") for name in ("stopped", "parked")),
                box.findtext("attribute[@name='cross']") == "crossing",
            )
            for number, track in enumerate(read_xml(path).iter("track"))
            for box in track.iter("box")
            if box.get("outside") != "1"
        ]
    except (KeyError, ValueError) as error:
        raise InputError(f"{path.name} is not a CVAT file with tracks ({error}).") from error
    return pd.DataFrame(rows, columns=["track", "frame", "type", *EDGES, "is_stopped", "is_crossing"])


def labelled_sides(path: Path) -> tuple[set[str], bool]:
    """Return the sides from which labelled pedestrians pass the middle, and whether anyone crosses at all."""
    labels = read_cvat_boxes(path)
    crossing = labels[labels["is_crossing"].astype(bool)]
    is_left = crossing["left"] + crossing["right"] < read_cvat_extent(path)[0]
    ends = is_left.groupby(crossing["track"]).agg(["first", "last"])
    firsts = ends.loc[ends["first"] != ends["last"], "first"]
    return {"left" if first else "right" for first in firsts}, len(ends) > 0


def read_kitti_labels(path: Path) -> pd.DataFrame:
    """Return a sequence's labels. `is_scored` marks the road users that are high enough to count."""
    labels = pd.read_csv(path, sep=" ", names=_LABEL_COLUMNS)
    return labels.assign(
        time_s=(labels["frame"] * STEP_S).round(1),
        category=labels["type"].map(category_of),
        distance_m=np.hypot(labels["x_m"], labels["z_m"]),
        is_scored=labels["type"].isin(_ROAD_USERS) & (labels["bottom"] - labels["top"] > SMALLEST_PX),
    )
