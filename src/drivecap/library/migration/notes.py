"""Tying the notes of format 1 to recordings.

Format 1 knew a video by its first megabyte, and a log by its folder's name and the ends of its drive. A note
whose source is not at hand keeps that id, and is tied to the recording on the day that it comes back.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any

import pandas as pd

from drivecap.files import digest, file_digest
from drivecap.library.cache import Cache, Slot
from drivecap.library.jobs import Job, run_jobs
from drivecap.library.notes import note_recording
from drivecap.library.notes_file import TABLES, has_notes, open_notes
from drivecap.library.recordings import Recording
from drivecap.library.reviews import labelled_pairs
from drivecap.library.schemas import EVENTS
from drivecap.library.stages import FORMAT_1_IDS
from drivecap.library.store import Store
from drivecap.scene import Scene

_WAITING = "SELECT * FROM noted_recordings WHERE format_1_id IS NOT NULL"


def convert_tables(sql: Connection) -> None:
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
        "SELECT id, footage || '/' || file_name, verdict, kind, side, track_id, category, time_s "
        "FROM old_labels"
    )
    sql.execute(
        "INSERT INTO saved_moments SELECT id, footage, collection, start_s, end_s FROM old_saved_moments"
    )
    for name in ("labels", "saved_moments"):
        sql.execute(f"DROP TABLE old_{name}")


def bind_notes(store: Store, old_sources: Iterable[Mapping[str, Any]]) -> None:
    """Tie notes to the recordings that the old search index showed them on."""
    if has_notes(store.library):
        recordings = defaultdict(list)
        for source in old_sources:
            recordings[source["footage"]].append(store.recording(source["recording_id"]))
        _tie(store, recordings)


def adopt_notes(store: Store) -> None:
    """Tie the notes that still go by their format 1 id to the recordings that have that id."""
    with open_notes(store.library) as sql:
        if not sql.execute(_WAITING).fetchone():
            return
    at_hand = [
        each for each in store.recordings().values() if each.checksum and each.locations[0].is_reachable
    ]
    jobs = [
        Job(each, (each.source.path.name,), partial(_format_1_id, path=each.source.path)) for each in at_hand
    ]
    ids = run_jobs(
        jobs, Cache(store.library), FORMAT_1_IDS, {"recording_id": "str", "format_1_id": "str"}
    ).rows
    recordings = defaultdict(list)
    for row in ids.itertuples():
        recordings[row.format_1_id].append(store.recording(row.recording_id))
    _tie(store, recordings)


def _format_1_id(scene: Scene, _slot: Slot, path: Path) -> pd.DataFrame:
    if scene.poses is not None:
        ends_m = scene.poses.translation_m[[0, -1], :2].round().astype(int).tolist()
        return pd.DataFrame({"format_1_id": [digest(path.name, ends_m)]})
    return pd.DataFrame({"format_1_id": [file_digest(path, 2**20) if path.is_file() else ""]})


def _tie(store: Store, recordings: Mapping[str, Sequence[Recording]]) -> None:
    held = store.recordings()
    with open_notes(store.library) as sql:
        for noted in sql.execute(_WAITING).fetchall():
            # One that was tied while it was out of reach waits only for its checksum and its trace.
            if itself := held.get(noted["id"]):
                note_recording(sql, itself, store)
            elif candidates := list(dict.fromkeys(recordings.get(noted["format_1_id"], ()))):
                _move_notes(sql, noted, candidates, store)


def _move_notes(sql: Connection, noted: Row, candidates: Sequence[Recording], store: Store) -> None:
    """Format 1 could give different recordings one id. A note goes to those that it fits best."""
    named = [
        each for each in candidates if noted["log_id"] in (at.path.name for at in each.locations)
    ] or candidates
    for label in sql.execute("SELECT * FROM labels WHERE noted_id = ?", [noted["id"]]).fetchall():
        first, *others = _with_the_event(label, named, store) or named
        sql.execute("UPDATE labels SET noted_id = ? WHERE id = ?", [first.id, label["id"]])
        copies = [(other.id, *tuple(label)[2:]) for other in others]
        sql.executemany("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", copies)
    sql.execute(
        "UPDATE OR REPLACE saved_moments SET noted_id = ? WHERE noted_id = ?", [named[0].id, noted["id"]]
    )
    sql.execute("DELETE FROM noted_recordings WHERE id = ?", [noted["id"]])
    for recording in named:
        note_recording(sql, recording, store)
        if not recording.checksum:
            values = [noted["format_1_id"], recording.id]
            sql.execute("UPDATE noted_recordings SET format_1_id = ? WHERE id = ?", values)


def _with_the_event(label: Row, candidates: Sequence[Recording], store: Store) -> list[Recording]:
    if len(candidates) == 1:
        return list(candidates)
    events = store.rows(EVENTS)
    labels = pd.DataFrame(
        [dict(label) | {"label_id": label["id"], "recording_id": each.id} for each in candidates]
    )
    fitting = set(events.loc[labelled_pairs(events, labels)["event"], "recording_id"])
    return [each for each in candidates if each.id in fitting]
