"""Dates and times of day in a query's words. What cannot be one raises a ValueError."""

import re
from collections.abc import Callable
from datetime import datetime, time

from drivecap.maneuvers.language.reader.quantities import NUMBER_WORDS
from drivecap.searching.query.limits import DAY, WEEKDAYS, Weekday

Period = tuple[datetime, datetime]  # its start, and the first instant after it

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_COUNTS = {word: int(value) for word, value in NUMBER_WORDS.items() if 1 <= value <= 12}
_LENGTHS = {"minute": DAY / 1440, "hour": DAY / 24, "day": DAY, "week": 7 * DAY}
_LENGTHS |= {"month": 30 * DAY, "year": 365 * DAY}

MONTH = rf"(?:{'|'.join(_MONTHS)}|sept|{'|'.join(each[:3] for each in _MONTHS)})\b\.?"
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
NTH = r"\d\d?(?:st|nd|rd|th)?"
YEAR = r"(?:19|20)\d\d"
CLOCK = r"(?:\d\d?(?::\d\d)?(?: ?[ap]m\b| ?[ap]\.m\.| o'clock)?|noon|midday|midnight)"
_COUNT = rf"(?:\d{{1,4}}|an?|{'|'.join(_COUNTS)})"
_UNIT = f"({'|'.join(_LENGTHS)})s?"
_ISO_TIME = (
    r"t\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:\d\d)?"
    r"| \d\d:\d\d(?::\d\d)?(?! ?(?:-|to) ?\d\d?:| ?[ap]m)"
)


def now() -> datetime:
    """Return this machine's time, to the minute."""
    return datetime.now().replace(second=0, microsecond=0)


def _today() -> datetime:
    return datetime.combine(now(), time())


def _day(start: datetime) -> Period:
    return start, start + DAY


def _month(year: int, month: int) -> Period:
    """Return a month, of which 0 is the December before."""
    first, second = (datetime(year + (it - 1) // 12, (it - 1) % 12 + 1, 1) for it in (month, month + 1))
    return first, second


def _named(month: str, day: str | None, year: str | None) -> Period:
    """Return a day or a month. Without a year, it is the latest that has begun."""
    number = [each[:3] for each in _MONTHS].index(month[:3]) + 1
    nth, today = int(day.rstrip("stndrh")) if day else 1, _today()
    its_year = int(year) if year else today.year - ((number, nth) > (today.month, today.day))
    return _day(datetime(its_year, number, nth)) if day else _month(its_year, number)


def _numeric(first: str, mark: str, second: str, year: str) -> Period:
    day, month = int(first), int(second)
    # Nobody who writes dots puts the month first.
    if mark != "." and day != month and max(day, month) <= 12:
        raise ValueError(f"the day or the month could come first; write it as {year}-{month:02}-{day:02}")
    return _day(datetime(int(year), *((day, month) if month > 12 else (month, day))))


def _calendar(which: str, unit: str) -> Period:
    today, back = _today(), int(which != "this")
    monday = today - (today.weekday() + 7 * back) * DAY
    if unit == "weekend":
        saturday = today - ((today.weekday() + 2) % 7 + 7 * (back and today.weekday() > 4)) * DAY
        return saturday, saturday + 2 * DAY
    if unit == "year":
        return datetime(today.year - back, 1, 1), datetime(today.year - back + 1, 1, 1)
    return (monday, monday + 7 * DAY) if unit == "week" else _month(today.year, today.month - back)


def _latest(which: str | None, name: Weekday) -> Period:
    back = (_today().weekday() - WEEKDAYS.index(name)) % 7
    return _day(_today() - (back or 7 * (which == "last")) * DAY)


def _count(text: str | None) -> int:
    return int(text) if text and text.isdigit() else _COUNTS.get(text or "", 1)


def _recent(count: str | None, unit: str) -> Period:
    """Return the time up to now. Days are whole ones, with today as a further one."""
    length = _count(count) * _LENGTHS[unit]
    if unit in ("minute", "hour"):
        return (now() - length).astimezone(), (now() + _LENGTHS["minute"]).astimezone()
    return _today() - length, _today() + DAY


_SPELLINGS: dict[str, Callable[..., Period]] = {
    rf"(\d{{4}}-\d\d-\d\d(?:{_ISO_TIME}))": lambda text: (it := datetime.fromisoformat(text.upper()), it),
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)": lambda year, month, day: _day(
        datetime(int(year), int(month), int(day))
    ),
    r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})": _numeric,
    rf"(?:the )?({NTH})(?:\.? | of |-)({MONTH})(?:(?:,? |-)({YEAR}))?": lambda d, m, y: _named(m, d, y),
    rf"({MONTH}) (?:the )?({NTH})(?![:\d]| ?[ap]m)(?:,? ({YEAR}))?": _named,
    rf"({MONTH}),? ({YEAR})": lambda month, year: _named(month, None, year),
    "(?:the )?day before yesterday": lambda: _day(_today() - 2 * DAY),
    "yesterday": lambda: _day(_today() - DAY),
    "today|this(?= (?:morning|afternoon|evening))": lambda: _day(_today()),
    "last night": lambda: (_today() - DAY / 4, _today() + DAY / 4),
    rf"({_COUNT}) days? ago": lambda count: _day(_today() - _count(count) * DAY),
    rf"(?:the (?:last|past)|past|last(?= {_COUNT} )) (?:({_COUNT}) )?{_UNIT}": _recent,
    "(this|last|(?:the )?previous) (weekend|week|month|year)": _calendar,
    f"(this|last) ({WEEKDAY})": _latest,
}
# These are dates only after a word such as "since", and the last two after "in" too.
_BARE: dict[str, Callable[..., Period]] = {
    f"({WEEKDAY})": lambda name: _latest(None, name),
    f"({MONTH})": lambda month: _named(month, None, None),
    f"({YEAR})": lambda year: (datetime(int(year), 1, 1), datetime(int(year) + 1, 1, 1)),
}
PERIOD = "(?:{})".format("|".join(re.sub(r"\((?!\?)", "(?:", each) for each in _SPELLINGS))


def period(text: str) -> Period:
    """Return the time that a date such as "15 June 2025" or "last week" stands for."""
    text = " ".join(text.lower().split())
    for pattern, meaning in (_SPELLINGS | _BARE).items():
        if match := re.fullmatch(pattern, "today" if text == "this" else text):
            return meaning(*match.groups())
    raise ValueError("write a date such as 2025-06-15, 2025-06-15T14:00, 15 June 2025 or last week")


def weekdays(text: str) -> tuple[Weekday, ...]:
    """Return the days in a list such as "Monday to Wednesday or weekends", or "mon-fri"."""
    days: list[int] = []
    is_range = False
    for word in re.findall(r"[^\W_]+|-", text.lower()):
        word = word.removesuffix("s")
        named = [day for day, name in enumerate(WEEKDAYS) if len(word) > 2 and name.startswith(word)]
        named = {"weekday": [0, 1, 2, 3, 4], "weekend": [5, 6]}.get(word, named)
        if named and is_range and days:
            named = [(days[-1] + step) % 7 for step in range((named[-1] - days[-1]) % 7 + 1)]
        is_range = word in ("-", "to", "through")
        if not (named or is_range or word in ("on", "or", "and", "the", "a")):
            raise ValueError("name weekdays such as monday, mon-fri or weekend")
        days += named
    return tuple(WEEKDAYS[day] for day in sorted(set(days)))


def minute_of_day(text: str) -> int:
    """Return the minutes since midnight of a time such as 7, 19:30, 7:30 pm or noon."""
    if text.isalpha():
        return 0 if text == "midnight" else 720
    hour, minute, *_ = (*map(int, re.findall(r"\d+", text)), 0)
    half = re.search(r"([ap])\.?m", text)
    if minute > 59 or hour * 60 + minute > 1440 or (half and hour > 12):
        raise ValueError(f"{text} is no time of day")
    return (hour % 12 + 12 * (half[1] == "p") if half else hour) * 60 + minute


def hours_between(first: str, second: str) -> str:
    """Return the range for two times of day. "7 and 9 pm" is in the evening, and "9 and 5" ends at 17:00."""
    start, end = minute_of_day(first), minute_of_day(second)
    if first.isdigit() and re.search(r"p\.?m", second) and start + 720 < end:
        start += 720
    elif re.fullmatch(r"[1-9]|1[01]", second) and end < start < min(end + 720, 780):
        end += 720
    return hours(start, end)


def hours(start_minute: int, end_minute: int) -> str:
    """Return a range of the day as the typed form has it."""
    return "-".join(f"{it // 60:02}:{it % 60:02}" for it in (start_minute % 1440, end_minute % 1440 or 1440))
