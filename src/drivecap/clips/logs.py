"""The logs of a library: what each holds, and one way to do stored work on them."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from drivecap import __version__
from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.library.folder import SUMMARIES, Library, is_stored, stored_table
from drivecap.maneuvers import unknown_kinds
from drivecap.parallel import map_logs
from drivecap.parallel.work import Outcome, Result, attempt
from drivecap.scene import Scene
from drivecap.sources import Source
from drivecap.tables import Schema, joined, table

_log = logging.getLogger(__name__)

REAL, SYNTHETIC, RENDERED = "real", "synthetic", "rendered"
_SUMMARY_COLUMNS = {"duration_s": "float64", "origin": "str", "unknown_kinds": "object"}
LOG_COLUMNS = {"log_id": "str", "path": "str", "format": "str", "fingerprint": "str", **_SUMMARY_COLUMNS}
FAILURE_COLUMNS = {"log_id": "str", "stage": "str", "cause": "str"}


class Scenes(Mapping[str, Scene]):
    """Scenes by log id, each read from its source when asked for."""

    def __init__(self, logs: pd.DataFrame, library: Library) -> None:
        self.logs = logs
        self.sources = {
            log.log_id: Source(log.log_id, library.root / log.path, log.format) for log in logs.itertuples()
        }

    def __getitem__(self, log_id: str) -> Scene:
        return self.sources[log_id].read()

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)


@dataclass(frozen=True)
class LogJob:
    """`compute` turns a scene into a table, and may put files in the folder that it is given."""

    source: Source
    inputs: Any  # all that the result depends on
    compute: Callable[[Scene, Path], pd.DataFrame]

    def place(self, library: Library, area: str) -> tuple[Path, str]:
        """The folder and the key under which the result is stored."""
        return library.log_folder(area, self.source.log_id), digest(__version__, self.inputs)


class Failures:
    """The sources that one stage could not finish."""

    def __init__(self, stage: str) -> None:
        self._stage, self.causes = stage, dict[Source, str]()

    def value(self, source: Source, outcome: Outcome[Result]) -> Result | None:
        """None if there is an error, which is then named and noted."""
        if outcome.error is not None:
            tqdm.write(f"{source.path}: {outcome.error}", file=sys.stderr)
            self.causes[source] = outcome.error
        return outcome.value

    def table(self) -> pd.DataFrame:
        return table(((s.log_id, self._stage, cause) for s, cause in self.causes.items()), FAILURE_COLUMNS)


def run_jobs(
    jobs: Sequence[LogJob], library: Library, area: str, stage: str, schema: Schema
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Do the jobs whose results are not yet stored. Returns all results as one table, and the failures."""
    due, failures = [job for job in jobs if not is_stored(*job.place(library, area))], Failures(stage)
    if 0 < len(due) < len(jobs):
        _log.info("%s: %s of %s logs; the others are stored.", stage, f"{len(due):,}", f"{len(jobs):,}")
    result_of = partial(_stored_result, library=library, area=area)
    # Failures are named as they happen, and not hours later.
    outcomes = map_logs(result_of, due, stage, lambda job: job.source.path)
    made = {job.source: failures.value(job.source, outcome) for job, outcome in outcomes}
    parts = []
    for job in jobs:
        part = made[job.source] if job.source in made else failures.value(job.source, attempt(result_of, job))
        if part is not None:
            parts.append(part.assign(log_id=job.source.log_id))
    return joined(parts, schema), failures.table()


def _stored_result(job: LogJob, library: Library, area: str) -> pd.DataFrame:
    return stored_table(*job.place(library, area), lambda files: job.compute(job.source.read(), files))


def survey(sources: Sequence[Source], library: Library) -> tuple[Scenes, pd.DataFrame]:
    """Read each new or changed source once, to learn whether it can be read and what it holds."""
    found = table(
        ((s.log_id, library.stored_path(s.path), s.format, s.fingerprint()) for s in sources),
        {name: "str" for name in LOG_COLUMNS if name not in _SUMMARY_COLUMNS},
    )
    for source in sources:
        library.note_source(source.log_id, source.path)
    jobs = [LogJob(source, key, _summary) for source, key in zip(sources, found["fingerprint"], strict=True)]
    summaries, failures = run_jobs(jobs, library, SUMMARIES, "Reading", {"log_id": "str", **_SUMMARY_COLUMNS})
    if summaries.empty:
        raise InputError("None of the logs or videos could be read; the library is unchanged.")
    return Scenes(found.merge(summaries, on="log_id"), library), failures


def origin_of(scene: Scene) -> str:
    return RENDERED if not scene.footage else SYNTHETIC if scene.synthetic else REAL


def _summary(scene: Scene, _files: Path) -> pd.DataFrame:
    origin = origin_of(scene)
    row = {"duration_s": scene.duration_s, "origin": origin, "unknown_kinds": sorted(unknown_kinds(scene))}
    return table([row], _SUMMARY_COLUMNS)
