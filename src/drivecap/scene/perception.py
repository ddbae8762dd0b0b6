"""What a scene knows from its footage alone, and where the footage shows too little."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from drivecap.scene.calibration import Calibration
from drivecap.scene.tracks import STEP_S

EDGES = ["left", "top", "right", "bottom"]
BOX_COLUMNS = {
    "track_id": "str",
    "category": "str",
    "body": "str",  # such as van; empty where the encoder is unsure, as `color` is
    "color": "str",
    "confidence": "float64",  # in the category; NaN for one that is too small for the encoder to read
    "detector": "str",
    "time_s": "float64",
    **dict.fromkeys(EDGES, "float64"),  # as shares of the picture
    "score": "float64",  # the detector's; NaN between its detections
}
WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)
Box = tuple[float, float, float, float]  # EDGES, as shares of the picture
Mount = Literal["vehicle", "fixed", "other"]
Part = Literal["ego", "tracks", "lanes", "surges"]
# A road user whose box takes this share of a dashcam's height is a few meters away.
NEAR_HEIGHT = 0.33
FOUR_WHEELED_CATEGORIES = ("REGULAR_VEHICLE", "TRUCK", "BUS")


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


class Surge(NamedTuple):
    """A sudden change in the picture of the car's path."""

    time_s: float
    strength: float  # how many times the usual change it is
    closeness: float  # how much the picture then looks like someone right in front, from 0 to 1
    jolt: float  # the greatest change in the picture's vertical motion, in picture widths a step


class Place(NamedTuple):
    """A line or a zone that a user has named in a fixed camera's picture."""

    name: str
    points: np.ndarray  # (N, 2) x and y, as shares of the picture; a line has two
    is_zone: bool
    direction_names: tuple[tuple[str, str], ...] = ()  # a line's directions, each with the user's name for it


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
    content: Box = WHOLE_PICTURE  # what lies within any black bars
    surges: tuple[Surge, ...] = ()
    calibration: Calibration | None = None  # of a fixed camera that has ground points

    def without_bars(self) -> "Perception":
        """Return the same for a picture that is cut down to its content."""
        left, top, right, bottom = self.content
        corner, size = np.array([left, top]), np.array([right - left, bottom - top])
        return replace(
            self,
            aspect=self.aspect * size[1] / size[0],
            boxes=into_content(self.boxes, self.content),
            places=tuple(place._replace(points=(place.points - corner) / size) for place in self.places),
            content=WHOLE_PICTURE,
            calibration=self.calibration and self.calibration.within(self.content),
        )

    def boxes_at(self, time_s: float) -> pd.DataFrame:
        """Return the boxes of the tick that is nearest to a time."""
        return self.boxes[np.rint(self.boxes["time_s"] / STEP_S) == round(time_s / STEP_S)]


def into_content(boxes: pd.DataFrame, content: Box) -> pd.DataFrame:
    """Return the boxes with their EDGES as shares of `content`, and not of the whole picture."""
    corner, size = np.tile(content[:2], 2), np.tile(np.subtract(content[2:], content[:2]), 2)
    return boxes.assign(**((boxes[EDGES] - corner) / size))


def out_of_content(boxes: pd.DataFrame, content: Box) -> pd.DataFrame:
    """Undo `into_content`."""
    corner, size = np.tile(content[:2], 2), np.tile(np.subtract(content[2:], content[:2]), 2)
    return boxes.assign(**(boxes[EDGES] * size + corner))


def is_in_front(edges: np.ndarray) -> np.ndarray:
    """Tell for (N, 4) boxes of a dashcam whether each reaches into the middle, and does not fill all."""
    return (edges[:, 0] < 0.65) & (edges[:, 2] > 0.35) & (edges[:, 2] - edges[:, 0] < 0.8)
