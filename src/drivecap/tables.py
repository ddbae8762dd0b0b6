"""Tables with declared columns: building, joining, reading and writing them."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from drivecap.files import atomic, digest

Schema = Mapping[str, str]  # column name: pandas dtype
_ROWS_PER_GROUP = 100_000
_FORMULA_START = r"^(?=\s*[=+\-@]|[\t\r])"


def table(rows: Iterable[Mapping[str, Any] | tuple[Any, ...]], schema: Schema) -> pd.DataFrame:
    """Build a table with exactly the columns of `schema`."""
    return pd.DataFrame(list(rows), columns=list(schema)).astype(dict(schema))


def joined(parts: Iterable[pd.DataFrame], schema: Schema) -> pd.DataFrame:
    """Stack tables into one with exactly the columns of `schema`."""
    filled = [part for part in parts if len(part)]
    if not filled:
        return table([], schema)
    return pd.concat(filled, ignore_index=True)[list(schema)].astype(dict(schema))


def checked_parquet(path: Path, **options: Any) -> pd.DataFrame:
    """Read a Parquet file as pandas does, and refuse one whose pages do not match their checksums."""
    return pd.read_parquet(path, page_checksum_verification=True, **options)


def read_parquet(path: Path, schema: Schema) -> pd.DataFrame:
    """Read the columns of `schema` from a Parquet file. A missing file is an empty table."""
    return checked_parquet(path, columns=list(schema)) if path.exists() else table([], schema)


def write_parquet(path: Path, rows: pd.DataFrame, schema: Schema) -> None:
    """Write the columns of `schema` to a Parquet file, atomically."""
    with atomic(path) as scratch:
        rows[list(schema)].astype(dict(schema)).to_parquet(scratch, index=False, write_page_checksum=True)


def write_parquet_parts(
    file: Path | IO[bytes], parts: Iterable[pd.DataFrame], compression: str = "snappy"
) -> None:
    """Write one or more tables with the same columns and types as one, holding one at a time."""
    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(
        file, first.schema, compression=compression, write_page_checksum=True
    ) as writer:
        for part in itertools.chain([first], tables):
            writer.write_table(part, _ROWS_PER_GROUP)


def for_spreadsheets(rows: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    texts = rows.select_dtypes("str")
    return rows.assign(**{name: texts[name].str.replace(_FORMULA_START, "'", regex=True) for name in texts})


def values_of(*tables: pd.DataFrame) -> list[str]:
    """Return the tables' values as text, in their order, to make a key from."""
    return [part.to_json(orient="values") for part in tables]


def content_key(*tables: pd.DataFrame) -> str:
    """Return a digest of the tables' values."""
    return digest(values_of(*tables))
