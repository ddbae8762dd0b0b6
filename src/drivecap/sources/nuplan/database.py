"""Opening nuPlan's SQLite files, which are its logs and its maps, without writing anything."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from drivecap.errors import InputError
from drivecap.sources.limits import reading

_MAGIC = b"SQLite format 3\0"


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a database for reading. A fault of the file, even in a later query, is an `InputError`."""
    try:
        with reading(path, is_streamed=True) as (size, _):
            _check_header(path, size)
        # An immutable database takes no lock and makes no journal, even if it was written in WAL mode.
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            # A view can hold a query that never ends, and nuPlan's tables are never views.
            views = {
                name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'view'")
            }
            database.set_authorizer(
                lambda *request: sqlite3.SQLITE_DENY if request[-1] in views else sqlite3.SQLITE_OK
            )
            yield database
    except sqlite3.Error as error:
        raise InputError(f"{path.name} is damaged or lacks a part of nuPlan's schema ({error})") from error


def _check_header(path: Path, size: int) -> None:
    with path.open("rb") as file:
        header = file.read(100)
    if not header.startswith(_MAGIC):
        raise InputError(f"{path.name} is {'not an SQLite database' if header else 'empty'}")
    # The header gives the size of a page and the number of pages.
    stated_bytes = max(int.from_bytes(header[16:18]) * int.from_bytes(header[28:32]), 100)
    if size < stated_bytes:
        raise InputError(f"{path.name} is cut short: {size:,} of its {stated_bytes:,} bytes are there")
