"""Carrying labels and saved stretches over to a recording that has been mended, cut or continued."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from sqlite3 import Connection, Row
from typing import Any

from drivecap.files import digest, read_json, write_json
from drivecap.library.cache import Cache
from drivecap.library.checksums import has_grown
from drivecap.library.notes.database import open_notes
from drivecap.library.notes.traces import Comparison, trace_of
from drivecap.library.recordings import Recording
from drivecap.library.store import Store
from drivecap.library.tracks import stored_track_parts, stored_tracks_between
from drivecap.maneuvers import EGO_KINDS
from drivecap.scene import EGO

PLACEMENTS_PATH = "02_intermediate/placements.json"
# What happens this long before and after a label must be as it was.
_AROUND_LABEL_S = 2.0

# By a note's id: the `recording_id` that it goes to, the `shift_s` of its times, and its `track_id` there.
Placements = dict[str, dict[str, Any]]


def noted_recording(
    noted: Row, by_id: Mapping[str, Recording], by_checksum: Mapping[str, Recording]
) -> Recording | None:
    """Return the very recording that notes were made on, if the library holds it."""
    return by_id.get(noted["id"]) or (by_checksum.get(noted["checksum"]) if noted["checksum"] else None)


def read_placements(store: Store) -> dict[str, Any]:
    """Return the placements of `labels` and of `saved_moments`, and the `key` of what they were made from."""
    path = store.library.root / PLACEMENTS_PATH
    return read_json(path) if path.exists() else {"key": "", "labels": {}, "saved_moments": {}}


def update_placements(store: Store) -> None:
    """Find what each noted recording has become, and which of its notes still hold there."""
    recordings = store.recordings()
    by_checksum = {recording.checksum: recording for recording in recordings.values()}
    with open_notes(store.library) as sql:
        labels, stretches = (
            sql.execute(f"SELECT * FROM {name}").fetchall() for name in ("labels", "saved_moments")
        )
        noted_ids = {note["noted_id"] for note in (*labels, *stretches)}
        noted_rows = [row for row in sql.execute("SELECT * FROM noted_recordings") if row["id"] in noted_ids]
    searches = [
        (noted, candidates)
        for noted in noted_rows
        if (candidates := _candidates(noted, noted_recording(noted, recordings, by_checksum), store))
    ]
    key = digest(
        [(noted["id"], [each.id for each in candidates]) for noted, candidates in searches],
        [[note["id"] for note in notes] for notes in (labels, stretches)] if searches else None,
    )
    if key == read_placements(store)["key"]:
        return
    placed: dict[str, Placements] = {"labels": {}, "saved_moments": {}}
    for noted, candidates in searches:
        if not (found := next(_successors(noted, candidates, store), None)):
            continue
        recording, comparison = found
        shift_s = noted["clock_start_s"] - recording.clock_start_s
        place = {"noted_id": noted["id"], "recording_id": recording.id, "shift_s": shift_s}
        for label in (label for label in labels if label["noted_id"] == noted["id"]):
            track_id = _actor_now(label, comparison) if comparison else label["track_id"]
            if track_id is not None and 0 <= label["time_s"] + shift_s <= recording.duration_s + 0.05:
                placed["labels"][label["id"]] = place | {"track_id": track_id}
        for stretch in (stretch for stretch in stretches if stretch["noted_id"] == noted["id"]):
            start_s, end_s = stretch["start_s"], stretch["end_s"]
            is_inside = end_s + shift_s > 0 and start_s + shift_s < recording.duration_s
            if is_inside and (not comparison or comparison.follower(EGO, start_s - 1, end_s + 1)):
                placed["saved_moments"][stretch["id"]] = place
    write_json(store.library.root / PLACEMENTS_PATH, {"key": key, **placed})


def _is_edited(noted: Row, recording: Recording, store: Store) -> bool:
    """Whether the recording took the noted one's place on the disk, and so is likely an edit of it."""
    return (
        recording.first_id == noted["first_id"]
        or store.library.stored_path(recording.source.path) == noted["path"]
    )


def _candidates(noted: Row, itself: Recording | None, store: Store) -> list[Recording]:
    """Return the recordings that the noted one may have become, the likeliest first."""
    if not noted["checksum"]:
        return []
    others = [each for each in store.recordings().values() if each is not itself and each.checksum]
    if itself and itself.is_reachable:
        return [each for each in others if _is_edited(noted, each, store)]
    return sorted(
        others, key=lambda each: (each.first_id != noted["first_id"], not _is_edited(noted, each, store))
    )


def _successors(
    noted: Row, candidates: Sequence[Recording], store: Store
) -> Iterator[tuple[Recording, Comparison | None]]:
    """Yield the candidates that continue the noted recording, each with the comparison of their tracks.

    An edit that has replaced it only has to keep its route. Anything else must agree in all of its traffic
    too, since the variants of a simulation share a route.
    """
    is_replaced = not any(noted["checksum"] == each.checksum for each in store.recordings().values())
    for recording in candidates:
        if noted["trace"] is None or recording.source.is_video:
            if recording.locations[0].is_reachable and has_grown(
                noted["checksum"], recording.checksum, recording.source.path
            ):
                yield recording, None
            continue
        shift_s = noted["clock_start_s"] - recording.clock_start_s
        if shift_s > recording.duration_s or shift_s < -noted["duration_s"]:
            continue
        tracks_between = partial(stored_tracks_between, recording, Cache(store.library))
        comparison = Comparison(noted["trace"], tracks_between, shift_s)
        is_edit = is_replaced and _is_edited(noted, recording, store)
        if comparison.is_same_route if is_edit else comparison.is_same_drive:
            yield recording, comparison


def _actor_now(label: Row, comparison: Comparison) -> str | None:
    """Return the label's track id in the changed recording, or None if its subject is gone."""
    stretch = label["time_s"] - _AROUND_LABEL_S, label["time_s"] + _AROUND_LABEL_S
    if not comparison.follower(EGO, *stretch):
        return None
    if label["track_id"]:
        return comparison.follower(label["track_id"], *stretch)
    return "" if label["kind"] in EGO_KINDS or comparison.has_same_traffic(*stretch) else None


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
            trace_of(stored_track_parts(recording, Cache(store.library))),
        ],
    )
