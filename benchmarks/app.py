"""How long the server takes for each of the app's pages, on a small library and on a large one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from pydantic import SecretStr

from benchmarks.common import scratch_library, timed
from benchmarks.copies import grown_to
from drivecap.app.server import create_app
from drivecap.cli.benchmark import show
from drivecap.library.folder import Library
from drivecap.parameters import Setup
from drivecap.sources import Source, find_sources

# Each is a path, and a body if it is posted.
_REQUESTS: dict[str, tuple[str, dict[str, Any] | None]] = {
    "every page": ("library?limit=0", None),
    "home: riskiest": ("find", {"sort": "risk", "k": 10}),
    "home: unusual": ("find", {"sort": "unusual", "k": 10}),
    "home: searches": ("suggestions", None),
    "library by risk": ("library?order=risk&limit=50", None),
    "library by a name": ("library?find=copy-4&limit=50", None),
    "statistics": ("stats/charts", {}),
}
_REPEATS = 3


def benchmark_pages(
    sources: Sequence[Source], library: Library, sizes: Sequence[int]
) -> Iterator[dict[str, object]]:
    """Yield each request's first and warm time on a new server, with the ratio to the smallest library."""
    smallest_s: dict[str, float] = {}
    for size in grown_to(sizes, sources, library):
        app = create_app(library, Setup.load("base", {}, None).parameters, SecretStr(""))
        client = TestClient(app, "http://localhost/api/")

        def fetch(path: str, body: dict[str, Any] | None, client: TestClient = client) -> None:
            client.request("GET" if body is None else "POST", path, json=body).raise_for_status()

        for page, request in _REQUESTS.items():
            first_s, *warm_s = (timed(fetch, *request)[1] for _ in range(1 + _REPEATS))
            seconds = float(np.median(warm_s))
            ratio = seconds / smallest_s.setdefault(page, seconds)
            yield {"sources": size, "page": page, "first_s": first_s, "warm_s": seconds, "ratio": ratio}


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--sources",
    "sizes",
    type=click.IntRange(1, 100_000),
    multiple=True,
    default=(50, 5000),
    show_default=True,
    help="The size of a library. Repeat it for each library.",
)
def main(path: Path, sizes: tuple[int, ...]) -> None:
    """Time the app's pages, in libraries that repeat the logs under PATH."""
    with scratch_library() as library:
        show(pd.DataFrame(benchmark_pages(find_sources(path)[: max(sizes)], library, sizes)))
