"""Naming the files that look like footage or a GPS track but that no reader uses."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from drivecap.errors import InputError
from drivecap.sources.decoding.images import PICTURE_SUFFIXES
from drivecap.sources.decoding.recognition import is_video, suffix_by_content
from drivecap.sources.decoding.sequences import HOW_TO_TIME_PICTURES, have_one_size, numbered_pictures
from drivecap.sources.formats import file_reader
from drivecap.sources.gps_files.recognition import why_unread
from drivecap.sources.source import Source

_log = logging.getLogger(__name__)

# Logs hold thousands of these, which need not be opened to know that they are no video.
_OTHER_SUFFIXES = (*PICTURE_SUFFIXES, ".csv", ".feather", ".parquet", ".json", ".txt", ".xml", ".pcd", ".bin")
_DEEPEST_IN_LOG = 2
_NAMED_AT_MOST = 10


class LeftOut:
    """A record of the footage that a search for sources passes over, which `report` names."""

    def __init__(self) -> None:
        self._notes: list[tuple[str, Path]] = []

    def look_at_unclaimed(self, folder: Path, names: Sequence[str]) -> None:
        """Note the footage and the GPS tracks among these files, which no reader has claimed."""
        for path in _videos_by_content(folder, names):
            self._notes.append((_unknown_suffix(path), path))
        if (pictures := numbered_pictures(names)) and have_one_size(folder, pictures):
            cause = f"if its numbered pictures are footage, keep them apart, and {HOW_TO_TIME_PICTURES}"
            self._notes.append((cause, folder))
        self._look_for_gps(folder, names)

    def look_beside(self, video: Path) -> None:
        """Note the GPS tracks that are named like a video, which was given alone."""
        with suppress(OSError):
            names = [path.name for path in video.parent.iterdir() if not file_reader(path.name)]
            stem = video.stem.lower()
            self._look_for_gps(video.parent, [name for name in names if name.lower().startswith(stem)])

    def _look_for_gps(self, folder: Path, names: Sequence[str]) -> None:
        if not names:
            return
        with suppress(OSError, InputError):
            videos = [path for path in folder.iterdir() if is_video(path.name)]
            paths = (folder / name for name in names if not name.startswith("."))
            causes = {path: cause for path in paths if (cause := why_unread(path, bool(videos)))}
            for video in videos:
                if causes and (reader := file_reader(video.name)):
                    for used in reader.files(video, ""):
                        causes.pop(used, None)
            self._notes += [(cause, path) for path, cause in causes.items()]

    def look_inside(self, folder: Path, sources: Sequence[Source]) -> None:
        """Note the videos in a claimed folder that none of its `sources` reads."""
        unused = set(_videos_under(folder))
        # A source that cannot list its files is named when it is read.
        with suppress(OSError, InputError):
            for source in sources:
                if unused:
                    unused.difference_update(source.files())
            for path in unused:
                cause = "it lies inside a log, but not where that log's format keeps a camera"
                self._notes.append((cause if is_video(path.name) else _unknown_suffix(path), path))

    def report(self) -> None:
        """Log a warning for each file or folder. Very many with the same cause are counted."""
        for cause, notes in groupby(sorted(self._notes), key=lambda note: note[0]):
            paths = [path for _, path in notes]
            for path in paths[:_NAMED_AT_MOST]:
                _log.warning("%s is left out: %s.", path, cause)
            if len(paths) > _NAMED_AT_MOST:
                _log.warning("%s more are left out for the same reason.", f"{len(paths) - _NAMED_AT_MOST:,}")


def _unknown_suffix(path: Path) -> str:
    return f"it looks like a video; to read it, end its name in {suffix_by_content(path)}"


def _videos_by_content(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    for name in names:
        if name.startswith(".") or name.lower().endswith(_OTHER_SUFFIXES):
            continue
        if is_video(name) or suffix_by_content(folder / name):
            yield folder / name


def _videos_under(log: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(log):
        is_deepest = len(Path(folder).parts) - len(log.parts) >= _DEEPEST_IN_LOG
        subfolders[:] = [] if is_deepest else [name for name in subfolders if not name.startswith(".")]
        yield from _videos_by_content(Path(folder), names)
