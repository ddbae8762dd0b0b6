"""Indexing sources as they arrive."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from time import sleep

from drivecap.library.repair import repaired
from drivecap.parallel import RaySettings, on_cluster
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.updating import add_sources
from drivecap.sources.arrivals import Arrivals


def watch_rounds(
    indexer: Indexer, arrivals: Arrivals, roots: Sequence[Path], every_s: float, ray: RaySettings
) -> Iterator[None]:
    """Index what has changed under `roots` for ever, and yield after each round that did something.

    The right to write is held only during a round, which waits for any other writer.
    """
    while True:
        if (sources := arrivals.look()) is not None:
            with (
                repaired(indexer.store, wait=True, has_path=True),
                on_cluster(ray, indexer.store.library.root),
            ):
                add_sources(indexer, sources, roots)
            yield
        sleep(every_s)
