"""Converting the search index's SQLite file in one transaction. No vector is computed again."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from drivecap.files import force_tree_to_disk
from drivecap.library.folder import Library
from drivecap.library.migrations.to_format_2.format_1 import CATALOG_PATH

_VECTORS = "index/vectors"
_TIMES = ("time_s", "start_s", "end_s")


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
            (text, source["recording_id"], start_s + source["shift_s"], end_s + source["shift_s"])
            for source_id, start_s, end_s, text in texts
            if (source := sources.get(source_id))
        )
        sql.executemany("INSERT INTO captions VALUES (?, ?, ?, ?)", dict.fromkeys(rows))


def shift_vectors(library: Library, sources: Iterable[Mapping[str, Any]]) -> None:
    """Move vectors to their new times, where a recording's clock has shifted.

    `convert_index` negated the ids of those entries. One update gives the vectors both that id and their new
    times, so that none is moved twice.
    """
    shifts_s = {source["recording_id"]: source["shift_s"] for source in sources if source["shift_s"]}
    if not (shifts_s and (library.root / CATALOG_PATH).exists()):
        return
    import lancedb

    with closing(sqlite3.connect(library.root / CATALOG_PATH, timeout=60)) as sql:
        entries = sql.execute("SELECT id, recording_id, model_key FROM entries WHERE id < 0").fetchall()
    folder = library.root / _VECTORS
    for entry, recording_id, model_key in entries:
        if (folder / f"{model_key}.lance").exists():
            times = {name: f"CAST({name} + {shifts_s[recording_id]:f} AS FLOAT)" for name in _TIMES}
            table = lancedb.connect(folder).open_table(model_key)
            table.update(f"entry = {-entry:d}", values_sql=times | {"entry": "-entry"})
            force_tree_to_disk(folder / f"{model_key}.lance")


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
        if is_live and source["shift_s"]:
            sql.execute("UPDATE entries SET id = -id WHERE id = ?", [entry])
            query = "UPDATE thumbnails SET entry = -entry, time_s = time_s + ? WHERE entry = ?"
            sql.execute(query, [source["shift_s"], entry])
    sql.execute("ALTER TABLE entries RENAME COLUMN source_id TO recording_id")
    sql.execute("ALTER TABLE entries RENAME COLUMN space TO model_key")
    sql.execute("ALTER TABLE entries ADD COLUMN camera TEXT NOT NULL DEFAULT ''")
    sql.execute("ALTER TABLE spaces RENAME TO models")
