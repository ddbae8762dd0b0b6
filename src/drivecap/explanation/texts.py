"""People's own actions and justifications: a plain table, or BDD-X's annotation file."""

from pathlib import Path

import pandas as pd

from drivecap.errors import InputError
from drivecap.sources.tabular.tables import CellTable, read_table

_FIELDS = {"start_s": "start", "end_s": "end", "action": "action", "justification": "justification"}
_COLUMNS = {
    "log_id": ("log", "video", "input_video"),
    "start_s": ("start",),
    "end_s": ("end",),
    "action": (),
    "justification": ("reason",),
}


def read_explanation_texts(path: Path) -> pd.DataFrame:
    """Read a table into the columns `log_id`, `start_s`, `end_s`, `action` and `justification`."""
    table = read_table(path, _COLUMNS, ["log_id"], typed=True)
    texts = _from_bddx(table) if "answer_1action" in table else _from_plain(table)
    if texts.empty:
        raise InputError(f"{path.name} holds no action with a justification")
    return texts.replace("\xa0", " ", regex=True).reset_index(drop=True)


def _from_plain(table: CellTable) -> pd.DataFrame:
    table.require(_COLUMNS)
    for column in _COLUMNS:
        table.refuse(table.text(column) == "", column, "but every row needs one")
    texts = pd.DataFrame({n: table.numbers(n) if n.endswith("_s") else table.text(n) for n in _COLUMNS})
    table.refuse(texts["start_s"].isna(), "start_s", "but must be a time in seconds")
    table.refuse(~(texts["start_s"] <= texts["end_s"]), "end_s", "but must be a time after the start")
    return texts


def _from_bddx(table: CellTable) -> pd.DataFrame:
    """Return one row for each finished answer. A row of BDD-X holds up to 15 answers."""
    videos = table.text("log_id").str.rpartition("/")[2]
    parts = list[pd.DataFrame]()
    while f"answer_{len(parts) + 1}action" in table:
        cells = {name: table.text(f"answer_{len(parts) + 1}{end}") for name, end in _FIELDS.items()}
        parts.append(pd.DataFrame({"log_id": videos, **cells}))
    texts = pd.concat(parts).sort_index(kind="stable")
    for name in ("start_s", "end_s"):
        texts[name] = pd.to_numeric(texts[name], errors="coerce")
    is_filled = (texts[["log_id", "action", "justification"]] != "").all(axis=1)
    return texts[is_filled & (texts["start_s"] <= texts["end_s"])]
