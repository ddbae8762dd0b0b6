"""Folders of numbered pictures as cameras: finding them in a log, and reading their times."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.sources.decoding.images import TimedImages
from drivecap.sources.decoding.sequences import numbered_pictures, picture_numbers, times_in_names
from drivecap.sources.plain.columns import TIME_COLUMN, timed_batches
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.tabular.times import Calendar

_TIMES_FILES = ("timestamps.txt", "timestamps.csv", "times.txt", "times.csv")
# A folder with such a name is called after the one that holds it, as in `rear/images`.
_GENERAL_NAMES = ("data", "images", "frames", "pictures", "img", "rgb")
_DEEPEST = 2
_SHORTEST_REACH_S = 0.26


@dataclass(frozen=True)
class PictureFolder:
    """The numbered pictures in one folder."""

    path: Path
    name: str  # what its camera is called, as the user typed it
    pictures: list[str]  # their names, in order
    times_file: Path | None

    @cached_property
    def has_own_times(self) -> bool:
        """Whether a file or the pictures' names give the times, so that no rate is needed."""
        return self.times_file is not None or times_in_names(self.pictures) is not None

    def files(self) -> list[Path]:
        """Return the pictures, and the file of their times if there is one."""
        return [*(self.path / name for name in self.pictures), *filter(None, [self.times_file])]

    def times_s(self, rate_hz: float | None) -> np.ndarray | None:
        """Return each picture's time from its own times, or else from 0 at `rate_hz`, or else None."""
        if self.times_file:
            times_s = _read_times(self.times_file)
            if len(times_s) != len(self.pictures):
                raise InputError(
                    f"{self.times_file.name} has {len(times_s):,} times for the {len(self.pictures):,} "
                    f"pictures in {self.path.name}; give one for each"
                )
            if np.diff(times_s).min() < 0 or times_s[0] == times_s[-1]:
                raise InputError(f"the times in {self.times_file.name} must rise with the pictures' numbers")
            return times_s
        if self.has_own_times:
            return times_in_names(self.pictures)
        return picture_numbers(self.pictures) / rate_hz if rate_hz else None

    def footage(self, times_s: np.ndarray, gaps_s: tuple[tuple[float, float], ...] = ()) -> TimedImages:
        """Return the pictures as footage, given their times on the scene's clock."""
        reach_s = max(_SHORTEST_REACH_S, usual_step_s(times_s))
        return TimedImages([self.path / name for name in self.pictures], times_s, reach_s, gaps_s)


def usual_step_s(times_s: np.ndarray) -> float:
    """Return the usual time between pictures, whose times rise."""
    steps_s = np.diff(times_s)
    return float(np.median(steps_s[steps_s > 0]))


def times_file_among(names: Collection[str], prefix: str = "") -> str | None:
    """Return the name of the file of pictures' times, if `names` has one that starts with `prefix`."""
    wanted = [prefix.lower() + name for name in _TIMES_FILES]
    return min((name for name in names if name.lower() in wanted), default=None)


def picture_folders(log: Path) -> Iterator[PictureFolder]:
    """Yield the folders of numbered pictures at or a little below `log`."""
    names_in: dict[Path, list[str]] = {}
    for folder, subfolders, names in os.walk(log, followlinks=True):
        path = Path(folder)
        depth = len(path.parts) - len(log.parts)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and depth < _DEEPEST)
        names_in[path] = names
        if not (pictures := numbered_pictures(names)):
            continue
        is_general = depth > 1 and path.name.lower() in _GENERAL_NAMES
        beside = names_in.get(path.parent, [])
        places = (
            (path, times_file_among(names)),
            (path.parent, times_file_among(beside, f"{path.name}_")),
            (path.parent, times_file_among(beside)),
        )
        times_file = next((place / name for place, name in places if name), None)
        camera = "" if depth == 0 else path.parent.name if is_general else path.name
        yield PictureFolder(path, camera, pictures, times_file)


def _read_times(path: Path) -> np.ndarray:
    """Read a table with a column of times, or a list of bare times in seconds or as dates."""
    lines = read_text(path).splitlines()
    lines = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    if lines and not re.match(r"[-+.]?\d", lines[0]):
        return np.concatenate([time_s for _, time_s in timed_batches(path, TIME_COLUMN, Calendar())])
    cells = pd.Series(lines, dtype="str")
    if cells.str.match(r"\d{4}-\d\d-\d\d").any():
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        times_s = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    else:
        # A picture's name may follow its time.
        numbers = cells.str.replace(r"[\s,;]+\S+\.[A-Za-z]+$", "", regex=True)
        times_s = pd.to_numeric(numbers, errors="coerce").to_numpy(float)
    if (unread := ~np.isfinite(times_s)).any():
        line = lines[int(unread.argmax())][:40]
        raise InputError(f"{path.name} has the line '{line}', but each line must hold one time in seconds")
    # Times since 1970 show their unit by their size.
    while len(times_s) and times_s[0] > 1e11:
        times_s = times_s / 1000
    return times_s
