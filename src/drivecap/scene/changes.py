"""Telling whether anything happened between two small pictures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter

SIDE_PX = 128
# Between frames that are further apart, points cannot be followed, and somebody could have passed.
LONGEST_STEP_S = 0.55
# Of 255, for red, green and blue. Scaling down has averaged most noise away, but a codec's errors in color
# come out 1.4 times as large in red and 1.8 times in blue.
_LEVELS = np.array([28, 20, 36], np.int16)[:, None, None]
_FEWEST_PIXELS = 3
_MOST_EXPOSURE_CHANGE = 1.25
_CLOCK_BAND = 0.12
# A tick changes a digit or two, in the same place each time. A vehicle changes more, and moves on.
_MOST_CLOCK_PIXELS = 40
# Beside the seconds stand the minutes and the hours.
_CLOCK_SIZE_PX = (3, 25)


@dataclass(frozen=True)
class SmallFrame:
    """A frame that is scaled down to look for changes in."""

    time_s: float
    pixels: np.ndarray  # (3, height, width) int16

    @classmethod
    def of(cls, time_s: float, picture: np.ndarray) -> "SmallFrame":
        """Return the frame for a (height, width, 3) picture whose longer side is at most SIDE_PX."""
        return cls(time_s, np.ascontiguousarray(picture.transpose(2, 0, 1), np.int16))

    @property
    def clock_band(self) -> np.ndarray:
        """The rows at the top and the bottom, where recorders burn in their clock."""
        height = self.pixels.shape[1]
        return (np.abs((np.arange(height) + 0.5) / height - 0.5) > 0.5 - _CLOCK_BAND)[:, None]

    @cached_property
    def brightness(self) -> float:
        """The median level of its pixels, which is never zero."""
        return float(np.median(self.pixels[:, ::4, ::4])) + 1


def changes(before: SmallFrame, now: SmallFrame, watched: np.ndarray) -> np.ndarray:
    """Return the `watched` pixels that differ, other than by exposure. Stray ones do not count."""
    changed = _differs(before.pixels, now.pixels) & watched
    if np.count_nonzero(changed) >= _FEWEST_PIXELS:
        gain = np.clip(now.brightness / before.brightness, 1 / _MOST_EXPOSURE_CHANGE, _MOST_EXPOSURE_CHANGE)
        changed &= _differs(np.minimum(before.pixels * np.float32(gain), 255), now.pixels)
    return changed if np.count_nonzero(changed) >= _FEWEST_PIXELS else np.zeros_like(changed)


def _differs(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    return (np.abs(now - before) > _LEVELS).any(axis=0)


class ClockFinder:
    """A finder of burned-in clocks: small places at the top or bottom that change nearly every second."""

    def __init__(self, first: SmallFrame) -> None:
        self._last, self._restlessness = first, np.zeros(first.pixels.shape[1:], np.float32)
        self._in_band = first.clock_band

    def elsewhere(self, next_second: SmallFrame) -> np.ndarray:
        """Take in the next second's frame, and return the pixels that belong to no clock."""
        ticked = changes(self._last, next_second, self._in_band)
        self._last = next_second
        self._restlessness *= 0.9
        if np.count_nonzero(ticked) > _MOST_CLOCK_PIXELS:
            return np.ones_like(ticked)
        if ticked.any():
            self._restlessness += 0.1 * maximum_filter(ticked, 3)
        is_clock = self._restlessness >= 0.4
        return ~(maximum_filter(is_clock, _CLOCK_SIZE_PX) if is_clock.any() else is_clock)
