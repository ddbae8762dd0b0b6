"""Threads in which a model works on the next items while the caller prepares or uses others."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from drivecap.parallel.work import Item, Result


def ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1, depth: int = 1
) -> Iterator[tuple[Item, Result]]:
    """Yield each item with its result, in order, while other threads work up to `depth` items ahead."""
    started = deque[tuple[Item, Future[Result]]]()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) > depth:
                oldest, future = started.popleft()
                yield oldest, future.result()
        for item, future in started:
            yield item, future.result()
    finally:
        pool.shutdown(cancel_futures=True)
