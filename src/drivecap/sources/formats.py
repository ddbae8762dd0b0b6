"""The list of formats, and the choice of a reader for a folder or a file."""

from importlib import import_module

from drivecap.sources.reader import Reader

# Each of these subpackages lists its readers as `READERS`. When two claim the same thing, the earlier wins.
_PACKAGES = ("av2", "kitti", "nuplan", "nuscenes", "plain", "ros", "video")

READERS: dict[str, Reader] = {
    reader.name: reader
    for package in _PACKAGES
    for reader in import_module(f"drivecap.sources.{package}").READERS
}


def folder_reader(names: set[str]) -> Reader | None:
    """Return the reader that claims a folder holding `names`, if any. Subfolders' names end in a slash."""
    return next((reader for reader in READERS.values() if reader.claims_folder(names)), None)


def file_reader(name: str) -> Reader | None:
    """Return the reader that claims a file with this name, if any. Hidden files are never sources."""
    if name.startswith("."):
        return None
    return next((reader for reader in READERS.values() if reader.claims_file(name)), None)
