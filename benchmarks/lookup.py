"""The speed and recall of a large index, against exact search in NumPy."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import click
import numpy as np
import pandas as pd
from fastapi.testclient import TestClient

from benchmarks.common import scratch_library, timed
from drivecap.app.server import create_app
from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.library.recordings import SYNTHETIC, Location, Recording
from drivecap.models.settings import SearchEncoderSettings
from drivecap.progress import progress_bar
from drivecap.searching.engine import Searcher
from drivecap.searching.index.typical import TYPICAL_QUERIES, unit
from drivecap.searching.index.vectors import VectorTable
from drivecap.sources.sample.drives import COLORS

_PER_SOURCE, _PER_CLUSTER = 5000, 500
_QUERIES = 50


def benchmark_lookup(
    searcher: Searcher, name: str, model: SearchEncoderSettings, count: int, app_query: Callable[[str], int]
) -> dict[str, float]:
    """Time lookups among vectors in random clusters, some of which lie around the typed queries' own.

    `app_query` searches as the app does, and returns the number of matches, all of which it had to judge.
    """
    rng, encoder = np.random.default_rng(0), searcher.pictures.encoder(model)
    texts = [f"{thing} that is {color}" for color, thing in product(COLORS, TYPICAL_QUERIES[:6])]
    centers = encoder.texts(texts)
    centers = np.concatenate(
        [centers, unit(rng.standard_normal((count // _PER_CLUSTER, centers.shape[1]), np.float32))]
    )

    def draw(size: int) -> np.ndarray:
        noise = unit(rng.standard_normal((size, centers.shape[1]), np.float32))
        return unit(centers[rng.integers(len(centers), size=size)] + noise)

    table = VectorTable.start(searcher.database, model.key(), name, model.model_dump())
    vectors = np.empty((count, centers.shape[1]), np.float32)
    recordings = []
    for start in progress_bar(range(0, count, _PER_SOURCE), desc="Writing vectors", unit="source"):
        times_s = np.arange(start, min(start + _PER_SOURCE, count))
        vectors[times_s] = draw(len(times_s))
        key = str(start)
        location = Location(searcher.store.library.root / key, "video", "", "")
        recordings.append(Recording(key, key, (location,), key, key, key, count, SYNTHETIC))
        with table.replacing(key, "") as entry:
            places = pd.DataFrame({"region": 0, "time_s": times_s, "start_s": times_s, "end_s": times_s + 1})
            table.add(entry, places, vectors[times_s])
    searcher.store.save_recordings(recordings)
    table.tidy(draw(24))

    queries = list(draw(_QUERIES))
    exact_s, exact = _warm_median(
        lambda query: np.argpartition(-(vectors @ query), 10)[:10], queries, queries[:2]
    )
    lookup_s, found = _warm_median(lambda query: table.nearest(query, 10)["time_s"], queries, queries)
    encoding_s, _ = _warm_median(lambda text: encoder.texts([text]), texts, texts[:2])
    # In quotes, words are not read as conditions on tracks, of which these sources have none.
    quoted = [f'"{text}"' for text in texts]
    app_s, matches = _warm_median(app_query, quoted, quoted)
    return {
        "exact_ms": 1000 * exact_s,
        "lookup_ms": 1000 * lookup_s,
        "speedup": exact_s / lookup_s,
        "recall_at_10": float(np.mean([np.isin(a, b).mean() for a, b in zip(exact, found, strict=True)])),
        "encoding_ms": 1000 * encoding_s,
        "app_query_ms": 1000 * app_s,
        "app_query_matches": float(np.median(matches)),
        "app_over_encoding": app_s / encoding_s,
    }


def _warm_median(
    work: Callable[[Any], Any], items: Sequence[Any], warm_up: Sequence[Any]
) -> tuple[float, list[Any]]:
    for item in warm_up:
        work(item)
    results, times_s = zip(*(timed(work, item) for item in items), strict=True)
    return float(np.median(times_s)), list(results)


@click.command()
@click.option(
    "--vectors", type=click.IntRange(1000, 10**7), default=10**6, show_default=True, help="3 kB each."
)
@library_options
def main(vectors: int, **options: Any) -> None:
    """Time lookups among many clustered vectors against exact NumPy, and a query against its encoding."""
    setup = configured(**options)
    name = setup.parameters.index.encoder
    with scratch_library() as library:
        app = create_app(library, setup.parameters, setup.api_key)
        with TestClient(app, "http://localhost") as client:
            figures = benchmark_lookup(
                app.state.shared.searcher,
                name,
                setup.parameters.models.encoder(name),
                vectors,
                lambda text: client.post("/api/find", json={"text": text}).raise_for_status().json()["total"],
            )
    report(setup, "lookup", name, [figures])
