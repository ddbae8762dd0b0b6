"""Tracks in CVAT's XML format for video."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from drivecap.errors import InputError
from drivecap.scene.perception import EDGES


def read_cvat_boxes(path: Path) -> pd.DataFrame:
    """Return a row for each box in the picture: `track`, `frame`, its `type`, and its edges in pixels."""
    try:
        rows = [
            (
                track.attrib["id"],
                int(box.attrib["frame"]),
                box.findtext("attribute[@name='type']") or track.get("label"),
                *(float(box.get(edge, "nan")) for edge in ("xtl", "ytl", "xbr", "ybr")),
            )
            for track in ElementTree.parse(path).iter("track")
            for box in track.iter("box")
            if box.get("outside") != "1"
        ]
    except (ElementTree.ParseError, KeyError, OSError, ValueError) as error:
        raise InputError(f"{path.name} is not a CVAT file with tracks ({error}).") from error
    return pd.DataFrame(rows, columns=["track", "frame", "type", *EDGES])
