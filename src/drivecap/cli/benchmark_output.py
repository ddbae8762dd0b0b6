"""This module gives benchmarks a place to work, and reports their figures."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from drivecap.library.folder import Library
    from drivecap.parameters import Setup


@contextmanager
def scratch_library() -> Iterator["Library"]:
    """Yield an empty library that is deleted when the block ends."""
    from drivecap.library.folder import Library

    with TemporaryDirectory() as folder:
        yield Library.open(Path(folder))


def show(results: "pd.DataFrame") -> None:
    """Print a table of results with two decimals."""
    click.echo(results.to_string(index=False, float_format="{:.2f}".format))


def report(setup: "Setup", benchmark: str, model: str, rows: Iterable[dict[str, Any]]) -> None:
    """Print a benchmark's figures for one model, and log them to the library's MLflow store."""
    import pandas as pd

    from drivecap.library.folder import Library
    from drivecap.pipelines.mlflow_runs import log_benchmark

    library = Library.open(setup.library)
    results = pd.DataFrame(rows)
    click.echo(model)
    show(results if len(results) > 1 else results.melt(var_name="figure"))
    log_benchmark(library, benchmark, model, results)
