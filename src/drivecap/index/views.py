"""Choosing what to embed: which parts of which frames, and how long each stands for its place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from drivecap.scene import Footage
from drivecap.scene.camera import filmed_stretches
from drivecap.scene.changes import SIDE_PX, ClockFinder, SmallFrame, changes

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture


def _grid(count: int, side: float) -> list[Box]:
    corners = np.linspace(0, 1 - side, count).round(3).tolist()
    return [(left, top, round(left + side, 3), round(top + side, 3)) for top in corners for left in corners]


WHOLE = 0
REGIONS: tuple[Box, ...] = ((0, 0, 1, 1), *_grid(2, 0.6), *_grid(3, 0.4))
_SAMPLES_PER_S = 4
# A part that keeps changing is embedded this often, after a first burst that catches a passing vehicle.
_BUSY_PERIOD_S, _BURST = 3, 2
_BACKGROUND_AFTER_S, _BACKGROUNDS_KEPT = 3, 12
_OWN_SHARE = 0.1
# A picture does not stand for a longer stretch in which the camera gave none.
_LONGEST_BRIDGED_S = 5


class View(NamedTuple):
    """From `start_s` to `end_s`, the region looks as it does in the frame at `time_s`."""

    time_s: float
    region: int
    start_s: float
    end_s: float


def cropped(picture: Image.Image, region: int) -> Image.Image:
    """Return one of REGIONS of a picture."""
    return picture.crop(tuple((np.array(REGIONS[region]) * (picture.size * 2)).round()))


def choose_views(footage: Footage, duration_s: float, with_regions: bool) -> list[View]:
    """Choose what to embed: of each second at most the frame that differs most from the last."""
    views: list[View] = []
    trackers: list[_RegionTracker] = []
    filmed_until_s = 0.0
    for second, small_frames in _seconds(footage, duration_s):
        is_after_gap = second - filmed_until_s > _LONGEST_BRIDGED_S
        if not trackers or is_after_gap or small_frames[0].pixels.shape != trackers[0].shape:
            for tracker in trackers:
                tracker.close(filmed_until_s if is_after_gap else second)
            clocks, regions = ClockFinder(small_frames[0]), range(len(REGIONS) if with_regions else 1)
            trackers, last = (
                [_RegionTracker(region, small_frames[0], views) for region in regions],
                small_frames[0],
            )
        filmed_until_s = second + 1
        watched = clocks.elsewhere(small_frames[0])
        # The middle of the second wins a tie.
        candidates = sorted(small_frames, key=lambda small_frame: abs(small_frame.time_s - second - 0.5))
        counts = [np.count_nonzero(changes(last, small_frame, watched)) for small_frame in candidates]
        best = candidates[int(np.argmax(counts))]
        last = best if any(counts) else last
        _update([tracker for tracker in trackers if any(counts) or tracker.is_behind], best, second, watched)
    for tracker in trackers:
        tracker.close(filmed_until_s if duration_s - filmed_until_s > _LONGEST_BRIDGED_S else duration_s)
    return sorted(views)


def _update(
    trackers: list["_RegionTracker"], small_frame: SmallFrame, second: int, watched: np.ndarray
) -> None:
    """Parts overlap. Of those of one size, one that shows only what another shows more of is passed over."""
    unseen_changes = [(tracker, tracker.unseen_changes(small_frame, second, watched)) for tracker in trackers]
    shown: dict[float, np.ndarray] = defaultdict(lambda: np.zeros_like(watched))
    for tracker, changed in sorted(unseen_changes, key=lambda pair: -np.count_nonzero(pair[1])):
        if np.count_nonzero(changed & ~shown[tracker.side]) <= _OWN_SHARE * np.count_nonzero(changed):
            tracker.is_behind = False
        elif tracker.take(small_frame, second):
            shown[tracker.side] |= changed


def _seconds(footage: Footage, duration_s: float) -> Iterator[tuple[int, list[SmallFrame]]]:
    stretches = filmed_stretches(footage, 0, max(duration_s, 1e-3))
    times_s = [time_s for stretch in stretches for time_s in np.arange(*stretch, 1 / _SAMPLES_PER_S).tolist()]
    frames = zip(times_s, footage.frames(times_s, SIDE_PX), strict=True)
    for second, group in groupby(frames, key=lambda pair: int(pair[0])):
        if small_frames := _small_frames(frame for _, frame in group):
            yield second, small_frames


def _small_frames(frames: Iterable[tuple[float, Image.Image] | None]) -> list[SmallFrame]:
    pictures: Sequence[tuple[float, Image.Image]] = list(dict(filter(None, frames)).items())
    return [
        SmallFrame(round(time_s, 3), np.ascontiguousarray(np.asarray(picture).transpose(2, 0, 1), np.int16))
        for time_s, picture in pictures
        if picture.size == pictures[0][1].size
    ]


@dataclass
class _Appearance:
    small_frame: SmallFrame
    since_s: float
    has_changed: bool = False  # but stands in until the region may be embedded again


class _RegionTracker:
    """Follows one region, and adds its views to a list."""

    def __init__(self, region: int, first: SmallFrame, views: list[View]) -> None:
        self._region, self._views, self.shape = region, views, first.pixels.shape
        height, width = self.shape[1:]
        left, top, right, bottom = (np.array(REGIONS[region]) * (width, height, width, height)).astype(int)
        self.side = round(REGIONS[region][2] - REGIONS[region][0], 3)
        self._inside = np.zeros((height, width), bool)
        self._inside[top:bottom, left:right] = True
        self._appearance: _Appearance | None = None
        self._backgrounds: list[SmallFrame] = []
        self._rested_s, self.is_behind = -np.inf, True

    def unseen_changes(self, small_frame: SmallFrame, second: int, watched: np.ndarray) -> np.ndarray:
        """Return the pixels that no stored view shows as they are. A return to a background is noted."""
        if self._appearance is None:
            return self._inside
        changed = changes(self._appearance.small_frame, small_frame, watched & self._inside)
        if changed.any():
            if not self._appearance.has_changed and second - self._appearance.since_s >= _BACKGROUND_AFTER_S:
                self._remember(self._appearance.small_frame)
            self._appearance.has_changed = True
            for background in self._backgrounds:
                if not changes(background, small_frame, watched & self._inside).any():
                    self._begin(background, second)
                    return np.zeros_like(changed)
        return changed

    def take(self, small_frame: SmallFrame, second: int) -> bool:
        """Embed the region from this frame on, unless it must rest first. Return whether it did."""
        self.is_behind = self._region != WHOLE and self._rested_s - second > (_BURST - 1) * _BUSY_PERIOD_S
        if not self.is_behind:
            self._begin(small_frame, second)
            self._rested_s = max(self._rested_s, second) + _BUSY_PERIOD_S
        return not self.is_behind

    def close(self, time_s: float) -> None:
        if self._appearance:
            self._views.append(
                View(self._appearance.small_frame.time_s, self._region, self._appearance.since_s, time_s)
            )

    def _remember(self, still: SmallFrame) -> None:
        """Several, since a codec redraws a still scene a little differently at each key frame."""
        others = [each for each in self._backgrounds if each is not still]
        self._backgrounds = [still, *others][:_BACKGROUNDS_KEPT]

    def _begin(self, small_frame: SmallFrame, second: int) -> None:
        self.close(second)
        self._appearance = _Appearance(small_frame, second)
