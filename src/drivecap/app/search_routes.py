"""Routes for search, collections, concepts and export."""

import io
import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import Base64Bytes, BaseModel, Field, StringConstraints, field_validator
from starlette.background import BackgroundTask

from drivecap.app.state import Shared, State
from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.files import write_text
from drivecap.library import notes
from drivecap.library.notes.concepts import remove_concept
from drivecap.reports.export.writing import FILE_FORMATS, Format, export
from drivecap.searching import concepts, moments, results
from drivecap.searching.engine import MAX_RESULTS
from drivecap.searching.filters import Filters
from drivecap.searching.moments import Moment
from drivecap.searching.parser.parse import MAX_QUERY_CHARACTERS
from drivecap.searching.query.description import describe_conditions
from drivecap.searching.query.fields import Editable, editables
from drivecap.searching.query.form import Query
from drivecap.searching.suggestions import kind_names
from drivecap.sources.decoding.images import read_photo

router = APIRouter(prefix="/api")

CollectionName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Span(Settings):
    """A stretch of one source."""

    source_id: str
    start_s: float = Field(ge=0)
    end_s: float = Field(ge=0)
    camera: str | None = None


class SearchRequest(Settings):
    """A query, and how many moments to return."""

    text: str = Field(default="", max_length=MAX_QUERY_CHARACTERS)
    query: Query | None = None
    images: list[Base64Bytes] = Field(default=[], max_length=8)
    like: list[Span] = Field(default=[], max_length=MAX_RESULTS, description="Right moments, or just one")
    unlike: list[Span] = Field(default=[], max_length=MAX_RESULTS, description="Wrong moments")
    concept: CollectionName | None = None
    filters: Filters = Filters()
    encoder: str | None = None
    similar: bool = False
    sort: results.Sort | None = None
    k: int = Field(default=24, ge=1, le=MAX_RESULTS)

    @field_validator("like", "unlike", mode="before", json_schema_input_type=list[Span] | Span | None)
    @classmethod
    def _as_list(cls, spans: Any) -> Any:
        return [spans] if isinstance(spans, dict) else [] if spans is None else spans


class Concept(Settings):
    """A name, and the search whose words and marks to keep under it."""

    name: CollectionName
    search: SearchRequest


class Saving(Span):
    """A stretch, and the collection to put it in."""

    collection: CollectionName


class Export(Settings):
    """A search or a collection, and the format to write it in."""

    format: Format
    search: SearchRequest | None = None
    collection: CollectionName | None = None
    paths: bool = Field(default=False, description="Whether to include the sources' paths on the server")
    by: str | None = Field(default=None, description="The tag, folder or source that groups an HTML page")


class Condition(BaseModel):
    """One condition in words, and the keys that lead to it in the typed form."""

    path: list[str | int]
    words: str
    fields: list[Editable]


class Found(BaseModel):
    """The moments of a search, with how it was read and what could not be judged."""

    moments: list[Moment]
    query: dict[str, Any]
    as_typed: dict[str, Any]  # the query without the filters
    conditions: list[Condition]  # of `as_typed`
    reading: str
    appearance: str
    not_understood: list[str]
    total: int  # of exact matches
    unjudged: dict[str, int]  # the number of sources for each reason
    caveats: list[str]


@router.post("/search")
def search(body: SearchRequest, state: Shared, response: Response) -> list[Moment]:
    """Return moments, best first. The Drivecap-Reading header has the reading, as percent-encoded JSON."""
    found = state.searcher.search(_asked(body, state), body.k)
    brief = {name: value for name, value in found.summary().items() if name not in ("query", "caveats")}
    response.headers["Drivecap-Reading"] = quote(
        json.dumps(brief | {"reading": brief["reading"][:1000]}), safe=' :,{}[]"'
    )
    return found


@router.post("/find")
def find(body: SearchRequest, state: Shared) -> Found:
    """Search, and say how. With no text, query, image, mark or concept, it lists what meets the filters."""
    found = state.searcher.search(_asked(body, state), body.k)
    typed = found.reading.without_filters or found.reading.query
    as_typed, kinds = typed.as_json(), kind_names(state.searcher.contents())
    conditions = [
        Condition(path=list(path), words=words, fields=list(editables(as_typed, path, kinds)))
        for path, words in describe_conditions(typed, found.reading.wordings)
    ]
    return Found(moments=found, as_typed=as_typed, conditions=conditions, **found.summary())


def _asked(body: SearchRequest, state: State) -> results.Search:
    pictures = [read_photo(io.BytesIO(data), f"Image {number}") for number, data in enumerate(body.images, 1)]
    marks = [
        concepts.example_at(state.store, span.source_id, span.start_s, span.end_s, span.camera, is_right)
        for spans, is_right in ((body.like, True), (body.unlike, False))
        for span in spans
    ]
    return results.Search(
        body.text,
        pictures,
        marks,
        body.filters,
        body.encoder,
        body.query,
        body.similar,
        body.sort,
        body.concept,
    )


@router.get("/concepts")
def list_concepts(state: Shared) -> list[dict[str, Any]]:
    """List each concept's name and words, with its numbers of right, wrong and unplaced marks."""
    return concepts.concepts(state.searcher.contents()).to_dict("records")


@router.post("/concepts", status_code=204)
def save_concept(body: Concept, state: Shared) -> None:
    """Add a search's marks to a concept, which is started if it is new."""
    concepts.save_concept(state.store, body.name, _asked(body.search, state))


@router.delete("/concepts", status_code=204)
def delete_concept(name: str, state: Shared) -> None:
    """Delete a concept with its marks."""
    remove_concept(state.store, name)


@router.get("/saved")
def collection(collection: CollectionName, state: Shared) -> list[Moment]:
    """List the moments of a collection."""
    return moments.collection(state.searcher.contents(), collection)


@router.post("/saved", status_code=204)
def save(body: Saving, state: Shared) -> None:
    """Put a moment in a collection, which is started if it is new."""
    camera = concepts.example_at(state.store, body.source_id, body.start_s, body.end_s, body.camera).camera
    notes.save_moment(state.store, body.collection, body.source_id, body.start_s, body.end_s, camera)


@router.delete("/saved/{saved_id}", status_code=204)
def unsave(saved_id: Annotated[int, Field(ge=0, lt=2**62)], state: Shared) -> None:
    """Take a moment out of its collection."""
    notes.unsave_moment(state.store, saved_id)


@router.post("/export", response_class=FileResponse)
def download(body: Export, state: Shared) -> FileResponse:
    """Return a search or a collection as a table or a page, or as a ZIP file in any other format.

    If moments were left out, the Drivecap-Left-Out header has their `count`, the `total` that was asked for
    and the `first` cause, as percent-encoded JSON. The ZIP file's left-out.txt has every cause.
    """
    facts = state.searcher.facts()
    if body.search and not body.collection:
        count = body.search.k if "k" in body.search.model_fields_set else None
        chosen: list[Moment] = state.searcher.search(_asked(body.search, state), count, facts)
    elif body.collection and not body.search:
        chosen = moments.collection(facts.contents, body.collection)
    else:
        raise InputError("Give either a search or a collection.")
    if not chosen:
        raise InputError("There is nothing to export.")
    folder, is_table = TemporaryDirectory(), body.format in FILE_FORMATS
    path = Path(folder.name) / (f"moments.{body.format}" if is_table else f"moments-{body.format}")
    headers = {}
    if failures := export(facts, chosen, path, body.format, body.paths, body.by):
        causes = "\n".join(failures)
        causes = causes if body.paths else _without_folders(causes, chosen, state)
        write_text(path / "left-out.txt", causes)
        brief = {"count": len(failures), "total": len(chosen), "first": causes.splitlines()[0][:300]}
        headers["Drivecap-Left-Out"] = quote(json.dumps(brief))
    if not is_table:
        path = Path(shutil.make_archive(str(path), "zip", path))
    return FileResponse(path, filename=path.name, headers=headers, background=BackgroundTask(folder.cleanup))


def _without_folders(text: str, chosen: list[Moment], state: State) -> str:
    folders = {state.store.library.root, *(Path(moment.path).parent for moment in chosen)}
    for folder in sorted(folders, reverse=True):
        text = text.replace(f"{folder}{os.sep}", "")
    return text
