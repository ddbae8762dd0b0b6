"""The library's two SQLite files: the index's catalog, which can be made again, and people's own notes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.language.sentences import noun
from drivecap.library.folder import Library

INDEX, NOTES = "index", "notes.db"
# A label is about an event of its kind and actor that lies this near.
SAME_EVENT_S = 1.0

EVENT_FIELDS = (
    *("kind", "side", "track_id", "category", "time_s", "start_s", "end_s"),
    *("distance_m", "ego_speed_mps", "min_ttc_s", "visible"),
)
_TABLES = """
CREATE TABLE IF NOT EXISTS sources (
    id TEXT PRIMARY KEY, name TEXT, path TEXT, format TEXT, fingerprint TEXT, camera TEXT, origin TEXT,
    duration_s REAL, unknown_kinds TEXT, events_key TEXT, footage TEXT
);
CREATE INDEX IF NOT EXISTS sources_by_footage ON sources (footage);
CREATE INDEX IF NOT EXISTS sources_by_name ON sources (name);
CREATE TABLE IF NOT EXISTS events (
    source_id TEXT REFERENCES sources ON DELETE CASCADE, kind TEXT, side TEXT, track_id TEXT, category TEXT,
    time_s REAL, start_s REAL, end_s REAL, distance_m REAL, ego_speed_mps REAL, min_ttc_s REAL, visible INT
);
CREATE INDEX IF NOT EXISTS events_by_source ON events (source_id, time_s);
CREATE INDEX IF NOT EXISTS events_by_kind ON events (kind, side);

CREATE TABLE IF NOT EXISTS captions (
    id INTEGER PRIMARY KEY, source_id TEXT REFERENCES sources ON DELETE CASCADE,
    start_s REAL, end_s REAL, text TEXT
);
CREATE INDEX IF NOT EXISTS captions_by_source ON captions (source_id, start_s);
CREATE VIRTUAL TABLE IF NOT EXISTS caption_words
    USING fts5(text, content=captions, content_rowid=id, tokenize='porter unicode61');
CREATE TRIGGER IF NOT EXISTS caption_added AFTER INSERT ON captions BEGIN
    INSERT INTO caption_words (rowid, text) VALUES (new.id, new.text);
END;
CREATE TRIGGER IF NOT EXISTS caption_removed AFTER DELETE ON captions BEGIN
    INSERT INTO caption_words (caption_words, rowid, text) VALUES ('delete', old.id, old.text);
END;

-- One model's vectors. `model` is JSON that says how to load it.
CREATE TABLE IF NOT EXISTS spaces (
    key TEXT PRIMARY KEY, name TEXT, model TEXT, center BLOB, probes INT, trained_rows INT, tuned_rows INT
);
-- One source's vectors in one space. They count only while the entry is live.
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source_id TEXT, space TEXT, key TEXT, live INT
);
CREATE INDEX IF NOT EXISTS entries_by_source ON entries (source_id, space);
CREATE INDEX IF NOT EXISTS entries_by_life ON entries (live, space);
CREATE TABLE IF NOT EXISTS thumbnails (
    entry INT REFERENCES entries ON DELETE CASCADE, time_s REAL, jpeg BLOB
);
CREATE INDEX IF NOT EXISTS thumbnails_by_entry ON thumbnails (entry, time_s);

-- Notes belong to `footage`, which outlives the index, a move and a copy.
CREATE TABLE IF NOT EXISTS notes.labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT, footage TEXT, file_name TEXT, verdict TEXT,
    kind TEXT, side TEXT, track_id TEXT, category TEXT, time_s REAL
);
CREATE INDEX IF NOT EXISTS notes.labels_by_footage ON labels (footage, kind);
CREATE TABLE IF NOT EXISTS notes.saved_moments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, collection TEXT, footage TEXT, start_s REAL, end_s REAL,
    UNIQUE (collection, footage, start_s, end_s)
);
"""
_SAME_EVENT = f"""
    l.kind = e.kind AND abs(l.time_s - e.time_s) <= {SAME_EVENT_S}
    AND l.track_id IN (e.track_id, '') AND l.side IN (e.side, '')
"""
_VIEWS = (
    # A label that names the actor outranks one that does not.
    f"""CREATE TEMP VIEW judged_events AS
    SELECT e.*, 1 AS detected, coalesce(l.verdict, '') AS verdict, l.id AS label_id
    FROM events e JOIN sources s ON s.id = e.source_id LEFT JOIN labels l ON l.id = (
        SELECT l.id FROM labels l WHERE l.footage = s.footage AND {_SAME_EVENT}
        ORDER BY l.track_id = '', l.id DESC LIMIT 1
    )""",
    # Those, and the events that people vouch for and the detector lacks.
    f"""CREATE TEMP VIEW reviewed_events AS
    SELECT * FROM judged_events UNION ALL
    SELECT s.id, kind, side, track_id, category, time_s, max(0, time_s - 1), time_s + 1,
        NULL, NULL, NULL, 1, 0, verdict, l.id
    FROM labels l JOIN sources s USING (footage) WHERE verdict = 'accepted' AND NOT EXISTS (
        SELECT 1 FROM judged_events e WHERE e.source_id = s.id AND e.verdict != 'rejected' AND {_SAME_EVENT}
    )""",
)


def source_id(library: Library, path: Path) -> str:
    return digest(library.stored_path(path))


class Database:
    def __init__(self, library: Library) -> None:
        self.library, self._of_thread = library, threading.local()
        (library.root / INDEX).mkdir(exist_ok=True)

    @contextmanager
    def __call__(self) -> Iterator[sqlite3.Connection]:
        """This thread's connection, for one transaction."""
        try:
            if not hasattr(self._of_thread, "connection"):
                self._of_thread.connection = self._connect()
            with self._of_thread.connection as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            root = self.library.root
            raise InputError(f"The index or the notes in {root} cannot be used: {error}.") from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.library.root / INDEX / "catalog.db", timeout=60)
        connection.row_factory = sqlite3.Row
        connection.execute("ATTACH ? AS notes", [str(self.library.root / NOTES)])
        connection.executescript(";".join(["PRAGMA foreign_keys = ON", _TABLES, *_VIEWS]))
        connection.create_function("noun", 1, noun, deterministic=True)
        return connection
