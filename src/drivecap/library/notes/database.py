"""The SQLite file that holds people's labels and collections. Nothing else can remake it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from drivecap.errors import InputError
from drivecap.library.folder import Library

NOTES_PATH = "notes.db"
_VERSION = 2

# A note stays as it was made, on the clock of the recording that it was made on. `noted_recordings` keeps
# enough of that recording to recognize it again once it has been moved, mended or continued.
TABLES = (
    """CREATE TABLE noted_recordings (
        id TEXT PRIMARY KEY, log_id TEXT NOT NULL, checksum TEXT NOT NULL DEFAULT '',
        first_id TEXT NOT NULL DEFAULT '', path TEXT NOT NULL DEFAULT '',
        clock_start_s REAL NOT NULL DEFAULT 0, duration_s REAL NOT NULL DEFAULT 0,
        trace BLOB, format_1_id TEXT
    )""",
    """CREATE TABLE labels (
        id INTEGER PRIMARY KEY AUTOINCREMENT, noted_id TEXT NOT NULL, verdict TEXT,
        kind TEXT, side TEXT, track_id TEXT, category TEXT, time_s REAL, marking TEXT NOT NULL DEFAULT ''
    )""",
    """CREATE TABLE saved_moments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, noted_id TEXT NOT NULL,
        collection TEXT, start_s REAL, end_s REAL, camera TEXT NOT NULL DEFAULT '',
        UNIQUE (noted_id, collection, start_s, end_s, camera)
    )""",
)


def has_notes(library: Library) -> bool:
    """Tell whether the library has a notes file."""
    return (library.root / NOTES_PATH).exists()


@contextmanager
def open_notes(library: Library) -> Iterator[sqlite3.Connection]:
    """Yield a connection for one transaction. A new file gets its tables, and an older one is migrated."""
    path = library.root / NOTES_PATH
    try:
        with closing(sqlite3.connect(path, timeout=60)) as sql:
            sql.row_factory = sqlite3.Row
            if _version(sql) < _VERSION:
                _bring_up_to_date(sql)
            with sql:
                yield sql
    except sqlite3.DatabaseError as error:
        raise InputError(f"The labels and collections in {path} cannot be used: {error}.") from error


def add_marking_column(sql: sqlite3.Connection) -> None:
    """Give the labels their `marking` if the file lacks it. Only a writer may, since it can be read-only."""
    if not sql.execute("SELECT 1 FROM pragma_table_info('labels') WHERE name = 'marking'").fetchone():
        sql.execute("ALTER TABLE labels ADD COLUMN marking TEXT NOT NULL DEFAULT ''")


def _version(sql: sqlite3.Connection) -> int:
    return sql.execute("PRAGMA user_version").fetchone()[0]


def _bring_up_to_date(sql: sqlite3.Connection) -> None:
    """The file has a version of its own, since it may be restored from a backup into a newer library."""
    with sql:
        sql.execute("BEGIN IMMEDIATE")
        if _version(sql) >= _VERSION:
            return
        if sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'labels'").fetchone():
            _convert_tables(sql)
        else:
            for statement in TABLES:
                sql.execute(statement)
        sql.execute(f"PRAGMA user_version = {_VERSION}")


def _convert_tables(sql: sqlite3.Connection) -> None:
    """Bring the notes' tables to format 2, within the caller's transaction. Every note keeps its id."""
    sql.execute("CREATE TABLE IF NOT EXISTS saved_moments (id, collection, footage, start_s, end_s)")
    for name in ("labels", "saved_moments"):
        sql.execute(f"ALTER TABLE {name} RENAME TO old_{name}")
    for statement in TABLES:
        sql.execute(statement)
    sql.execute(
        "INSERT INTO noted_recordings (id, log_id, format_1_id) "
        "SELECT footage || '/' || file_name, file_name, footage FROM old_labels UNION "
        "SELECT footage, coalesce((SELECT min(file_name) FROM old_labels WHERE footage = m.footage), ''), "
        "footage "
        "FROM old_saved_moments m"
    )
    sql.execute(
        "INSERT INTO labels "
        "SELECT id, footage || '/' || file_name, verdict, kind, side, track_id, category, time_s, '' "
        "FROM old_labels"
    )
    sql.execute(
        "INSERT INTO saved_moments SELECT id, footage, collection, start_s, end_s, '' FROM old_saved_moments"
    )
    for name in ("labels", "saved_moments"):
        sql.execute(f"DROP TABLE old_{name}")
