"""What people add: verdicts on events, events of their own, collections and concepts."""

import logging
from collections.abc import Mapping
from functools import cached_property
from operator import itemgetter
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from drivecap.counting import counted
from drivecap.errors import InputError, NotFoundError
from drivecap.library.notes.database import Note, NotedRecording
from drivecap.library.notes.file import notes_file
from drivecap.library.notes.format_1 import adopt_notes
from drivecap.library.notes.markings import detected_events, marking_now, outline_of
from drivecap.library.notes.placement import PLACEMENTS_PATH, note_recording, update_placements
from drivecap.library.notes.placer import Placer
from drivecap.library.recordings import Recording
from drivecap.library.reviews import ADDED, SAME_EVENT_S, labelled_pairs
from drivecap.library.schemas import EVENTS, LOGS_PATH, PROGRESS_PATH
from drivecap.library.store import Store
from drivecap.maneuvers import KINDS
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.tables import table

_log = logging.getLogger(__name__)

# A note that cannot be placed has no `recording_id`, and keeps the name and the times that it was made with.
_PLACE_COLUMNS = {"recording_id": "str", "placed": "bool"}
LABEL_COLUMNS = {
    **dict.fromkeys(("log_id", "verdict", "kind", "side", "track_id", "category", "marking"), "str"),
    "time_s": "float64",
    "label_id": "int64",
    **_PLACE_COLUMNS,
}
SAVED_COLUMNS = {
    **dict.fromkeys(("log_id", "collection", "camera"), "str"),
    **dict.fromkeys(("start_s", "end_s"), "float64"),
    "saved_id": "int64",
    **_PLACE_COLUMNS,
}
MARK_COLUMNS = {
    **dict.fromkeys(("log_id", "concept", "text", "query", "camera"), "str"),
    **dict.fromkeys(("start_s", "end_s"), "float64"),
    "is_right": "bool",
    "mark_id": "int64",
    **_PLACE_COLUMNS,
}


class Label(BaseModel):
    """A verdict on an event. Accepting one that the detector did not find adds it.

    An `added` one stays an event of its own beside any that lies near.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    verdict: Literal["accepted", "rejected", "added"]
    kind: str = Field(min_length=1, max_length=80)
    side: Literal["left", "right", ""] = ""
    track_id: str = Field(default="", max_length=200)
    category: str = Field(default="", max_length=80)
    marking: str = Field(default="", max_length=1000, description="The name of the event's line or zone")
    time_s: float = Field(ge=0)


class Notes:
    """Labels and saved stretches, on the clocks and under the names that their recordings have now."""

    def __init__(self, noted: Mapping[str, NotedRecording], placer: Placer) -> None:
        self._noted, self._placer = noted, placer

    def of(self, recording_id: str) -> "Notes":
        """Return one recording's notes without placing all others. One that it shares has both its rows."""
        ids = self._placer.noted_ids(recording_id)
        return Notes({each: self._noted[each] for each in ids if each in self._noted}, self._placer)

    def rows(self, name: str) -> list[Note]:
        """Return the notes of one of NOTE_TABLES, in the order in which they were made."""
        rows = (row for each in self._noted.values() for row in self._placer.placed(each, name))
        return sorted(rows, key=itemgetter("id"))

    @cached_property
    def labels(self) -> pd.DataFrame:
        """A row of LABEL_COLUMNS for each label and each recording that it is on."""
        return table((row | {"label_id": row["id"]} for row in self.rows("labels")), LABEL_COLUMNS)

    @cached_property
    def saved(self) -> pd.DataFrame:
        """A row of SAVED_COLUMNS for each saved stretch and each recording that it is on."""
        return table((row | {"saved_id": row["id"]} for row in self.rows("saved_moments")), SAVED_COLUMNS)

    @cached_property
    def marks(self) -> pd.DataFrame:
        """A row of MARK_COLUMNS for each of the concepts' marks and each recording that it is on."""
        rows = self.rows("concept_marks")
        return table(
            (row | {"mark_id": row["id"], "is_right": bool(row["is_right"])} for row in rows), MARK_COLUMNS
        )

    @property
    def unplaced_count(self) -> int:
        """The number of labels, stretches and marks that fit nothing which the library holds."""
        return sum(int((~rows["placed"]).sum()) for rows in (self.labels, self.saved, self.marks))

    def collection_sizes(self) -> dict[str, int]:
        """Return the number of placed stretches in each collection."""
        return self.saved[self.saved["placed"]].groupby("collection")["saved_id"].nunique().to_dict()


def read_notes(store: Store) -> Notes:
    """Return the library's notes. While nothing changes, it is the same object."""
    snapshot = notes_file(store.library).read()
    paths = [LOGS_PATH, PLACEMENTS_PATH, PROGRESS_PATH, EVENTS.path]
    placer = store.remembered("placer", paths, lambda: Placer(store, snapshot.noted), also=snapshot.origin)
    return store.remembered("notes", [], lambda: Notes(snapshot.noted, placer), also=(snapshot, placer))


def settle_notes(store: Store) -> None:
    """Find the notes' places after the library's recordings have changed, and report those that have none."""
    if not notes_file(store.library).read().noted:
        return
    adopt_notes(store)
    update_placements(store)
    follow_markings(store)
    if count := read_notes(store).unplaced_count:
        _log.warning(
            "The library keeps %s that no recording, line or zone fits now; "
            "`drivecap labels --unplaced` lists them.",
            counted(count, "note"),
        )


def follow_markings(store: Store) -> None:
    """Keep each label's line or zone as it is now, so that the label can follow the next change too."""
    noted = notes_file(store.library).read().noted
    stored = {label["id"]: label for each in noted.values() for label in each.notes["labels"]}
    changed = []
    for label in read_notes(store).rows("labels"):
        # Of a label on two recordings, the first row counts.
        if (before := stored.pop(label["id"], None)) and label["placed"]:
            now = _with_outline(label, store)
            if now["outline"] and any(now[name] != before[name] for name in ("marking", "outline")):
                changed.append(now)
    if changed:
        with notes_file(store.library).writing() as sql:
            sql.executemany(
                "UPDATE labels SET marking = :marking, outline = :outline, side = :side WHERE id = :id",
                changed,
            )


def add_label(store: Store, recording_id: str, label: Label) -> None:
    """Store a label. It replaces an earlier one on the same event."""
    store.library.check_writable()
    recording = store.recording(recording_id)
    if label.time_s > recording.duration_s + 0.05:
        raise InputError(
            f"{recording.log_id} ends at {recording.duration_s:.1f} s, before {label.time_s:g} s."
        )
    if label.kind in KINDS:
        # Here the marking is the type of a painted line, which other settings may read differently.
        label = label.model_copy(update={"marking": ""})
    values = label.model_dump() | {"recording_id": recording.id, "outline": ""}
    if (marking := marking_now(values, store)) is None:
        raise InputError(f"{recording.log_id} has no such line or zone as '{label.marking}'.")
    values = _with_outline(values | {"marking": marking}, store)
    replaced = _replaced_by(label.model_copy(update={"marking": values["marking"]}), recording, store)
    values["noted_id"] = values.pop("recording_id")
    with notes_file(store.library).writing() as sql:
        note_recording(sql, recording, store)
        sql.executemany("DELETE FROM labels WHERE id = ?", [(each,) for each in replaced])
        sql.execute(f"INSERT INTO labels ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)


def remove_label(store: Store, recording_id: str, label_id: int) -> None:
    """Delete one of a recording's labels."""
    store.library.check_writable()
    labels = read_notes(store).of(recording_id).labels
    if not ((labels["recording_id"] == recording_id) & (labels["label_id"] == label_id)).any():
        raise NotFoundError("There is no such label.")
    with notes_file(store.library).writing() as sql:
        sql.execute("DELETE FROM labels WHERE id = ?", [label_id])


def save_moment(
    store: Store, collection: str, recording_id: str, start_s: float, end_s: float, camera: str = ""
) -> None:
    """Put a stretch into a collection, unless it is there already. No `camera` stands for the main one."""
    store.library.check_writable()
    recording = store.recording(recording_id)
    if not 0 <= start_s < min(end_s, recording.duration_s):
        raise no_such_stretch(recording)
    values = (recording.id, collection, round(start_s, 2), round(min(end_s, recording.duration_s), 2), camera)
    if values[2] == values[3]:
        raise InputError("A moment must last at least 0.01 s.")
    saved = read_notes(store).of(recording.id).saved
    saved = saved[["recording_id", "collection", "start_s", "end_s", "camera"]].round(2)
    if values not in set(saved.itertuples(index=False, name=None)):
        with notes_file(store.library).writing() as sql:
            note_recording(sql, recording, store)
            sql.execute("INSERT OR IGNORE INTO saved_moments VALUES (NULL, ?, ?, ?, ?, ?)", values)


def no_such_stretch(recording: Recording) -> InputError:
    """Return the error for a stretch that runs backwards, or lies outside its recording."""
    return InputError(
        f"A moment must start before it ends, and {recording.log_id} lasts {recording.duration_s:.1f} s."
    )


def unsave_moment(store: Store, saved_id: int) -> None:
    """Take a stretch out of its collection."""
    with notes_file(store.library).writing() as sql:
        if not sql.execute("DELETE FROM saved_moments WHERE id = ?", [saved_id]).rowcount:
            raise NotFoundError("There is no such saved moment.")


def _with_outline(label: Note, store: Store) -> Note:
    """Return a placed label with its line or zone. One that names none takes that of its event."""
    if label["kind"] in AT_PLACES and not label["marking"]:
        events = detected_events(store, label["recording_id"])
        pairs = labelled_pairs(events, table([label | {"label_id": 0, "placed": True}], LABEL_COLUMNS))
        label = label | {"marking": next(iter(events.loc[pairs["event"], "marking"]), "")}
    return label | {"outline": outline_of(label, store)} if label["marking"] else label


def _replaced_by(label: Label, recording: Recording, store: Store) -> list[int]:
    """Return the ids of the earlier labels that are about the same event as a new one."""
    if label.verdict == ADDED:
        return []
    earlier = read_notes(store).of(recording.id).labels
    same = (earlier["recording_id"] == recording.id) & (earlier["verdict"] != ADDED)
    same &= (earlier["time_s"] - label.time_s).abs() <= SAME_EVENT_S
    for name in ("kind", "side", "track_id"):
        same &= earlier[name] == getattr(label, name)
    # The line or zone tells events apart, and so does the category where no actor is named.
    for name in ("marking",) if label.track_id else ("marking", "category"):
        if value := getattr(label, name):
            same &= earlier[name].isin(["", value])
    # One that another recording has too stays for that one. Here the new label outranks it.
    same &= ~earlier["label_id"].duplicated(keep=False)
    if not same.any():
        return []
    new = label.model_dump() | {"recording_id": recording.id, "label_id": -1, "placed": True}
    labels = pd.concat([earlier[same], table([new], LABEL_COLUMNS)])
    event_of = (
        labelled_pairs(detected_events(store, recording.id), labels).set_index("label_id")["event"].to_dict()
    )
    return [each for each in earlier.loc[same, "label_id"] if event_of.get(each) == event_of.get(-1)]
