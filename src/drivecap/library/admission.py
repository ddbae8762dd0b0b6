"""Sorting the files of an upload: which sources are new and readable, and what is left out and why."""

import logging
import os
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.checksums import checksum
from drivecap.library.recordings import Location
from drivecap.library.store import Store
from drivecap.library.uploads import Place, check_inside, delete_sources, sources_in, used_files
from drivecap.parallel.work import attempt
from drivecap.perception.zones import read_zones, zones_file
from drivecap.sources import RosSettings, Source

_NAMED_AT_MOST = 10
_CAUSES_AT_MOST = 3


@dataclass(frozen=True)
class Admission:
    """The sources of an upload that may enter the library, and sentences on the rest."""

    sources: list[Source]
    notes: list[str]


class _Known:
    """The content that a library holds, or that waits in uploads to enter it."""

    def __init__(self, waiting: Iterable[Source], leaving: Collection[Place], store: Store) -> None:
        self._leaving = leaving
        self._copies: dict[str, list[tuple[str, str, Sequence[Location]]]] = {}
        # These come first, since a job may move one into the library meanwhile.
        for source in waiting:
            with suppress(InputError, OSError):
                self.add(source, _checksum(Location.of(source)))
        for each in store.recordings().values():
            self._of(each.checksum).append((each.checksum, each.log_id, each.locations))

    def add(self, source: Source, content: str) -> None:
        """Note a source with this checksum."""
        self._of(content).append((content, source.log_id, [Location.of(source)]))

    def like(self, content: str) -> dict[str, str]:
        """Return the names, by checksum, of the sources at hand that differ from it in sidecars at most."""
        return {
            its: name
            for its, name, locations in self._of(content)
            if any(at.place not in self._leaving and at.is_reachable for at in locations)
        }

    def _of(self, content: str) -> list[tuple[str, str, Sequence[Location]]]:
        return self._copies.setdefault(content.rpartition("+")[2], [])


def admit(
    folder: Path, waiting: Iterable[Path], leaving: Collection[Place], store: Store, ros: RosSettings
) -> Admission:
    """Delete the duplicates and the unreadable sources in an upload's folder, and refuse one with no other.

    `waiting` are the uploads that have yet to be indexed, and `leaving` the sources that will be removed
    before this one is. Messages name files without the folder.
    """

    def as_known(text: object) -> str:
        return str(text).replace(f"{folder}{os.sep}", "")

    known = _Known([each for path in waiting for each in sources_in(path, ros)], leaving, store)
    causes, admitted = {}, []
    with _warnings() as warnings:
        found = sources_in(folder, ros)
        for source in found:
            if cause := attempt(partial(_check, folder=folder, known=known, notes=warnings), source).error:
                causes[source] = as_known(cause).rstrip(".")
            else:
                admitted.append(source)
    notes = [as_known(each) for each in dict.fromkeys(warnings)]
    if not admitted:
        named = [f"{source.log_id}: {cause}" for source, cause in causes.items()]
        reasons = named if len(named) > 1 else [*causes.values()] or ["it holds no log or video", *notes]
        raise InputError("; ".join(each.rstrip(".") for each in _some(reasons, _CAUSES_AT_MOST)))
    left_out = [
        f"{as_known(each.path / each.member)} is left out: {cause}." for each, cause in causes.items()
    ]
    notes = [*_some(left_out, _NAMED_AT_MOST), *_some(notes, _NAMED_AT_MOST)]
    explained = set().union(*map(used_files, found))
    delete_sources(causes, admitted, folder)
    files = (path for path in folder.rglob("*") if path not in explained and path.is_file())
    return Admission(admitted, notes + _unused([path.relative_to(folder) for path in files], notes))


def _unused(paths: Iterable[Path], notes: Sequence[str]) -> list[str]:
    """Name the files that are neither hidden nor named yet. Those near the top were chosen on purpose."""
    names = [
        path.name
        for path in sorted(paths, key=lambda path: (len(path.parts), path))
        if not any(part.startswith(".") for part in path.parts)
        and not any(note.startswith(f"{path} is left out") for note in notes)
    ]
    some = ", ".join(_some([*dict.fromkeys(names)], _CAUSES_AT_MOST))
    return [f"{counted(len(names), 'file')} not used: {some}."] if names else []


def _check(source: Source, folder: Path, known: _Known, notes: list[str]) -> None:
    """Refuse a source that cannot enter the library, and make any other one known."""
    check_inside(source, folder)
    like = known.like(content := checksum(source))
    # A video alone adds nothing to the same video with its GPS track.
    if same := next((name for its, name in like.items() if its.endswith(content)), None):
        raise InputError(f"it is already in the library, as {same}")
    source.read()
    read_zones(zones_file(source))
    known.add(source, content)
    for name in like.values():
        notes.append(
            f"{source.path} has the footage of {name}, with another GPS track or start; remove one of "
            "them, or its events count twice."
        )


@lru_cache(maxsize=8192)
def _checksum(location: Location) -> str:
    """An upload that waits for hours is read only once."""
    return checksum(location.source(location.name))


def _some(items: Sequence[str], most: int) -> list[str]:
    return [*items[:most], f"and {len(items) - most:,} more"] if len(items) > most + 1 else [*items]


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Collect what the readers tell the terminal from this thread, which the uploader does not see."""
    logger, collector = logging.getLogger("drivecap"), _Collector()
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)
