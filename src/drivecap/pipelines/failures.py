"""The sources that the latest run of each stage could not finish."""

from contextlib import suppress

import pandas as pd

from drivecap.errors import DamagedError
from drivecap.library.folder import Library
from drivecap.library.jobs import FAILURE_COLUMNS
from drivecap.library.stages import Stage
from drivecap.slots import reading
from drivecap.tables import joined, read_parquet, table, write_parquet

_PATH = "02_intermediate/failures.parquet"
_COLUMNS = {**FAILURE_COLUMNS, "area": "str"}


def read_failures(library: Library) -> pd.DataFrame:
    """Return a row for each failure, with the `area` of the stage that was being stored."""
    # They are only for show, and no reason to refuse a run.
    with suppress(DamagedError), reading(library.root / _PATH):
        return read_parquet(library.root / _PATH, _COLUMNS)
    return table([], _COLUMNS)


def save_failures(library: Library, stage: Stage, failures: pd.DataFrame) -> None:
    """Replace the failures of one stage."""
    rows = read_failures(library)
    rows = joined([rows[rows["area"] != stage.area], failures.assign(area=stage.area)], _COLUMNS)
    write_parquet(library.root / _PATH, rows.sort_values("area", kind="stable"), _COLUMNS)
