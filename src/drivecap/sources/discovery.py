"""Finding the logs and videos under a path, and reading each into a Scene."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from drivecap.errors import InputError
from drivecap.files import LIBRARY_MARK, digest
from drivecap.scene import Scene
from drivecap.sources.av2 import forecasting as av2_forecasting
from drivecap.sources.av2 import sensor as av2_sensor
from drivecap.sources.plain import log as plain
from drivecap.sources.video import file as video

VIDEO = "video"
_UNREADABLE = "unreadable"


@dataclass(frozen=True)
class _Format:
    read: Callable[[Path, str], Scene]
    files: Callable[[Path], list[Path]]
    matches_folder: Callable[[set[str]], bool]  # given the names in it; those of folders end in /
    # Given those names and the wanted cameras: the files to copy from a bucket.
    patterns: Callable[[set[str], Sequence[str]], list[str]] = lambda names, cameras: []


def _refuse_folder(folder: Path, log_id: str) -> Scene:
    raise InputError("the folder cannot be listed; check its permissions")


_FORMATS = {
    "av2_sensor": _Format(
        av2_sensor.read_sensor_log,
        av2_sensor.sensor_files,
        av2_sensor.is_sensor_log,
        av2_sensor.sensor_patterns,
    ),
    "av2_forecasting": _Format(
        av2_forecasting.read_scenario,
        av2_forecasting.scenario_files,
        av2_forecasting.is_scenario,
        lambda names, cameras: [*av2_forecasting.PATTERNS],
    ),
    "plain": _Format(plain.read_plain_log, plain.plain_files, plain.is_plain_log, plain.plain_patterns),
    VIDEO: _Format(video.read_video, lambda path: [path], lambda names: False),
    # Kept as a source so that it is named, and costs only itself.
    _UNREADABLE: _Format(_refuse_folder, lambda path: [], lambda names: False),
}


@dataclass(frozen=True, slots=True)
class Source:
    """Where one log or video is. Nothing has been read yet."""

    log_id: str
    path: Path
    format: str
    member: str = ""  # which scene of a dataset at `path`; empty if the path is one source

    def files(self) -> list[Path]:
        """Return the existing files that reading this source uses, in a stable order."""
        return sorted(filter(os.path.exists, _FORMATS[self.format].files(self.path)))

    def read(self) -> Scene:
        return _FORMATS[self.format].read(self.path, self.log_id)

    def fingerprint(self) -> str:
        """Changes when a file does, and not when the source is moved."""
        try:
            stats = {path.relative_to(self.path.parent): path.stat() for path in self.files()}
        except OSError:
            return _UNREADABLE  # reading it will name the cause
        return digest([(str(name), stat.st_size, stat.st_mtime_ns) for name, stat in sorted(stats.items())])

    @property
    def is_video(self) -> bool:
        return self.format == VIDEO

    @property
    def stated_split(self) -> str | None:
        """`train`, `val` or `test` where the dataset's folders say so."""
        name = self.path.parent.name.lower()
        return {"train": "train", "val": "val", "validation": "val", "test": "test"}.get(name)


def source_root(path: object) -> Path:
    return Path(os.path.abspath(Path(str(path)).expanduser()))  # noqa: PTH100 - links keep their names


def find_one_scene(path: Path) -> Scene:
    source, *others = find_sources(path)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} logs and videos; name one of them.")
    try:
        return source.read()
    except InputError as error:
        raise InputError(f"{source.path}: {error.message}") from error


def find_sources(root: Path) -> list[Source]:
    """Every log and video at or under `root`, in a stable order, each with an id of its own."""
    root = source_root(root)
    if not root.exists():
        raise InputError(f"There is no file or folder at {root}.")
    if root.is_file():
        if not video.is_video(root.name):
            raise InputError(f"{root} is not a video file; to read a log, give its folder.")
        return [Source(_printable(root.name), root, VIDEO)]
    sources = list(_walk(root))
    if not sources:
        raise InputError(f"There are no driving logs or videos in {root}.")
    uses = Counter(source.log_id for source in sources)
    return [
        replace(source, log_id=_printable(source.path.relative_to(root).as_posix()))
        if uses[source.log_id] > 1
        else source
        for source in sources
    ]


def used_patterns(names: set[str], cameras: Sequence[str]) -> list[str] | None:
    """The files that are read of a folder that holds `names`; None if it is not a log."""
    log_format = _format_of(names)
    return [av2_sensor.SYNTHETIC_MARK, *_FORMATS[log_format].patterns(names, cameras)] if log_format else None


def _format_of(names: set[str]) -> str | None:
    return next((key for key, known in _FORMATS.items() if known.matches_folder(names)), None)


def _printable(name: str) -> str:
    """A file's name can hold bytes that no table can store."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _walk(root: Path) -> Iterator[Source]:
    errors: list[OSError] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True, onerror=errors.append):
        path, real_path = Path(folder), os.path.realpath(folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        entries = {*names, *(f"{name}/" for name in subfolders)}
        log_format = _format_of(entries)
        if real_path in visited or (LIBRARY_MARK in names and path != root):
            subfolders.clear()
        elif log_format:
            subfolders.clear()
            yield Source(_printable(path.name), path, log_format)
        else:
            yield from (
                Source(_printable(name), path / name, VIDEO) for name in sorted(names) if video.is_video(name)
            )
        visited.add(real_path)
    for error in errors:
        path = Path(error.filename)
        if path == root:
            raise InputError(f"The folder {root} cannot be read: {error.strerror}.")
        if path.name != "lost+found":
            yield Source(_printable(path.name), path, _UNREADABLE)
