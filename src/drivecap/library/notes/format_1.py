"""The ties between notes of format 1 and recordings.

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
from drivecap.library.jobs import Job, Partitions
from drivecap.library.notes.file import notes_file
from drivecap.library.notes.placement import note_recording
from drivecap.library.recordings import Recording
from drivecap.library.reviews import labelled_pairs
from drivecap.library.schemas import EVENTS
from drivecap.library.stages import FORMAT_1_IDS
from drivecap.library.store import Store
from drivecap.scene import Scene
from drivecap.slots import Slot

_ID_COLUMNS = {"format_1_id": "str", "recording_id": "str", "shift_s": "float64"}
_WAITING = "SELECT * FROM noted_recordings WHERE format_1_id IS NOT NULL"


def bind_notes(store: Store, old_sources: Iterable[Mapping[str, Any]]) -> None:
    """Tie notes to the recordings that the old search index showed them on."""
    if _has_waiting_notes(store):
        _tie(store, [(each["footage"], each["recording_id"], each["shift_s"]) for each in old_sources])


def adopt_notes(store: Store) -> None:
    """Tie the notes that still go by their format 1 id to the recordings that have that id."""
    if not _has_waiting_notes(store):
        return
    at_hand = [
        each for each in store.recordings().values() if each.checksum and each.locations[0].is_reachable
    ]
    jobs = [
        Job(each, (each.source.path.name,), partial(_format_1_id, path=each.source.path)) for each in at_hand
    ]
    ids = Partitions(store.library, FORMAT_1_IDS).run(jobs, _ID_COLUMNS).rows
    _tie(store, list(ids.itertuples(index=False, name=None)))


def _has_waiting_notes(store: Store) -> bool:
    return any(each.format_1_id is not None for each in notes_file(store.library).read().noted.values())


def _format_1_id(scene: Scene, _slot: Slot, path: Path) -> pd.DataFrame:
    if path.is_file():
        old_id = file_digest(path, 2**20)
    elif scene.poses is not None:
        old_id = digest(path.name, scene.poses.translation_m[[0, -1], :2].round().astype(int).tolist())
    else:
        old_id = ""
    return pd.DataFrame({"format_1_id": [old_id], "shift_s": [scene.tracks_from_s]})


def _tie(store: Store, ids: Sequence[tuple[str, str, float]]) -> None:
    """Tie the waiting notes. Each of `ids` has the values of _ID_COLUMNS."""
    held = store.recordings()
    shifts_s: dict[str, dict[Recording, float]] = defaultdict(dict)
    for old_id, recording_id, shift_s in ids:
        shifts_s[old_id][store.recording(recording_id)] = shift_s
    with notes_file(store.library).writing() as sql:
        for noted in sql.execute(_WAITING).fetchall():
            # One that was tied while it was out of reach waits only for its checksum and its trace.
            if itself := held.get(noted["id"]):
                note_recording(sql, itself, store)
            elif candidates := shifts_s.get(noted["format_1_id"]):
                _move_notes(sql, noted, candidates, store)


def _move_notes(sql: Connection, noted: Row, shifts_s: Mapping[Recording, float], store: Store) -> None:
    """Move each note to the recordings that it fits best, since format 1 could give several one id."""
    named = [each for each in shifts_s if noted["log_id"] in (at.path.name for at in each.locations)]
    named = named or list(shifts_s)
    for label in sql.execute("SELECT * FROM labels WHERE noted_id = ?", [noted["id"]]).fetchall():
        times_s = {each: label["time_s"] + shifts_s[each] for each in named}
        first, *others = _with_the_event(label, times_s, store) or named
        values = [first.id, times_s[first], label["id"]]
        sql.execute("UPDATE labels SET noted_id = ?, time_s = ? WHERE id = ?", values)
        copies = [dict(label) | {"id": None, "noted_id": each.id, "time_s": times_s[each]} for each in others]
        sql.executemany(f"INSERT INTO labels VALUES (:{', :'.join(label.keys())})", copies)
    sql.execute(
        "UPDATE OR REPLACE saved_moments SET noted_id = :id, start_s = start_s + :shift_s, "
        "end_s = end_s + :shift_s WHERE noted_id = :old_id",
        {"id": named[0].id, "shift_s": shifts_s[named[0]], "old_id": noted["id"]},
    )
    sql.execute("DELETE FROM noted_recordings WHERE id = ?", [noted["id"]])
    for recording in named:
        note_recording(sql, recording, store)
        if not recording.checksum:
            values = [noted["format_1_id"], recording.id]
            sql.execute("UPDATE noted_recordings SET format_1_id = ? WHERE id = ?", values)


def _with_the_event(label: Row, times_s: Mapping[Recording, float], store: Store) -> list[Recording]:
    if len(times_s) == 1:
        return list(times_s)
    events = store.rows(EVENTS)
    labels = pd.DataFrame(
        dict(label) | {"label_id": label["id"], "recording_id": each.id, "time_s": time_s}
        for each, time_s in times_s.items()
    )
    fitting = set(events.loc[labelled_pairs(events, labels)["event"], "recording_id"])
    return [each for each in times_s if each.id in fitting]
