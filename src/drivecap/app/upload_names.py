"""The names that a browser gives the files of an upload, and the paths that they get in its folder."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from drivecap.errors import InputError
from drivecap.sources.formats import file_reader, folder_reader

_BARRED = re.compile(
    r'[\x00-\x1f\x7f\ud800-\udfff<>:"|?*]' if os.name == "nt" else r"[\x00-\x1f\x7f\ud800-\udfff]"
)
_LONGEST_STEM_BYTES = 200


def title_of(names: Sequence[str]) -> str:
    """Return what to call an upload: its one file or folder, or else its first one."""
    first, *others = dict.fromkeys(_parts(name)[0] for name in names)
    return f"{first} with {len(others):,} more" if others else first


def paths_of(names: Sequence[str]) -> dict[str, PurePosixPath]:
    """Return a path inside the upload for each name. Refuse names that clash, or that no reader claims."""
    parts = [_parts(name) for name in names]
    if len({each[0] for each in parts}) == 1:
        # Hidden things are never sources, but this one was chosen.
        parts = [[first.lstrip(". "), *rest] for first, *rest in parts]
    paths = [PurePosixPath(*each) for each in parts]
    taken = {folder for path in paths for folder in path.parents}
    for path in paths:
        if path in taken:
            raise InputError(f"it has two things named {path}; upload them one after the other")
        taken.add(path)
    entries = _entries(paths)
    if not (any(file_reader(path.name) for path in paths) or any(map(folder_reader, entries.values()))):
        if len(paths) > 1 or paths[0].parent.name:
            raise InputError("it holds no log or video")
        raise InputError(
            "it is not a video file (such as .mp4 or .mov) or a bag; choose a log's whole folder, or a GPS "
            "file together with its video"
        )
    if folder_reader(entries[PurePosixPath()]):
        # A log is named after its folder, and this one came without it.
        folder = time.strftime("log-%Y%m%d-%H%M%S")
        paths = [folder / path for path in paths]
    return dict(zip(names, paths, strict=True))


def _parts(name: str) -> list[str]:
    """Split a name into parts that any disk takes, and of which none leads upwards."""
    parts = (PurePosixPath(each) for each in re.split(r"[/\\]", _BARRED.sub("_", name)) if each.strip(". "))
    short = [each.stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") + each.suffix for each in parts]
    return [each if each.strip(". ") else "_" for each in short] or ["_"]


def _entries(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, set[str]]:
    """Return the names in each folder, as readers take them."""
    entries = defaultdict(set)
    for path in paths:
        entries[path.parent].add(path.name)
        for folder in path.parents[:-1]:
            entries[folder.parent].add(f"{folder.name}/")
    return entries
