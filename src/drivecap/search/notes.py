"""What people add: verdicts on events, events of their own, and collections. No run changes these."""

from sqlite3 import Connection
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from drivecap.errors import InputError, NotFoundError
from drivecap.library import Library
from drivecap.search.database import NOTES, SAME_EVENT_S, Database
from drivecap.search.sources import indexed_source
from drivecap.tables import table

LABEL_COLUMNS = {
    **dict.fromkeys(("source_id", "log_id", "verdict", "kind", "side", "track_id"), "str"),
    "time_s": "float64",
}


class Label(BaseModel):
    """Accepting an event that the detector did not find adds it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    verdict: Literal["accepted", "rejected"]
    kind: str = Field(min_length=1, max_length=80)
    side: Literal["left", "right", ""] = ""
    track_id: str = Field(default="", max_length=200)
    category: str = Field(default="", max_length=80)
    time_s: float = Field(ge=0)


def add_label(database: Database, source_id: str, label: Label) -> None:
    """It replaces an earlier label on the same event."""
    held = indexed_source(database, source_id)
    if label.time_s > held.duration_s + 0.05:
        raise InputError(f"{held.name} ends at {held.duration_s:.1f} s, before {label.time_s:g} s.")
    values = label.model_dump() | {"source_id": source_id}
    with database() as sql:
        _note_source(sql, source_id)
        sql.execute(
            "DELETE FROM labels WHERE source_id = :source_id AND kind = :kind AND side = :side "
            f"AND track_id = :track_id AND abs(time_s - :time_s) <= {SAME_EVENT_S}",
            values,
        )
        sql.execute(
            "INSERT INTO labels "
            "VALUES (NULL, :source_id, :verdict, :kind, :side, :track_id, :category, :time_s)",
            values,
        )


def remove_label(database: Database, source_id: str, label_id: int) -> None:
    with database() as sql:
        if not sql.execute(
            "DELETE FROM labels WHERE id = ? AND source_id = ?", [label_id, source_id]
        ).rowcount:
            raise NotFoundError("There is no such label.")


def read_labels(library: Library) -> pd.DataFrame:
    if not (library.root / NOTES).exists():
        return table([], LABEL_COLUMNS)
    with Database(library)() as sql:
        rows = sql.execute(
            "SELECT l.*, s.name AS log_id FROM labels l JOIN noted_sources s ON s.id = source_id"
        )
        return table(map(dict, rows), LABEL_COLUMNS)


def save_moment(database: Database, collection: str, source_id: str, start_s: float, end_s: float) -> None:
    held = indexed_source(database, source_id)
    if not 0 <= start_s < min(end_s, held.duration_s):
        raise InputError(
            f"A moment must start before it ends, within the {held.duration_s:.1f} s of {held.name}."
        )
    with database() as sql:
        _note_source(sql, source_id)
        values = [collection, source_id, round(start_s, 2), round(min(end_s, held.duration_s), 2)]
        sql.execute("INSERT OR IGNORE INTO saved_moments VALUES (NULL, ?, ?, ?, ?)", values)


def unsave_moment(database: Database, saved_id: int) -> None:
    with database() as sql:
        if not sql.execute("DELETE FROM saved_moments WHERE id = ?", [saved_id]).rowcount:
            raise NotFoundError("There is no such saved moment.")


def collection_sizes(database: Database) -> dict[str, int]:
    with database() as sql:
        query = (
            "SELECT collection, count(*) FROM saved_moments m JOIN sources s ON s.id = m.source_id GROUP BY 1"
        )
        return dict(map(tuple, sql.execute(query)))


def follow_move(sql: Connection, library: Library, source_id: str) -> None:
    """Give a new source the notes of the one of its name and length that is no longer where it was."""
    new = sql.execute("SELECT * FROM sources WHERE id = ?", [source_id]).fetchone()
    query = "SELECT id, path FROM noted_sources WHERE abs(duration_s - ?) < 0.001"
    noted = sql.execute(query, [new["duration_s"]]).fetchall()
    gone = [
        row["id"]
        for row in noted
        if (path := library.root / row["path"]).name == (library.root / new["path"]).name
        and not path.exists()
    ]
    if len(gone) == 1 and source_id not in (row["id"] for row in noted):
        for notes in ("labels", "saved_moments"):
            sql.execute(
                f"UPDATE OR IGNORE {notes} SET source_id = ? WHERE source_id = ?", [source_id, gone[0]]
            )
        sql.execute("DELETE FROM noted_sources WHERE id = ?", gone)
        _note_source(sql, source_id)


def _note_source(sql: Connection, source_id: str) -> None:
    query = "INSERT OR REPLACE INTO noted_sources SELECT id, name, path, duration_s FROM sources WHERE id = ?"
    sql.execute(query, [source_id])
