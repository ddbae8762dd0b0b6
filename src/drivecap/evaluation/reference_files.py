"""A user's own captions, to compare the generated ones with."""

from pathlib import Path

import pandas as pd

from drivecap.errors import InputError
from drivecap.sources.tabular.tables import read_table

_COLUMNS = {
    "log_id": ("log", "video"),
    "start_s": ("start",),
    "caption": ("text", "reference", "description"),
}


def read_references(path: Path) -> pd.DataFrame:
    """Read a table of captions into the columns `log_id`, `start_s` and `caption`.

    `start_s` is NaN for a caption that holds for all of a log's clips.
    """
    table = read_table(path, _COLUMNS, ["log_id", "caption"], typed=True)
    if not len(table):
        raise InputError(f"{path.name} has a header and no captions")
    for column in ("log_id", "caption"):
        table.refuse(table.text(column) == "", column, "but every row needs one")
    return pd.DataFrame(
        {
            "log_id": table.text("log_id"),
            "start_s": table.numbers("start_s"),
            "caption": table.text("caption"),
        }
    )
