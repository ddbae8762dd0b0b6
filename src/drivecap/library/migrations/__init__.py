"""Numbered steps, each of which brings a library from the format before to its own.

No step runs a model, and each can be killed at any moment. A step writes the library's mark itself.
"""

from collections.abc import Sequence
from importlib import import_module

from drivecap.errors import InputError
from drivecap.library.folder import FORMAT_VERSION, Library
from drivecap.library.recordings import Recording
from drivecap.sources import Source

# Later formats differ from this one only in what writers need.
_OLDEST_READABLE = 2


def migrate(library: Library) -> None:
    """Run the steps that the library lacks. A read-only library is left as it is, if it can be read."""
    if library.is_writable:
        with library.writing(wait=True):
            # The step that wrote the present mark may have been cut short after that.
            for version in range(max(2, library.format_version()), FORMAT_VERSION + 1):
                import_module(f"{__name__}.to_format_{version}").run(library)
    elif library.format_version() < _OLDEST_READABLE:
        raise InputError(
            f"The library {library.root} has an earlier format and is read-only; "
            "open it, or a copy of it, once where it can be written."
        )


def resume(held: list[Recording], sources: Sequence[Source]) -> list[Recording]:
    """Return the recordings, with what the steps could not do for them while `sources` were out of reach."""
    if all(recording.checksum for recording in held):
        return held
    from drivecap.library.migrations.to_format_2.rereading import with_outdated_marked

    return with_outdated_marked(held, sources)
