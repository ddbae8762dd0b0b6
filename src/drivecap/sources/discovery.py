"""Finding the sources at or under a path. The readers say what counts as one."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from drivecap.errors import InputError
from drivecap.files import LIBRARY_MARK, digest, nearest_existing
from drivecap.scene import Scene
from drivecap.sources.conventions import SYNTHETIC_MARK
from drivecap.sources.decoding.recognition import suffix_by_content
from drivecap.sources.formats import file_reader, folder_reader
from drivecap.sources.left_out import LeftOut
from drivecap.sources.reader import PARTS, DatasetReader, Reader
from drivecap.sources.settings import RosSettings
from drivecap.sources.source import UNREADABLE, Source, list_members


def source_root(path: object) -> Path:
    """Return a path as an absolute one, with `~` expanded and links left unresolved."""
    return Path(os.path.abspath(Path(str(path)).expanduser()))  # noqa: PTH100 - links keep their names


def find_one_scene(path: Path | str, ros: RosSettings | None = None) -> Scene:
    """Read the only source at or under `path`, and refuse a path that holds several."""
    return read_one_source(path, ros)[1]


def read_one_source(path: Path | str, ros: RosSettings | None = None) -> tuple[Source, Scene]:
    """Return what `find_one_scene` does, after the source that it was read from."""
    source, *others = find_sources(path, ros)
    if others:
        example = f", such as {source.path / source.member}" if source.member else ""
        raise InputError(f"{path} holds {len(others) + 1} logs and videos; name one of them{example}.")
    try:
        return source, source.read()
    except InputError as error:
        raise InputError(f"{source.path}: {error.message}") from error


def find_sources(root: Path | str, ros: RosSettings | None = None) -> list[Source]:
    """Return every log and video at or under `root`, in a stable order, each with a different id.

    One scene of a dataset is named as if it were a folder in it: `DATASET/SCENE`. Bags carry the choices
    of `ros` with them.
    """
    root = source_root(root)
    if not root.exists():
        return [_named_member(root)]
    if not root.is_file():
        sources = list(_walk(root))
    elif reader := file_reader(root.name):
        sources = _sources_at(root, reader)
        if reader.is_video:
            (left_out := LeftOut()).look_beside(root)
            left_out.report()
    elif not root.name.startswith(".") and (suffix := suffix_by_content(root)):
        raise InputError(f"{root} looks like a video; to read it, end its name in {suffix}.")
    else:
        raise InputError(f"{root} is not a video or a one-file log; to read any other log, give its folder.")
    if not sources:
        raise InputError(f"There are no driving logs or videos in {root}.")
    if ros and (options := ros.model_dump(exclude_none=True)):
        sources = [
            source.with_options(source.options | options)
            if source.format.partition("?")[0] == "ros"
            else source
            for source in sources
        ]
    uses = Counter(source.log_id for source in sources)
    return [
        replace(source, log_id=_printable((source.path / source.member).relative_to(root).as_posix()))
        if uses[source.log_id] > 1
        else source
        for source in sources
    ]


def used_patterns(names: set[str], cameras: Sequence[str]) -> list[str] | None:
    """Return glob patterns for the files that are read in a folder holding `names`, or None for no log."""
    reader = folder_reader(names)
    return [SYNTHETIC_MARK, *reader.patterns(names, cameras)] if reader else None


def removal_mark(dataset: Path, member: str) -> Path:
    """Return the file whose presence says that a scene was deleted from a dataset which still lists it."""
    return dataset / ".removed" / digest(member)


def _sources_at(path: Path, reader: Reader) -> list[Source]:
    """Return the sources in a folder or file that `reader` has claimed."""
    if isinstance(reader, DatasetReader):
        # A damaged dataset must not hide its neighbors. It becomes one source, whose reading names the cause.
        with suppress(Exception):
            members = [each for each in list_members(reader, path) if not removal_mark(path, each).exists()]
            return [Source(_printable(member), path, reader.name, member) for member in members]
    return [Source(_printable(path.name), path, reader.name)]


def _file_sources(folder: Path, names: Sequence[str]) -> list[Source]:
    """Return the sources among a folder's files. One in several parts lies at the first."""
    claimed = defaultdict(list)
    for name in names:
        if reader := file_reader(name):
            claimed[reader].append(folder / name)
    sources = []
    for reader, files in claimed.items():
        for name, (first, *others) in reader.recordings(files):
            joined = Source(_printable(name), first, reader.name).with_options({PARTS: str(1 + len(others))})
            sources += [joined] if others else _sources_at(first, reader)
    return sorted(sources, key=lambda source: source.path.name)


def _named_member(path: Path) -> Source:
    """Return the scene of a dataset that a path which does not exist stands for."""
    dataset = nearest_existing(path)
    reader = None
    with suppress(OSError):
        if dataset.is_file():
            reader = file_reader(dataset.name)
        else:
            _, subfolders, names = next(os.walk(dataset), ("", [], []))
            reader = folder_reader(_entries(names, subfolders))
    if not isinstance(reader, DatasetReader):
        raise InputError(f"There is no file or folder at {path}.")
    member = path.relative_to(dataset).as_posix()
    for source in _sources_at(dataset, reader):
        if source.member in (member, ""):  # A damaged dataset has no members.
            return source
    raise InputError(f"The dataset {dataset} has no scene {member}.")


def _entries(names: Iterable[str], subfolders: Iterable[str]) -> set[str]:
    return {*names, *(f"{name}/" for name in subfolders if not name.startswith("."))}


def _printable(name: str) -> str:
    """Escape the bytes in a file's name that are not Unicode, since no table can store them."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _walk(root: Path) -> Iterator[Source]:
    errors: list[OSError] = []
    visited = set()
    left_out = LeftOut()
    for folder, subfolders, names in os.walk(root, followlinks=True, onerror=errors.append):
        path = Path(folder)
        real_path = os.path.realpath(folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        if real_path in visited or (LIBRARY_MARK in names and path != root):
            subfolders.clear()
        elif reader := folder_reader(_entries(names, subfolders)):
            subfolders.clear()
            sources = _sources_at(path, reader)
            left_out.look_inside(path, sources)
            yield from sources
        else:
            yield from _file_sources(path, sorted(names))
            left_out.look_at_unclaimed(path, [name for name in sorted(names) if not file_reader(name)])
        visited.add(real_path)
    left_out.report()
    for error in errors:
        path = Path(error.filename)
        if path == root:
            raise InputError(f"The folder {root} cannot be read: {error.strerror}.")
        if path.name != "lost+found":
            yield Source(_printable(path.name), path, UNREADABLE)
