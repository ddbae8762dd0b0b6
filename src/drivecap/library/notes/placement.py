"""The carry-over of labels and saved stretches to a recording that has been mended, cut or continued."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from sqlite3 import Connection
from typing import Any

from drivecap.files import digest, read_json, write_json
from drivecap.library.cache import Cache
from drivecap.library.checksums import has_grown
from drivecap.library.notes.database import NOTE_TABLES, STRETCH_TABLES, Note, NotedRecording, connected
from drivecap.library.notes.file import notes_file
from drivecap.library.notes.traces import OPENING_S, Comparison, Trace, Traffic, pack_trace
from drivecap.library.recordings import Recording
from drivecap.library.store import Store
from drivecap.library.tracks import stored_track_parts, stored_tracks_between
from drivecap.maneuvers import EGO_KINDS
from drivecap.scene import EGO

# For each table of notes, by a note's id: the `recording_id` that it goes to, the `shift_s` of its times, and
# a label's `track_id` there. `searches` has the outcome for each noted recording, and `compared` lists the
# recordings that those have covered.
PLACEMENTS_PATH = "02_intermediate/placements.json"
# What happens this long before and after a label must be as it was.
_AROUND_LABEL_S = 2.0


class HeldRecordings:
    """The library's recordings, to be looked up by what is known of a noted one."""

    def __init__(self, store: Store) -> None:
        self._library = store.library
        self.by_id = store.recordings()
        self.by_checksum = {each.checksum: each for each in self.by_id.values() if each.checksum}

    def itself(self, noted: NotedRecording) -> Recording | None:
        """Return the very recording that the notes were made on, if the library holds it."""
        return self.by_id.get(noted.id) or self.by_checksum.get(noted.checksum)

    def edits(self, noted: NotedRecording) -> list[Recording]:
        """Return the recordings that took the noted one's place on the disk, the likeliest first."""
        found = (*self._by_place["first id", noted.first_id], *self._by_place["path", noted.path])
        return [each for each in dict.fromkeys(found) if each is not self.itself(noted)]

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], list[Recording]]:
        found = defaultdict(list)
        for each in (each for each in self.by_id.values() if each.checksum):
            found["first id", each.first_id].append(each)
            found["path", self._library.stored_path(each.source.path)].append(each)
        return found


@dataclass
class _Search:
    """The search for what a noted recording has become."""

    store: Store
    noted: NotedRecording
    itself: Recording | None
    edits: list[Recording]
    is_missing: bool  # If so, it may have become any recording, and not only one of its `edits`.
    is_replaced: bool
    successor: Recording | None = None

    @property
    def key(self) -> str:
        """A digest of all that the outcome depends on, besides the library's other recordings."""
        return digest(
            self.noted.checksum, [each.id for each in self.edits], self.is_missing, self.is_replaced
        )

    @property
    def notes_key(self) -> str:
        """A digest of which notes there are."""
        return digest([[note["id"] for note in notes] for notes in self.noted.notes.values()])

    @cached_property
    def trace(self) -> Trace:
        """Where everyone was in the noted recording."""
        with connected(notes_file(self.store.library).path) as sql:
            row = sql.execute("SELECT trace FROM noted_recordings WHERE id = ?", [self.noted.id]).fetchone()
        return Trace(row["trace"])

    def shift_s(self, recording: Recording) -> float:
        """Return what to add to a note's time to get that of a recording."""
        return self.noted.clock_start_s - recording.clock_start_s

    def comparison(self, recording: Recording) -> Comparison | None:
        """Lay the trace over a recording's tracks. A video has none."""
        if not self.noted.has_trace or recording.source.is_video:
            return None
        tracks_between = partial(stored_tracks_between, recording, Cache(self.store.library))
        return Comparison(self.trace, tracks_between, self.shift_s(recording))

    def is_continued_by(self, candidate: "_Candidate") -> bool:
        """Tell whether a recording continues the noted one.

        An edit that has replaced it only has to keep its route. Anything else must agree in all of its
        traffic too, since the variants of a simulation share a route.
        """
        recording = candidate.recording
        if not self.noted.has_trace or candidate.is_video:
            return candidate.has_grown_from(self.noted.checksum)
        shift_s = self.shift_s(recording)
        if not -self.noted.duration_s <= shift_s <= recording.duration_s:
            return False
        is_edit = self.is_replaced and recording in self.edits
        if not is_edit and candidate.opening.rules_out(self.trace, shift_s):
            return False
        comparison = self.comparison(recording)
        assert comparison is not None
        return comparison.is_same_route if is_edit else comparison.is_same_drive

    def placements(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Yield the table, the id and the placement of each note that still holds in the successor."""
        if not (recording := self.successor):
            return
        comparison, shift_s = self.comparison(recording), self.shift_s(recording)
        place = {"noted_id": self.noted.id, "recording_id": recording.id, "shift_s": shift_s}
        for label in self.noted.notes["labels"]:
            track_id = _actor_now(label, comparison) if comparison else label["track_id"]
            if track_id is not None and 0 <= label["time_s"] + shift_s <= recording.duration_s + 0.05:
                yield "labels", str(label["id"]), place | {"track_id": track_id}
        for table in STRETCH_TABLES:
            for stretch in self.noted.notes[table]:
                start_s, end_s = stretch["start_s"], stretch["end_s"]
                is_inside = end_s + shift_s > 0 and start_s + shift_s < recording.duration_s
                if is_inside and (not comparison or comparison.matching_track(EGO, start_s - 1, end_s + 1)):
                    yield table, str(stretch["id"]), place


class _Candidate:
    """A recording that is read only once, however many noted ones it is compared with."""

    def __init__(self, recording: Recording, store: Store) -> None:
        self.recording, self._cache = recording, Cache(store.library)
        self.is_video = recording.source.is_video
        self.was_readable = True

    @cached_property
    def opening(self) -> Traffic:
        """The first seconds of its tracks."""
        tracks = stored_tracks_between(self.recording, self._cache, -math.inf, OPENING_S)
        self.was_readable = not tracks.empty
        return Traffic(tracks)

    def has_grown_from(self, checksum: str) -> bool:
        """Tell whether its file begins with all of an earlier one."""
        try:
            return has_grown(checksum, self.recording.checksum, self.recording.locations[0].path)
        except OSError:
            self.was_readable = False
            return False


def note_recording(sql: Connection, recording: Recording, store: Store) -> None:
    """Keep, beside the notes, what it takes to recognize `recording` after it has changed."""
    known = sql.execute("SELECT checksum FROM noted_recordings WHERE id = ?", [recording.id]).fetchone()
    if known and known["checksum"] == recording.checksum:
        return
    sql.execute(
        "INSERT OR REPLACE INTO noted_recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        [
            recording.id,
            recording.log_id,
            recording.checksum,
            recording.first_id,
            store.library.stored_path(recording.source.path),
            recording.clock_start_s,
            recording.duration_s,
            pack_trace(stored_track_parts(recording, Cache(store.library))),
        ],
    )


def read_placements(store: Store) -> dict[str, Any]:
    """Return what PLACEMENTS_PATH holds. A file that is missing or damaged holds nothing."""
    nothing: dict[str, Any] = {"key": "", "compared": []} | {name: {} for name in (*NOTE_TABLES, "searches")}
    try:
        return nothing | read_json(store.library.root / PLACEMENTS_PATH)
    except (FileNotFoundError, ValueError, TypeError):
        return nothing


def update_placements(store: Store) -> None:
    """Find what each noted recording has become, and which of its notes still hold there.

    Only what is new is compared: a noted recording whose state has changed with every recording, and
    the others with the recordings that have entered since.
    """
    held, before = HeldRecordings(store), read_placements(store)
    searches = list(_searches(store, held))
    begun: list[_Search] = []
    resumed: list[_Search] = []
    for search in searches:
        outcome = before["searches"].get(search.noted.id, {})
        search.successor = held.by_id.get(outcome.get("successor"))
        is_valid = outcome.get("key") == search.key and bool(search.successor) == bool(outcome["successor"])
        if not is_valid:
            candidates = (_Candidate(each, store) for each in search.edits)
            search.successor = next(
                (each.recording for each in filter(search.is_continued_by, candidates)), None
            )
        if search.is_missing and not search.successor:
            (resumed if is_valid else begun).append(search)
    compared = _compare(begun, resumed, set(before["compared"]), store) if begun or resumed else []
    after: dict[str, Any] = before | {name: {} for name in (*NOTE_TABLES, "searches")}
    after["compared"] = compared
    for search in searches:
        noted, successor_id = search.noted, search.successor and search.successor.id
        outcome = {"key": search.key, "notes": search.notes_key, "successor": successor_id}
        after["searches"][noted.id] = outcome
        is_unchanged = outcome == before["searches"].get(noted.id)
        for table, note_id, place in _earlier(noted, before) if is_unchanged else search.placements():
            after[table][note_id] = place
    if after != before:
        write_json(store.library.root / PLACEMENTS_PATH, after)


def _searches(store: Store, held: HeldRecordings) -> Iterator[_Search]:
    for noted in notes_file(store.library).read().noted.values():
        if noted.checksum and any(noted.notes.values()):
            itself, edits = held.itself(noted), held.edits(noted)
            is_missing = not (itself and itself.is_reachable)
            if is_missing or edits:
                yield _Search(store, noted, itself, edits, is_missing, noted.checksum not in held.by_checksum)


def _compare(
    begun: Sequence[_Search], resumed: Sequence[_Search], covered: Collection[str], store: Store
) -> list[str]:
    """Find the searches' successors, and return the ids of the recordings that need no second look."""
    compared = []
    for recording in (each for each in store.recordings().values() if each.checksum):
        candidate = _Candidate(recording, store)
        for search in begun if recording.id in covered else (*begun, *resumed):
            if not search.successor and recording is not search.itself and search.is_continued_by(candidate):
                search.successor = recording
        if candidate.was_readable:
            compared.append(recording.id)
    return compared


def _earlier(noted: NotedRecording, placements: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for table, notes in noted.notes.items():
        for note in notes:
            if place := placements[table].get(str(note["id"])):
                yield table, str(note["id"]), place


def _actor_now(label: Note, comparison: Comparison) -> str | None:
    """Return the label's track id in the changed recording, or None if its subject is gone."""
    stretch = label["time_s"] - _AROUND_LABEL_S, label["time_s"] + _AROUND_LABEL_S
    if not comparison.matching_track(EGO, *stretch):
        return None
    if label["track_id"]:
        return comparison.matching_track(label["track_id"], *stretch)
    return "" if label["kind"] in EGO_KINDS or comparison.has_same_traffic(*stretch) else None
