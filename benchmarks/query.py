"""The speed of queries of facts on a large library, which is made of copies of a small one's rows."""

import resource
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.common import peak_memory_mb, scratch_library, timed
from drivecap.cli.benchmark import show
from drivecap.errors import InputError
from drivecap.files import atomic
from drivecap.library.folder import Library
from drivecap.library.ingest import ingest
from drivecap.library.jobs import StageResult
from drivecap.library.observations import Perceiver
from drivecap.library.schemas import EVENTS, STATES_TABLE
from drivecap.library.states import states_slot
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.perception.settings import PerceptionSettings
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
    store = Store(library)
    found, _ = ingest(sources, store, Perceiver(PerceptionSettings()), DetectionSettings())
    events = StageResult(store.rows(EVENTS), store.progress(EVENTS.name))
    states = store.progress(STATES_TABLE)
    if not (originals := [each for each in found if each.id in states]):
        raise InputError("None of the logs could be read.")
    rows_of = dict(list(events.rows.groupby("recording_id")))
    files = {each.id: states_slot(library, each, states[each.id]).path.read_bytes() for each in originals}
    first_s: dict[str, float] = {}
    for size in sorted(sizes):
        copies = [(originals[number % len(originals)], f"copy-{number}") for number in range(size)]
        recordings = [
            replace(each, id=name, log_id=name, first_id=name, first_name=name) for each, name in copies
        ]
        store.save_recordings(recordings)
        for (original, _), recording in zip(copies, recordings, strict=True):
            if not (path := states_slot(library, recording, states[original.id]).path).exists():
                with atomic(path) as scratch:
                    scratch.write_bytes(files[original.id])
        store.save_progress(STATES_TABLE, {name: states[each.id] for each, name in copies})
        rows = [
            rows_of[each.id].assign(recording_id=name, log_id=name)
            for each, name in copies
            if each.id in rows_of
        ]
        progress = {
            name: replace(
                events.progress[each.id], details=events.progress[each.id].details | {"recording_id": name}
            )
            for each, name in copies
        }
        store.save(EVENTS, StageResult(pd.concat(rows) if rows else events.rows, progress))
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
