"""The SQLite tables that hold people's labels, collections and concepts."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drivecap.errors import InputError

Note = dict[str, Any]

STRETCH_TABLES = ("saved_moments", "concept_marks")
NOTE_TABLES = ("labels", *STRETCH_TABLES)
_FORMAT_1_TABLES = ("labels", "saved_moments")
_VERSION = 2
# A file of this version may lack these columns of `labels`, and a read-only one cannot gain them.
_LATER_COLUMNS = {"marking": "", "outline": ""}
# It may lack this table too. `text` or `query` is the concept's search, and is the same in all of its marks.
_CONCEPT_MARKS = """concept_marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, noted_id TEXT NOT NULL, start_s REAL, end_s REAL, camera TEXT,
    is_right INTEGER, concept TEXT, text TEXT, query TEXT
)"""

# A note keeps the clock of the recording that it was made on. `noted_recordings` keeps enough of that
# recording to recognize it again once it has been moved, mended or continued.
_TABLES = (
    """CREATE TABLE noted_recordings (
        id TEXT PRIMARY KEY, log_id TEXT NOT NULL, checksum TEXT NOT NULL DEFAULT '',
        first_id TEXT NOT NULL DEFAULT '', path TEXT NOT NULL DEFAULT '',
        clock_start_s REAL NOT NULL DEFAULT 0, duration_s REAL NOT NULL DEFAULT 0,
        trace BLOB, format_1_id TEXT
    )""",
    """CREATE TABLE labels (
        id INTEGER PRIMARY KEY AUTOINCREMENT, noted_id TEXT NOT NULL, verdict TEXT,
        kind TEXT, side TEXT, track_id TEXT, category TEXT, time_s REAL
    )""",
    """CREATE TABLE saved_moments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, noted_id TEXT NOT NULL,
        collection TEXT, start_s REAL, end_s REAL, camera TEXT NOT NULL DEFAULT '',
        UNIQUE (noted_id, collection, start_s, end_s, camera)
    )""",
)


@dataclass(frozen=True)
class NotedRecording:
    """A recording as it was when notes were made on it, and those notes by their table."""

    id: str
    log_id: str
    checksum: str
    first_id: str
    path: str
    clock_start_s: float
    duration_s: float
    has_trace: bool
    format_1_id: str | None
    notes: dict[str, list[Note]] = field(default_factory=lambda: {name: [] for name in NOTE_TABLES})


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection that commits when the block finishes, and name any fault of the file."""
    try:
        with closing(sqlite3.connect(path, timeout=60)) as sql, sql:
            sql.row_factory = sqlite3.Row
            yield sql
    except sqlite3.DatabaseError as error:
        raise InputError(f"The labels and collections in {path} cannot be used: {error}.") from error


def read_noted(sql: sqlite3.Connection, ids: Collection[str] | None = None) -> dict[str, NotedRecording]:
    """Return the noted recordings with these ids, or all of them."""

    def rows(columns: str, table: str, key: str) -> list[sqlite3.Row]:
        query = f"SELECT {columns} FROM main.{table}"
        if ids is None:
            return sql.execute(f"{query} ORDER BY id").fetchall()
        return [row for each in ids for row in sql.execute(f"{query} WHERE {key} = ? ORDER BY id", [each])]

    columns = (
        "id, log_id, checksum, first_id, path, clock_start_s, duration_s, trace IS NOT NULL, format_1_id"
    )
    noted = {row["id"]: NotedRecording(*row) for row in rows(columns, "noted_recordings", "id")}
    for table in NOTE_TABLES:
        if table == "concept_marks" and not column_names(sql, table):
            continue
        defaults = _LATER_COLUMNS if table == "labels" else {}
        for row in rows("*", table, "noted_id"):
            noted[row["noted_id"]].notes[table].append(defaults | dict(row))
    return noted


def column_names(sql: sqlite3.Connection, table: str, schema: str = "main") -> list[str]:
    """Return the names of a table's columns. A table that does not exist has none."""
    return [row["name"] for row in sql.execute(f"PRAGMA {schema}.table_info({table})")]


def add_later_parts(sql: sqlite3.Connection, schema: str) -> None:
    """Add the table, the columns and the index that only a writer needs."""
    sql.execute(f"CREATE TABLE IF NOT EXISTS {schema}.{_CONCEPT_MARKS}")
    present = column_names(sql, "labels", schema)
    for name in (name for name in _LATER_COLUMNS if name not in present):
        sql.execute(f"ALTER TABLE {schema}.labels ADD COLUMN {name} TEXT NOT NULL DEFAULT ''")
    sql.execute(f"CREATE INDEX IF NOT EXISTS {schema}.labels_by_recording ON labels (noted_id)")


def upgrade(sql: sqlite3.Connection) -> None:
    """Give a new file its tables, and convert those of format 1, which can be copied into any library."""
    if sql.execute("PRAGMA user_version").fetchone()[0] >= _VERSION:
        return
    with sql:
        sql.execute("BEGIN IMMEDIATE")
        if column_names(sql, "labels"):
            _convert_format_1(sql)
        else:
            for statement in _TABLES:
                sql.execute(statement)
        sql.execute(f"PRAGMA user_version = {_VERSION}")


def _convert_format_1(sql: sqlite3.Connection) -> None:
    """Convert the tables within the caller's transaction. Every note keeps its id."""
    sql.execute("CREATE TABLE IF NOT EXISTS saved_moments (id, collection, footage, start_s, end_s)")
    for name in _FORMAT_1_TABLES:
        sql.execute(f"ALTER TABLE {name} RENAME TO old_{name}")
    for statement in _TABLES:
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
        "SELECT id, footage || '/' || file_name, verdict, kind, side, track_id, category, time_s "
        "FROM old_labels"
    )
    sql.execute(
        "INSERT INTO saved_moments SELECT id, footage, collection, start_s, end_s, '' FROM old_saved_moments"
    )
    for name in _FORMAT_1_TABLES:
        sql.execute(f"DROP TABLE old_{name}")
