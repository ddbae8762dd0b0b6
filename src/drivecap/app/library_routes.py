"""The library as a whole: what it holds, what can be asked of it, and its sources' tags."""

import shlex
from collections import Counter, defaultdict
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from drivecap.app.state import Shared
from drivecap.config import Settings
from drivecap.library.notes.file import notes_file
from drivecap.library.recordings import RENDERED
from drivecap.library.reviews import ONLY_ACTORS
from drivecap.library.tags import set_tag
from drivecap.maneuvers import EGO_KINDS
from drivecap.reports.source_list import ListedSource, Order, listed_sources, page_of
from drivecap.reports.stats.exposure import judged_spans
from drivecap.searching import suggestions

router = APIRouter(prefix="/api")

SourceState = Literal["ready", "indexing", "removing", "not indexed", "changed"]


class SourceSummary(ListedSource):
    """A source, and whether it can be searched."""

    state: SourceState


class Overview(BaseModel):
    """What the library holds."""

    sources: list[SourceSummary]
    source_count: int  # in the whole library
    duration_s: float  # of the whole library
    fitting_count: int  # of the sources that were asked for, on all pages
    folders: dict[str, int]  # the size of each that has several sources and fits `find`, up to `limit`
    tags: dict[str, dict[str, int]]  # the number of sources with each value of each tag
    notices: list[str]  # of lost or restored labels, since the server started
    kinds: list[str]
    kind_names: dict[str, str]  # in plain words
    ego_kinds: list[str]  # those that have no other road user
    only_actors: dict[str, str]  # the category of each kind that can have only one
    event_counts: dict[str, int]
    blind_to_incidents: int  # the sources in which they could not be told throughout
    completions: dict[str, str]  # the names that a search knows, each with what it names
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


class Tagging(Settings):
    """A tag for some sources. An empty `value` takes back the one that they were given here."""

    ids: list[str] = Field(min_length=1)
    name: str = Field(max_length=100)
    value: str = Field(max_length=200)


@router.get("/library")
def overview(
    state: Shared,
    ids: Annotated[list[str], Query(default_factory=list)],
    find: Annotated[str, Query(max_length=1000)] = "",
    order: Order = "name",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=0)] = None,
) -> Overview:
    """Describe what the library holds, and which models can be chosen.

    `sources` has all of them in this `order`, unless it is narrowed to those with these `ids` or with `find`
    in their name, folder, type, date, tags or state, or cut to a page of `limit` from `offset` on.
    """
    parameters, library, pictures = state.parameters, state.store.library, state.searcher.pictures
    contents = state.searcher.contents()
    indexed = list(pictures.indexed_models())
    embedded = pictures.indexed_with(indexed[0]) if indexed else set()
    busy = {job.subject: job.kind for job in state.jobs.unfinished() if job.state != "failed"}
    arriving = [library.root / subject for subject, kind in busy.items() if kind == "upload"]

    def state_of(source: ListedSource, reads_the_disk: bool = False) -> SourceState:
        if source.id in busy:
            return "removing" if busy[source.id] == "removal" else "indexing"
        if source.is_upload and any(map(contents.recordings[source.id].source.path.is_relative_to, arriving)):
            return "indexing"
        # A copy of the library gives its uploads new times, and they do not play until they are checked.
        if (
            reads_the_disk
            and source.is_upload
            and not contents.recordings[source.id].locations[0].is_unchanged
        ):
            return "changed"
        return "ready" if source.origin == RENDERED or source.id in embedded else "not indexed"

    listed, sought = listed_sources(contents), find.strip().lower()
    fitting = [
        each
        for each in listed
        if (not ids or each.id in ids) and (not sought or sought in f"{each.words} {state_of(each)}".lower())
    ]
    page = page_of(fitting, contents, order, slice(offset, None if limit is None else offset + limit))
    sizes = Counter(each.folder for each in listed)
    folders = [(folder, size) for folder, size in sizes.items() if size > 1 and sought in folder.lower()]
    wholes = {each.id: (0.0, each.duration_s) for each in listed}
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for name, value in sorted(tag for each in listed for tag in each.tags.items()):
        tags[name][value] += 1
    return Overview(
        sources=[SourceSummary(**dict(each), state=state_of(each, reads_the_disk=True)) for each in page],
        source_count=len(listed),
        duration_s=sum(each.duration_s for each in listed),
        fitting_count=len(fitting),
        folders=dict(folders[:limit]),
        tags=dict(tags),
        notices=notes_file(library).notices,
        kinds=contents.kinds,
        kind_names=suggestions.kind_names(contents),
        ego_kinds=sorted(EGO_KINDS),
        only_actors=ONLY_ACTORS,
        event_counts=contents.standing_events["kind"].value_counts().sort_index().to_dict(),
        blind_to_incidents=sum(
            judged_spans(contents, each, "incident", whole) != [whole] for each, whole in wholes.items()
        ),
        completions=suggestions.completions(contents),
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


@router.get("/suggestions")
def suggested_searches(state: Shared) -> list[str]:
    """List some searches that find something in this library."""
    return suggestions.searches_that_work(state.searcher.contents())


@router.post("/tags", status_code=204)
def tag(body: Tagging, state: Shared) -> None:
    """Give sources a tag, such as their vehicle."""
    set_tag(state.store, body.ids, body.name, body.value)
