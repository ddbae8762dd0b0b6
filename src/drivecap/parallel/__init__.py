"""The one way to do the same work on many logs: here or on a cluster, and a failure costs one log."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

from tqdm import tqdm

from drivecap.parallel import local
from drivecap.parallel.cluster import Cluster, RaySettings
from drivecap.parallel.work import Item, Lazy, Outcome, Result

__all__ = ["Lazy", "Outcome", "RaySettings", "is_main_process", "map_logs", "on_cluster", "process_count"]

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def process_count() -> int:
    """How many copies of this program `accelerate launch` has started."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_main_process() -> bool:
    return process_count() == 1 or os.environ.get("RANK", "0") == "0"


@contextmanager
def on_cluster(settings: RaySettings, library_root: Path) -> Iterator[Cluster]:
    """Within the block, `map_logs` runs on the Ray cluster that `settings` name, if they name one."""
    with closing(Cluster(settings, library_root)) as cluster:
        token = _cluster.set(cluster if settings.address else None)
        try:
            yield cluster
        finally:
            _cluster.reset(token)


def map_logs(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    label: str,
    path_of: Callable[[Item], Path] | None = None,
    with_model: bool = False,
    unit: str = "log",
    on_next: Callable[[Item], None] = lambda _: None,
) -> Generator[tuple[Item, Outcome[Result]], None, None]:
    """Yield each item with its outcome, in order. `work` and the items must be picklable.

    An item may be tried again after its worker died. `path_of` tells its source, which a cluster's nodes must
    see. Work `with_model` keeps that in a `Lazy`.
    """
    if cluster := _cluster.get():
        outcomes = cluster.outcomes(work, items, path_of, with_model)
    else:
        outcomes = local.outcomes(work, items, with_model)
    with closing(outcomes), tqdm(total=len(items), desc=label, unit=unit, disable=len(items) < 2) as progress:
        for item in items:
            on_next(item)
            outcome = next(outcomes)
            progress.update()
            yield item, outcome
