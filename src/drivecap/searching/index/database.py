"""The index's SQLite file: which vectors count, their thumbnails, and the captions' words."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from drivecap.errors import InputError
from drivecap.files import make_folder
from drivecap.library.folder import Library
from drivecap.slots import reading

INDEX = "index"

_TABLES = """
CREATE VIRTUAL TABLE IF NOT EXISTS captions
    USING fts5(text, recording_id UNINDEXED, start_s UNINDEXED, end_s UNINDEXED, tokenize='porter unicode61');

-- Each model whose vectors the index has. `model` is JSON that says how to load it.
CREATE TABLE IF NOT EXISTS models (
    key TEXT PRIMARY KEY, name TEXT, model TEXT, center BLOB, probes INT, trained_rows INT, tuned_rows INT
);
-- One model's vectors of one camera of a recording. They count only while the entry is live.
-- An empty `camera` stands for the recording's main one.
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, recording_id TEXT, model_key TEXT, key TEXT, live INT,
    camera TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS entries_by_source ON entries (recording_id, model_key);
CREATE INDEX IF NOT EXISTS entries_by_life ON entries (live, model_key);
CREATE TABLE IF NOT EXISTS thumbnails (
    entry INT REFERENCES entries ON DELETE CASCADE, time_s REAL, jpeg BLOB
);
CREATE INDEX IF NOT EXISTS thumbnails_by_entry ON thumbnails (entry, time_s);
"""


class IndexDatabase:
    """The index's SQLite file. Call it in a `with` statement for one transaction on this thread."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.path = library.root / INDEX / "catalog.db"
        self._of_thread = threading.local()

    @contextmanager
    def __call__(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection, and commit if the block finishes."""
        try:
            # A repair replaces the file under a running app.
            if getattr(self._of_thread, "file", None) != self._file():
                self._of_thread.connection, self._of_thread.file = self._connect(), self._file()
            with self._of_thread.connection as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_NOTADB,
            ):
                with reading(self.path):
                    raise
            raise InputError(
                f"The search index in {self.library.root / INDEX} cannot be used: {error}."
            ) from error

    def _file(self) -> int:
        return self.path.stat().st_ino if self.path.exists() else 0

    def _connect(self) -> sqlite3.Connection:
        path = self.path
        # A read-only library without an index can still be searched for its events.
        is_available = path.exists() or self.library.is_writable
        if is_available:
            make_folder(path.parent)
        connection = sqlite3.connect(path if is_available else ":memory:", timeout=60)
        connection.row_factory = sqlite3.Row
        connection.executescript(f"PRAGMA foreign_keys = ON; {_TABLES}")
        return connection
