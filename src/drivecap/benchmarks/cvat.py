"""Vehicle tracks in CVAT's XML format for video."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from drivecap.errors import InputError


def read_cvat_boxes(path: Path) -> pd.DataFrame:
    """One row for each box in the picture: `track`, `frame` and the vehicle's `type`."""
    try:
        rows = [
            (
                track.attrib["id"],
                int(box.attrib["frame"]),
                box.findtext("attribute[@name='type']") or track.get("label"),
            )
            for track in ElementTree.parse(path).iter("track")
            for box in track.iter("box")
            if box.get("outside") != "1"
        ]
    except (ElementTree.ParseError, KeyError, OSError, ValueError) as error:
        raise InputError(f"{path.name} is not a CVAT file with tracks ({error}).") from error
    return pd.DataFrame(rows, columns=["track", "frame", "type"])
