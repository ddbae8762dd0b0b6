"""Columns of Feather and Parquet files as NumPy arrays, without the cost of a DataFrame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

from drivecap.errors import InputError, describe
from drivecap.sources.limits import check_file_size


def read_columns(path: Path, required: Sequence[str]) -> pa.Table:
    """Read a Feather or Parquet file, and refuse one that is damaged or lacks a `required` column."""
    if not path.is_file():
        raise InputError(f"{path.name} is missing")
    check_file_size(path.name, path.stat().st_size)
    try:
        if path.suffix == ".parquet":
            table = pyarrow.parquet.ParquetFile(path).read(use_threads=False)
        else:
            table = pyarrow.feather.read_table(path, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is damaged or cut short ({describe(error)})") from error
    if missing := [name for name in required if name not in table.column_names]:
        raise InputError(f"{path.name} has no column {', '.join(missing)}")
    return table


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
