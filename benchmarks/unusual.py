"""The speed of listing a large library's rarest moments, and whether it finds those that were planted."""

import resource
from typing import Any

import click
import numpy as np
import pandas as pd

from benchmarks.common import peak_memory_mb, scratch_library, timed
from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.library.folder import Library
from drivecap.library.recordings import SYNTHETIC, Location, Recording
from drivecap.searching.engine import Searcher
from drivecap.searching.index.typical import unit
from drivecap.searching.index.vectors import VectorTable
from drivecap.searching.results import Search

_PER_SOURCE, _CLUSTERS, _DIMENSIONS, _PLANTED = 5000, 50, 768, 10


def benchmark_unusual(library: Library, count: int) -> dict[str, float]:
    """Time the first search, one by a new searcher and one by the same, among vectors in random clusters."""
    rng, searcher = np.random.default_rng(0), Searcher(library, "random")
    centers = unit(rng.standard_normal((_CLUSTERS, _DIMENSIONS), np.float32))
    noise = unit(rng.standard_normal((_PER_SOURCE, _DIMENSIONS), np.float32))
    planted = np.linspace(0, count - 1, _PLANTED).astype(int)
    table, recordings = VectorTable.start(searcher.database, "random", "random", {}), []
    for start in range(0, count, _PER_SOURCE):
        times_s, key = np.arange(start, min(start + _PER_SOURCE, count)), str(start)
        vectors = centers[rng.integers(_CLUSTERS, size=len(times_s))]
        vectors[np.isin(times_s, planted)] = 0
        vectors += noise[: len(times_s), rng.permutation(_DIMENSIONS)]
        location = Location(library.root / key, "video", "", "")
        recordings.append(Recording(key, key, (location,), key, key, key, count, SYNTHETIC))
        with table.replacing(key, "") as entry:
            places = pd.DataFrame({"region": 0, "time_s": times_s, "start_s": times_s, "end_s": times_s + 1})
            table.add(entry, places, unit(vectors))
    searcher.store.save_recordings(recordings)
    search = Search(sort="unusual")
    found, first_s = timed(searcher.search, search, _PLANTED)
    return {
        "first_s": first_s,
        "new_searcher_s": timed(Searcher(library, "random").search, search, _PLANTED)[1],
        "warm_s": timed(searcher.search, search, _PLANTED)[1],
        "planted_found": float(np.isin(planted, [each.time_s for each in found]).mean()),
        "peak_memory_mb": peak_memory_mb(resource.getrusage(resource.RUSAGE_SELF)),
    }


@click.command()
@click.option(
    "--vectors", type=click.IntRange(1000, 10**7), default=10**6, show_default=True, help="3 kB each."
)
@library_options
def main(vectors: int, **options: Any) -> None:
    """Time `--sort unusual` among many clustered vectors, ten of which belong to no cluster."""
    setup = configured(**options)
    with scratch_library() as library:
        figures = benchmark_unusual(library, vectors)
    report(setup, "unusual", "random", [figures])
