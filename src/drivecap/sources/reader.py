"""The protocol that the reader of every format follows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from drivecap.scene import Scene

# The option of a source that is a series of files: their number, from the one at its path on.
PARTS = "parts"
_SPLITS = {"train": "train", "val": "val", "validation": "val", "test": "test"}


class Reader(ABC):
    """The reader of one format, which recognizes its sources and reads each into a `Scene`.

    A reader claims folders, files or both. It decides by names alone, so that the same answer serves a disk
    and a bucket. What it claims is one scene, and `member` is then empty; for many, see `DatasetReader`.
    A method that meets a bad file raises an `InputError` that names the cause.
    """

    name: ClassVar[str]  # Libraries store it, so it must never change.
    is_video: ClassVar[bool] = False  # Whether a source is video, with or without a GPS track.

    def claims_folder(self, names: set[str]) -> bool:
        """Return whether a folder that holds `names` is in this format. Subfolders' names end in a slash.

        Nothing inside a claimed folder is offered to any reader.
        """
        return False

    def claims_file(self, name: str) -> bool:
        """Return whether a file with this name is a source by itself."""
        return False

    def recordings(self, files: Sequence[Path]) -> Iterable[tuple[str, Sequence[Path]]]:
        """Return the name and the files of each recording among the files that it claims in one folder."""
        return [(file.name, [file]) for file in files]

    @abstractmethod
    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read one scene, and give it the id `log_id`."""

    @abstractmethod
    def files(self, path: Path, member: str) -> Iterable[Path]:
        """Return the files that `read` uses for this scene. They may be absent, or lie outside `path`."""

    def excerpt_digest(self, path: Path) -> str:
        """Return a digest of what `read` takes from a file that is not among `files`, as many share it."""
        return ""

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return glob patterns for the files to copy from a claimed folder in a bucket.

        Patterns are relative to the folder and stay inside it, and `*` does not match a slash. Pictures are
        wanted only for `cameras`. The default copies the folder's own files, and no subfolder.
        """
        return ["*"]

    def cameras(self, path: Path, member: str) -> list[str]:
        """Return the names of the scene's cameras that have pictures. The default reads the scene."""
        return list(self.read(path, member, path.name).footage)

    def with_options(self, options: Mapping[str, str]) -> "Reader":
        """Return a reader that follows the parameters which a `Source` carries. Most readers take none."""
        return self

    def is_streamed(self, name: str) -> bool:
        """Return whether the file `name` is read a piece at a time, and so may be larger than memory."""
        return False

    def stated_split(self, path: Path, member: str) -> str | None:
        """Return `train`, `val` or `test` if the dataset assigns the scene to one, and otherwise None.

        The default goes by the name of the folder that holds the scene.
        """
        return _SPLITS.get((path / member).parent.name.lower())


class DatasetReader(Reader):
    """The reader of a format in which one folder or file holds many scenes, called its members."""

    @abstractmethod
    def members(self, path: Path) -> Iterable[str]:
        """Return the name of each scene at `path`, or nothing if `path` proves not to be such a dataset."""
