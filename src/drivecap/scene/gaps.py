"""Footage that gives no picture for a time at which its camera took none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from drivecap.scene.camera import Footage, TimedPictures

if TYPE_CHECKING:
    from PIL.Image import Image

# A picture always stands for the times this near to it.
_NEAR_S = 0.26
# A slow camera's usual step is no gap, and neither is one dropped frame.
_SHORTEST_GAP_STEPS = 2.5


@dataclass(frozen=True)
class FilmedOnly:
    """A scene's footage, with every gap known: before its first picture, after its last, and between.

    Footage on a log's clock lists its `picture_times_s`. That can take a pass over its files, so they are
    asked for only when no picture is near a time.
    """

    footage: Footage
    duration_s: float

    @cached_property
    def gaps_s(self) -> tuple[tuple[float, float], ...]:
        """The start and end of each stretch without a picture, in order."""
        if (times_s := getattr(self.footage, "picture_times_s", None)) is None:
            return getattr(self.footage, "gaps_s", ())
        times_s = np.unique(times_s)
        step_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else _NEAR_S
        shortest_s = max(2 * getattr(self.footage, "reach_s", _NEAR_S), _SHORTEST_GAP_STEPS * step_s)
        is_gap = np.diff([0, *times_s, self.duration_s]) > shortest_s
        starts_s, ends_s = np.append(-np.inf, times_s + step_s), np.append(times_s, np.inf)
        return tuple(zip(starts_s[is_gap].round(3).tolist(), ends_s[is_gap].round(3).tolist(), strict=True))

    def is_gap(self, time_s: float) -> bool:
        """Tell whether a time lies in a gap."""
        return any(start_s <= time_s < end_s for start_s, end_s in self.gaps_s)

    def frame(self, time_s: float, longest_side_px: int) -> "tuple[float, Image] | None":
        """Return the nearest picture and its time, however slow the camera is, or None in a gap."""
        frame = next(self.frames([time_s], longest_side_px))
        if (
            frame
            or self.is_gap(time_s)
            or (times_s := getattr(self.footage, "picture_times_s", None)) is None
        ):
            return frame
        return next(self.frames([float(times_s[np.abs(times_s - time_s).argmin()])], longest_side_px))

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of the rising `times_s`, or None in a gap."""
        for time_s, frame in zip(times_s, self.footage.frames(times_s, longest_side_px), strict=True):
            yield None if frame and abs(frame[0] - time_s) > _NEAR_S and self.is_gap(time_s) else frame
