"""Writing events to a CSV or Parquet file log by log, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from drivecap.errors import InputError
from drivecap.files import atomic, check_folder
from drivecap.maneuvers.events import event_table
from drivecap.tables import for_spreadsheets

_LOGS_PER_WRITE = 64


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"The events file {path} must end in .csv or .parquet.")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    check_folder(path.parent)


def write_events(path: Path, tables: Iterable[pd.DataFrame]) -> int:
    """Write all tables as one, atomically, and return the number of events."""
    write = _write_csv if path.suffix.lower() == ".csv" else _write_parquet
    try:
        with atomic(path) as scratch:
            return write(scratch, _batches(tables))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def _batches(tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    batch = []
    for table in filter(len, tables):
        batch.append(table)
        if len(batch) == _LOGS_PER_WRITE:
            yield pd.concat(batch, ignore_index=True)
            batch.clear()
    if batch:
        yield pd.concat(batch, ignore_index=True)


def _write_csv(path: Path, batches: Iterable[pd.DataFrame]) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        event_table([]).to_csv(file, index=False)
        for batch in batches:
            for_spreadsheets(batch).to_csv(file, index=False, header=False)
            count += len(batch)
    return count


def _write_parquet(path: Path, batches: Iterable[pd.DataFrame]) -> int:
    count, schema = 0, pa.Schema.from_pandas(event_table([]), preserve_index=False)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_pandas(batch, schema, preserve_index=False))
            count += len(batch)
    return count
