"""What travels to a worker and back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from drivecap.errors import describe, stop_if_disk_is_full

Item = TypeVar("Item")
Result = TypeVar("Result")

# An item whose worker dies this many times is taken to be the cause.
MAX_DEATHS = 3


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """The value of the work on one item, or a line that says why there is none."""

    value: Result | None = None
    error: str | None = None


def worker_died(cause: str = "") -> Outcome[Any]:
    """Return the outcome of an item that is given up, with the cause of its last death if that is known."""
    return Outcome(error=f"its worker died {MAX_DEATHS} times" + (f", {cause}" if cause else ""))


def attempt(work: Callable[[Item], Result], item: Item) -> Outcome[Result]:
    """Do the work on one item, and turn an error into an outcome. A full disk is raised."""
    try:
        return Outcome(work(item))
    except Exception as error:
        # That is no fault of the log's, which would then be missing from every table.
        stop_if_disk_is_full(error)
        if isinstance(error, RuntimeError) and "after interpreter shutdown" in str(error):
            # Nor is this, which a background thread meets while the program ends.
            raise SystemExit from error
        return Outcome(error=describe(error))


class Lazy(Generic[Result]):
    """A model that each process loads when it first needs it. Only the loader is pickled."""

    def __init__(self, load: Callable[[], Result]) -> None:
        self._load = load

    @cached_property
    def value(self) -> Result:
        """The model, which is loaded on first use."""
        return self._load()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self._load,)
