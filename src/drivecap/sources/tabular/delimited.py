"""The text of a user's file, and the cells of a CSV file, a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from drivecap.errors import InputError, describe
from drivecap.sources.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS, reading
from drivecap.sources.tabular.headers import Columns, find_columns, with_units_row

SEPARATORS = ",;\t|"

_BLOCK_CHARACTERS = 2**22
_MOST_CELLS_PER_BLOCK = 2**21
_SAMPLE_BYTES = 2**16
_LINES_ABOVE_HEADER = 30
# A comment, a Markdown fence, or the rule under a Markdown table's header fills a line by itself.
_REMARK = re.compile(r"^[ \t]*(?:(?:```|~~~).*|\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:? *)?)$", re.MULTILINE)
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\W*", re.IGNORECASE)


def read_text(path: Path) -> str:
    """Return the text of a file, and refuse one that is too large or cannot be read."""
    with _opened(path) as file, reading(path):
        return file.read()


def possible_headers(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each line that may be the header, split by each separator: its index, the separator, its cells.

    A table may have a title above its header.
    """
    with _opened(path, first_bytes=_SAMPLE_BYTES) as file:
        lines = file.read(_SAMPLE_BYTES).split("\n")[:_LINES_ABOVE_HEADER]
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield index, separator, [cell.strip() for cell in cells]


def find_header(path: Path, columns: Columns) -> tuple[int, str, list[str]]:
    """Return the line and the separator that give the most known names, and that line's cells."""
    rows = [row for row in possible_headers(path) if any(row[2])]
    if not rows:
        raise InputError(f"{path.name} is empty")
    if any("\0" in cell for _, _, cells in rows for cell in cells):
        raise _zero_bytes(path)
    # Only a line with words can hold names, and most lines hold numbers.
    best = max(rows, key=lambda row: len(find_columns(_with_letters(row[2]), columns)))
    if len(best[2]) > MAX_COLUMNS:
        raise InputError(f"{path.name} has {len(best[2]):,} columns, and {MAX_COLUMNS:,} is the most")
    return best


def read_blocks(path: Path, columns: Columns, typed: bool) -> Iterator[tuple[pd.DataFrame, str]]:
    """Yield at least one block of cells, indexed by their line and under their headers, and the separator.

    In a table that is `typed` by a person, the last row may leave out its last cells.
    """
    start, separator, headers = find_header(path, columns)
    line = start + 2
    with _opened(path) as file:
        for _ in range(start + 1):
            file.readline(MAX_LINE_CHARACTERS)
        is_first = True
        for text in _whole_lines(path, file, most_lines=_MOST_CELLS_PER_BLOCK // (len(headers) + 1)):
            if "\0" in text:
                raise _zero_bytes(path)
            if "```" in text or "~~~" in text or "---" in text:
                text = _REMARK.sub("", text)
            if not typed:
                _check_last_line(path, text.rpartition("\n")[2].strip(), separator, headers)
            cells = _without_totals(_cells(path, text, separator, len(headers), line))
            if is_first and len(cells) and (both := with_units_row(path, headers, [*cells.iloc[0]], columns)):
                headers = both
                cells = cells.iloc[1:]
            yield cells.set_axis(headers, axis=1), separator
            line += text.count("\n")
            is_first = False


@contextmanager
def _opened(path: Path, first_bytes: float = np.inf) -> Iterator[TextIO]:
    """Open a file as text, in the encoding that a library finds for it, and name any failure.

    If only its `first_bytes` matter, characters that cannot be read are replaced.
    """
    from bs4 import UnicodeDammit  # Logs with no text files need not wait for this import.

    try:
        sample = _telling_bytes(path, first_bytes)
        encoding = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding
        with path.open(encoding=encoding, errors="strict" if first_bytes == np.inf else "replace") as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError as error:
        raise InputError(f"{path.name} is damaged, or mixes two encodings; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}") from error


def _telling_bytes(path: Path, first_bytes: float) -> bytes:
    """Return the first lines that are not plain ASCII, since only those show a file's encoding."""
    with path.open("rb") as file:
        while file.tell() < first_bytes and (sample := file.read(_SAMPLE_BYTES)):
            if not sample.isascii():
                # The sample must not end within a character, whether those take one byte or two.
                is_wide = b"\0" in sample
                return sample if is_wide else sample + file.readline(MAX_LINE_CHARACTERS)
            if b"\0" in sample:
                break
    return b"ASCII"


def _whole_lines(path: Path, file: TextIO, most_lines: int) -> Iterator[str]:
    """Yield at least one block of text. None ends within a line, or within a quoted cell."""
    while True:
        lines: list[str] = []
        size = quotes = 0
        # A quote that is never closed is an inch sign, or a fault that the parser names.
        while (size < _BLOCK_CHARACTERS and len(lines) < most_lines) or (
            quotes % 2 and size < 2 * _BLOCK_CHARACTERS and len(lines) < 2 * most_lines
        ):
            if not (line := file.readline(MAX_LINE_CHARACTERS)):
                yield "".join(lines)
                return
            if len(line) == MAX_LINE_CHARACTERS:
                if "\0" in line:
                    raise _zero_bytes(path)
                raise InputError(f"{path.name} has a line of over {MAX_LINE_CHARACTERS:,} characters")
            lines.append(line)
            size += len(line)
            if '"' in line:
                quotes += line.count('"')
        yield "".join(lines)


def _cells(path: Path, text: str, separator: str, width: int, first_line: int) -> pd.DataFrame:
    """Return a block's rows by their line, without those that are empty or a comment."""
    try:
        cells = pd.read_csv(
            # The parser takes the width from the first row. The extra column shows a row with too many cells.
            io.StringIO(f"{separator * width}\n{text}"),
            sep=separator,
            names=range(width + 1),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        cause = re.sub(
            r"(line|row) (\d+)",
            lambda place: f"line {int(place[2]) + first_line - 1 - (place[1] == 'line')}",
            describe(error),
        )
        raise InputError(f"{path.name} has a stray separator or quote ({cause})") from error
    lines_per_row = np.ones(len(cells), int)
    if '"' in text and len(cells) < text.count("\n") + (not text.endswith("\n")):
        lines_per_row += sum(cells[column].str.count("\n").to_numpy(int) for column in cells)
    cells.index = pd.Index(first_line + np.cumsum(lines_per_row) - lines_per_row)
    filled = np.column_stack([(cells[column].str.strip() != "").to_numpy(bool) for column in cells])
    if filled[:, -1].any():
        raise InputError(
            f"{path.name}, line {cells.index[filled[:, -1]][0]}: there are more cells than headers; "
            f"put quotes around a value that holds {separator!r}"
        )
    is_comment = cells[0].str.startswith("#").to_numpy(bool) & ~filled[:, 1:].any(axis=1)
    kept = filled.any(axis=1) & ~is_comment
    return cells.iloc[:, :-1] if kept.all() else cells.iloc[kept, :-1]


def _without_totals(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows in which a spreadsheet sums up the table at its end."""
    while len(cells) and _is_total([*cells.iloc[-1]]):
        cells = cells.iloc[:-1]
    return cells


def _is_total(row: list[str]) -> bool:
    title, *rest = [cell.strip() for cell in row if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(title)) and not any(re.search(r"[^\W\deE]", cell) for cell in rest)


def _check_last_line(path: Path, line: str, separator: str, headers: list[str]) -> None:
    """Refuse a file that ends in the middle of a row."""
    lacks_cells = line.count(separator) < len([name for name in headers if name]) - 1
    if line and lacks_cells and not line.startswith("#") and not _is_total(line.split(separator)):
        raise InputError(f"{path.name} is cut short: its last line is {line[:60]!r}")


def _with_letters(cells: list[str]) -> list[str]:
    return [cell for cell in cells[:MAX_COLUMNS] if re.match(r"\W*[^\W\d]", cell)]


def _zero_bytes(path: Path) -> InputError:
    return InputError(f"{path.name} holds zero bytes; if it is not damaged, save it as CSV UTF-8")
