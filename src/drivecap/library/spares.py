"""Tables that are written twice, so that the loss of one file loses no rows."""

import logging
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from drivecap.errors import DamagedError
from drivecap.files import atomic
from drivecap.library.folder import SPARES, Library
from drivecap.library.recordings import CLOCK_COLUMNS
from drivecap.maneuvers.events import ADDED_COLUMNS
from drivecap.slots import reading
from drivecap.tables import Schema, read_parquet, write_parquet

_log = logging.getLogger(__name__)


def spare_of(path: str) -> str:
    """Return the path of a table's second copy. Both are inside the library."""
    return f"{SPARES}/{Path(path).name}"


def read_either(
    library: Library, path: str, schema: Schema, spare_first: bool = False
) -> pd.DataFrame | None:
    """Return a table's rows from the first of its copies that can be read, or None if it has no file."""
    own, spare = library.root / path, library.root / spare_of(path)
    damage = None
    for file in filter(Path.exists, (spare, own) if spare_first else (own, spare)):
        try:
            with reading(file):
                rows = read_stored(file, schema)
        except DamagedError as error:
            damage = damage or error
        else:
            if file == spare and not spare_first:
                say_once(f"{own} is missing or damaged, so its spare is read; run `drivecap index`.")
            return rows
    if damage:
        raise damage
    return None


def read_stored(file: Path, schema: Schema) -> pd.DataFrame:
    """Read a table as `read_parquet` does. The columns that release 0.2 lacked come empty."""
    added = schema.keys() & {*ADDED_COLUMNS, *CLOCK_COLUMNS}
    lacking = added - set(pyarrow.parquet.read_schema(file).names) if added and file.exists() else set()
    rows = read_parquet(file, {name: kind for name, kind in schema.items() if name not in lacking})
    return (
        rows.reindex(columns=list(schema)).astype({name: schema[name] for name in lacking})
        if lacking
        else rows
    )


def write_both(
    library: Library, path: str, rows: pd.DataFrame, schema: Schema, spare: pd.DataFrame | None = None
) -> None:
    """Write a table, and then its second copy, which can be given more rows as `spare`."""
    write_parquet(library.root / path, rows, schema)
    if spare is not None and len(spare) > len(rows):
        write_parquet(library.root / spare_of(path), spare, schema)
    else:
        _copy(library.root / path, library.root / spare_of(path))


def restore(library: Library, path: str) -> None:
    """Make whichever copy of a table is missing from the other."""
    own, spare = library.root / path, library.root / spare_of(path)
    if own.exists() != spare.exists():
        _copy(*((own, spare) if own.exists() else (spare, own)))


def _copy(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)


@cache
def say_once(message: str) -> None:
    """Warn of a loss, unless this process has done so."""
    _log.warning("%s", message)
