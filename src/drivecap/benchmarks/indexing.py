"""The speed of indexing mostly still footage, against embedding a frame a second."""

import time

from drivecap.benchmarks.search import benchmark_moments, frame_a_second
from drivecap.benchmarks.still_footage import write_still_footage
from drivecap.index.indexer import Indexer
from drivecap.index.settings import IndexPlan
from drivecap.index.updating import add_sources
from drivecap.library.folder import Library
from drivecap.query.engine import Searcher
from drivecap.scene.scene import FRONT
from drivecap.sources import find_sources


def benchmark_indexing(
    library: Library, plan: IndexPlan, duration_s: float, baseline_s: float, seed: int
) -> dict[str, float]:
    """The baseline costs the same for every second, so it runs on the first `baseline_s` and is scaled up."""
    path = library.root / "01_raw" / "still.mp4"
    passes, searcher = write_still_footage(path, duration_s, seed), Searcher(library, plan.index.encoder)
    encoder, (source,) = (
        searcher.pictures.encoder(plan.models.encoder(plan.index.encoder)),
        find_sources(path),
    )
    footage, baseline_s = source.read().footage[FRONT], min(baseline_s, duration_s)
    frame_a_second(footage, min(8, duration_s), encoder)

    started_s = time.perf_counter()
    frame_a_second(footage, baseline_s, encoder)
    plain_s = (time.perf_counter() - started_s) * duration_s / baseline_s
    started_s = time.perf_counter()
    add_sources(Indexer(searcher.store, plan, searcher.pictures.encoder), [source])
    ours_s = time.perf_counter() - started_s
    return {"plain_s": plain_s, "ours_s": ours_s, "speedup": plain_s / ours_s} | benchmark_moments(
        passes, searcher
    )
