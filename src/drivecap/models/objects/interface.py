"""The interface to object detectors."""

from typing import NamedTuple, Protocol

import numpy as np


class Objects(NamedTuple):
    """The N things that a detector finds in one picture."""

    boxes: np.ndarray  # (N, 4) left, top, right and bottom, as shares of the picture
    scores: np.ndarray  # (N,)
    labels: np.ndarray  # (N,) indices into the detector's `labels`


class ObjectDetector(Protocol):
    """A model that finds things in a picture, and gives each a box and one of its `labels`."""

    labels: list[str]
    streams: int  # how many threads should call it at once

    def objects(self, picture: np.ndarray, min_score: float) -> Objects:
        """Return what is found in a (height, width, 3) RGB picture with at least this score."""
