"""The errors that users are meant to see."""

import errno
import os
import re

import click

# By their words, since SQLite, LanceDB and safetensors give no error number.
_FULL_DISK = re.compile("No space left on device|Disk quota exceeded|database or disk is full")


class InputError(click.ClickException):
    """A file, path or parameter has a mistake. The message is one sentence that names the cause.

    Both `drivecap` and `kedro` print a ClickException without a traceback.
    """


class NotFoundError(InputError):
    """What was asked for is not in the library."""


class BusyError(InputError):
    """Another run holds the right to write to the library."""


class UnfinishedError(InputError):
    """A run came to its end, but without some of its logs."""


class DamagedError(InputError):
    """A file that drivecap made, and can make again, is missing or damaged."""


class DiskFullError(InputError):
    """The disk has no room left. Unlike a bad log, this ends a run."""


def describe(error: BaseException) -> str:
    """Return one line that says why a file could not be used, whatever library raised the error."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def stop_if_disk_is_full(error: BaseException | None) -> None:
    """Raise a DiskFullError if `error`, or one of its causes, reports a full disk."""
    while error is not None:
        if isinstance(error, DiskFullError):
            raise error
        if _FULL_DISK.search(str(error)) and not isinstance(error, InputError):
            raise DiskFullError(
                "The disk is full. What was finished is kept; make room, and try again."
            ) from error
        error = error.__cause__ or error.__context__


def stop_with_one_sentence(error: BaseException | None) -> None:
    """Raise an InputError if `error` comes down to one, to a full disk, or to a file that is barred.

    This is for the very end of a command, where Kedro or another library may have wrapped the cause.
    """
    stop_if_disk_is_full(error)
    while error is not None:
        if isinstance(error, InputError):
            raise error
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            place = os.path.dirname(error.filename) if isinstance(error.filename, str) else ""  # noqa: PTH120
            raise InputError(f"{place or 'A folder'} cannot be used: {error.strerror}.") from error
        error = error.__cause__
