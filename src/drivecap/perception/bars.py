"""The black bars that fit footage of one shape into a picture of another."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from drivecap.scene.perception import Box

_BLACK_LEVEL = 16
# A bar may carry a logo or a clock, which lights less than this share of its length.
_MOST_LIT_IN_BAR = 0.3
# A bar ends at once, as the dark of night does not: this many pixels on, so much more is lit.
_EDGE_PX = 4
_LEAST_LIT_AT_EDGE = 0.6
_NARROWEST_BAR = 0.02


def content_of(pictures: Sequence[Image.Image]) -> Box:
    """Return the part of some pictures of one size that lies within their bars."""
    is_lit = np.max([np.asarray(picture.convert("L")) for picture in pictures], axis=0) > _BLACK_LEVEL
    columns, rows = is_lit.mean(axis=0), is_lit.mean(axis=1)
    return _bar(columns), _bar(rows), 1 - _bar(columns[::-1]), 1 - _bar(rows[::-1])


def _bar(lit_shares: np.ndarray) -> float:
    """Return the share of a picture that the bar at its start takes, given how much of each line is lit."""
    width = int((lit_shares > _MOST_LIT_IN_BAR).argmax())
    is_sharp = lit_shares[width : width + _EDGE_PX].max() >= _LEAST_LIT_AT_EDGE
    is_black = width > 0 and np.quantile(lit_shares[:width], 0.4) == 0
    share = width / len(lit_shares)
    return share if is_sharp and is_black and _NARROWEST_BAR <= share < 0.45 else 0.0
