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
from drivecap.app.state import NamedRecording, Shared
from drivecap.errors import InputError
from drivecap.files import atomic
from drivecap.index.indexer import Indexer
from drivecap.index.updating import add_sources, remove_recording
from drivecap.library.folder import UPLOADS as UPLOADS_FOLDER
from drivecap.sources import find_sources
from drivecap.sources.videos import VIDEO_SUFFIXES, is_video

router = APIRouter()


class SourceSummary(BaseModel):
    """One log or video of the library."""

    id: str
    name: str
    origin: str
    duration_s: float


class Overview(BaseModel):
    """What the library holds."""

    sources: list[SourceSummary]
    kinds: list[str]
    event_counts: dict[str, int]
    collections: dict[str, int]
    unplaced_notes: int  # labels and saved stretches that no recording fits now
    indexed_encoders: list[str]  # the default one first
    left_out: dict[str, int]  # by encoder, the sources with footage that it has not indexed
    encoders: list[str]
    vlms: list[str]  # the default one first
    max_upload_mb: int
    has_gallery: bool


@router.get("/api/library")
def overview(state: Shared) -> Overview:
    """Describe what the library holds, and which models can be chosen."""
    parameters = state.parameters
    contents = state.searcher.contents()
    indexed = list(state.searcher.pictures.indexed_models())
    return Overview(
        sources=[
            SourceSummary(id=each.id, name=each.log_id, origin=each.origin, duration_s=each.duration_s)
            for each in sorted(contents.recordings.values(), key=lambda recording: recording.log_id)
        ],
        kinds=contents.kinds,
        event_counts=contents.standing_events["kind"].value_counts().sort_index().to_dict(),
        collections=contents.notes.collection_sizes(),
        unplaced_notes=contents.notes.unplaced_count,
        indexed_encoders=indexed,
        left_out={name: state.searcher.pictures.left_out(name) for name in indexed},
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
    state.store.library.check_writable()
    folder = state.store.library.root / UPLOADS_FOLDER / uuid.uuid4().hex[:12]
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
    in_use = [
        each for each in state.searcher.pictures.indexed_models() if each in state.parameters.models.encoders
    ]
    plans = [state.parameters.index_plan(each) for each in in_use or [""]]
    return state.jobs.index(plans, lambda indexer: add_sources(indexer, [source]))


@router.post("/api/encoders/{name}/index", status_code=202)
def index_with(name: str, state: Shared) -> Job:
    """Embed all of the library's footage with another encoder, which is downloaded if need be."""
    return state.jobs.index(
        [state.parameters.index_plan(name)],
        lambda indexer: indexer.update(indexer.store.recordings().values()),
    )


@router.get("/api/jobs/{job_id}")
def job(job_id: str, state: Shared) -> Job:
    """Tell how far a job has come."""
    return state.jobs[job_id]


@router.delete("/api/sources/{source_id}", status_code=204)
def remove(recording: NamedRecording, state: Shared) -> None:
    """Take a source out of the library. Its files and its labels stay."""
    with state.store.library.writing():
        remove_recording(Indexer(state.store, state.parameters.index_plan()), recording.id)
