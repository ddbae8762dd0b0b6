"""The interface to object detectors, and the one scale of their scores."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

# The scale is DETR's: a box this faint may continue a track, and one this sure may begin it.
FAINT_SCORE, SURE_SCORE = 0.4, 0.8


class Objects(NamedTuple):
    """The N things that a detector finds in one picture."""

    boxes: np.ndarray  # (N, 4) left, top, right and bottom, as shares of the picture
    scores: np.ndarray  # (N,) on the common scale
    labels: np.ndarray  # (N,) indices into the detector's `labels`


class ObjectDetector(Protocol):
    """A model that finds things in a picture, and gives each a box and one of its `labels`."""

    name: str
    labels: list[str]
    streams: int  # how many threads should call it at once

    def objects(self, picture: np.ndarray, min_score: float) -> Objects:
        """Return what is found in a (height, width, 3) RGB picture with at least this score."""


def calibrated(scores: np.ndarray, faint: ArrayLike, sure: ArrayLike) -> np.ndarray:
    """Put a model's scores on the common scale, given those of its own that mean faint and sure."""
    share = (logit(scores) - logit(faint)) / (logit(sure) - logit(faint))
    return expit(logit(FAINT_SCORE) + share * (logit(SURE_SCORE) - logit(FAINT_SCORE)))


def input_size(height: int, width: int, pixels: float) -> tuple[int, int]:
    """Return a height and width of the picture's shape and about this many pixels, in multiples of 32."""
    scale = np.sqrt(pixels / (height * width)) / 32
    return max(round(height * scale), 2) * 32, max(round(width * scale), 2) * 32
