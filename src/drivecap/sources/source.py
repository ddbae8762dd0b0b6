"""The address of one scene: a folder, a file, or a member of a dataset."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.scene import Scene
from drivecap.sources.formats import READERS
from drivecap.sources.reader import DatasetReader, Reader

# The format of a folder that cannot be listed. It counts as a source so that it is named, not passed over.
UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class Source:
    """The place of one log or video, and the reader that reads it. Making one reads nothing."""

    log_id: str
    path: Path
    format: str  # the name of a reader, and then any options for it, as in ros?ego_topic=/odom
    member: str = ""  # which scene of a dataset at `path`; empty if the path is one source

    @property
    def options(self) -> dict[str, str]:
        """The parameters that the reader is to follow. They are part of the source's identity."""
        return dict(parse_qsl(self.format.partition("?")[2]))

    def with_options(self, options: Mapping[str, str]) -> "Source":
        """Return the source with parameters for its reader, which go with it to workers and libraries."""
        query = urlencode(sorted(options.items()), safe="/")
        return replace(self, format=f"{self.format.partition('?')[0]}?{query}".removesuffix("?"))

    def read(self) -> Scene:
        """Read the scene, or raise an `InputError` that says why it cannot be read."""
        reader = self._reader
        if isinstance(reader, DatasetReader) and not self.member:
            # Its scenes could not be listed when it was found. Listing them again raises the cause.
            list_members(reader, self.path)
            raise InputError("it is a dataset; name one of its scenes")
        try:
            return reader.read(self.path, self.member, self.log_id)
        except InputError as error:
            if not self.member:
                raise
            # Callers name the path, which all the scenes of a dataset share.
            raise type(error)(f"in {self.member}, {error.message}") from error

    def files(self) -> list[Path]:
        """Return the existing files that reading this source uses, sorted.

        The members of a dataset may share some or all of their files.
        """
        if self._is_unlisted_dataset:
            return []
        return sorted(filter(os.path.exists, set(self._reader.files(self.path, self.member))))

    def cameras(self) -> list[str]:
        """Return the names of the cameras that have pictures."""
        return self._reader.cameras(self.path, self.member)

    def fingerprint(self) -> str:
        """Return a key that changes when one of the source's files does, but not when the source moves."""
        try:
            stats = {_relative(path, self.path.parent): path.stat() for path in self.files()}
        except (OSError, InputError):
            return UNREADABLE  # Reading it will name the cause.
        versions = [(str(name), stat.st_size, stat.st_mtime_ns) for name, stat in sorted(stats.items())]
        return digest(versions, *filter(None, (self.member, self.options, self.excerpt_digest())))

    def excerpt_digest(self) -> str:
        """Return a digest of its own part of a file that many sources share, or nothing if it has none."""
        return self._reader.excerpt_digest(self.path)

    @property
    def is_video(self) -> bool:
        """Whether the source is video. Its scene says what it knows besides pictures."""
        return self._reader.is_video

    @property
    def stated_split(self) -> str | None:
        """The split to which the dataset assigns this source: `train`, `val`, `test` or None."""
        return None if self._is_unlisted_dataset else self._reader.stated_split(self.path, self.member)

    @property
    def _is_unlisted_dataset(self) -> bool:
        return isinstance(self._reader, DatasetReader) and not self.member

    @property
    def _reader(self) -> Reader:
        name, _, query = self.format.partition("?")
        if name in READERS:
            return READERS[name].with_options(self.options) if query else READERS[name]
        if self.format == UNREADABLE:
            return _Refusal("the folder cannot be listed; check its permissions")
        return _Refusal(f"this version of drivecap cannot read the format {self.format}")


def list_members(reader: DatasetReader, path: Path) -> list[str]:
    """Return the names of a dataset's scenes, sorted and each once."""
    members = sorted(set(reader.members(path)))
    for member in members:
        # A member's name becomes a log's id, which names folders of output.
        if not {"", ".", ".."}.isdisjoint(member.replace("\\", "/").split("/")):
            raise InputError(f"it has a scene named {member!r}, which cannot serve as a log's id")
    return members


class _Refusal(Reader):
    """A stand-in for the reader of a source that no reader can open."""

    def __init__(self, cause: str) -> None:
        self._cause = cause

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Raise the cause."""
        raise InputError(self._cause)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return no files."""
        return []


def _relative(path: Path, folder: Path) -> Path:
    return path.relative_to(folder) if path.is_relative_to(folder) else Path(os.path.relpath(path, folder))
