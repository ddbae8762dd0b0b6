"""What people add: verdicts on events, events of their own, and collections. No run changes these."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Row
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from drivecap.counting import counted
from drivecap.errors import InputError, NotFoundError
from drivecap.library.notes.database import add_marking_column, has_notes, open_notes
from drivecap.library.notes.format_1 import adopt_notes
from drivecap.library.notes.placement import (
    PLACEMENTS_PATH,
    Placements,
    note_recording,
    noted_recording,
    read_placements,
    update_placements,
)
from drivecap.library.recordings import Recording
from drivecap.library.reviews import ADDED, SAME_EVENT_S, labelled_pairs
from drivecap.library.schemas import EVENTS, LOGS_PATH
from drivecap.library.store import Store
from drivecap.maneuvers import KINDS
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


@dataclass(frozen=True, eq=False)
class Notes:
    """All labels and saved stretches, on the clocks and under the names that their recordings have now."""

    labels: pd.DataFrame
    saved: pd.DataFrame

    @property
    def unplaced_count(self) -> int:
        """This many labels and stretches belong to no recording that the library holds."""
        return int((~self.labels["placed"]).sum() + (~self.saved["placed"]).sum())

    def collection_sizes(self) -> dict[str, int]:
        """Return the number of placed stretches in each collection."""
        return self.saved[self.saved["placed"]].groupby("collection")["saved_id"].nunique().to_dict()


def read_notes(store: Store) -> Notes:
    """Return the library's notes. While nothing changes, it is the same object."""
    noted: list[Row] = []
    labels: list[Row] = []
    saved: list[Row] = []
    if has_notes(store.library):
        with open_notes(store.library) as sql:
            sql.execute("BEGIN")
            noted = sql.execute("SELECT id, log_id, checksum, clock_start_s FROM noted_recordings").fetchall()
            labels = sql.execute("SELECT *, id AS label_id FROM labels ORDER BY id").fetchall()
            saved = sql.execute("SELECT *, id AS saved_id FROM saved_moments ORDER BY id").fetchall()

    def place() -> Notes:
        placements = read_placements(store)
        placed_labels = _placed(labels, noted, placements["labels"], store)
        return Notes(
            table(({"marking": ""} | label for label in placed_labels), LABEL_COLUMNS),
            table(_placed(saved, noted, placements["saved_moments"], store), SAVED_COLUMNS),
        )

    return store.remembered("notes", [LOGS_PATH, PLACEMENTS_PATH], place, also=(noted, labels, saved))


def settle_notes(store: Store) -> None:
    """After the library's recordings have changed, find the notes' places and report those that have none."""
    if not has_notes(store.library):
        return
    adopt_notes(store)
    update_placements(store)
    if count := read_notes(store).unplaced_count:
        _log.warning(
            "The library keeps %s that no recording fits now; `drivecap labels --unplaced` lists them.",
            counted(count, "note"),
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
    replaced = _replaced_by(label, recording, store)
    values = label.model_dump() | {"noted_id": recording.id}
    with open_notes(store.library) as sql:
        sql.execute("BEGIN IMMEDIATE")
        add_marking_column(sql)
        note_recording(sql, recording, store)
        sql.executemany("DELETE FROM labels WHERE id = ?", [(each,) for each in replaced])
        sql.execute(f"INSERT INTO labels ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)


def remove_label(store: Store, recording_id: str, label_id: int) -> None:
    """Delete one of a recording's labels."""
    store.library.check_writable()
    labels = read_notes(store).labels
    if not ((labels["recording_id"] == recording_id) & (labels["label_id"] == label_id)).any():
        raise NotFoundError("There is no such label.")
    with open_notes(store.library) as sql:
        sql.execute("DELETE FROM labels WHERE id = ?", [label_id])


def save_moment(
    store: Store, collection: str, recording_id: str, start_s: float, end_s: float, camera: str = ""
) -> None:
    """Put a stretch into a collection, unless it is there already. No `camera` stands for the main one."""
    store.library.check_writable()
    recording = store.recording(recording_id)
    if not 0 <= start_s < min(end_s, recording.duration_s):
        raise InputError(
            f"A moment must start before it ends, and {recording.log_id} lasts {recording.duration_s:.1f} s."
        )
    values = (recording.id, collection, round(start_s, 2), round(min(end_s, recording.duration_s), 2), camera)
    saved = read_notes(store).saved[["recording_id", "collection", "start_s", "end_s", "camera"]].round(2)
    if values not in set(saved.itertuples(index=False, name=None)):
        with open_notes(store.library) as sql:
            note_recording(sql, recording, store)
            sql.execute("INSERT OR IGNORE INTO saved_moments VALUES (NULL, ?, ?, ?, ?, ?)", values)


def unsave_moment(store: Store, saved_id: int) -> None:
    """Take a stretch out of its collection."""
    store.library.check_writable()
    with open_notes(store.library) as sql:
        if not sql.execute("DELETE FROM saved_moments WHERE id = ?", [saved_id]).rowcount:
            raise NotFoundError("There is no such saved moment.")


def _replaced_by(label: Label, recording: Recording, store: Store) -> list[int]:
    """Return the ids of the earlier labels that are about the same event as a new one."""
    if label.verdict == ADDED:
        return []
    earlier = read_notes(store).labels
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
    event_of = labelled_pairs(store.rows(EVENTS), labels).set_index("label_id")["event"].to_dict()
    return [each for each in earlier.loc[same, "label_id"] if event_of.get(each) == event_of.get(-1)]


def _placed(
    notes: Sequence[Row], noted: Sequence[Row], placements: Placements, store: Store
) -> Iterator[dict[str, Any]]:
    """Yield each note on the recording that it was made on, and on the one that it was carried to."""
    recordings = store.recordings()
    by_checksum = {recording.checksum: recording for recording in recordings.values()}
    noted_by_id = {row["id"]: row for row in noted}
    for note in map(dict, notes):
        made_on = noted_by_id[note["noted_id"]]
        places: list[dict[str, Any]] = []
        if itself := noted_recording(made_on, recordings, by_checksum):
            # A later release may start the same recording's clock elsewhere.
            shift_s = made_on["clock_start_s"] - itself.clock_start_s if made_on["checksum"] else 0.0
            places.append({"recording_id": itself.id, "shift_s": shift_s})
        carried = placements.get(str(note["id"]), {})
        if carried.get("noted_id") == note["noted_id"] and carried["recording_id"] in recordings:
            places.append(carried)
        for place in places:
            times = {name: round(note[name] + place["shift_s"], 3) for name in note if name.endswith("_s")}
            yield note | place | times | {"log_id": recordings[place["recording_id"]].log_id, "placed": True}
        if not places:
            yield note | {"log_id": made_on["log_id"], "recording_id": "", "placed": False}
