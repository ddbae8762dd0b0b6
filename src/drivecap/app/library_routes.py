"""The library as a whole: what it holds, and adding to it."""

import re
import shutil
import uuid
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from drivecap.app.guard import UPLOADS
from drivecap.app.jobs import Job
from drivecap.app.state import Held, Shared
from drivecap.errors import InputError
from drivecap.files import atomic
from drivecap.index.indexer import Indexer
from drivecap.index.sources import indexed_sources, listing
from drivecap.library import notes
from drivecap.query.event_signal import known_kinds
from drivecap.sources import find_sources
from drivecap.sources.videos import VIDEO_SUFFIXES, is_video

router = APIRouter()


class SourceSummary(BaseModel):
    id: str
    name: str
    origin: str
    duration_s: float


class Overview(BaseModel):
    sources: list[SourceSummary]
    kinds: list[str]
    event_counts: dict[str, int]
    collections: dict[str, int]
    indexed_encoders: list[str]  # the default one first
    left_out: dict[str, int]  # by encoder, the sources with footage that it has not indexed
    encoders: list[str]
    vlms: list[str]  # the default one first
    max_upload_mb: int
    has_gallery: bool


@router.get("/api/library")
def overview(state: Shared) -> Overview:
    parameters = state.parameters
    with state.database() as sql:
        counts = sql.execute(
            "SELECT kind, count(*) FROM reviewed_events WHERE verdict != 'rejected' GROUP BY 1"
        )
        event_counts, kinds = dict(map(tuple, counts)), known_kinds(sql)
    return Overview(
        sources=listing(state.database).to_dict("records"),
        kinds=kinds,
        event_counts=event_counts,
        collections=notes.collection_sizes(state.database),
        indexed_encoders=list(state.searcher.spaces()),
        left_out={name: state.searcher.left_out(name) for name in state.searcher.spaces()},
        encoders=list(parameters.models.encoders),
        vlms=sorted(parameters.models.vlms, key=lambda name: name != parameters.ask.vlm),
        max_upload_mb=parameters.app.max_upload_mb,
        has_gallery=bool(parameters.geolocalization.gallery),
    )


@router.post(
    UPLOADS, status_code=202, openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}}
)
async def upload(name: Annotated[str, Field(max_length=1000)], request: Request, state: Shared) -> Job:
    """The body is one video file. It is kept in the library, and indexed with each encoder in use."""
    name = re.sub(r"[\x00-\x1f\x7f]", "_", re.split(r"[/\\]", name)[-1]).lstrip(". ")
    if not is_video(name):
        raise InputError(f"{name} is not a video file; these are: {' '.join(sorted(VIDEO_SUFFIXES))}")
    name = Path(name).stem.encode()[:200].decode(errors="ignore") + Path(name).suffix
    folder = state.database.library.root / "01_raw" / "uploads" / uuid.uuid4().hex[:12]
    try:
        with atomic(folder / name) as scratch, scratch.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        (source,) = find_sources(folder / name)
        await run_in_threadpool(source.read)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError | OSError):
            raise InputError(f"{name} was not added: {getattr(error, 'strerror', None) or error}.") from error
        raise
    in_use = [each for each in state.searcher.spaces() if each in state.parameters.models.encoders]
    plans = [state.parameters.index_plan(each) for each in in_use or [""]]
    return state.jobs.index(plans, lambda indexer: indexer.add([source]))


@router.post("/api/encoders/{name}/index", status_code=202)
def index_with(name: str, state: Shared) -> Job:
    """Embed all of the library's footage with another encoder, which is downloaded if need be."""
    sources = indexed_sources(state.database).values()
    return state.jobs.index([state.parameters.index_plan(name)], lambda indexer: indexer.embed(sources))


@router.get("/api/jobs/{job_id}")
def job(job_id: str, state: Shared) -> Job:
    return state.jobs[job_id]


@router.delete("/api/sources/{source_id}", status_code=204)
def remove(held: Held, state: Shared) -> None:
    """Take a source out of the index. Its files and its labels stay."""
    with state.database.library.writing():
        Indexer(state.database.library, state.parameters.index_plan()).remove([held.id])
