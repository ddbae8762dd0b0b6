"""A user's CSV or Parquet table, as people really save or type it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from drivecap.errors import InputError, describe
from drivecap.sources.arrow import read_columns
from drivecap.sources.limits import check_file_size

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")

# Each column's name, and the other headers that mean the same.
Columns = Mapping[str, Sequence[str]]

_MISSING = ("", "-", "#n/a", "<na>", "n/a", "na", "nan", "none", "null")
_LINES_ABOVE_HEADER = 30
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
# Thousands that are set off beyond doubt: 1,234.5 or 1.234,5 or 1 234.
_GROUPED = r"[+-]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:[ '\xa0]\d{3})+(?:[.,]\d+)?)"
_COARSEST_TIME_S = 0.02


def name_key(name: str) -> str:
    """Return a name without case, spaces and punctuation, so that `Time (s)` matches `time_s`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def snake_case(name: str) -> str:
    """Return a name in lowercase, with underscores in place of spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    """Holds cells by their line in the file (their row, in Parquet), and parses them when asked."""

    path: Path
    cells: pd.DataFrame
    separator: str = ""

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def require(self, columns: Collection[str]) -> None:
        """Refuse a table that lacks one of `columns`."""
        if missing := [name for name in columns if name not in self]:
            found = ", ".join(self.cells.columns)[:200]
            raise InputError(f"{self.path.name} has no column {', '.join(missing)}; it has {found!r}")

    def refuse(self, wrong: np.ndarray | pd.Series, column: str, problem: str) -> None:
        """Raise an `InputError` that quotes the first row that is `wrong`, if there is one."""
        if wrong.any():
            row = int(np.argmax(wrong))
            place = f"{'line' if self.separator else 'row'} {self.cells.index[row]}"
            value = str(self.cells[column].iloc[row])[:60]
            raise InputError(f"{self.path.name}, {place}: {column} is {value!r}, {problem}")

    def text(self, column: str) -> pd.Series:
        """Return a column's cells as written, or "" for each if the column is absent."""
        if column not in self:
            return pd.Series("", index=self.cells.index, dtype=str)
        cells = self.cells[column]
        text = cells.astype(str).fillna("").str.strip()
        # A column of whole numbers turns to floats as soon as it has a gap.
        return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text

    def words(self, column: str) -> pd.Series:
        """Return a column in lowercase, with "" for each way of writing that a value is unknown."""
        text = self.text(column).str.lower()
        return text.mask(text.isin(_MISSING), "")

    def numbers(self, column: str) -> np.ndarray:
        """Return a column as floats, which are NaN where unknown."""
        if column not in self:
            return np.full(len(self), np.nan)
        if self.cells[column].dtype.kind in "iuf":
            values = self.cells[column].to_numpy(float, na_value=np.nan)
            return np.where(np.isfinite(values), values, np.nan)
        text = self.words(column).str.replace("\N{MINUS SIGN}", "-")
        if (grouped := text.str.fullmatch(_GROUPED)).any():
            text[grouped] = [re.sub(r"[.,](?=.*[.,])|[\s']", "", cell) for cell in text[grouped]]
        if self._has_commas:
            text = self._with_decimal_points(text, column)
        known = (text != "") & ~text.isin(("inf", "-inf"))
        self.refuse(known & ~text.str.fullmatch(_NUMBER), column, "which is not a number; write it as 1234.5")
        values = pa.array(text.where(known, "nan")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(values), values, np.nan)

    def seconds(self, column: str, unit_s: float = 1.0) -> np.ndarray:
        """Return times in seconds, from numbers in `unit_s` or from ISO 8601 dates counted from 1970."""
        kind = self.cells[column].dtype.kind
        if kind == "m":
            return self.cells[column].dt.total_seconds().to_numpy()
        if kind in "iuf":
            return self.numbers(column) * unit_s
        text = self.words(column)
        if text.str.match(r"\d{4}-\d\d-\d\d").any():
            dates = pd.to_datetime(text.str.upper(), format="ISO8601", utc=True, errors="coerce")
            self.refuse(dates.isna() & (text != ""), column, "not a time such as 2024-05-31T14:00:07.25")
            return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
        time_s = self.numbers(column) * unit_s
        if text.str.contains("e").any():
            # A spreadsheet saves a long number as it shows it, 1.71716E+09.
            parts = text.str.extract(r"(?:[.,](\d*))?e\+?(\d+)$")
            step_s = 10.0 ** (parts[1].astype(float) - parts[0].fillna("").str.len()) * unit_s
            if step_s[text != ""].fillna(0).min() > _COARSEST_TIME_S:
                advice = "export it again, counting seconds from the start of the log"
                self.refuse(text != "", column, f"which a spreadsheet has rounded; {advice}")
        return time_s

    @cached_property
    def _has_commas(self) -> bool:
        return any(self.text(column).str.contains(r"\d,\d").any() for column in self._text_columns)

    @property
    def _text_columns(self) -> list[str]:
        return [column for column, dtype in self.cells.dtypes.items() if dtype.kind == "O"]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Return the decimal marks that some number in the table uses beyond doubt."""
        cells = pd.concat([self.text(column) for column in self._text_columns])
        cells = cells[~cells.str.fullmatch(_MAYBE_THOUSANDS)]
        patterns = {".": r"[+-]?[\d,]*\.\d+", ",": r"[+-]?[\d.]*,\d+"}
        marks = {mark for mark, pattern in patterns.items() if cells.str.fullmatch(pattern).any()}
        return marks or ({","} if self.separator == ";" else set())

    def _with_decimal_points(self, text: pd.Series, column: str) -> pd.Series:
        marks = self._decimal_marks
        doubtful = (text.str.contains(",") & (marks != {","})) | (text.str.contains(r"\.") & ("," in marks))
        self.refuse(
            doubtful & text.str.fullmatch(_MAYBE_THOUSANDS),
            column,
            "where the mark could set off decimals or thousands; write every number as 1234.5",
        )
        return text.str.replace(",", ".")


def read_table(path: Path, columns: Columns, required: Collection[str], typed: bool = False) -> Table:
    """Read a table and give its `columns` their proper names; other columns get snake_case names.

    In a table that is `typed` by a person, the last row may leave out its last cells.
    """
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise InputError(f"{path.name} is a workbook; save it as CSV UTF-8")
    if path.suffix.lower() == ".parquet":
        cells = read_columns(path, ()).to_pandas(ignore_metadata=True)
        separator = ""
        cells.index += 1
    else:
        cells, separator = _read_csv(path, columns, typed)
    headers = [header.strip() for header in cells.columns]
    keys = [name_key(header) for header in headers]
    names = [snake_case(header) for header in headers]
    for name, aliases in columns.items():
        key = next((key for key in map(name_key, (name, *aliases)) if key in keys), None)
        if key is not None:
            if keys.count(key) > 1:
                raise InputError(f"{path.name} has two columns named {name}; remove one")
            names[keys.index(key)] = name
    cells.columns = names
    table = Table(path, cells.loc[:, ~cells.columns.duplicated() & (cells.columns != "")], separator)
    table.require(required)
    return table


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, and refuse one that is too large or cannot be read."""
    try:
        check_file_size(path.name, path.stat().st_size)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}") from error


def _read_csv(path: Path, columns: Columns, typed: bool) -> tuple[pd.DataFrame, str]:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path.name} is empty")
    if "\0" in text:
        raise InputError(f"{path.name} holds zero bytes; if it is not damaged, save it as CSV UTF-8")
    lines = text.split("\n", _LINES_ABOVE_HEADER)
    start, separator, header = _find_header(lines[:_LINES_ABOVE_HEADER], columns)
    last_line = text.rpartition("\n")[2].strip()
    lacks_cells = last_line.count(separator) < len([name for name in header if name]) - 1
    if not typed and lacks_cells and last_line and not last_line.startswith("#"):
        raise InputError(f"{path.name} is cut short: its last line is {last_line[:60]!r}")
    try:
        cells = pd.read_csv(
            # Blank lines stand in for the title, so that every row keeps its line number.
            io.StringIO("\n" * start + "\n".join(lines[start:])),
            sep=separator,
            names=range(len(header) + 1),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path.name} has a stray separator or quote ({describe(error)})") from error
    cells.index += 1
    cells = cells.iloc[start + 1 :]
    filled = cells.apply(lambda column: column.str.strip() != "").to_numpy(bool)
    remark = cells[0].str.startswith("#").to_numpy(bool) & ~filled[:, 1:].any(axis=1)
    if filled[:, -1].any():
        raise InputError(
            f"{path.name}, line {cells.index[filled[:, -1]][0]}: there are more cells than headers; "
            f"put quotes around a value that holds {separator!r}"
        )
    return cells.iloc[filled.any(axis=1) & ~remark, :-1].set_axis(header, axis=1), separator


def _find_header(lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """Return the line and the separator that give the most known names, and that line's cells."""
    known = {name_key(alias) for name, aliases in columns.items() for alias in (name, *aliases)}
    readings = [
        (start, separator, next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)))
        for start, line in enumerate(lines)
        for separator in ",;\t|"
    ]
    return max(readings, key=lambda reading: (len(known & set(map(name_key, reading[2]))), bool(reading[2])))
