"""Progress bars, which are drawn only on a terminal."""

from typing import Any

from tqdm import tqdm


def progress_bar(*arguments: Any, is_wanted: bool = True, **options: Any) -> tqdm:
    """Return a `tqdm` that stays out of a log to which standard error is redirected."""
    options["disable"] = None if is_wanted else True
    return tqdm(*arguments, **options)
