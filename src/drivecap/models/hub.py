"""Getting models: from the disk when they are there, so that a later run opens no connection."""

from collections.abc import Callable
from typing import TypeVar

from drivecap.errors import InputError, describe

Loaded = TypeVar("Loaded")


def cached_or_downloaded(name: str, load: Callable[[bool], Loaded]) -> Loaded:
    """`load` takes the hub's `local_files_only`."""
    try:
        return load(True)
    except (OSError, ValueError):
        pass
    try:
        return load(False)
    except (OSError, ValueError) as error:
        cause = describe(error).split(". ")[0].rstrip(".")
        raise InputError(f"The model '{name}' could not be loaded ({cause}).") from error
