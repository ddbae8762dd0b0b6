"""Doing one stage's work on many recordings. Each result is stored, and a failure costs one recording."""

import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import pandas as pd
from tqdm import tqdm

from drivecap.counting import counted
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.ledger import DONE, FAILED, Progress
from drivecap.library.recordings import Recording, renamed
from drivecap.library.stages import Stage
from drivecap.parallel import map_logs
from drivecap.parallel.work import Outcome, Result
from drivecap.scene import Scene
from drivecap.slots import Rows, Slot
from drivecap.sources import Source
from drivecap.tables import Schema, joined, table

_log = logging.getLogger(__name__)

FAILURE_COLUMNS = {"log_id": "str", "stage": "str", "cause": "str"}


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


@dataclass(frozen=True)
class Partitions:
    """One stage's stored results, with a slot for each recording."""

    library: Library
    stage: Stage

    def slot(self, recording: Recording, *inputs: Any) -> Slot:
        """Return the place of a recording's result for these inputs."""
        return Cache(self.library).slot(self.stage, recording.folder, (recording.id, *inputs))

    def latest(self, recording: Recording) -> Slot | None:
        """Return a recording's filled slot, whatever its inputs were, or None if there is none."""
        name = f"{self.stage.area}/{recording.folder}"
        tables = (self.library.root / name).glob("[!.]*.parquet")
        path = max(tables, key=lambda path: path.stat().st_mtime_ns, default=None)
        return Slot(self.library.root, name, path.stem) if path else None

    def finish(self, jobs: Sequence[Job]) -> Failures:
        """Do the jobs whose results are not yet stored, here or on the cluster."""
        due = [job for job in jobs if not self.slot(job.recording, *job.inputs).is_filled]
        label = self.stage.label
        if 0 < len(due) < len(jobs):
            _log.info(
                "%s: %s of %s; the rest is stored.", label, f"{len(due):,}", counted(len(jobs), "source")
            )
        failures = Failures(self.stage)
        for job, outcome in map_logs(self._fill, due, label, attrgetter("recording.source.path")):
            failures.value(job.recording.source, outcome)
        return failures

    def gather(self, jobs: Sequence[Job], schema: Schema) -> StageResult:
        """Join the jobs' stored results into one table. A job that has none has failed."""
        parts, progress = [], {}
        for job in jobs:
            slot = self.slot(job.recording, *job.inputs)
            progress[job.recording.id] = Progress(FAILED)
            if slot.is_filled:
                # A kill may have left the result before this one.
                self._fill(job)
                parts.append(rows_of(job.recording, slot.read()))
                progress[job.recording.id] = Progress(DONE, slot.key, slot.details())
        return StageResult(joined(parts, schema), progress)

    def run(self, jobs: Sequence[Job], schema: Schema) -> StageResult:
        """Finish the jobs, and gather their results."""
        failures = self.finish(jobs).table()
        return replace(self.gather(jobs, schema), failures=failures)

    def _fill(self, job: Job) -> None:
        slot = self.slot(job.recording, *job.inputs)
        slot.fill(lambda _: job.compute(job.recording.readable_source().read(), slot))


def rows_of(recording: Recording, stored: pd.DataFrame) -> pd.DataFrame:
    """Give stored rows their recording's id and its present name."""
    return renamed(stored, recording.log_id).assign(recording_id=recording.id)
