"""Dates and times of day, as people and spreadsheets write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

# It is given the wrong rows and the problem, and raises an error that quotes the first of them.
Refuse = Callable[[np.ndarray, str], None]

DAY_S = 86_400.0
EXAMPLE = "2024-05-31T14:00:07.25"

_STAMP = re.compile(
    r"(?:(?P<date>.*?)(?:[ ,_]+|T))??"
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d)(?:[.,](?P<fraction>\d+))?)?"
    r" *(?P<half>[AP]M)? *(?P<zone>[A-Z]*)(?P<offset>[+-]\d\d?(?::?\d\d)?)?(?P<year> \d{4})?"
)
_ZONED = r":\d\d(?:[.,]\d+)? *(?:[AP]M *)?(?:Z|[A-Z]{3}|[+-]\d)"
_DURATION = re.compile(r"(?:0 days )?(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
# Names that several zones share, such as CST and IST, are left out.
_ZONE_HOURS = {
    **dict.fromkeys(("", "Z", "UTC", "GMT"), 0),
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_DAY_FIRST, _MONTH_FIRST = "day first", "month first"
# A spreadsheet counts days from the end of 1899.
_SERIAL_DAY_OF_1970 = 25_569
_LAST_SERIAL_DAY = 80_000
# Steps below this are under 9 s in days, but would be over 10 kHz in seconds.
_LARGEST_STEP_DAYS = 1e-4
_FARTHEST_FROM_START_S = 11.5 * 3600
_MOST_DATES = 1000


def duration_s(text: str) -> float | None:
    """Return the seconds of a length of time such as 1:05.3 or 0:01:05.3, or None for any other text."""
    if not (match := _DURATION.fullmatch(text)):
        return None
    return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))


@dataclass
class Calendar:
    """A parser of the times in one log's tables, which remembers how they are written.

    All batches and all files of a log share one, so that what one of them settles holds for the others.
    """

    lacks_zone: bool = False  # whether any date came without one, so that its seconds are not UTC
    _days: dict[str, dict[str, int]] = field(default_factory=dict)  # by date, its day under each order
    _order: str = ""
    _first_time_of_day_s: float | None = None
    _counts_days: bool | None = None

    def from_text(self, text: pd.Series, refuse: Refuse) -> np.ndarray:
        """Return seconds since 1970, or since midnight for times with no date. Empty text gives NaN."""
        row, stamps = pd.factorize(text.str.upper())

        def refuse_stamps(wrong: np.ndarray, problem: str) -> None:
            refuse(wrong[row], problem)

        self.lacks_zone |= bool((~stamps.str.contains(_ZONED) & (stamps != "")).any())
        is_iso = stamps.str.match(r"\d{4}-\d\d-\d\d")
        dates = pd.to_datetime(stamps.where(is_iso, ""), format="ISO8601", utc=True, errors="coerce")
        time_s = np.array((dates - pd.Timestamp(0, tz="UTC")).total_seconds(), float)
        if len(read := np.flatnonzero(~np.isnan(time_s))):
            self._days.setdefault(day := stamps[read[0]][:10], _days_since_1970(day))
        if (others := np.isnan(time_s) & (stamps != "")).any():
            parts = [
                _date_and_time(stamp) if other else ("", np.nan)
                for stamp, other in zip(stamps, others, strict=True)
            ]
            written = np.array([day for day, _ in parts], dtype=object)
            of_day_s = np.array([seconds for _, seconds in parts])
            refuse_stamps(others & np.isnan(of_day_s), f"not a time such as {EXAMPLE}")
            if (written != "").any() or len(read):
                refuse_stamps(others & (written == ""), "but other rows have a date")
                time_s[others] = (self._day_numbers(written, refuse_stamps) * DAY_S + of_day_s)[others]
            else:
                time_s = self._across_midnight(of_day_s, refuse_stamps)
        return time_s[row]

    def from_numbers(self, values: np.ndarray, refuse: Refuse) -> np.ndarray:
        """Return seconds as they are, or a spreadsheet's serial days as seconds since 1970."""
        distinct = np.unique(values[~np.isnan(values)])
        if not len(distinct):
            return values
        can_be_days = distinct[0] >= 0 and distinct[-1] < _LAST_SERIAL_DAY
        if self._counts_days is None:
            is_dense = len(distinct) > 2 and np.median(np.diff(distinct)) < _LARGEST_STEP_DAYS
            self._counts_days = bool(can_be_days and is_dense)
        if not (self._counts_days and can_be_days):
            return values
        if len(distinct) > 2 and (np.abs(distinct.round(6) - distinct) < 1e-10).all():
            refuse(~np.isnan(values), "a day that a spreadsheet has rounded; export seconds from the start")
        self.lacks_zone = True
        days = values - _SERIAL_DAY_OF_1970 if distinct[0] > 366 else values
        return np.round(days * DAY_S, 3)  # A spreadsheet keeps milliseconds.

    def _day_numbers(self, written: np.ndarray, refuse: Refuse) -> np.ndarray:
        """Return each date's day since 1970. The order of day and month must be plain, or not matter."""
        for text in filter(None, pd.unique(written)):
            if not self._days.setdefault(text, _days_since_1970(text)) or len(self._days) > _MOST_DATES:
                refuse(written == text, f"not a time such as {EXAMPLE} within the log")
        orders = [o for o in (_DAY_FIRST, _MONTH_FIRST) if all(o in days for days in self._days.values())]
        shifts = {days.get(_DAY_FIRST, 0) - days.get(_MONTH_FIRST, 0) for days in self._days.values()}
        is_open = len(orders) == 2 and len(shifts) > 1
        if is_open or not orders or self._order not in ("", *orders):
            refuse(written != "", f"where the day or the month could come first; write times as {EXAMPLE}")
        self._order = self._order or orders[0]
        return np.array([self._days[text][self._order] if text else np.nan for text in written])

    def _across_midnight(self, of_day_s: np.ndarray, refuse: Refuse) -> np.ndarray:
        """Return times of day on the day that puts them nearest to the log's first."""
        if self._first_time_of_day_s is None:
            self._first_time_of_day_s = float(of_day_s[~np.isnan(of_day_s)][0])
        time_s = of_day_s + DAY_S * np.round((self._first_time_of_day_s - of_day_s) / DAY_S)
        too_far = np.abs(time_s - self._first_time_of_day_s) > _FARTHEST_FROM_START_S
        refuse(too_far, f"whose day is in doubt; write times with their date, as {EXAMPLE}")
        return time_s


def _date_and_time(stamp: str) -> tuple[str, float]:
    """Return a stamp's date as it is written, and its seconds since that day's midnight in UTC, or NaN."""
    match = _STAMP.fullmatch(" ".join(stamp[:100].split()))
    if not match or match["zone"] not in _ZONE_HOURS or int(match["hour"]) > (12 if match["half"] else 23):
        return "", np.nan
    hours = int(match["hour"])
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"] == "PM")
    offset_s = _ZONE_HOURS[match["zone"]] * 3600
    if offset := match["offset"]:
        digits = offset[1:].replace(":", "")
        size_s = int(digits) * 3600 if len(digits) < 3 else int(digits[:-2]) * 3600 + int(digits[-2:]) * 60
        offset_s = size_s if offset[0] == "+" else -size_s
    seconds = float(f"{match['second'] or 0}.{match['fraction'] or 0}")
    written = (match["date"] or "") + (match["year"] or "")
    return written, hours * 3600 + int(match["minute"]) * 60 + seconds - offset_s


def _days_since_1970(text: str) -> dict[str, int]:
    """Return a date's day under each order of day and month in which it can be read."""
    numbers = re.findall(r"\d+", text)
    months = [_MONTHS.index(word[:3]) + 1 for word in re.findall("[A-Z]+", text) if word[:3] in _MONTHS]
    if [len(number) for number in numbers] == [8]:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if len(numbers) + len(months) != 3 or len(months) > 1:
        return {}
    values = [int(number) for number in numbers]
    if len(numbers[0]) == 4:
        readings = [(values[0], *months, *values[1:])] * 2
    elif months:
        readings = [(values[1], months[0], values[0])] * 2
    else:
        first, second, year = values
        # Nobody who writes dots puts the month first.
        readings = [(year, second, first), (year, second, first) if "." in text else (year, first, second)]
    days = {}
    for order, (year, month, day) in zip((_DAY_FIRST, _MONTH_FIRST), readings, strict=True):
        with suppress(ValueError, OverflowError):
            days[order] = (date(year + 2000 * (year < 100), month, day) - date(1970, 1, 1)).days
    return days
