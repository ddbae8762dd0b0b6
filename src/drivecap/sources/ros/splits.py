"""Which files make one bag: those of a folder with metadata, or numbered ones whose times follow on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

import yaml

from drivecap.errors import InputError
from drivecap.sources.ros.storage import PACKED_SUFFIXES, open_part
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.yaml_files import check_expansion

METADATA = "metadata.yaml"
STORAGE_SUFFIXES = tuple(kind + packed for packed in ("", *PACKED_SUFFIXES) for kind in (".db3", ".mcap"))
_NUMBERED = re.compile(r"(.+)_(\d{1,6})\.(bag|db3|mcap)(\.active|\.zstd?)?", re.IGNORECASE)
# Recorders can put the time at which each part began before its number.
_DATE = re.compile(r"\d{4}([-_]\d\d){5}$")
_LONGEST_PAUSE_NS = 10 * 10**9


def series_of(files: Iterable[Path]) -> list[list[Path]]:
    """Group files whose names differ only in their number, each group in order.

    Of a file and its packed copy, which an interrupted recorder leaves, only the first counts.
    """
    names = {file.name: file for file in files}
    groups = defaultdict(list)
    for name, file in sorted(names.items()):
        if not (name.lower().endswith(PACKED_SUFFIXES) and file.stem in names):
            match = _NUMBERED.fullmatch(name)
            groups[(_DATE.sub("", match[1]), match[3].lower()) if match else name].append(file)
    return [sorted(group, key=lambda file: (stem_of(file), _number(file))) for group in groups.values()]


def stem_of(part: Path) -> str:
    """Return the name of a numbered file's bag."""
    return match[1] if (match := _NUMBERED.fullmatch(part.name)) else part.name


def split_bags(files: Iterable[Path]) -> Iterator[list[Path]]:
    """Yield the parts of each bag among the files of one folder.

    Names alone cannot tell, since `run_1.bag` and `run_2.bag` may be two days or two cars.
    """
    for first, *others in series_of(files):
        parts = [first]
        for part in others:
            if not _follows(part, parts[-1], is_from_0=_number(first) == 0):
                yield parts
                parts = []
            parts.append(part)
        yield parts


def parts_from(first: Path, count: int) -> list[Path]:
    """Return a file and those that follow it by name, which are `count` in all unless some have gone."""
    if count > 1 and first.exists():
        for series in series_of(first.parent.iterdir()):
            if first in series:
                return series[series.index(first) :][:count]
    return [first]


def parts_in(folder: Path) -> list[Path]:
    """Return the files of a bag's folder: those that its metadata lists, even if absent, and their series."""
    present = [file for file in folder.iterdir() if file.name.endswith(STORAGE_SUFFIXES)]
    listed = set()
    # A recorder that is killed leaves the metadata empty or out of date, and the files say all that it does.
    with suppress(yaml.YAMLError, TypeError, KeyError, ValueError):
        text = read_text(folder / METADATA) if (folder / METADATA).stat().st_size else ""
        check_expansion(text, METADATA)
        names = yaml.load(text, yaml.BaseLoader)["rosbag2_bagfile_information"]["relative_file_paths"]
        listed = {folder / PurePosixPath(name).name for name in names}
    unpacked = {_unpacked_name(file) for file in present}
    absent = [file for file in listed if _unpacked_name(file) not in unpacked]
    wanted = set(map(_unpacked_name, listed))
    every = series_of([*present, *absent])
    chosen = [series for series in every if not wanted.isdisjoint(map(_unpacked_name, series))]
    if not any(file.exists() for series in chosen for file in series):
        chosen = series_of(present)
    return [file for series in chosen for file in series]


def _unpacked_name(file: Path) -> str:
    return file.stem if file.suffix.lower() in PACKED_SUFFIXES else file.name


def _number(part: Path) -> int:
    return int(match[2]) if (match := _NUMBERED.fullmatch(part.name)) else 0


def _follows(part: Path, earlier: Path, is_from_0: bool) -> bool:
    """Tell whether a file goes on about where an earlier one ends."""
    if (missing := _number(part) - _number(earlier) - 1) < 0:
        return False
    before, after = _span_ns(earlier), _span_ns(part)
    if before is None or after is None:
        # Without times the names decide: it is a recorder that counts from 0, or packs its files.
        return is_from_0 or earlier.name.lower().endswith(PACKED_SUFFIXES)
    length_ns = before[1] - before[0]
    latest_ns = before[1] + _LONGEST_PAUSE_NS + 2 * missing * length_ns
    return before[0] + length_ns // 2 < after[0] <= latest_ns and after[1] > before[1]


def _span_ns(part: Path) -> tuple[int, int] | None:
    """Return a file's first and last time of recording, unless it is empty, damaged or packed."""
    if not part.name.lower().endswith(PACKED_SUFFIXES):
        with suppress(OSError):
            stat = part.stat()
            return _read_span_ns(part, stat.st_size, stat.st_mtime_ns)
    return None


@lru_cache(maxsize=4096)
def _read_span_ns(path: Path, _size: int, _modified_ns: int) -> tuple[int, int] | None:
    with suppress(InputError), ExitStack() as stack:
        part = open_part(path, stack)
        if any(channel.msgcount for channel in part.channels.values()):
            return part.start_ns, part.end_ns
    return None
