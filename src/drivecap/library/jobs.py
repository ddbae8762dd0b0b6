"""Doing one stage's work on many recordings. Each result is stored, and a failure costs one recording."""

import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import pandas as pd
from tqdm import tqdm

from drivecap.counting import counted
from drivecap.library.cache import Cache
from drivecap.library.recordings import Recording, renamed
from drivecap.library.stages import Stage
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.parallel import map_logs
from drivecap.parallel.work import Outcome, Result, attempt
from drivecap.scene import Scene
from drivecap.slots import Rows, Slot
from drivecap.sources import Source
from drivecap.tables import Schema, joined, table

_log = logging.getLogger(__name__)

FAILURE_COLUMNS = {"log_id": "str", "stage": "str", "cause": "str"}
DONE, FAILED, STALE = "done", "failed", "stale"


class Failures:
    """The sources that one stage could not finish."""

    def __init__(self, stage: Stage) -> None:
        self._label = stage.label
        self.causes: dict[Source, str] = {}

    def add(self, source: Source, cause: str) -> None:
        """Name a failure on standard error at once, and note it."""
        tqdm.write(f"{source.path}: {cause}", file=sys.stderr)
        self.causes[source] = cause

    def value(self, source: Source, outcome: Outcome[Result]) -> Result | None:
        """Return the outcome's value. If it has an error, add that failure and return None."""
        if outcome.error is not None:
            self.add(source, outcome.error)
        return outcome.value

    def table(self) -> pd.DataFrame:
        """Return a row for each failure."""
        rows = ((source.log_id, self._label, cause) for source, cause in self.causes.items())
        return table(rows, FAILURE_COLUMNS)


@dataclass(frozen=True)
class Progress:
    """How far one recording has come in one table."""

    state: str  # DONE, FAILED, or STALE once something that it was made from has changed
    key: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # such as the settings that it was made with

    @property
    def unknown_stretches(self) -> list[UnknownStretch]:
        """In these parts of the recording, the detector could not tell some kinds."""
        stored = self.details.get("unknown_stretches", ())
        return [UnknownStretch(**stretch | {"kinds": tuple(stretch["kinds"])}) for stretch in stored]


def unknowns_of(findings: Findings) -> dict[str, Any]:
    """Return what the detector could not tell, as the details that are kept with its events."""
    return {
        "unknown_kinds": findings.unknown_kinds,
        "unknown_stretches": [asdict(stretch) for stretch in findings.unknown_stretches],
    }


@dataclass(frozen=True)
class StageResult:
    """A stage's rows for some recordings. `progress` names those by id, since one may have no rows."""

    rows: pd.DataFrame
    progress: dict[str, Progress]
    failures: pd.DataFrame = field(default_factory=lambda: table([], FAILURE_COLUMNS))


@dataclass(frozen=True)
class Job:
    """One stage's work on one recording. `compute` turns its scene into a table."""

    recording: Recording
    inputs: tuple[Any, ...]  # all that the result depends on, besides the recording
    compute: Callable[[Scene, Slot], Rows]

    def slot(self, cache: Cache, stage: Stage) -> Slot:
        """Return the place of the result."""
        return cache.slot(stage, self.recording.folder, (self.recording.id, *self.inputs))


def finish_jobs(jobs: Sequence[Job], cache: Cache, stage: Stage) -> Failures:
    """Do the jobs whose results are not yet stored, here or on the cluster."""
    due = [job for job in jobs if not job.slot(cache, stage).is_filled]
    if 0 < len(due) < len(jobs):
        _log.info(
            "%s: %s of %s; the rest is stored.", stage.label, f"{len(due):,}", counted(len(jobs), "source")
        )
    failures = Failures(stage)
    work = partial(_stored_result, cache=cache, stage=stage)
    for job, outcome in map_logs(work, due, stage.label, lambda job: job.recording.source.path):
        failures.value(job.recording.source, outcome)
    return failures


def run_jobs(jobs: Sequence[Job], cache: Cache, stage: Stage, schema: Schema) -> StageResult:
    """Finish the jobs, and join all of their results into one table with the columns of `schema`."""
    failures = finish_jobs(jobs, cache, stage)
    parts, progress = [], {}
    for job in jobs:
        recording, slot = job.recording, job.slot(cache, stage)
        rows = None
        if recording.source not in failures.causes:
            rows = failures.value(recording.source, attempt(slot.table, partial(_computed, job)))
        if rows is None:
            progress[recording.id] = Progress(FAILED)
        else:
            parts.append(rows_of(recording, rows))
            progress[recording.id] = Progress(DONE, slot.key, slot.details())
    return StageResult(joined(parts, schema), progress, failures.table())


def rows_of(recording: Recording, stored: pd.DataFrame) -> pd.DataFrame:
    """Give stored rows their recording's id and its present name."""
    return renamed(stored, recording.log_id).assign(recording_id=recording.id)


def _stored_result(job: Job, cache: Cache, stage: Stage) -> None:
    job.slot(cache, stage).fill(partial(_computed, job))


def _computed(job: Job, slot: Slot) -> Rows:
    return job.compute(job.recording.readable_source().read(), slot)
