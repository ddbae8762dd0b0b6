"""This module gives a perceived scene's road users as rows of the tracks table."""

import numpy as np
import pandas as pd

from drivecap.library.schemas import PERCEIVED_COLUMNS
from drivecap.library.tracks import track_parts
from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.roadside.street import Street
from drivecap.scene import Scene, Tracks
from drivecap.scene.perception import EDGES
from drivecap.tables import joined, table

_ON_THE_GROUND = ["x_m", "y_m", "z_m", "heading_rad", "length_m", "width_m", "height_m", "speed_mps"]
_EMPTY_TEXTS = dict.fromkeys(("color", "body", "direction", "state"), "")


def perceived_rows(scene: Scene) -> pd.DataFrame:
    """Return a row for each road user and tick at which it is seen, and for the ego if it is an estimate."""
    if not (perception := scene.perception):
        return table([], PERCEIVED_COLUMNS)
    rows = perception.boxes
    if perception.mount == "fixed" and len(rows):
        street = Street(perception, DetectionSettings())
        rows = rows.assign(
            direction=np.concatenate([user.directions() for user in street.users]),
            state=np.concatenate([street.states(user) for user in street.users]),
        )
    if scene.tracks:
        placed = _on_the_ground(scene.tracks)[["track_id", "time_s", *_ON_THE_GROUND]]
        rows = rows.merge(placed, "left", ["track_id", "time_s"])
    if scene.ego and "ego" in scene.estimated:
        rows = pd.concat([_on_the_ground(scene.ego), rows]).assign(speed_mps=np.nan)
    rows = rows.reindex(columns=list(PERCEIVED_COLUMNS)).astype(dict.fromkeys(_EMPTY_TEXTS, "str"))
    # More digits would claim more than a picture can tell.
    digits = dict.fromkeys(EDGES, 4) | dict.fromkeys(["ahead_m", "left_m", "score", *_ON_THE_GROUND], 2)
    return joined([rows.fillna(_EMPTY_TEXTS).round(digits)], PERCEIVED_COLUMNS)


def _on_the_ground(tracks: Tracks) -> pd.DataFrame:
    rows = pd.concat(track_parts(tracks))
    return rows.assign(time_s=rows["time_s"].round(1))
