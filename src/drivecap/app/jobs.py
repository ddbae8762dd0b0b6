"""Indexing in the background, one job at a time."""

import uuid
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from drivecap.errors import InputError, NotFoundError, describe
from drivecap.index.indexer import Indexer
from drivecap.index.settings import IndexPlan
from drivecap.query.engine import Searcher
from drivecap.sources import Source


class Job(BaseModel):
    """One piece of background work, as the page polls it."""

    id: str
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    message: str = "Waiting to start"


class Jobs:
    """The server's queue of jobs."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._jobs: dict[str, Job] = {}
        self._waiting: SimpleQueue[Callable[[], None]] = SimpleQueue()
        # A daemon, so that Ctrl-C does not wait for hours of indexing. What is cut short is done again.
        Thread(target=self._work, daemon=True).start()

    def __getitem__(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            raise NotFoundError("There is no such job.")
        return self._jobs[job_id]

    def index(self, plans: Sequence[IndexPlan], step: Callable[[Indexer], pd.DataFrame]) -> Job:
        """Queue `step`, to be done once with each plan when the library is free."""
        job = Job(id=uuid.uuid4().hex)
        library = self._searcher.store.library

        def report(source: Source) -> None:
            job.state, job.message = "running", f"Indexing {source.log_id}"

        def run() -> None:
            try:
                with library.writing(wait=True):
                    failures = []
                    for plan in plans:
                        indexer = Indexer(self._searcher.store, plan, self._searcher.pictures.encoder)
                        indexer.on_source = report
                        failures.append(step(indexer))
                if causes := [f"{row.log_id}: {row.cause}" for part in failures for row in part.itertuples()]:
                    raise InputError("; ".join(list(dict.fromkeys(causes))[:3]))
                job.state, job.message = "done", "Ready to search"
            except Exception as error:
                job.state, job.message = "failed", describe(error)

        self._jobs[job.id] = job
        self._waiting.put(run)
        return job

    def _work(self) -> None:
        while True:
            self._waiting.get()()
