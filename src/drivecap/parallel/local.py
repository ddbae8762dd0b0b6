"""Work on all of this machine's cores, with only a few items in memory at a time."""

import gc
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

import cloudpickle

from drivecap.errors import InputError
from drivecap.parallel.work import MAX_DEATHS, Item, Outcome, Result, attempt, worker_died

# Starting workers costs more than a few small logs do.
_MIN_ITEMS_FOR_WORKERS = 8
_MOST_ON_WINDOWS = 60

_names_in_main: set[str] = set()

if sys.platform != "win32":
    # A forked child crashes if it collects its parent's native objects, whose threads it does not have.
    os.register_at_fork(after_in_child=gc.freeze)


def core_count() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_from_main(name: str) -> None:
    """Give later workers this global of the user's script, which they do not import."""
    _names_in_main.add(name)


def outcomes(
    work: Callable[[Item], Result], items: Sequence[Item], with_model: bool
) -> Generator[Outcome[Result], None, None]:
    """Yield the outcome of `work` on each item, in order. Few items, or a model's, run in this process."""
    cores = core_count()
    # A model uses every core by itself.
    if with_model or cores == 1 or len(items) < _MIN_ITEMS_FOR_WORKERS or not _can_share_main():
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
        with _pool(1) as pool:
            try:
                pid = pool.submit(os.getpid).result()
            except BrokenProcessPool as error:
                raise InputError(
                    "Worker processes end as soon as they start; see the errors above."
                ) from error
            workers = [child for child in multiprocessing.active_children() if child.pid == pid]
            with suppress(BrokenProcessPool):
                return pool.submit(attempt, work, item).result()
    return worker_died(_cause_of_death(workers[0].exitcode if workers else None))


def _cause_of_death(exit_code: int | None) -> str:
    if exit_code is None:
        return ""
    if exit_code >= 0:
        return f"with exit status {exit_code}"
    if exit_code == -signal.SIGKILL:
        return "by SIGKILL, perhaps for lack of memory"
    return f"by signal {-exit_code} ({signal.strsignal(-exit_code)})"


def _is_forking() -> bool:
    default = multiprocessing.get_all_start_methods()[0]
    return (multiprocessing.get_start_method(allow_none=True) or default) == "fork"


def _shared_globals() -> dict[str, Any]:
    """Return what a worker needs of `__main__`. A forked one has it all."""
    names = () if _is_forking() or not _names_in_main else {*_names_in_main, "__file__"}
    return {name: value for name, value in vars(sys.modules["__main__"]).items() if name in names}


def _can_share_main() -> bool:
    try:
        cloudpickle.dumps(_shared_globals())
    except Exception:  # A user's function can refer to anything, such as an open file.
        return False
    return True


def _pool(workers: int) -> Executor:
    """Start workers: by forking where that is the default, since it is quickest, and otherwise with loky.

    Unlike those that multiprocessing spawns, loky's workers do not run the user's script again.
    """
    arguments = (*_lifeline(os.getpid()), cloudpickle.dumps(_shared_globals()))
    if _is_forking():
        return ProcessPoolExecutor(workers, initializer=_start_worker, initargs=arguments)
    import loky

    return loky.ProcessPoolExecutor(
        min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers,
        initializer=_start_worker,
        initargs=arguments,
        # loky would take a worker that has grown for one that leaks, and replace it.
        env={"LOKY_MAX_MEMORY_LEAK_SIZE": str(10**15)},
    )


@cache
def _lifeline(_pid: int) -> tuple[Connection, Connection]:
    """Return the ends of a pipe on which nothing is sent, and which closes when this process ends."""
    return multiprocessing.Pipe(duplex=False)


def _start_worker(from_parent: Connection, to_workers: Connection, shared_globals: bytes) -> None:
    """Take in the script's globals, and make this worker exit when its parent does.

    The workers of a killed run would otherwise wait for ever, and keep its lock on the library.
    """
    vars(sys.modules["__main__"]).update(cloudpickle.loads(shared_globals))
    to_workers.close()

    def watch() -> None:
        with suppress(EOFError, OSError):
            from_parent.recv()
        os._exit(1)

    Thread(target=watch, daemon=True).start()
