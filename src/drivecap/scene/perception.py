"""What a scene knows from its footage alone, and where the footage shows too little."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from drivecap.scene.tracks import STEP_S

EDGES = ["left", "top", "right", "bottom"]
BOX_COLUMNS = {
    "track_id": "str",
    "category": "str",
    "body": "str",  # such as van; empty where the encoder is unsure, as `color` is
    "color": "str",
    "time_s": "float64",
    **dict.fromkeys(EDGES, "float64"),  # as shares of the picture
    "score": "float64",  # the detector's; NaN between its detections
}
Mount = Literal["vehicle", "fixed", "other"]
Part = Literal["ego", "tracks", "lanes"]


@dataclass(frozen=True)
class BlindSpot:
    """A stretch in which the footage does not show one part of the scene."""

    part: Part
    start_s: float
    end_s: float
    reason: str  # a clause, such as "the footage is too dark"

    def overlaps(self, start_s: float, end_s: float) -> bool:
        """Return whether it shares any time with a stretch."""
        return self.start_s <= end_s and start_s <= self.end_s


class Place(NamedTuple):
    """A line or a zone that a user has named in a fixed camera's picture."""

    name: str
    points: np.ndarray  # (N, 2) x and y, as shares of the picture; a line has two
    is_zone: bool


@dataclass(frozen=True)
class Perception:
    """The road users in the front camera's picture, and the parts of the scene that are estimates."""

    mount: Mount
    aspect: float  # the picture's height over its width
    # BOX_COLUMNS by track and tick. `ahead_m` and `left_m` lead from a car's camera to the center.
    boxes: pd.DataFrame
    estimated: frozenset[Part] = frozenset()
    blind_spots: tuple[BlindSpot, ...] = ()
    places: tuple[Place, ...] = ()

    def boxes_at(self, time_s: float) -> pd.DataFrame:
        """Return the boxes of the tick that is nearest to a time."""
        return self.boxes[np.rint(self.boxes["time_s"] / STEP_S) == round(time_s / STEP_S)]
