"""The places of notes on the recordings, the clocks and the lines that the library has now."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from drivecap.library.notes.database import NOTE_TABLES, Note, NotedRecording
from drivecap.library.notes.markings import marking_now, side_now
from drivecap.library.notes.placement import HeldRecordings, read_placements
from drivecap.library.store import Store


class Placer:
    """The places of notes in one state of a library. Notes that have not changed are placed only once."""

    def __init__(self, store: Store, noted: Mapping[str, NotedRecording]) -> None:
        self._store = store
        self._held = HeldRecordings(store)
        self._placements = read_placements(store)
        self._placed: dict[tuple[str, str], tuple[NotedRecording, list[Note]]] = {}
        self._earlier_ids = defaultdict(set)
        for each in noted.values():
            if itself := self._held.itself(each):
                self._earlier_ids[itself.id].add(each.id)
        for table in NOTE_TABLES:
            for carried in self._placements[table].values():
                self._earlier_ids[carried["recording_id"]].add(carried["noted_id"])

    def noted_ids(self, recording_id: str) -> set[str]:
        """Return the ids under which a recording's notes may have been made."""
        return {recording_id, *self._earlier_ids.get(recording_id, ())}

    def placed(self, noted: NotedRecording, table: str) -> list[Note]:
        """Return each note on the recording that it was made on, and on the one that it was carried to."""
        known = self._placed.get((noted.id, table))
        if known is None or known[0] is not noted:
            rows = [row for note in noted.notes[table] for row in self._rows(note, noted, table)]
            known = self._placed[noted.id, table] = noted, rows
        return known[1]

    def _rows(self, note: Note, noted: NotedRecording, table: str) -> list[Note]:
        rows = []
        for place in self._places(note, noted, table):
            pace, shift_s = place.get("pace", 1), place["shift_s"]
            times = {name: round(note[name] * pace + shift_s, 3) for name in note if name.endswith("_s")}
            log_id = self._held.by_id[place["recording_id"]].log_id
            row = note | place | times | {"log_id": log_id, "placed": True}
            if table != "labels":
                rows.append(row)
            elif (marking := marking_now(row, self._store)) is not None:
                row["marking"] = marking
                rows.append(row | {"side": side_now(row, self._store)})
        return rows or [note | {"log_id": noted.log_id, "recording_id": "", "placed": False}]

    def _places(self, note: Note, noted: NotedRecording, table: str) -> Iterator[dict[str, Any]]:
        if itself := self._held.itself(noted):
            # A later release may start the same recording's clock elsewhere.
            shift_s = noted.clock_start_s - itself.clock_start_s if noted.checksum else 0.0
            # KITTI's tracking sequences have no clock, and releases differ in the rate that they assume.
            is_paced = itself.source.format == "kitti_tracking" and noted.duration_s
            pace = itself.duration_s / noted.duration_s if is_paced else 1
            yield {"recording_id": itself.id, "shift_s": shift_s, "pace": pace}
        carried = self._placements[table].get(str(note["id"]), {})
        if carried.get("noted_id") == noted.id and carried["recording_id"] in self._held.by_id:
            yield carried
