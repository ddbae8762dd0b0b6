"""Telling when a file that many scenes share has changed, so that it is parsed once until then."""

from pathlib import Path

from drivecap.errors import InputError


def file_version(path: Path) -> tuple[int, int]:
    """Return a file's size and time of change, which serve as the key of a cache."""
    try:
        stat = path.stat()
    except FileNotFoundError as error:
        raise InputError(f"{path.name} is missing") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read ({error.strerror})") from error
    return stat.st_size, stat.st_mtime_ns
