"""The same work on many logs, here or on a Ray cluster. A failure costs only one log."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

from drivecap.parallel import local
from drivecap.parallel.cluster import Cluster, RaySettings
from drivecap.parallel.work import Item, Lazy, Outcome, Result
from drivecap.progress import progress_bar

__all__ = ["Lazy", "Outcome", "RaySettings", "is_main_process", "map_logs", "on_cluster", "process_count"]

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def process_count() -> int:
    """Return how many copies of this program `accelerate launch` has started."""
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_main_process() -> bool:
    """Return whether this is the only copy of the program, or the first of several."""
    return process_count() == 1 or os.environ.get("RANK", "0") == "0"


@contextmanager
def on_cluster(settings: RaySettings, library_root: Path) -> Iterator[Cluster]:
    """Make `map_logs` run on the Ray cluster that `settings` name, if they name one, within the block."""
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
) -> Generator[tuple[Item, Outcome[Result]], None, None]:
    """Do `work` on each item, and yield the items with their outcomes, in order.

    `work` and the items must be picklable, and an item may be tried again after its worker died. `path_of`
    returns an item's source, which a cluster's nodes must see. Set `with_model` for work that keeps a model
    in a `Lazy`.
    """
    if cluster := _cluster.get():
        outcomes = cluster.outcomes(work, items, path_of, with_model)
    else:
        outcomes = local.outcomes(work, items, with_model)
    with (
        closing(outcomes),
        progress_bar(total=len(items), desc=label, unit=unit, is_wanted=len(items) > 1) as progress,
    ):
        for item in items:
            outcome = next(outcomes)
            progress.update()
            yield item, outcome
