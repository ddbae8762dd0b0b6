"""The queue of background indexing jobs. A job is kept in the library until it is done."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ValidationError

from drivecap.errors import InputError, NotFoundError, describe
from drivecap.files import write_text
from drivecap.library.cameras import camera_files
from drivecap.library.repair import repaired
from drivecap.parameters import Parameters
from drivecap.progress import watched_by
from drivecap.searching.engine import Searcher
from drivecap.searching.index.indexer import Indexer
from drivecap.searching.index.updating import add_sources
from drivecap.sources import find_sources

_FOLDER = "jobs"
_MOST_CAUSES = 3

Kind = Literal["upload", "source", "camera", "encoder"]


class BackgroundJob(BaseModel):
    """One piece of background work, as the page polls it."""

    id: str
    kind: Kind
    subject: str  # an upload's path in the library, a source's id or an encoder's name
    name: str
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    message: str = "Waiting to start"
    share: float | None = None  # of the step that the message names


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

    def start(self, kind: Kind, subject: str, name: str) -> BackgroundJob:
        """Queue a job, to be done when the library is free."""
        self._library.check_writable()
        job_id = f"{time.time_ns():x}{uuid.uuid4().hex[:8]}"
        return self._queue(BackgroundJob(id=job_id, kind=kind, subject=subject, name=name))

    def retry(self, job_id: str) -> BackgroundJob:
        """Queue a failed job again."""
        return self._queue(
            BackgroundJob(**self._failed(job_id).model_dump(exclude={"state", "message", "share"}))
        )

    def dismiss(self, job_id: str) -> BackgroundJob:
        """Forget a failed job, and return it."""
        job = self._failed(job_id)
        self._file_of(job).unlink(missing_ok=True)
        return self._jobs.pop(job_id)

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

    def _work(self) -> None:
        while True:
            job = self._waiting.get()
            try:
                self._run(job)
                self._file_of(job).unlink(missing_ok=True)
                job.state, job.message, job.share = "done", "Ready to search", None
            except Exception as error:
                job.state, job.message, job.share = "failed", describe(error), None
                with suppress(OSError, InputError):
                    self._keep(job)

    def _run(self, job: BackgroundJob) -> None:
        def report(step: str, share: float | None) -> None:
            job.message, job.share = step, share

        pictures = self._searcher.pictures
        with repaired(self._searcher.store, wait=True), watched_by(report):
            job.state, job.message = "running", "Loading the models"
            in_use = [name for name in pictures.indexed_models() if name in self._parameters.models.encoders]
            step = self._step(job)
            failures = [
                step(Indexer(self._searcher.store, self._parameters.index_plan(name), pictures.encoder))
                for name in ([job.subject] if job.kind == "encoder" else in_use or [""])
            ]
        if causes := [f"{row.log_id}: {row.cause}" for part in failures for row in part.itertuples()]:
            raise InputError("; ".join(list(dict.fromkeys(causes))[:_MOST_CAUSES]))

    def _step(self, job: BackgroundJob) -> Callable[[Indexer], pd.DataFrame]:
        store = self._searcher.store
        if job.kind == "encoder":
            return lambda indexer: indexer.update(list(store.recordings().values()))
        if job.kind == "source":
            return lambda indexer: add_sources(indexer, [store.recording(job.subject).source])
        if job.kind == "camera":
            files = camera_files(store.recording(job.subject), store)
            return lambda indexer: add_sources(indexer, [each.source for each in files])
        return lambda indexer: add_sources(indexer, find_sources(self._library.root / job.subject))
