"""One camera's consecutive files as one stretch of footage, which is read a window at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.library.joining import joined_offset_s
from drivecap.library.observations import Observed
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.scene.world import WallClock
from drivecap.sources import Source
from drivecap.sources.video.series import neighbors_of


@dataclass(frozen=True)
class TrackedFile:
    """A source whose footage has been tracked."""

    source: Source
    duration_s: float
    wall_clock: WallClock | None
    observed: Observed


class VideoSeries:
    """Files that follow each other. Times count from the first one's start; an overlap is the earlier's."""

    def __init__(self, files: Sequence[TrackedFile], offsets_s: Sequence[float]) -> None:
        """Take the files in order, and how long after the one before each but the first starts."""
        self.files = files
        self.name = files[0].source.log_id
        self.wall_clock = files[0].wall_clock
        steps_s = [joined_offset_s(offset_s, files[row].duration_s) for row, offset_s in enumerate(offsets_s)]
        self._starts_s = np.cumsum([0.0, *steps_s]).round(1)
        ends_s = self._starts_s + [each.duration_s for each in files]
        self._own_from_s = np.maximum(self._starts_s, [0.0, *ends_s[:-1]])
        self.duration_s = float(ends_s[-1])
        # Seamless files drift from the camera's clock, by up to a second each.
        self._marks_s = np.append(self._starts_s, self.duration_s)
        self._clock_marks_s = np.cumsum([0.0, *offsets_s, files[-1].duration_s])

    @classmethod
    def around(cls, file: TrackedFile, file_at: Callable[[Path], TrackedFile | None]) -> "VideoSeries":
        """Return a file's series. It ends at a file that is not at hand, or that has other lines."""

        def beyond(last: TrackedFile, sign: int) -> Iterator[tuple[TrackedFile, float]]:
            while last.source.is_video:
                found = [each for each in neighbors_of(last.source.path).items() if each[1] * sign > 0]
                other = file_at(found[0][0]) if found else None
                if other is None or other.observed.key()[1:] != last.observed.key()[1:]:
                    return
                yield (last := other), abs(found[0][1])

        before, after = list(beyond(file, -1))[::-1], list(beyond(file, 1))
        files = [*(each for each, _ in before), file, *(each for each, _ in after)]
        return cls(files, [offset_s for _, offset_s in (*before, *after)])

    @property
    def clock_duration_s(self) -> float:
        """How long it lasts by the camera's clock."""
        return float(self._clock_marks_s[-1])

    def times_at(self, clock_s: np.ndarray) -> np.ndarray:
        """Return the times at which the camera's clock has run so long, limited to the footage."""
        return np.interp(clock_s, self._clock_marks_s, self._marks_s)

    def locate(self, time_s: float) -> tuple[TrackedFile, float]:
        """Return the file that shows a time, and that time in the file."""
        row = max(bisect_right(self._own_from_s, time_s + 1e-6) - 1, 0)
        return self.files[row], round(time_s - float(self._starts_s[row]), 2)

    def parts(self) -> Iterator[tuple[TrackedFile, float]]:
        """Yield each file, and the time at which it starts."""
        return zip(self.files, self._starts_s.tolist(), strict=True)

    def window(self, start_s: float, end_s: float) -> Scene:
        """Return what was observed in a stretch, as a scene whose time 0 is `start_s`."""
        pieces = []
        for file, at_s, own_s in zip(self.files, self._starts_s, self._own_from_s, strict=True):
            first_s, last_s = max(start_s, own_s) - at_s, min(end_s - at_s, file.duration_s)
            if first_s < last_s:
                pieces += file.observed.pieces(file.duration_s, (first_s, last_s), at_s - start_s)
        scene = Scene(self.name, end_s - start_s, is_lone_video=True)
        return self.files[0].observed.fill_from(scene, pieces)

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> Iterator[Image.Image | None]:
        """Yield the picture at each of some rising times, or None in a gap."""
        for source, group in groupby(map(self.locate, times_s), lambda each: each[0].source):
            found = source.read().footage[FRONT].frames([time_s for _, time_s in group], longest_side_px)
            yield from (frame[1] if frame else None for frame in found)
