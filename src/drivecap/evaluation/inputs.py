"""Readers of a user's right answers: captions, queries, labelled folders and questions."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.sources.decoding.images import pictures_under
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.tabular.tables import CellTable, read_table

_QUERY = {"query": ("text", "description", "name")}
_REFERENCE = {
    "log_id": ("log", "video"),
    "start_s": ("start",),
    "caption": ("text", "reference", "description"),
}
_QUESTION_TYPES = {
    "U": "understanding",
    "A": "attribution",
    "F": "forecasting",
    "R": "reverse reasoning",
    "C": "counterfactual",
    "I": "introspection",
}


@dataclass(frozen=True)
class LabelledQuestion:
    """One multiple-choice question about a video."""

    video: str
    type: str
    text: str
    options: tuple[str, ...]
    answer: int


def _filled(
    path: Path, columns: dict[str, tuple[str, ...]], may_be_empty: str = "", may_be_absent: str = ""
) -> CellTable:
    required = [name for name in columns if name != may_be_absent]
    table = read_table(path, columns, required, typed=True)
    if not len(table):
        raise InputError(f"{path.name} has a header and no rows")
    for column in (name for name in required if name != may_be_empty):
        table.refuse(table.text(column) == "", column, "but every row needs one")
    return table


def read_references(path: Path) -> pd.DataFrame:
    """Read a table of captions into the columns `log_id`, `start_s` and `caption`.

    `start_s` is NaN for a caption that holds for all of a log's clips.
    """
    table = _filled(path, _REFERENCE, may_be_absent="start_s")
    return pd.DataFrame(
        {
            "log_id": table.text("log_id"),
            "start_s": table.numbers("start_s"),
            "caption": table.text("caption"),
        }
    )


def read_queries(path: Path, timed: bool) -> pd.DataFrame:
    """Read each `query` and a right `source`, or none for an absent thing. `timed` ones have their times."""
    times = {"start_s": ("start",), "end_s": ("end",)} if timed else {}
    columns = {**_QUERY, "source": ("video", "log_id", "file"), **times}
    table = _filled(path, columns, may_be_empty="" if timed else "source")
    rows = pd.DataFrame(
        {name: table.text(name) for name in ("query", "source")} | {n: table.numbers(n) for n in times}
    )
    if timed:
        table.refuse(~(rows["start_s"] < rows["end_s"]), "end_s", "but a moment must end after it starts")
    return rows


def read_labelled_folder(root: Path, classes: Path | None) -> pd.DataFrame:
    """Read each picture's `path`, `query` and `group`, from the `classes` table or folders group/class."""
    if not root.is_dir():
        raise InputError(f"There is no folder at {root}.")
    paths = [path for path in pictures_under(root) if path.parent != root]
    if not paths:
        raise InputError(f"{root} has no folders with pictures.")
    folders = pd.Series([path.parent.relative_to(root).as_posix() for path in paths])
    if classes is None:
        names = folders.str.replace(r"[/_]", " ", regex=True)
        return pd.DataFrame({"path": paths, "query": names, "group": folders.str.split("/").str[0]})
    table = _filled(classes, {"folder": ("class",), **_QUERY, "group": ("category",)})
    keys = _without_leading_zeros(table.text("folder"))
    table.refuse(keys.duplicated(), "folder", "which an earlier row names too")
    rows = pd.Index(keys).get_indexer(_without_leading_zeros(folders))
    if (rows < 0).any():
        raise InputError(f"{classes.name} has no row for the folder {folders[np.argmin(rows)]}.")
    labels = pd.DataFrame({"query": table.text("query"), "group": table.words("group")})
    return labels.iloc[rows].reset_index(drop=True).assign(path=paths)


def _without_leading_zeros(names: pd.Series) -> pd.Series:
    """Return the names without leading zeros, since a spreadsheet saves 07 as 7."""
    return names.str.lower().str.replace(r"^0+(?=\d+$)", "", regex=True)


def read_traffic_qa(path: Path) -> list[LabelledQuestion]:
    """Read SUTD-TrafficQA's format: a JSON list on each line, the first of which names the columns."""
    questions, header = [], None
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if not line.strip():
                continue
            if header is None:
                header = [name.lower() for name in json.loads(line)]
                continue
            row = dict(zip(header, json.loads(line), strict=True))
            # An empty option is no option, but the answer counts it.
            options = {place: str(text) for place in range(4) if (text := row[f"option{place}"]) != ""}
            letter = str(row.get("q_type", "untyped"))
            kind = _QUESTION_TYPES.get(letter, letter)
            answer = list(options).index(int(row["answer"]))
            questions.append(
                LabelledQuestion(row["vid_filename"], kind, row["q_body"], tuple(options.values()), answer)
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path.name}, line {number}, is not in SUTD-TrafficQA's format ({error})."
            ) from error
    if not questions:
        raise InputError(f"{path.name} holds no questions.")
    return questions
