"""Finding the logs and videos under a path, and reading each into a Scene."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.scene import Scene
from drivecap.sources import av2_forecasting, av2_sensor, video

LIBRARY_MARK = "drivecap-library.json"
VIDEO = "video"


@dataclass(frozen=True)
class _Format:
    read: Callable[[Path, str], Scene]
    files: Callable[[Path], list[Path]]
    matches_folder: Callable[[set[str]], bool]


_FORMATS = {
    "av2_sensor": _Format(av2_sensor.read_sensor_log, av2_sensor.sensor_files, av2_sensor.is_sensor_log),
    "av2_forecasting": _Format(
        av2_forecasting.read_scenario, av2_forecasting.scenario_files, av2_forecasting.is_scenario
    ),
    VIDEO: _Format(video.read_video, lambda path: [path], lambda names: False),
}


@dataclass(frozen=True, slots=True)
class Source:
    """Where one log or video is. Nothing has been read yet."""

    log_id: str
    path: Path
    format: str

    def read(self) -> Scene:
        return _FORMATS[self.format].read(self.path, self.log_id)

    def fingerprint(self) -> str:
        """Changes when a file does, and not when the source is moved."""
        stats = {
            path.relative_to(self.path.parent): path.stat() for path in _FORMATS[self.format].files(self.path)
        }
        return digest([(str(name), stat.st_size, stat.st_mtime_ns) for name, stat in sorted(stats.items())])

    @property
    def stated_split(self) -> str | None:
        """`train`, `val` or `test` where the dataset's folders say so."""
        name = self.path.parent.name.lower()
        return {"train": "train", "val": "val", "validation": "val", "test": "test"}.get(name)


def find_sources(root: Path) -> list[Source]:
    """Every log and video at or under `root`, in a stable order, each with an id of its own."""
    root = Path(os.path.abspath(root.expanduser()))  # noqa: PTH100 - a linked log keeps its link's name
    if not root.exists():
        raise InputError(f"There is no file or folder at {root}.")
    if root.is_file():
        if not _is_video(root.name):
            raise InputError(f"{root} is not a video file; to read a log, give its folder.")
        return [Source(root.name, root, VIDEO)]
    sources = list(_walk(root))
    if not sources:
        raise InputError(f"There are no driving logs or videos in {root}.")
    uses = Counter(source.log_id for source in sources)
    return [
        replace(source, log_id=source.path.relative_to(root).as_posix())
        if uses[source.log_id] > 1
        else source
        for source in sources
    ]


def _is_video(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in video.VIDEO_SUFFIXES


def _walk(root: Path) -> Iterator[Source]:
    def refuse(error: OSError) -> None:
        raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.")

    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True, onerror=refuse):
        path, real_path = Path(folder), os.path.realpath(folder)
        log_format = next((key for key, known in _FORMATS.items() if known.matches_folder(set(names))), None)
        if real_path in visited or (LIBRARY_MARK in names and path != root):
            subfolders.clear()
        elif log_format:
            subfolders.clear()
            yield Source(path.name, path, log_format)
        else:
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            yield from (Source(name, path / name, VIDEO) for name in sorted(names) if _is_video(name))
        visited.add(real_path)
