"""Reading a nuScenes table, which is one JSON list of records, a piece at a time.

The largest has 1.3 GB, and would take several times that as Python objects.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from drivecap.errors import InputError
from drivecap.sources.limits import reading

_PIECE_BYTES = 4 << 20
# No record is nearly this long, so text that still does not parse is damaged.
_MOST_PENDING_BYTES = 16 << 20


def read_records(path: Path, columns: dict[str, pa.DataType]) -> pa.Table:
    """Return some columns of a whole table."""
    return pa.concat_tables(record_batches(path, columns))


def record_batches(path: Path, columns: dict[str, pa.DataType]) -> Iterator[pa.Table]:
    """Yield some columns of a table in at least one batch. Every record must have them all."""
    for records in _pieces(path):
        arrays = {}
        for name, kind in columns.items():
            try:
                arrays[name] = pa.array([record[name] for record in records], kind)
            except (KeyError, TypeError, OverflowError, pa.ArrowException) as error:
                raise InputError(f"a record in {path.name} has no valid {name}") from error
            if arrays[name].null_count:
                raise InputError(f"a record in {path.name} has no valid {name}")
        yield pa.table(arrays)


def _pieces(path: Path) -> Iterator[list[Any]]:
    """Yield lists of records. Text is cut after a closing brace, and is kept if that ends no record."""
    with reading(path, is_streamed=True), path.open("rb") as file:
        pending = file.read(_PIECE_BYTES).removeprefix(b"\xef\xbb\xbf")
        while len(pending) < _MOST_PENDING_BYTES and (more := file.read(_PIECE_BYTES)):
            end = pending.rfind(b"}") + 1
            if (records := _parsed(pending[:end] + b"]")) is not None:
                yield records
                # An empty record stands for those that were taken, so that the rest is JSON too.
                pending = b"[{}" + pending[end:]
            pending += more
        records = _parsed(pending)
        if records is None or file.read(1):
            raise InputError(f"{path.name} is cut short or is not a JSON list")
        yield records


def _parsed(text: bytes) -> list[Any] | None:
    """Return the records in a JSON list, without a leading empty one, or None if it is no such list."""
    try:
        records = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(records, list):
        return None
    return records[1:] if records[:1] == [{}] else records
