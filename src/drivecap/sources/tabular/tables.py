"""A user's CSV or Parquet table, as people really save or type it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from drivecap.errors import InputError
from drivecap.sources.limits import check_file_size, check_table_size
from drivecap.sources.tabular.arrow import column_names, record_batches
from drivecap.sources.tabular.delimited import find_header, read_blocks
from drivecap.sources.tabular.headers import Columns, Header, check_headers, find_columns, snake_case, unit_of
from drivecap.sources.tabular.times import Calendar, duration_s

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")

_MISSING = ("", "-", "#n/a", "<na>", "n/a", "na", "nan", "nat", "none", "null")
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
# Thousands that are set off beyond doubt: 1,234.5 or 1.234,5 or 1 234.
_GROUPED = r"[+-]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:[ '\xa0]\d{3})+(?:[.,]\d+)?)"
_DATE_OR_TIME = r"\d:\d|^\d{4}-\d\d-\d\d|^\d+[/.]\d+[/.]\d{4}"
# A spreadsheet shows 14:00:07.25 as 00:07.3 or as 14:00, and saves what it shows.
_TWO_PART_TIME = r"\d+:\d\d(?:[.,]\d+)?"
_COARSEST_TIME_S = 0.02


@dataclass(frozen=True)
class CellTable:
    """A table's cells by their line in the file (their row, in Parquet), parsed on demand.

    It is a whole table, or one batch of a long one.
    """

    path: Path
    cells: pd.DataFrame
    separator: str = ""
    headers: Mapping[str, Header] = field(default_factory=dict)  # of the known columns, by proper name
    # The decimal marks that this file has shown beyond doubt. Its batches share the set.
    decimal_marks: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, path: Path, cells: pd.DataFrame, columns: Columns, separator: str = "") -> "CellTable":
        """Give the `columns` among these cells their proper names, and other columns snake_case names."""
        texts = [str(header).strip() for header in cells.columns]
        headers = find_columns(texts, columns)
        names = ["" if name in headers else name for name in map(snake_case, texts)]
        for name, header in headers.items():
            names[header.position] = name
        cells = cells.set_axis(names, axis=1)
        return cls(
            path, cells.loc[:, ~cells.columns.duplicated() & (cells.columns != "")], separator, headers
        )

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
            name = column if self.scale(column) in (None, 1) else self.headers[column].text
            raise InputError(f"{self.path.name}, {place}: {name} is {value!r}, {problem}")

    def scale(self, column: str) -> float | None:
        """Return the size of the unit that a column's header states, or None if it states none."""
        return self.headers[column].scale if column in self.headers else None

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
        """Return a column as floats in the unit of its proper name. They are NaN where unknown.

        In a column of seconds, a length of time may be written as 1:05.3.
        """
        if column in self and self.cells[column].dtype.kind == "m":
            return self.cells[column].dt.total_seconds().to_numpy()
        if unit_of(column) == "s" and column in self._text_columns:
            words = self.words(column)
            if words.str.contains(":", regex=False).any():
                durations_s = np.array([duration_s(word) for word in words], float)
                # Under a header in hours or minutes, 1:05 would not be 65 s.
                if (self.scale(column) or 1) > 1:
                    self.refuse(~np.isnan(durations_s), column, "whose unit is in doubt; give it in seconds")
                rest = replace(self, cells=self.cells[np.isnan(durations_s)])
                durations_s[np.isnan(durations_s)] = rest.bare_numbers(column) * (self.scale(column) or 1)
                return durations_s
        return self.bare_numbers(column) * (self.scale(column) or 1)

    def bare_numbers(self, column: str) -> np.ndarray:
        """Return a column as floats in the file's own unit. They are NaN where unknown."""
        if column not in self:
            return np.full(len(self), np.nan)
        if self.cells[column].dtype.kind in "iuf":
            values = self.cells[column].to_numpy(float, na_value=np.nan)
        elif (plain := self._plain_numbers(column)) is not None:
            values = plain
        else:
            values = self._written_numbers(column)
        return np.where(np.isfinite(values), values, np.nan)

    def seconds(self, column: str, calendar: Calendar | None = None) -> np.ndarray:
        """Return instants in seconds, from numbers or from dates, which count from 1970.

        The tables of one log share a `calendar`.
        """
        calendar = calendar or Calendar()
        cells = self.cells[column]
        if cells.dtype.kind == "M":
            calendar.lacks_zone |= cells.dt.tz is None
            return (pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()

        def refuse(wrong: np.ndarray, problem: str) -> None:
            self.refuse(wrong, column, problem)

        if column in self._text_columns and self._plain_numbers(column) is None:
            text = self.words(column)
            refuse(
                text.str.fullmatch(_TWO_PART_TIME).to_numpy(),
                "which lacks its hours or its seconds; give seconds from the start of the log",
            )
            if text.str.contains(_DATE_OR_TIME).any() and not text.str.startswith("0 days").any():
                return calendar.from_text(text, refuse)
        time_s = self.numbers(column)
        if column in self._text_columns:
            self._refuse_rounded_times(column)
        return calendar.from_numbers(time_s, refuse) if self.scale(column) in (None, 1) else time_s

    def _refuse_rounded_times(self, column: str) -> None:
        """Refuse times that a spreadsheet saved as it shows them, such as 1.71716E+09."""
        text = self.words(column)
        if text.str.contains("e", regex=False).any():
            parts = text.str.extract(r"(?:[.,](\d*))?e\+?(\d+)$")
            step_s = 10.0 ** (parts[1].astype(float) - parts[0].fillna("").str.len()) * (
                self.scale(column) or 1
            )
            if step_s[text != ""].fillna(0).min() > _COARSEST_TIME_S:
                advice = "export it again, counting seconds from the start of the log"
                self.refuse(text != "", column, f"which a spreadsheet has rounded; {advice}")

    def _plain_numbers(self, column: str) -> np.ndarray | None:
        """Return a column in which every cell is empty or like 1234.5, and otherwise None. This is quick."""
        if self._has_commas or not isinstance(self.cells[column].dtype, pd.StringDtype):
            return None
        cells = self.cells[column]
        try:
            return pa.array(cells.mask(cells == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None

    def _written_numbers(self, column: str) -> np.ndarray:
        """Return a column whose numbers may have decimal commas, or marks between thousands."""
        text = self.words(column).str.replace("\N{MINUS SIGN}", "-")
        if not text.str.isascii().all():
            text = text.str.normalize("NFKC")
        if (grouped := text.str.fullmatch(_GROUPED)).any():
            text[grouped] = [re.sub(r"[.,](?=.*[.,])|[\s']", "", cell) for cell in text[grouped]]
        if self._has_commas:
            text = self._with_decimal_points(text, column)
        known = (text != "") & ~text.isin(("inf", "-inf"))
        self.refuse(known & ~text.str.fullmatch(_NUMBER), column, "which is not a number; write it as 1234.5")
        return pa.array(text.where(known, "nan")).cast(pa.float64()).to_numpy(zero_copy_only=False)

    @cached_property
    def _has_commas(self) -> bool:
        if "," in self.decimal_marks:
            return True
        # Few cells hold a comma, and that is far quicker to see than a pattern.
        columns = (self.cells[column].astype(str) for column in self._text_columns)
        suspects = (cells for cells in columns if cells.str.contains(",", regex=False).any())
        return any(cells.str.contains(r"\d,\d").any() for cells in suspects)

    @cached_property
    def _text_columns(self) -> list[str]:
        return [column for column, dtype in self.cells.dtypes.items() if dtype.kind == "O"]

    @cached_property
    def _marks_so_far(self) -> set[str]:
        """The decimal marks that some number in the file has used beyond doubt."""
        patterns = {".": r"[+-]?[\d,]*\.\d+", ",": r"[+-]?[\d.]*,\d+"}
        for column in self._text_columns:
            cells = self.text(column)
            cells = cells[~cells.str.fullmatch(_MAYBE_THOUSANDS)]
            self.decimal_marks.update(mark for mark in patterns if cells.str.fullmatch(patterns[mark]).any())
        return self.decimal_marks or ({","} if self.separator == ";" else set())

    def _with_decimal_points(self, text: pd.Series, column: str) -> pd.Series:
        marks = self._marks_so_far
        doubtful = (text.str.contains(",") & (marks != {","})) | (text.str.contains(r"\.") & ("," in marks))
        self.refuse(
            doubtful & text.str.fullmatch(_MAYBE_THOUSANDS),
            column,
            "where the mark could set off decimals or thousands; write every number as 1234.5",
        )
        return text.str.replace(",", ".")


def read_table(path: Path, columns: Columns, required: Collection[str], typed: bool = False) -> CellTable:
    """Read a whole table and give its `columns` their proper names; other columns get snake_case names.

    In a table that is `typed` by a person, the last row may leave out its last cells.
    """
    _check_path(path)
    check_table_size(path.name, path.stat().st_size)
    batches = []
    size = 0
    rows = 0
    for batch in read_batches(path, columns, required, typed):
        batches.append(batch)
        # Parquet is compressed, and short cells take more room in memory than in a file.
        size += int(batch.cells.memory_usage(deep=True).sum())
        rows += len(batch)
        check_table_size(path.name, size, rows)
    return replace(batches[0], cells=pd.concat([batch.cells for batch in batches]))


def read_batches(
    path: Path, columns: Columns, required: Collection[str], typed: bool = False
) -> Iterator[CellTable]:
    """Yield a table of any length as one batch of rows or more, each like a table from `read_table`."""
    _check_path(path)
    blocks = _parquet_blocks(path) if _is_parquet(path) else read_blocks(path, columns, typed)
    decimal_marks: set[str] = set()
    for number, (cells, separator) in enumerate(blocks):
        table = replace(CellTable.of(path, cells, columns, separator), decimal_marks=decimal_marks)
        if not number:
            check_headers(path, [str(header).strip() for header in cells.columns], columns)
            table.require(required)
        yield table


def columns_in(path: Path, columns: Columns) -> set[str]:
    """Return which of the `columns` a table has, from its header alone."""
    _check_path(path)
    return set(
        find_columns(column_names(path) if _is_parquet(path) else find_header(path, columns)[2], columns)
    )


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _check_path(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise InputError(f"{path.name} is a workbook; save it as CSV UTF-8")
    check_file_size(path.name, path.stat().st_size, is_streamed=True)


def _parquet_blocks(path: Path) -> Iterator[tuple[pd.DataFrame, str]]:
    row = 1
    for batch in record_batches(path):
        cells = batch.to_pandas(ignore_metadata=True)
        cells.index += row
        row += len(cells)
        yield cells, ""
