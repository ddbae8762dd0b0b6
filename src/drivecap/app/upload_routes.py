"""Routes that add logs and videos to the library, follow that work, and take sources out again."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from drivecap.app.guard import UPLOADS
from drivecap.app.jobs import BackgroundJob
from drivecap.app.state import NamedRecording, Shared
from drivecap.config import Settings
from drivecap.errors import InputError

router = APIRouter()

Name = Annotated[str, Field(max_length=1000)]


class FileList(Settings):
    """The files of an upload, before they are sent."""

    files: list[Name] = Field(min_length=1, max_length=200_000, description="Relative paths, with slashes.")
    size: int = Field(default=0, ge=0, description="Their bytes in all, if known.")


class OpenUpload(BaseModel):
    """An upload that waits for its files."""

    id: str


@router.post(f"{UPLOADS}/begin", status_code=201)
def begin_upload(body: FileList, state: Shared) -> OpenUpload:
    """Announce several files as one upload. One that is too large, or names no source, is refused at once."""
    return OpenUpload(id=state.staging.begin(body.files, body.size))


@router.post(
    UPLOADS,
    status_code=202,
    response_model=BackgroundJob,
    responses={204: {"description": "The upload waits for more files."}},
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}},
)
async def upload(
    name: Name, request: Request, state: Shared, upload_id: Annotated[str, Query(alias="upload")] = ""
) -> BackgroundJob | Response:
    """Keep the body as the file `name` of an `upload`, or else as an upload of its own.

    The last file to arrive gets the job that indexes the upload with each encoder in use.
    """
    if not upload_id:
        name = re.split(r"[/\\]", name)[-1]
        upload_id = await run_in_threadpool(state.staging.begin, [name])
    try:
        return await state.staging.receive(upload_id, name, request.stream()) or Response(status_code=204)
    except ClientDisconnect:
        raise InputError(f"{name} was cut off.") from None


@router.delete(f"{UPLOADS}/{{upload_id}}", status_code=204)
def cancel_upload(upload_id: str, state: Shared) -> None:
    """Give up an upload that still waits for files, and delete those that have arrived."""
    state.staging.cancel(upload_id)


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
    """Forget a failed job. What never became a source of an upload is deleted with it."""
    state.jobs.dismiss(job_id)


@router.delete(
    "/api/sources/{source_id}",
    status_code=202,
    response_model=BackgroundJob,
    responses={204: {"description": "The library was free, and the source is removed."}},
)
def remove(recording: NamedRecording, state: Shared) -> BackgroundJob | Response:
    """Take a source out of the library, by a job if that is busy.

    An uploaded source's own files are deleted; other files, and labels, stay.
    """
    return state.jobs.remove(recording) or Response(status_code=204)
