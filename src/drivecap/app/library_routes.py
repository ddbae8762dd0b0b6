"""The library as a whole: what it holds, and its statistics."""

import shlex
from collections import Counter
from operator import itemgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel

from drivecap.app.state import Shared
from drivecap.app.upload_routes import is_upload
from drivecap.library.notes.file import notes_file
from drivecap.library.recordings import RENDERED, Recording
from drivecap.library.reviews import ONLY_ACTORS
from drivecap.library.schemas import LOGS_PATH
from drivecap.library.store import Store
from drivecap.maneuvers import EGO_KINDS
from drivecap.reports.stats.summary import statistics
from drivecap.reports.stats.tables import headline, tables
from drivecap.searching.filters import Filters

router = APIRouter(prefix="/api")

Sources = Annotated[list[str], Query(default_factory=list)]
SourceState = Literal["ready", "indexing", "not indexed"]


class SourceSummary(BaseModel):
    """One log or video of the library."""

    id: str
    name: str
    origin: str
    duration_s: float
    folder: str
    is_upload: bool
    state: SourceState


class Overview(BaseModel):
    """What the library holds."""

    sources: list[SourceSummary]
    source_count: int  # in the whole library
    fitting_count: int  # of the sources that were asked for, on all pages
    folders: dict[
        str, int
    ]  # the size of each that has several sources and fits `find`, up to `limit` of them
    notices: list[str]  # of lost or restored labels, since the server started
    kinds: list[str]
    ego_kinds: list[str]  # those that have no other road user
    only_actors: dict[str, str]  # the category of each kind that can have only one
    event_counts: dict[str, int]
    collections: dict[str, int]
    concepts: list[str]
    unplaced_notes: int  # labels, saved stretches and marks that no recording fits now
    indexed_encoders: list[str]  # the default one first
    left_out: dict[str, int]  # by encoder, the sources with footage that it has not indexed
    encoders: list[str]  # the configured one first
    vlms: list[str]  # the default one first
    max_upload_mb: int
    has_gallery: bool
    index_command: str


@router.get("/library")
def overview(
    state: Shared,
    ids: Sources,
    find: Annotated[str, Query(max_length=1000)] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=0)] = None,
) -> Overview:
    """Describe what the library holds, and which models can be chosen.

    `sources` has all of them by name, unless it is narrowed to those with these `ids` or with `find` in their
    name, folder or state, or cut to a page of `limit` from `offset` on.
    """
    parameters = state.parameters
    library = state.store.library
    pictures = state.searcher.pictures
    contents = state.searcher.contents()
    indexed = list(pictures.indexed_models())
    embedded = pictures.indexed_with(indexed[0]) if indexed else set()
    busy = {job.subject for job in state.jobs.unfinished() if job.state != "failed"}

    def state_of(source: dict[str, Any]) -> SourceState:
        if source["id"] in busy or source["upload"] in busy:
            return "indexing"
        return "ready" if source["origin"] == RENDERED or source["id"] in embedded else "not indexed"

    listed = state.store.remembered("listed sources", [LOGS_PATH], lambda: _listed(state.store))
    fitting = [
        each
        for each in listed
        if find.lower() in f"{each['name']} {each['folder']} {state_of(each)}".lower()
        and (not ids or each["id"] in ids)
    ]
    sizes = Counter(each["folder"] for each in listed)
    folders = [
        (folder, size) for folder, size in sizes.items() if size > 1 and find.lower() in folder.lower()
    ]
    return Overview(
        sources=[SourceSummary(**each, state=state_of(each)) for each in fitting[offset:][:limit]],
        source_count=len(listed),
        fitting_count=len(fitting),
        folders=dict(folders[:limit]),
        notices=notes_file(library).notices,
        kinds=contents.kinds,
        ego_kinds=sorted(EGO_KINDS),
        only_actors=ONLY_ACTORS,
        event_counts=contents.standing_events["kind"].value_counts().sort_index().to_dict(),
        collections=contents.notes.collection_sizes(),
        concepts=sorted(set(contents.notes.marks["concept"])),
        unplaced_notes=contents.notes.unplaced_count,
        indexed_encoders=indexed,
        left_out={name: pictures.left_out(name) for name in indexed},
        encoders=sorted(parameters.models.encoders, key=lambda name: name != parameters.index.encoder),
        vlms=sorted(parameters.models.vlms, key=lambda name: name != parameters.ask.vlm),
        max_upload_mb=parameters.app.max_upload_mb,
        has_gallery=bool(parameters.geolocalization.gallery),
        index_command=f"drivecap index PATH --library {shlex.quote(str(library.root))}",
    )


def _footage(sources: Sources, tags: Sources, since: str | None = None, until: str | None = None) -> Filters:
    return Filters.parse({"sources": sources, "tags": tags, "since": since, "until": until})


@router.get("/stats")
def stats(
    state: Shared, footage: Annotated[Filters, Depends(_footage)], by: str | None = None
) -> dict[str, Any]:
    """Return the `figures` of `drivecap stats`, and its `headline` and `tables` as text."""
    figures = statistics(state.searcher.facts(), footage, by=by)
    texts = {title: rows.astype(str).to_dict("split", index=False) for title, rows in tables(figures).items()}
    return {"figures": figures, "headline": headline(figures), "tables": texts}


@router.get("/stats/page", response_class=Response)
def stats_page(
    state: Shared, footage: Annotated[Filters, Depends(_footage)], by: str | None = None
) -> Response:
    """Return the statistics as a page with plots, to be saved. For one source it is the trip report."""
    from drivecap.reports.pages.stats_page import render_stats

    page = render_stats(state.searcher.facts(), footage, by=by)
    headers = {"Content-Disposition": 'attachment; filename="statistics.html"'}
    return Response(page, media_type="text/html", headers=headers)


def _listed(store: Store) -> list[dict[str, Any]]:
    """Return what is shown of each source but its state, and an upload's path in the library, by name."""

    def described(recording: Recording) -> dict[str, Any]:
        path = recording.source.path
        uploaded = is_upload(path, store.library)
        return {
            "id": recording.id,
            "name": recording.log_id,
            "origin": recording.origin,
            "duration_s": recording.duration_s,
            "folder": str(path.parents[uploaded]),
            "is_upload": uploaded,
            "upload": store.library.relative(path) if uploaded else None,
        }

    return sorted(map(described, store.recordings().values()), key=itemgetter("name"))
