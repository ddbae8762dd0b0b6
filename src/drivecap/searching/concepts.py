"""Marked moments, and the concepts that keep them under a name with the words of their search."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError, NotFoundError
from drivecap.library import notes
from drivecap.library.contents import Contents, contents_of
from drivecap.library.notes import concepts as stored
from drivecap.library.store import Store
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.previews import Playback
from drivecap.searching.moments import Moment
from drivecap.searching.parser.parse import parse_form
from drivecap.searching.results import Example, Search
from drivecap.tables import table

CONCEPT_COLUMNS = {
    **dict.fromkeys(("name", "text", "query"), "str"),
    **dict.fromkeys(("right", "wrong", "unplaced"), "int64"),
}
_SECONDS = r"\s*(\d+(?:\.\d*)?|\.\d+)\s*"
_MOMENT = re.compile(rf"(.+)@{_SECONDS}(?:-{_SECONDS})?(?::(\D.*))?", re.DOTALL)
_AROUND_A_TIME_S = 0.5


def example_at(
    store: Store, recording_id: str, start_s: float, end_s: float, camera: str | None, is_right: bool = True
) -> Example:
    """Return the mark on a stretch, and refuse one that its recording does not have."""
    recording = store.recording(recording_id)
    if not (start_s <= end_s and start_s <= recording.duration_s):
        raise notes.no_such_stretch(recording)
    if start_s == end_s:
        start_s, end_s = max(start_s - _AROUND_A_TIME_S, 0), end_s + _AROUND_A_TIME_S
    playback = Playback(store, recording, camera)
    if playback.camera == shown_camera(store, recording):
        return Example(recording.id, start_s, end_s, "", is_right)
    playback.footage()  # This refuses a camera that the source lacks.
    return Example(recording.id, start_s, end_s, playback.camera, is_right)


def marks(
    store: Store, right: Sequence[Moment | str] | Moment | str, wrong: Sequence[Moment | str] | Moment | str
) -> list[Example]:
    """Return the marks on results, or on moments that are written SOURCE[@START[-END][:CAMERA]]."""
    return [
        _mark(store, moment, is_right)
        for moments, is_right in ((right, True), (wrong, False))
        for moment in ([moments] if isinstance(moments, Moment | str) else moments)
    ]


def with_concept(search: Search, contents: Contents) -> tuple[Search, list[str]]:
    """Return a search with its concept's marks and words, and what to say of marks that have no place.

    The search's own words, and its own marks on the same stretches, outrank the concept's.
    """
    if search.concept is None:
        return search, []
    rows = contents.notes.marks[contents.notes.marks["concept"] == search.concept.strip()]
    if rows.empty:
        known = ", ".join(contents.notes.marks["concept"].unique()) or "none"
        raise NotFoundError(f"There is no concept '{search.concept}'; the library has {known}.")
    placed = rows[rows["placed"]].drop_duplicates("mark_id")
    kept = [Example(*row) for row in placed[list(Example._fields)].itertuples(index=False, name=None)]
    like = list({stored.place_of(*each[:4]): each for each in (*kept, *search.like)}.values())
    search = replace(search, like=like, concept=None)
    if not search.has_words:
        text, query = rows[["text", "query"]].iloc[-1]
        search = replace(search, text=text, query=parse_form(json.loads(query)).query if query else None)
    if not (unplaced := int((~rows["placed"]).sum())):
        return search, []
    lost = counted(unplaced, "mark")
    said = f"No recording fits {lost} of the concept; `drivecap labels --unplaced` lists them."
    if not (search.has_words or search.has_right_examples):
        raise InputError(said)
    return search, [said]


def save_concept(store: Store, name: str, search: Search) -> None:
    """Add a search's marks to the concept `name`, which also takes its words if it has any."""
    if search.pictures:
        raise InputError("A concept keeps moments of the library, and cannot keep pictures from elsewhere.")
    if search.query is not None and search.text.strip():
        raise InputError("Give either words or a typed query, not both.")
    contents = contents_of(store)
    search, _ = with_concept(search, contents)
    if not search.like:
        raise InputError("A concept needs at least one moment that is marked right or wrong.")
    is_known = (contents.notes.marks["concept"] == name.strip()).any()
    if not (is_known or search.has_words or search.has_right_examples):
        raise InputError("A concept needs words, or a moment that is marked right.")
    query = "" if search.query is None else json.dumps(search.query.as_json())
    stored.add_marks(store, name, search.like, search.text.strip(), query)


def concepts(contents: Contents) -> pd.DataFrame:
    """Return a row of CONCEPT_COLUMNS for each concept, by name."""
    rows = (
        {
            "name": name,
            **its[["text", "query"]].iloc[-1],
            "right": (its["placed"] & its["is_right"]).sum(),
            "wrong": (its["placed"] & ~its["is_right"]).sum(),
            "unplaced": (~its["placed"]).sum(),
        }
        for name, its in contents.notes.marks.drop_duplicates("mark_id").groupby("concept")
    )
    return table(rows, CONCEPT_COLUMNS)


def _mark(store: Store, moment: Moment | str, is_right: bool) -> Example:
    if isinstance(moment, Moment):
        return example_at(store, moment.source_id, moment.start_s, moment.end_s, moment.camera, is_right)
    if not isinstance(moment, str):
        raise InputError(f"An example is a result of a search, or text such as 'a.mp4@3-5', not {moment!r}.")
    named = {name: each for each in store.recordings().values() for name in (each.id, each.log_id)}
    if whole := named.get(moment):
        return Example(whole.id, 0, whole.duration_s, "", is_right)
    parts = _MOMENT.fullmatch(moment)
    if not (parts and parts[1] in named):
        raise InputError(
            f"The library holds no source named '{parts[1]}'."
            if parts
            else f"'{moment}' is neither a source of the library nor SOURCE@START-END, as in a.mp4@3-5.5."
        )
    name, start, end, camera = parts.groups()
    return example_at(store, named[name].id, float(start), float(end or start), camera, is_right)
