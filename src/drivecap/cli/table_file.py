"""Files of rows that are written log by log, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from drivecap.errors import InputError
from drivecap.files import staged
from drivecap.library.outputs import check_output_file, source_files, table_of, writing_to
from drivecap.reports.export.geojson import write_geojson
from drivecap.tables import Schema, for_spreadsheets, joined, table, write_parquet_parts

_LOGS_PER_WRITE = 64
_ROWS_PER_WRITE = 200_000


def check_table_file(
    out: Path, what: str, schema: Schema, path: str, inputs: Iterable[Path], extra: str | None = None
) -> None:
    """Refuse a file of another format, and one that is among the `inputs` or the sources under `path`."""
    suffixes = [".csv", ".parquet", *[".geojson"] * ("latitude" in schema)]
    if out.suffix.lower() not in suffixes:
        raise InputError(f"The {what} file {out} must end in {' or '.join(suffixes)}.")
    is_such_a_table = table_of(schema, extra)

    def all_inputs() -> Iterator[Path]:
        yield from inputs
        # A dataset can have millions of files, and none of them is such a table.
        if not is_such_a_table(out):
            yield from source_files(path)

    check_output_file(out, all_inputs(), is_such_a_table)


def write_table_file(path: Path, tables: Iterable[pd.DataFrame], schema: Schema) -> int:
    """Write all tables as one, atomically, and return the number of rows."""
    count = 0

    def batches() -> Iterator[pd.DataFrame]:
        nonlocal count
        yield table([], schema)
        batch: list[pd.DataFrame] = []
        for part in filter(len, tables):
            batch.append(part)
            count += len(part)
            if len(batch) == _LOGS_PER_WRITE or sum(map(len, batch)) >= _ROWS_PER_WRITE:
                yield joined(batch, schema)
                batch.clear()
        if batch:
            yield joined(batch, schema)

    with writing_to(path), staged(path) as scratch:
        if path.suffix.lower() == ".csv":
            with scratch.open("w", encoding="utf-8", newline="") as file:
                for number, batch in enumerate(batches()):
                    for_spreadsheets(batch).to_csv(file, index=False, header=number == 0)
        elif path.suffix.lower() == ".geojson":
            write_geojson(scratch, batches())
        else:
            write_parquet_parts(scratch, batches())
    return count
