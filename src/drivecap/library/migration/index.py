"""Converting the search index's SQLite file in one transaction. The vectors themselves stay as they are."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from drivecap.library.folder import Library
from drivecap.library.migration.format_1 import CATALOG_PATH


def convert_index(library: Library, sources: Mapping[str, Mapping[str, Any]]) -> None:
    """Give the vectors and captions to recordings, and drop the tables that the store now has."""
    if not (path := library.root / CATALOG_PATH).exists():
        return
    with closing(sqlite3.connect(path, timeout=60)) as sql, sql:
        sql.execute("BEGIN IMMEDIATE")
        tables = {name for (name,) in sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if "sources" not in tables:
            return
        if "thumbnails" in tables:
            _convert_entries(sql, sources)
            texts = sql.execute("SELECT source_id, start_s, end_s, text FROM captions").fetchall()
        else:
            texts = []  # The making of the tables was cut short, so they are empty.
            for name in tables & {"entries", "spaces"}:
                sql.execute(f"DROP TABLE {name}")
        for name in ("caption_words", "captions", "events", "sources"):
            sql.execute(f"DROP TABLE IF EXISTS {name}")
        sql.execute(
            "CREATE VIRTUAL TABLE captions USING "
            "fts5(text, recording_id UNINDEXED, start_s UNINDEXED, end_s UNINDEXED, "
            "tokenize='porter unicode61')"
        )
        rows = (
            (text, sources[source_id]["recording_id"], start_s, end_s)
            for source_id, start_s, end_s, text in texts
        )
        sql.executemany("INSERT INTO captions VALUES (?, ?, ?, ?)", dict.fromkeys(rows))


def _convert_entries(sql: sqlite3.Connection, sources: Mapping[str, Mapping[str, Any]]) -> None:
    seen = set()
    for entry, source_id, space, key in sql.execute(
        "SELECT id, source_id, space, key FROM entries WHERE live"
    ).fetchall():
        source = sources.get(source_id, {"recording_id": "", "vector_keys": {}})
        recording_id = source["recording_id"]
        # Of the vectors that were made for each copy of a recording, the first stay.
        is_live = bool(recording_id) and (recording_id, space) not in seen
        seen.add((recording_id, space))
        values = [recording_id, source["vector_keys"].get(key, key), is_live, entry]
        sql.execute("UPDATE entries SET source_id = ?, key = ?, live = ? WHERE id = ?", values)
    sql.execute("ALTER TABLE entries RENAME COLUMN source_id TO recording_id")
    sql.execute("ALTER TABLE entries RENAME COLUMN space TO model_key")
    sql.execute("ALTER TABLE spaces RENAME TO models")
