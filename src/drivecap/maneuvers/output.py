"""Writing events to a CSV or Parquet file log by log, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from drivecap.files import atomic
from drivecap.maneuvers.events import event_table
from drivecap.tables import for_spreadsheets

_LOGS_PER_WRITE = 64


def write_events(path: Path, tables: Iterable[pd.DataFrame]) -> int:
    """Write all tables as one, atomically, and return the number of events."""
    write = _write_csv if path.suffix.lower() == ".csv" else _write_parquet
    with atomic(path) as scratch:
        return write(scratch, _batches(tables))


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
    count = 0
    schema = pa.Schema.from_pandas(event_table([]), preserve_index=False)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_pandas(batch, schema, preserve_index=False))
            count += len(batch)
    return count
