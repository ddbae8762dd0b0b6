"""The logs of a library: what each holds, and one way to do stored work on them."""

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
from drivecap.library import SUMMARIES, Library, stored_table
from drivecap.maneuvers import unknown_kinds
from drivecap.parallel import map_logs
from drivecap.scene import Scene
from drivecap.sources import Source
from drivecap.tables import Schema, joined, table

REAL, SYNTHETIC, RENDERED = "real", "synthetic", "rendered"
_SUMMARY_COLUMNS = {"duration_s": "float64", "origin": "str", "unknown_kinds": "object"}
LOG_COLUMNS = {"log_id": "str", "path": "str", "format": "str", "fingerprint": "str", **_SUMMARY_COLUMNS}
FAILURE_COLUMNS = {"log_id": "str", "stage": "str", "cause": "str"}


class Scenes(Mapping[str, Scene]):
    """Scenes by log id, each read from its source when asked for."""

    def __init__(self, logs: pd.DataFrame) -> None:
        self.logs = logs
        self.sources = {
            log.log_id: Source(log.log_id, Path(log.path), log.format) for log in logs.itertuples()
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


def run_jobs(
    jobs: Sequence[LogJob], library: Library, area: str, stage: str, schema: Schema
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Do the jobs whose results are not yet stored. Returns all results as one table, and the failures."""
    parts, failures = [], []
    for job, outcome in map_logs(partial(_stored_result, library=library, area=area), jobs, stage):
        if outcome.value is None:
            tqdm.write(f"{job.source.path}: {outcome.error}", file=sys.stderr)
            failures.append({"log_id": job.source.log_id, "stage": stage, "cause": outcome.error})
        else:
            parts.append(outcome.value.assign(log_id=job.source.log_id))
    return joined(parts, schema), table(failures, FAILURE_COLUMNS)


def _stored_result(job: LogJob, library: Library, area: str) -> pd.DataFrame:
    folder = library.log_folder(area, job.source.log_id)
    return stored_table(
        folder, digest(__version__, job.inputs), lambda files: job.compute(job.source.read(), files)
    )


def survey(sources: Sequence[Source], library: Library) -> tuple[Scenes, pd.DataFrame]:
    """Read each new or changed source once, to learn whether it can be read and what it holds."""
    found = table(
        (
            {"log_id": s.log_id, "path": str(s.path), "format": s.format, "fingerprint": _fingerprint(s)}
            for s in sources
        ),
        {name: "str" for name in LOG_COLUMNS if name not in _SUMMARY_COLUMNS},
    )
    for source in sources:
        library.note_source(source.log_id, source.path)
    jobs = [LogJob(source, key, _summary) for source, key in zip(sources, found["fingerprint"], strict=True)]
    summaries, failures = run_jobs(jobs, library, SUMMARIES, "Reading", {"log_id": "str", **_SUMMARY_COLUMNS})
    if summaries.empty:
        raise InputError("None of the logs or videos could be read; the library is unchanged.")
    return Scenes(found.merge(summaries, on="log_id")), failures


def _fingerprint(source: Source) -> str:
    try:
        return source.fingerprint()
    except OSError:
        return "unreadable"  # reading it will name the cause


def origin_of(scene: Scene) -> str:
    return RENDERED if not scene.footage else SYNTHETIC if scene.synthetic else REAL


def _summary(scene: Scene, _files: Path) -> pd.DataFrame:
    origin = origin_of(scene)
    row = {"duration_s": scene.duration_s, "origin": origin, "unknown_kinds": sorted(unknown_kinds(scene))}
    return table([row], _SUMMARY_COLUMNS)
