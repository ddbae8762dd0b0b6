"""The queue of background jobs. A job is kept in the library until it is done."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ValidationError

from drivecap.errors import BusyError, InputError, NotFoundError, describe
from drivecap.files import write_text
from drivecap.library.cameras import camera_files
from drivecap.library.recordings import Location, Recording
from drivecap.library.repair import repaired
from drivecap.library.uploads import check_inside, delete_uploaded, discard_upload, upload_folder
from drivecap.parameters import Parameters
from drivecap.progress import watched_by
from drivecap.searching.engine import Searcher
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.updating import add_sources, remove_recording
from drivecap.sources import find_sources

_FOLDER = "jobs"
_MOST_CAUSES = 3
_REMOVED = "Removed"

Kind = Literal["upload", "source", "camera", "encoder", "removal"]


class BackgroundJob(BaseModel):
    """One piece of background work, as the page polls it."""

    id: str
    kind: Kind
    subject: str  # the path in the library of an uploaded file or folder, a source's id or an encoder's name
    name: str
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    message: str = "Waiting to start"
    share: float | None = None  # of the step that the message names
    notes: list[str] = []  # on what was left out of an upload
    # Where a source lay when its removal was asked for. The same content has the same id when it comes again.
    places: list[tuple[str, str]] = []


class Jobs:
    """The server's queue of jobs, which goes on with those that an earlier server left."""

    def __init__(self, searcher: Searcher, parameters: Parameters) -> None:
        self._searcher = searcher
        self._parameters = parameters
        self._library = searcher.store.library
        self._jobs: dict[str, BackgroundJob] = {}
        self._waiting: SimpleQueue[BackgroundJob] = SimpleQueue()
        for path in sorted((self._library.root / _FOLDER).glob("*.json")):
            with suppress(ValidationError):
                job = self._jobs[path.stem] = BackgroundJob.model_validate_json(path.read_bytes())
                if job.state != "failed":
                    self._waiting.put(job)
        # A daemon, so that Ctrl-C does not wait for hours of indexing.
        Thread(target=self._work, daemon=True).start()

    def __getitem__(self, job_id: str) -> BackgroundJob:
        if job_id not in self._jobs:
            raise NotFoundError("There is no such job.")
        return self._jobs[job_id]

    def unfinished(self) -> list[BackgroundJob]:
        """Return the jobs that wait, run or have failed, oldest first."""
        return [job for job in list(self._jobs.values()) if job.state != "done"]

    def start(self, kind: Kind, subject: str, name: str, notes: Sequence[str] = ()) -> BackgroundJob:
        """Queue a job, to be done when the library is free."""
        self._library.check_writable()
        return self._queue(BackgroundJob(id=_new_id(), kind=kind, subject=subject, name=name, notes=[*notes]))

    def remove(self, recording: Recording) -> BackgroundJob | None:
        """Take a source out of the library now, or return the job that will when the library is free."""
        self._library.check_writable()
        places = list(map(self._place, recording.locations))
        job = BackgroundJob(
            id=_new_id(), kind="removal", subject=recording.id, name=recording.log_id, places=places
        )
        under_way = [each for each in self.unfinished() if each.state != "failed"]
        if not under_way:
            with suppress(BusyError), repaired(self._searcher.store):
                self._remove(job)
                return None
        job.message = "Waiting to be removed"
        return next((each for each in under_way if each.places == places), None) or self._queue(job)

    def retry(self, job_id: str) -> BackgroundJob:
        """Queue a failed job again."""
        return self._queue(
            BackgroundJob(**self._failed(job_id).model_dump(exclude={"state", "message", "share"}))
        )

    def dismiss(self, job_id: str) -> None:
        """Forget a failed job. What never became a source of an upload is deleted with it."""
        job = self._failed(job_id)
        if job.kind == "upload":
            discard_upload(self._library.root / job.subject, self._searcher.store)
        self._file_of(job).unlink(missing_ok=True)
        del self._jobs[job_id]

    def _failed(self, job_id: str) -> BackgroundJob:
        if self[job_id].state != "failed":
            raise InputError("That job has not failed.")
        return self[job_id]

    def _queue(self, job: BackgroundJob) -> BackgroundJob:
        self._keep(job)
        self._jobs[job.id] = job
        self._waiting.put(job)
        return job

    def _file_of(self, job: BackgroundJob) -> Path:
        return self._library.root / _FOLDER / f"{job.id}.json"

    def _keep(self, job: BackgroundJob) -> None:
        write_text(self._file_of(job), job.model_dump_json())

    def _finish(self, job: BackgroundJob, message: str) -> None:
        self._file_of(job).unlink(missing_ok=True)
        job.message, job.share, job.state = message, None, "done"

    def _work(self) -> None:
        while True:
            job = self._waiting.get()
            try:
                self._finish(job, self._run(job))
            except Exception as error:
                job.state, job.message, job.share = "failed", describe(error), None
                with suppress(OSError, InputError):
                    self._keep(job)

    def _run(self, job: BackgroundJob) -> str:
        """Do a job when the library is free, and return what has become of its subject."""

        def report(step: str, share: float | None) -> None:
            job.message, job.share = step, share

        pictures = self._searcher.pictures
        with repaired(self._searcher.store, wait=True), watched_by(report):
            if job.state == "done":  # A removal has made it needless.
                return job.message
            if job.kind == "removal":
                job.state, job.message = "running", "Removing"
                return self._remove(job)
            job.state, job.message = "running", "Loading the models"
            in_use = [name for name in pictures.indexed_models() if name in self._parameters.models.encoders]
            step = self._step(job)
            failures = [
                step(Indexer(self._searcher.store, self._parameters.index_plan(name), pictures.encoder))
                for name in ([job.subject] if job.kind == "encoder" else in_use or [""])
            ]
        causes = [f"{row.log_id}: {row.cause}" for part in failures for row in part.itertuples()]
        if causes := list(dict.fromkeys(causes)):
            more = [f"and {len(causes) - _MOST_CAUSES:,} more"] * (len(causes) > _MOST_CAUSES)
            raise InputError("; ".join(causes[:_MOST_CAUSES] + more))
        return "Ready to search"

    def _step(self, job: BackgroundJob) -> Callable[[Indexer], pd.DataFrame]:
        store = self._searcher.store
        if job.kind == "encoder":
            return lambda indexer: indexer.update(list(store.recordings().values()))
        if job.kind == "source":
            return lambda indexer: add_sources(indexer, [store.recording(job.subject).source])
        if job.kind == "camera":
            files = camera_files(store.recording(job.subject), store)
            return lambda indexer: add_sources(indexer, [each.source for each in files])
        path = self._library.root / job.subject
        sources = find_sources(path, self._parameters.ros)
        # Some readers look into the folders above, which are others now than when it was admitted.
        for source in sources:
            check_inside(source, upload_folder(path, self._library) or path)
        return lambda indexer: add_sources(indexer, sources)

    def _remove(self, job: BackgroundJob) -> str:
        """Remove the source that lies where the job's did. Each step can be done again after a kill."""
        store = self._searcher.store
        held = list(store.recordings().values())
        indexer = Indexer(store, self._parameters.index_plan())
        recording = next((each for each in held if job.places[0] in map(self._place, each.locations)), None)
        if not recording:
            indexer.update()
            return "No longer where it was, so nothing more is removed"
        asked = [at for at in recording.locations if self._place(at) in job.places]
        # Once the library has let go of a source, nothing tells which files were its.
        delete_uploaded([at.source(at.name) for at in asked], store)
        remove_recording(indexer, recording.id)
        for other in (each for each in self.unfinished() if each is not job):
            is_gone = other.kind == "upload" and not (self._library.root / other.subject).exists()
            if is_gone or other.subject == recording.id:
                self._finish(other, _REMOVED)
        # A GPS track that videos share may fit the rest of them otherwise.
        folders = {at.path.parent for at in asked if upload_folder(at.path, self._library)}
        for each in held:
            at = each.locations[0]
            if (
                each is not recording
                and at.path.parent in folders
                and at.is_reachable
                and not at.is_unchanged
            ):
                self.start("source", each.id, each.log_id)
        return _REMOVED

    def _place(self, location: Location) -> tuple[str, str]:
        return self._library.stored_path(location.path), location.member


def _new_id() -> str:
    """Return an id that sorts by time."""
    return f"{time.time_ns():x}{uuid.uuid4().hex[:8]}"
