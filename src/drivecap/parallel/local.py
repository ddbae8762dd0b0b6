"""This module runs work on all of this machine's cores, with only a few items in memory at a time."""

import gc
import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from threading import Thread

from drivecap.parallel.work import MAX_DEATHS, WORKER_DIED, Item, Outcome, Result, attempt

# Starting workers costs more than a few small logs do.
_MIN_ITEMS_FOR_WORKERS = 8
_MOST_ON_WINDOWS = 61

if sys.platform != "win32":
    # A forked child crashes if it collects its parent's native objects, whose threads it does not have.
    os.register_at_fork(after_in_child=gc.freeze)


def core_count() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def outcomes(
    work: Callable[[Item], Result], items: Sequence[Item], with_model: bool
) -> Generator[Outcome[Result], None, None]:
    """Yield the outcome of `work` on each item, in order. Few items, or a model's, run in this process."""
    cores = core_count()
    # A model uses every core by itself.
    if with_model or cores == 1 or len(items) < _MIN_ITEMS_FOR_WORKERS:
        yield from (attempt(work, item) for item in items)
        return
    waiting = deque(items)
    started = deque[tuple[Item, Future[Outcome[Result]]]]()
    while waiting:
        with suppress(BrokenProcessPool), _pool(cores) as pool:
            while waiting or started:
                while waiting and len(started) < 4 * cores:
                    future = pool.submit(attempt, work, waiting[0])
                    started.append((waiting.popleft(), future))
                yield started[0][1].result()
                started.popleft()
        # One worker's death ends the pool, and does not tell which item it had.
        for item, future in started:
            yield future.result() if future.done() and not future.exception() else _retry_alone(work, item)
        started.clear()


def _retry_alone(work: Callable[[Item], Result], item: Item) -> Outcome[Result]:
    """Try an item again in a process of its own, so that a death can only be this item's doing."""
    for _ in range(MAX_DEATHS - 1):
        with suppress(BrokenProcessPool), _pool(1) as pool:
            return pool.submit(attempt, work, item).result()
    return WORKER_DIED


def _pool(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers, initializer=_end_with_parent
    )


def _end_with_parent() -> None:
    """Make this worker exit when its parent does.

    The workers of a killed run would otherwise wait for ever, and keep its lock on the library.
    """

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()
