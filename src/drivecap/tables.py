"""Declared table schemas, and a record of what each table was made from."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from drivecap.files import digest

Schema = Mapping[str, str]  # column name: pandas dtype
_FORMULA_START = r"^(?=\s*[=+\-@]|[\t\r])"


def table(rows: Iterable[Mapping[str, Any] | tuple[Any, ...]], schema: Schema) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(schema)).astype(dict(schema))


def joined(parts: Iterable[pd.DataFrame], schema: Schema) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True).astype(dict(schema)) if filled else table([], schema)


def for_spreadsheets(rows: pd.DataFrame) -> pd.DataFrame:
    """Text comes from other people's files; a leading apostrophe keeps a spreadsheet from running it."""
    texts = rows.select_dtypes("str")
    return rows.assign(**{name: texts[name].str.replace(_FORMULA_START, "'", regex=True) for name in texts})


def content_key(*tables: pd.DataFrame) -> str:
    return digest([part.to_json(orient="values") for part in tables])


def stamped(result: pd.DataFrame, *inputs: pd.DataFrame) -> pd.DataFrame:
    result.attrs["made_from"] = content_key(*inputs)
    return result


def is_made_from(result: pd.DataFrame, *inputs: pd.DataFrame) -> bool:
    return result.attrs.get("made_from") == content_key(*inputs)
