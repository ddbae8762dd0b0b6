"""The speed of queries of facts on a large library, which is made of copies of a small one's rows."""

import resource
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.common import peak_memory_mb, scratch_library, timed
from benchmarks.copies import grown_to
from drivecap.cli.benchmark import show
from drivecap.library.folder import Library
from drivecap.searching.engine import Searcher
from drivecap.searching.results import Search
from drivecap.sources import Source, find_sources

QUERIES = (
    "cut-ins closer than 20 m",
    "a cut-in not from the left at over 30 km/h",
    "a cut-in then a lane change",
    "lane changes with no vehicle ahead",
    "a truck following a car",
    "a vehicle within 2 m of another vehicle",
    "a stopped vehicle between two vehicles",
)
_REPEATS = 3


def benchmark_queries(
    sources: Sequence[Source], library: Library, sizes: Sequence[int]
) -> Iterator[dict[str, object]]:
    """Yield each query's warm median time in libraries of each size, with the peak memory so far."""
    first_s: dict[str, float] = {}
    for size in grown_to(sizes, sources, library):
        searcher = Searcher(library, "")
        for text in QUERIES:
            cold_s, *warm_s = (timed(searcher.search, Search(text))[1] for _ in range(1 + _REPEATS))
            seconds = float(np.median(warm_s))
            yield {
                "logs": size,
                "query": text,
                "matches": searcher.search(Search(text)).total,
                "first_s": cold_s,
                "warm_s": seconds,
                "ratio": seconds / first_s.setdefault(text, seconds),
                "peak_mb": peak_memory_mb(resource.getrusage(resource.RUSAGE_SELF)),
            }


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--logs",
    "sizes",
    type=click.IntRange(1, 100_000),
    multiple=True,
    default=(300, 3000),
    show_default=True,
    help="The size of a library. Repeat it for each library.",
)
def main(path: Path, sizes: tuple[int, ...]) -> None:
    """Time queries of events and of relations, in libraries that repeat the logs under PATH."""
    with scratch_library() as library:
        show(pd.DataFrame(benchmark_queries(find_sources(path)[: max(sizes)], library, sizes)))
