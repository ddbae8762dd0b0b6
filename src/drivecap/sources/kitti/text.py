"""KITTI's text files: rows of numbers, and lists of times."""

from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.sources.limits import reading

NO_TIME = np.iinfo(np.int64).min


def short_name(path: Path) -> str:
    """Return a file's name with its folder's, since KITTI uses the same names in many folders."""
    return f"{path.parent.name}/{path.name}"


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file, without the empty ones at its end."""
    try:
        with reading(path, name=short_name(path)):
            return path.read_text(encoding="utf-8-sig").rstrip().splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{short_name(path)} is not a text file") from error


def parse_numbers(words: list[str], path: Path, line: int) -> list[float]:
    """Return words as numbers. The file and the number of the line are for the message."""
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise InputError(f"line {line} of {short_name(path)} holds something other than numbers") from error


def read_rows(path: Path, width: int) -> np.ndarray:
    """Return the (N, width) numbers of a file that has at least one row."""
    rows = []
    for line, text in enumerate(read_lines(path), 1):
        words = text.split()
        if len(words) != width:
            raise InputError(f"line {line} of {short_name(path)} has {len(words)} values, but needs {width}")
        rows.append(parse_numbers(words, path, line))
    if not rows:
        raise InputError(f"{short_name(path)} is empty")
    return np.array(rows)


def read_stamps_ns(path: Path) -> np.ndarray:
    """Return each frame's time in nanoseconds. An empty line, which is a lost frame, gives `NO_TIME`."""
    stamps = []
    for line, text in enumerate(map(str.strip, read_lines(path)), 1):
        try:
            # NumPy takes any beginning of a date for a whole one, so a line that was cut short would pass.
            if text and len(text) < len("2011-09-26 13:04:32.345"):
                raise ValueError(text)
            stamps.append(np.datetime64(text, "ns"))
        except ValueError as error:
            raise InputError(f"line {line} of {short_name(path)} is not a whole date and time") from error
    return np.array(stamps, dtype="datetime64[ns]").view(np.int64)
