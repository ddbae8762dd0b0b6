"""Tracks in CVAT's XML format for video."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from drivecap.errors import InputError
from drivecap.scene.perception import EDGES


def read_cvat_extent(path: Path) -> tuple[int, int, int]:
    """Return the width and height in pixels, and the number of frames, of the video that was labelled."""
    task = ElementTree.parse(path).getroot()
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
            for number, track in enumerate(ElementTree.parse(path).iter("track"))
            for box in track.iter("box")
            if box.get("outside") != "1"
        ]
    except (ElementTree.ParseError, KeyError, OSError, ValueError) as error:
        raise InputError(f"{path.name} is not a CVAT file with tracks ({error}).") from error
    return pd.DataFrame(rows, columns=["track", "frame", "type", *EDGES, "is_stopped", "is_crossing"])
