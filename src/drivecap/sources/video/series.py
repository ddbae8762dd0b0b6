"""The files that one camera wrote one after the other, told by their names and clocks."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import pairwise
from math import isnan
from pathlib import Path

from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.video.header import TIME_IN_NAME, header_of, named_time_s
from drivecap.sources.video.listing import names_in
from drivecap.sources.video.start import camera_time

# Cameras lose or repeat a few seconds while they change files.
_LONGEST_GAP_S = 10.0
_LONGEST_OVERLAP_S = 10.0
_MOST_SHARE = 1 / 3
_COUNTER = re.compile(r"\d{3,}")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
# A dashcam marks a file as normal, event or parking: 70mai and MiVue before the time, BlackVue after it.
_MODE = re.compile(r"^(?:no|ev|pa|file|emer)(?=@)|(?<=@_)[a-z](?=[fri]$)")
_NOT_FRONT = re.compile(r"rear|back|cabin|inside|interior|(?<![a-z])[rbi](?=[hl]?$)")


def neighbors_of(video: Path) -> dict[Path, float]:
    """Return the files that a video continues and that continue it, with their starts on its own clock."""
    pairs = _pairs(names_in(video.parent)).get(video.name, ())
    found: dict[Path, float] = {}
    for earlier, later in ((video.parent / name for name in pair) for pair in pairs):
        if (offset_s := _offset_s(earlier, later)) is not None:
            found |= {later: offset_s} if earlier == video else {earlier: -offset_s}
    return found


@lru_cache(maxsize=64)
def front_videos(names: frozenset[str]) -> frozenset[str]:
    """Return the videos among `names`, less those of a rear or cabin camera that has a front one."""
    series = _series(names)
    return frozenset(
        name
        for (pattern, suffix), its in series.items()
        if not any(
            (other := _NOT_FRONT.sub(mark, pattern)) != pattern
            and {(other, suffix), (other.strip("_- "), suffix)} & series.keys()
            for mark in ("front", "f", "a", "")
        )
        for name in its
    )


def _series(names: frozenset[str]) -> dict[tuple[str, str], list[str]]:
    """Group the videos by what stays the same in a camera's names."""
    patterns = {name: _pattern(Path(name)) for name in names if is_video(name)}
    uses = Counter(patterns.values())
    series = defaultdict(list)
    for name, (pattern, suffix) in patterns.items():
        # A long number that recurs names the camera, and one that does not counts the files.
        is_counted = "@" in pattern and uses[pattern, suffix] == 1
        series[_COUNTER.sub("#", pattern) if is_counted else pattern, suffix].append(name)
    return series


def _pattern(name: Path) -> tuple[str, str]:
    changing, mark = (_LAST_NUMBER, "#") if named_time_s(name.stem) is None else (TIME_IN_NAME, "@")
    return _MODE.sub("", changing.sub(mark, name.stem.lower(), count=1)), name.suffix.lower()


@lru_cache(maxsize=64)
def _pairs(names: frozenset[str]) -> dict[str, list[tuple[str, str]]]:
    """Return for each video the pairs that it forms with the files before and after it in its series."""
    pairs = defaultdict(list)
    for series in _series(names).values():
        for pair in pairwise(sorted(series, key=lambda name: (named_time_s(name) or 0, len(name), name))):
            for name in pair:
                pairs[name].append(pair)
    return dict(pairs)


def _offset_s(earlier: Path, later: Path) -> float | None:
    """Return when `later` starts on the clock of `earlier`, if it continues that file."""
    if not ((first := camera_time(earlier)) and (second := camera_time(later))):
        return None
    first_s, second_s = first.shown_s, second.shown_s
    headers = header_of(earlier), header_of(later)
    if len({each.size_px for each in headers} - {None}) != 1:
        return None
    # A file that cannot be read is taken to be as long as the other.
    duration_s = next(each.duration_s for each in headers if not isnan(each.duration_s))
    gap_s = second_s - first_s - duration_s
    most_s = min(_LONGEST_GAP_S if gap_s > 0 else _LONGEST_OVERLAP_S, _MOST_SHARE * duration_s)
    return second_s - first_s if abs(gap_s) <= most_s else None
