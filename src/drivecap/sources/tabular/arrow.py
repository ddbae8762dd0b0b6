"""Feather and Parquet files as NumPy arrays, without the cost of a DataFrame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.ipc
import pyarrow.parquet

from drivecap.errors import InputError, describe
from drivecap.sources.limits import check_file_size, check_unpacked_size, reading

_CELLS_PER_BATCH = 2**20


def column_names(path: Path) -> list[str]:
    """Return the names of a Feather or Parquet file's columns, without reading its rows."""
    with _opened(path) as file:
        is_parquet = path.suffix.lower() == ".parquet"
        return (pyarrow.parquet.read_schema(file) if is_parquet else pyarrow.ipc.open_file(file).schema).names


def record_batches(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """Yield these columns of a Feather or Parquet file, or all of them, as one batch of rows or more.

    A file that is damaged or lacks one of the columns is refused.
    """
    names = column_names(path)
    if missing := [name for name in columns or () if name not in names]:
        raise InputError(f"{path.name} has no column {', '.join(missing)}")
    wanted = [index for index, name in enumerate(names) if columns is None or name in columns]
    rows = max(1, _CELLS_PER_BATCH // max(len(wanted), 8))
    with _opened(path) as file:
        if path.suffix.lower() == ".parquet":
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            schema = pa.schema([parquet.schema_arrow.field(index) for index in wanted])
            batches = parquet.iter_batches(rows, columns=columns, use_threads=False)
        else:
            options = pyarrow.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
            feather = pyarrow.ipc.open_file(file, options=options)
            schema = feather.schema
            batches = map(feather.get_batch, range(feather.num_record_batches))
        is_empty = True
        for batch in batches:
            for first in range(0, len(batch), rows):
                is_empty = False
                yield pa.Table.from_batches([batch.slice(first, rows)])
        if is_empty:
            yield schema.empty_table()


def read_columns(path: Path, required: Sequence[str]) -> pa.Table:
    """Read the `required` columns of a Feather or Parquet file whole."""
    batches = []
    size = 0
    with reading(path):
        for batch in record_batches(path, required):
            batches.append(batch)
            size += batch.nbytes
            check_unpacked_size(path.name, size)
    return pa.concat_tables(batches)


@contextmanager
def _opened(path: Path) -> Iterator[pa.NativeFile]:
    """Open a file for Arrow, and name any failure to read it."""
    if not path.is_file():
        raise InputError(f"{path.name} is missing")
    check_file_size(path.name, path.stat().st_size, is_streamed=True)
    try:
        with pa.OSFile(str(path)) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is damaged or cut short ({describe(error)})") from error


def floats(table: pa.Table, names: Sequence[str]) -> np.ndarray:
    """Return these columns as a (rows, len(names)) array, in which empty cells are NaN."""
    values = np.empty((len(names), len(table)))
    for row, name in zip(values, names, strict=True):
        try:
            row[:] = table[name].to_numpy()
        except (TypeError, ValueError) as error:
            raise InputError(f"the column {name} holds something other than numbers") from error
    return values.T


def codes(table: pa.Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a text column's distinct values, and each row's index into them."""
    column = table[name] if table[name].type == pa.string() else table[name].cast(pa.string())
    encoded = (column.fill_null("") if column.null_count else column).combine_chunks().dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), dtype=object), encoded.indices.to_numpy()
