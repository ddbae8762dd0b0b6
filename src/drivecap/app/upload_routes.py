"""Routes that add videos to the library, follow that work, and take sources out again."""

import re
import shutil
import uuid
from pathlib import Path
from threading import Lock
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from drivecap.app.guard import UPLOADS
from drivecap.app.jobs import BackgroundJob
from drivecap.app.state import NamedRecording, Shared, State
from drivecap.errors import InputError
from drivecap.files import staged
from drivecap.library.checksums import checksum
from drivecap.library.folder import UPLOADS as UPLOADS_FOLDER
from drivecap.library.folder import Library
from drivecap.library.repair import repaired
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.updating import remove_recording
from drivecap.sources import find_sources
from drivecap.sources.decoding.recognition import VIDEO_SUFFIXES, is_video

router = APIRouter()

# Two copies of a video that arrive together must not both pass for new.
_ADMITTING = Lock()


def is_upload(path: Path, library: Library) -> bool:
    """Tell whether a file came through the app, and so belongs to the library."""
    return path.parent.parent == library.root / UPLOADS_FOLDER


@router.post(
    UPLOADS, status_code=202, openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}}
)
async def upload(
    name: Annotated[str, Field(max_length=1000)], request: Request, state: Shared
) -> BackgroundJob:
    """Keep the body, which is one video file, in the library, and index it with each encoder in use."""
    name = re.sub(r"[\x00-\x1f\x7f]", "_", re.split(r"[/\\]", name)[-1]).lstrip(". ")
    if not is_video(name):
        raise InputError(f"{name} is not a video file; these are: {' '.join(sorted(VIDEO_SUFFIXES))}")
    name = Path(name).stem.encode()[:200].decode(errors="ignore") + Path(name).suffix
    state.store.library.check_writable()
    folder = state.store.library.root / UPLOADS_FOLDER / uuid.uuid4().hex[:12]
    try:
        with staged(folder / name) as scratch, scratch.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return await run_in_threadpool(_admit, folder / name, state)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError | OSError):
            raise InputError(f"{name} was not added: {getattr(error, 'strerror', None) or error}.") from error
        raise


def _admit(path: Path, state: State) -> BackgroundJob:
    (source,) = find_sources(path)
    source.read()
    library = state.store.library
    with _ADMITTING:
        waiting = [library.root / job.subject for job in state.jobs.unfinished() if job.kind == "upload"]
        known = {checksum(find_sources(each)[0]): each.name for each in waiting if each.exists()}
        for recording in state.store.recordings().values():
            if recording.checksum.endswith(checksum(source)) and recording.is_reachable:
                known[checksum(source)] = recording.log_id
        if same := known.get(checksum(source)):
            raise InputError(f"it is already in the library, as {same}")
        return state.jobs.start("upload", library.relative(path), path.name)


@router.post("/api/encoders/{name}/index", status_code=202)
def index_with(name: str, state: Shared) -> BackgroundJob:
    """Embed all of the library's footage with another encoder, which is downloaded if need be."""
    state.parameters.models.encoder(name)  # This refuses a name that is not configured.
    return state.jobs.start("encoder", name, f"The encoder {name}")


@router.post("/api/sources/{source_id}/index", status_code=202)
def index_source(recording: NamedRecording, state: Shared) -> BackgroundJob:
    """Do whatever a source still lacks to be searched."""
    return state.jobs.start("source", recording.id, recording.log_id)


@router.get("/api/jobs")
def jobs(state: Shared) -> list[BackgroundJob]:
    """List the jobs that wait, run or have failed."""
    return state.jobs.unfinished()


@router.get("/api/jobs/{job_id}")
def job(job_id: str, state: Shared) -> BackgroundJob:
    """Tell how far a job has come."""
    return state.jobs[job_id]


@router.post("/api/jobs/{job_id}/retry", status_code=202)
def retry(job_id: str, state: Shared) -> BackgroundJob:
    """Try a failed job again."""
    return state.jobs.retry(job_id)


@router.delete("/api/jobs/{job_id}", status_code=204)
def dismiss(job_id: str, state: Shared) -> None:
    """Forget a failed job. An upload that never became a source is deleted with it."""
    failed = state.jobs.dismiss(job_id)
    path = state.store.library.root / failed.subject
    held = {at.path for each in state.store.recordings().values() for at in each.locations}
    if failed.kind == "upload" and path not in held and is_upload(path, state.store.library):
        shutil.rmtree(path.parent, ignore_errors=True)


@router.delete("/api/sources/{source_id}", status_code=204)
def remove(recording: NamedRecording, state: Shared) -> None:
    """Take a source out of the library. An upload's file is deleted; other files, and labels, stay."""
    library = state.store.library
    uploads = [at.path for at in recording.locations if is_upload(at.path, library)]
    with repaired(state.store):
        remove_recording(Indexer(state.store, state.parameters.index_plan()), recording.id)
        for path in uploads:
            shutil.rmtree(path.parent, ignore_errors=True)
    for failed in (each for each in state.jobs.unfinished() if each.state == "failed"):
        if failed.subject in (recording.id, *map(library.relative, uploads)):
            state.jobs.dismiss(failed.id)
