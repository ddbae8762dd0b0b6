"""The storing of concepts. A concept is its marks, each of which has its name and the words of its search."""

from collections.abc import Sequence

from drivecap.errors import InputError, NotFoundError
from drivecap.library.notes import no_such_stretch, read_notes
from drivecap.library.notes.file import notes_file
from drivecap.library.notes.placement import note_recording
from drivecap.library.store import Store

Place = tuple[str, float, float, str]  # a recording's id, a start, an end and a camera
LONGEST_NAME = 100


def place_of(recording_id: str, start_s: float, end_s: float, camera: str) -> Place:
    """Return what tells one marked stretch from another."""
    return recording_id, round(start_s, 2), round(end_s, 2), camera


def add_marks(
    store: Store, concept: str, marks: Sequence[tuple[str, float, float, str, bool]], text: str, query: str
) -> None:
    """Add places, each with whether it is right, to a concept. They replace only marks on the same places.

    With neither a `text` nor a typed `query`, it keeps those that it had.
    """
    store.library.check_writable()
    if not 0 < len(concept := concept.strip()) <= LONGEST_NAME or not concept.isprintable():
        raise InputError(f"A concept's name has 1 to {LONGEST_NAME} printable characters.")
    verdicts = {}
    for recording_id, start_s, end_s, camera, is_right in marks:
        recording = store.recording(recording_id)
        if start_s >= (end_s := min(end_s, recording.duration_s)):
            raise no_such_stretch(recording)
        verdicts[place_of(recording_id, max(start_s, 0), end_s, camera)] = bool(is_right)
    rows = read_notes(store).marks
    rows = rows[rows["concept"] == concept]
    if len(rows) and not (text or query):
        text, query = rows[["text", "query"]].iloc[-1]
    earlier = {
        place_of(row.recording_id, max(row.start_s, 0), row.end_s, row.camera): row.mark_id
        for row in rows.itertuples()
    }
    with notes_file(store.library).writing() as sql:
        for place, is_right in verdicts.items():
            if place in earlier:
                sql.execute("UPDATE concept_marks SET is_right = ? WHERE id = ?", [is_right, earlier[place]])
            else:
                note_recording(sql, store.recording(place[0]), store)
                sql.execute(
                    "INSERT INTO concept_marks VALUES (NULL, ?, ?, ?, ?, ?, ?, '', '')",
                    [*place, is_right, concept],
                )
        sql.execute("UPDATE concept_marks SET text = ?, query = ? WHERE concept = ?", [text, query, concept])


def remove_concept(store: Store, concept: str) -> None:
    """Delete a concept with all of its marks."""
    if not (read_notes(store).marks["concept"] == concept.strip()).any():
        raise NotFoundError(f"There is no concept '{concept}'.")
    with notes_file(store.library).writing() as sql:
        sql.execute("DELETE FROM concept_marks WHERE concept = ?", [concept.strip()])
