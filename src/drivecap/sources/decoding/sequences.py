"""Recognizing a folder of numbered pictures, and reading times from their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.sources.decoding.images import PICTURE_SUFFIXES

HOW_TO_TIME_PICTURES = "list their times in timestamps.txt, or give rate_hz in calibration.csv"

_FEWEST_PICTURES = 3
_SMALLEST_SHARE = 0.8
_DIGITS = re.compile(r"\d+")
_DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)(?:\D?(\d{1,9}))?\D*$"
)
_LAST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)_?(s|ms|us|ns)?(?![a-z])\D*$|(\d+)\D*$")
_UNITS_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNIX_TIMES_S = (1e8, 4.2e9)  # from 1973 to 2103
_STEPS_S = (0.008, 60.0)


def numbered_pictures(names: Iterable[str]) -> list[str]:
    """Return the pictures among `names` that differ only in their numbers, in the numbers' order.

    The result is empty unless nearly all the pictures are named alike.
    """
    pictures = [
        name
        for name in names
        if not name.startswith(".") and name[name.rfind(".") :].lower() in PICTURE_SUFFIXES
    ]
    by_pattern = defaultdict(list)
    for name in pictures:
        by_pattern[_DIGITS.sub("0", name)].append(name)
    alike = max(by_pattern.values(), key=len, default=[])
    if len(alike) < max(_FEWEST_PICTURES, _SMALLEST_SHARE * len(pictures)):
        return []
    return sorted(alike, key=lambda name: [float(part) for part in re.findall(r"\d+(?:\.\d+)?", name)])


def picture_numbers(names: Sequence[str]) -> np.ndarray:
    """Return each numbered picture's count from the first. Pictures that are missing leave a hole."""
    parts = np.array([[float(part) for part in _DIGITS.findall(name)] for name in names])
    varying = parts[:, np.ptp(parts, axis=0) > 0]
    if varying.shape[1] != 1 or not (steps := np.diff(varying[:, 0])).all():
        return np.arange(len(names), dtype=float)
    return (varying[:, 0] - varying[0, 0]) / np.quantile(steps, 0.5, method="lower")


def times_in_names(names: Sequence[str]) -> np.ndarray | None:
    """Return the times in seconds that numbered pictures' names give, or None if they only count.

    The times must come at a camera's steady pace, since a phone names its photos by their times too.
    """
    stems = [name.rpartition(".")[0].lower() for name in names]
    for times_s in (_dates_s(stems), *_numbers_s(stems)):
        if times_s is not None and len(times_s) > 1 and (steps_s := np.diff(times_s)).min() > 0:
            usual_s = np.median(steps_s)
            is_steady = np.mean(np.abs(steps_s - usual_s) <= 0.3 * usual_s) >= 0.7
            if is_steady and _STEPS_S[0] <= usual_s <= _STEPS_S[1]:
                return times_s
    return None


def _dates_s(stems: Sequence[str]) -> np.ndarray | None:
    times_s = []
    for stem in stems:
        if not (match := _DATE_AND_TIME.search(stem)):
            return None
        year, month, day, hour, minute, second = map(int, match.groups()[:6])
        try:
            whole_s = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        except ValueError:
            return None
        times_s.append(whole_s + float(f"0.{match[7] or 0}"))
    return np.array(times_s)


def _numbers_s(stems: Sequence[str]) -> list[np.ndarray]:
    """Return the names' last numbers as seconds, once for each unit that they could be in."""
    matches = [match for stem in stems if (match := _LAST_NUMBER.search(stem))]
    if not matches or len(matches) < len(stems):
        return []
    numbers = np.array([float(match[1] or match[3]) for match in matches])
    if unit := matches[0][2]:
        return [numbers * _UNITS_S[unit]]
    if "." in (matches[0][1] or ""):
        return [numbers]
    unix = [numbers * unit_s for unit_s in _UNITS_S.values()]
    # No count rises by millions from one picture to the next, so nanoseconds may start anywhere.
    return [*(each for each in unix if _UNIX_TIMES_S[0] <= each[0] <= _UNIX_TIMES_S[1]), numbers * 1e-9]


def have_one_size(folder: Path, names: Sequence[str]) -> bool:
    """Return whether a sample of the pictures all have the same size, as the frames of one camera do."""
    sizes = set()
    for name in names[:: max(1, len(names) // 8)]:
        try:
            with Image.open(folder / name) as picture:
                sizes.add(picture.size)
        except (OSError, ValueError, Image.DecompressionBombError):
            continue
    return len(sizes) == 1
