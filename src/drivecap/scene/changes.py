"""Telling whether anything happened between two small pictures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter

SIDE_PX = 128
_LEVELS = 20  # of 255; scaling down has averaged most noise away
_FEWEST_PIXELS = 3
_MOST_EXPOSURE_CHANGE = 1.25
_OVERLAY_BAND = 0.12


@dataclass(frozen=True)
class SmallFrame:
    """A frame that is scaled down to look for changes in."""

    time_s: float
    pixels: np.ndarray  # (3, height, width) int16

    @cached_property
    def brightness(self) -> float:
        """This is the median level of its pixels, and never zero."""
        return float(np.median(self.pixels[:, ::4, ::4])) + 1


def changes(before: SmallFrame, now: SmallFrame, watched: np.ndarray) -> np.ndarray:
    """Return the `watched` pixels that differ, other than by exposure. Stray ones do not count."""
    changed = _differs(before.pixels, now.pixels) & watched
    if np.count_nonzero(changed) >= _FEWEST_PIXELS:
        gain = np.clip(now.brightness / before.brightness, 1 / _MOST_EXPOSURE_CHANGE, _MOST_EXPOSURE_CHANGE)
        changed &= _differs(np.minimum(before.pixels * np.float32(gain), 255), now.pixels)
    return changed if np.count_nonzero(changed) >= _FEWEST_PIXELS else np.zeros_like(changed)


def _differs(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    return np.abs(now - before).max(axis=0) > _LEVELS


class ClockFinder:
    """This finds a burned-in clock: a place at the top or bottom edge that changes nearly every second."""

    def __init__(self, first: SmallFrame) -> None:
        self._last, self._restlessness = first, np.zeros(first.pixels.shape[1:], np.float32)
        height = first.pixels.shape[1]
        self._in_band = (np.abs((np.arange(height) + 0.5) / height - 0.5) > 0.5 - _OVERLAY_BAND)[:, None]

    def elsewhere(self, next_second: SmallFrame) -> np.ndarray:
        """Take in the next second's frame, and return the pixels that belong to no clock."""
        ticked = _differs(self._last.pixels, next_second.pixels) & self._in_band
        self._last = next_second
        self._restlessness *= 0.9
        if ticked.any():
            # Wide enough to take in the minutes and hours beside the seconds.
            self._restlessness += 0.1 * maximum_filter(ticked, (3, 41))
        return self._restlessness < 0.5
