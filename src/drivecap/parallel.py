"""The one way to do the same work on many logs: all cores, flat memory, and a failure costs one log."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from tqdm import tqdm

from drivecap.errors import describe

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting workers costs more than a few small logs do.
_FEWEST_FOR_WORKERS = 8


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    value: Result | None = None
    error: str | None = None


def process_count() -> int:
    """How many copies of this program `accelerate launch` has started."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_main_process() -> bool:
    return process_count() == 1 or os.environ.get("RANK", "0") == "0"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_logs(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, workers: int | None = None
) -> Iterator[tuple[Item, Outcome[Result]]]:
    """Yield each item with its outcome, in order. `work` and the items must be picklable."""
    workers = workers or (usable_cores() if len(items) >= _FEWEST_FOR_WORKERS else 1)
    outcomes = (_attempt(work, item) for item in items) if workers == 1 else _pooled(work, items, workers)
    with tqdm(total=len(items), desc=label, unit="log", disable=len(items) < 2) as progress:
        for item, outcome in zip(items, outcomes, strict=True):
            progress.update()
            yield item, outcome


def _attempt(work: Callable[[Item], Result], item: Item) -> Outcome[Result]:
    try:
        return Outcome(work(item))
    except Exception as error:
        return Outcome(error=describe(error))


def _pooled(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Outcome[Result]]:
    pending: deque[Future[Outcome[Result]]] = deque()
    with ProcessPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(_attempt, work, item))
            if len(pending) >= 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
