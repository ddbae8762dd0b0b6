"""The errors that users are meant to see."""

import click


class InputError(click.ClickException):
    """A mistake in a file, path or parameter. The message is one sentence that names the cause.

    Both `drivecap` and `kedro` print a ClickException without a traceback.
    """


class NotFoundError(InputError):
    """What was asked for is not in the library."""


def describe(error: BaseException) -> str:
    """One line on why a file could not be used, whatever library raised the error."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
