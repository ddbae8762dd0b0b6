"""A cheap scan of footage for what the models must look at, and for where nothing happens."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from drivecap.progress import progress_bar
from drivecap.scene.camera import Footage, filmed_stretches
from drivecap.scene.changes import LONGEST_STEP_S, SIDE_PX, ClockFinder, SmallFrame, changes
from drivecap.scene.perception import Box


def _grid(count: int, side: float) -> list[Box]:
    corners = np.linspace(0, 1 - side, count).round(3).tolist()
    return [(left, top, round(left + side, 3), round(top + side, 3)) for top in corners for left in corners]


WHOLE = 0
REGIONS: tuple[Box, ...] = ((0, 0, 1, 1), *_grid(2, 0.6), *_grid(3, 0.4))
_SAMPLES_PER_S = 4
# For whole frames and for parts: how many may be embedded at first and each second, and how many quiet
# seconds can save up for a passing vehicle. Only parts that change are, since search looks at the others.
_FIRST_VIEWS = np.array([3.0, 0.0])
_VIEWS_PER_S = np.array([0.5, 0.2])
_MOST_SAVED_VIEWS = np.array([5, 4])
_LONGEST_WAIT_S = 30
_BACKGROUND_AFTER_S, _BACKGROUNDS_KEPT = 3, 12
_OWN_SHARE = 0.1
# A picture does not stand for a longer stretch in which the camera gave none.
_LONGEST_BRIDGED_S = 5
SHORTEST_STILL_S = 10


class View(NamedTuple):
    """A stretch from `start_s` to `end_s` in which a region looks as it does in the frame at `time_s`."""

    time_s: float
    region: int
    start_s: float
    end_s: float


class Scan(NamedTuple):
    """The views to embed, in order, and the start and end of each long stretch with no change."""

    views: list[View]
    stills: list[tuple[float, float]]


def cropped(picture: Image.Image, box: Box) -> Image.Image:
    """Return a part of a picture, such as one of REGIONS."""
    return (
        picture
        if box == REGIONS[WHOLE]
        else picture.crop(tuple((np.array(box) * (picture.size * 2)).round()))
    )


def scan(footage: Footage, start_s: float, end_s: float) -> Scan:
    """Scan a stretch of footage. Each second gives at most the frame that differs most from the last."""
    views: list[View] = []
    stills: list[tuple[float, float]] = []
    regions: _Regions | None = None
    filmed_until_s = start_s
    last_frame_s = -np.inf
    for second, small_frames in _seconds(footage, start_s, end_s):
        is_after_gap = second - filmed_until_s > _LONGEST_BRIDGED_S
        if regions is None or is_after_gap or small_frames[0].pixels.shape != regions.shape:
            if regions:
                regions.close(filmed_until_s if is_after_gap else second)
            regions = _Regions(small_frames[0], second, views)
            last_frame_s = -np.inf
        filmed_until_s = second + 1
        until_s = min(second + 1, end_s)
        # A frame that merely stands in for missing ones lies far from the second's end, or from the last.
        steps_s = np.diff([last_frame_s, *(each.time_s for each in small_frames), until_s])
        last_frame_s = small_frames[-1].time_s
        if not regions.see(second, small_frames) and np.abs(steps_s).max() <= LONGEST_STEP_S:
            goes_on = stills and stills[-1][1] == second
            stills.append((stills.pop()[0] if goes_on else second, until_s))
    if regions:
        regions.close(filmed_until_s if end_s - filmed_until_s > _LONGEST_BRIDGED_S else end_s)
    return Scan(sorted(views), [each for each in stills if each[1] - each[0] >= SHORTEST_STILL_S])


def _seconds(footage: Footage, start_s: float, end_s: float) -> Iterator[tuple[int, list[SmallFrame]]]:
    stretches = filmed_stretches(footage, start_s, max(end_s, start_s + 1e-3))
    times_s = [time_s for stretch in stretches for time_s in np.arange(*stretch, 1 / _SAMPLES_PER_S).tolist()]
    frames = zip(times_s, footage.frames(times_s, SIDE_PX), strict=True)
    with progress_bar(frames, "Scanning", len(times_s), False, unit="frame", delay=2) as progress:
        for second, group in groupby(progress, key=lambda pair: int(pair[0])):
            if small_frames := _small_frames(frame for _, frame in group):
                yield second, small_frames


def _small_frames(frames: Iterable[tuple[float, Image.Image] | None]) -> list[SmallFrame]:
    pictures: Sequence[tuple[float, Image.Image]] = list(dict(filter(None, frames)).items())
    return [
        SmallFrame.of(round(time_s, 3), np.asarray(picture))
        for time_s, picture in pictures
        if picture.size == pictures[0][1].size
    ]


class _Regions:
    """The trackers of all regions, through footage of one size that has no gap."""

    def __init__(self, first: SmallFrame, second: int, views: list[View]) -> None:
        self.shape = first.pixels.shape
        self._trackers = [_RegionTracker(region, first, second, views) for region in range(len(REGIONS))]
        self._clocks = ClockFinder(first)
        self._last = first
        self._second = second
        self._views_left = _FIRST_VIEWS

    def see(self, second: int, small_frames: list[SmallFrame]) -> bool:
        """Take in one second's frames, and return whether anything changed."""
        saved = self._views_left + _VIEWS_PER_S * (second - self._second)
        self._views_left, self._second = np.minimum(saved, _MOST_SAVED_VIEWS), second
        watched = self._clocks.elsewhere(small_frames[0])
        # The middle of the second wins a tie.
        candidates = sorted(small_frames, key=lambda small_frame: abs(small_frame.time_s - second - 0.5))
        counts = [np.count_nonzero(changes(self._last, small_frame, watched)) for small_frame in candidates]
        best = candidates[int(np.argmax(counts))]
        self._last = best if any(counts) else self._last
        self._update([each for each in self._trackers if any(counts) or each.is_behind], best, watched)
        return any(counts)

    def close(self, time_s: float) -> None:
        for tracker in self._trackers:
            tracker.close(time_s)

    def _update(self, trackers: list["_RegionTracker"], small_frame: SmallFrame, watched: np.ndarray) -> None:
        """Renew the most outdated views. Of parts of one size, one that adds nothing is passed over."""
        second = self._second
        unseen = [(tracker, tracker.unseen_changes(small_frame, second, watched)) for tracker in trackers]
        shown: dict[float, np.ndarray] = defaultdict(lambda: np.zeros_like(watched))
        for tracker, changed in sorted(unseen, key=lambda pair: -pair[0].urgency(pair[1], second)):
            own = np.count_nonzero(changed & ~shown[tracker.side])
            adds = bool(own > _OWN_SHARE * np.count_nonzero(changed))
            is_part = int(tracker.region != WHOLE)
            is_embedded = adds and self._views_left[is_part] >= 1
            tracker.is_behind = adds and not is_embedded and not is_part
            if is_embedded:
                tracker.begin(small_frame, second)
                shown[tracker.side] |= changed
                self._views_left[is_part] -= 1
            elif is_part and changed.any():
                tracker.close(second)


@dataclass
class _Appearance:
    small_frame: SmallFrame
    since_s: float
    is_embedded: bool
    has_changed: bool = False  # but stands in until the region may be embedded again


class _RegionTracker:
    """A tracker of one region, which adds its views to a list."""

    def __init__(self, region: int, first: SmallFrame, second: int, views: list[View]) -> None:
        self.region, self._views = region, views
        height, width = first.pixels.shape[1:]
        left, top, right, bottom = (np.array(REGIONS[region]) * (width, height, width, height)).astype(int)
        self.side = round(REGIONS[region][2] - REGIONS[region][0], 3)
        self._inside = np.zeros((height, width), bool)
        self._inside[top:bottom, left:right] = True
        self._appearance = None if region == WHOLE else _Appearance(first, second, False)
        self._backgrounds: list[SmallFrame] = []
        self.is_behind = region == WHOLE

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
                    self.begin(background, second, self.region == WHOLE)
                    return np.zeros_like(changed)
        return changed

    def urgency(self, changed: np.ndarray, second: int) -> float:
        """Return how outdated the region's view is, by its age and by how much has changed."""
        waited_s = second - self._appearance.since_s if self._appearance else 1
        return min(waited_s, _LONGEST_WAIT_S) * float(
            np.sqrt(np.count_nonzero(changed) / changed.size) / self.side
        )

    def close(self, time_s: float) -> None:
        if self._appearance and self._appearance.is_embedded:
            self._appearance.is_embedded = False
            self._views.append(
                View(self._appearance.small_frame.time_s, self.region, self._appearance.since_s, time_s)
            )

    def _remember(self, still: SmallFrame) -> None:
        """Keep a background among several, since a codec redraws a still scene at each key frame."""
        others = [each for each in self._backgrounds if each is not still]
        self._backgrounds = [still, *others][:_BACKGROUNDS_KEPT]

    def begin(self, small_frame: SmallFrame, second: int, is_embedded: bool = True) -> None:
        self.close(second)
        self._appearance = _Appearance(small_frame, second, is_embedded)
