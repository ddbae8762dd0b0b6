"""The pictures of KITTI's cameras: numbered files, or a video that was made from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from drivecap.scene import Footage
from drivecap.scene.camera import TimedPictures
from drivecap.sources.decoding.container import opened_stream, stream_period_s
from drivecap.sources.decoding.footage import VideoFile
from drivecap.sources.decoding.images import PICTURE_SUFFIXES, TimedImages, nearest_picture
from drivecap.sources.decoding.timing import frame_times_s


@dataclass(frozen=True, eq=False)
class RetimedVideo:
    """Footage from a video whose frames' true times are listed apart from it.

    KITTI's cameras take about 9.65 pictures a second, so a video made at 10 drifts from the poses.
    """

    path: Path
    taken_s: np.ndarray  # (N,) by the number of the frame; infinite where unknown

    @cached_property
    def picture_times_s(self) -> np.ndarray:
        """The times of the frames that the video holds."""
        taken_s = self.taken_s[: len(frame_times_s(self.path))]
        return taken_s[np.isfinite(taken_s)]

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest frame and its time for each of the rising `times_s`, or None if none is near."""
        with opened_stream(self.path) as (_, stream):
            period_s = stream_period_s(stream)
        numbers = [nearest_picture(self.taken_s, time_s) for time_s in times_s]
        wanted_s = [number * period_s for number in numbers if number is not None]
        decoded = VideoFile(self.path).frames(wanted_s, longest_side_px)
        for number in numbers:
            frame = None if number is None else next(decoded)
            # The video may end before the list does, and its last frame must not stand in.
            if frame and round(frame[0] / period_s) == number:
                yield float(self.taken_s[number]), frame[1]
            else:
                yield None


def numbered_pictures(folder: Path) -> dict[int, Path]:
    """Return a folder's pictures by the number of their frame."""
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in PICTURE_SUFFIXES)
    return {int(path.stem): path for path in paths if path.stem.isdecimal()}


def picture_footage(pictures: dict[int, Path], taken_s: np.ndarray) -> Footage:
    """Return footage from numbered pictures and each frame's time. A picture without a time is left out."""
    numbers = [number for number in pictures if number < len(taken_s)]
    return TimedImages([pictures[number] for number in numbers], taken_s[numbers])
