"""Taking the words for when and where out of a query, before the rest is read."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from drivecap.errors import InputError
from drivecap.searching.parser import dates
from drivecap.searching.parser.dates import CLOCK, MONTH, NTH, PERIOD, WEEKDAY, YEAR
from drivecap.searching.query.form import Query, fault_of
from drivecap.searching.query.limits import DAY, NEAR_M, WEEKDAYS, Area, When

_METERS = {"m": 1, "meter": 1, "metre": 1, "km": 1000, "kilometer": 1000, "kilometre": 1000}
_METERS_PER = _METERS | {"ft": 0.3048, "feet": 0.3048, "mi": 1609.344, "mile": 1609.344}
_DAY_PARTS = {"morning": "05:00-12:00", "afternoon": "12:00-18:00", "evening": "18:00-24:00"}

_DEGREES = r"[-+\u2212]?\d{1,3}(?:\.\d+)?°?"
_POINT = rf"{_DEGREES}(?: ?[ns]\b)?(?: ?[,;] ?| ){_DEGREES}(?: ?[ew]\b)?"
_PLACE = rf"(?:\({_POINT}\)|{_POINT})"
_NO_UNIT = r"(?! ?(?:m|km|s|ft|mph|kph|meters?|metres?|seconds?)\b)"
# The "in" of "cuts in" is not a preposition.
_IN = r"(?<!cut )(?<!cuts )(?<!cutting )(?<!pulls )(?<!merges )in"
_ON = rf"(?:(?:on|from|during|of|for|at|(?:{_IN}|over|within)(?= the ))\s+)?"
_TO = r"(?:\s+(?:to|and|until|till|through)\s+|\s*[-\u2013]\s*)"
_ANY_DATE = f"(?:{PERIOD}|{MONTH}|{YEAR}{_NO_UNIT})"
_DAYS = rf"(?:(?:the |a )?(?:{WEEKDAY}|weekday|weekend)s?)"
_PART = rf"(?: (?:in the )?({'|'.join(_DAY_PARTS)})s?)?"
_SURE_CLOCK = rf"(?=\d\d?(?::\d| ?[ap]\.?m\b| o'clock)|noon|mid){CLOCK}"
_QUOTED = re.compile('"[^"]*"|\u201c[^\u201d]*\u201d')
_NEGATED = re.compile(
    r"(?:\b(?:not|no|never|without|except|excluding|outside|other than)|n't)(?: \w{1,3})?\W*$"
)
_MEASURED = re.compile(r"\b(?:ttc|thw|pet|headway|risk|collision|speed|distance|gap|time|of|is)\W*$")


@dataclass(frozen=True)
class Split:
    """A text with spaces in place of the words for when and where, and what those words say."""

    rest: str
    limits: Query


def split_limits(text: str) -> Split:
    """Take out each phrase that names a time or a place. Quoted and negated ones are left to the reader."""
    # These keep every character's position.
    lowered = "".join(" " if it.isspace() else it.lower() if it.isascii() else it for it in text)
    open_text = _QUOTED.sub(lambda match: "\0" * len(match[0]), lowered)
    limits = Query()
    for pattern, meaning in _PHRASES:
        for match in re.finditer(rf"(?<![\w.:/-])(?:{pattern})(?:'s)?(?![\w/]|[.:]\d)", open_text):
            start, end = match.span()
            before = open_text[:start]
            if _NEGATED.search(before[-30:]) or (meaning is _bare_hours and _MEASURED.search(before[-30:])):
                continue
            try:
                limits = limits.limited_to(meaning(*match.groups()))
            except (ValueError, OverflowError) as error:
                raise InputError(f"'{text[start:end]}' cannot be used: {fault_of(error)}.") from None
            # What joins two such phrases, or one to the rest, goes with them.
            start = len(re.sub(r"(?:,|\b(?:and|but)\b)? *$", "", before[-9:], count=1)) + max(start - 9, 0)
            text, open_text = (each[:start] + " " * (end - start) + each[end:] for each in (text, open_text))
    return Split(text, limits)


def degrees(text: str) -> tuple[float, ...]:
    """Return the numbers in a text such as "51.5, -0.12" or "51.5 N 0.12 W"."""
    found = re.findall(r"([-+]?\d+(?:\.\d+)?)°? ?([nsew]\b)?", text.lower().replace("\u2212", "-"))
    return tuple(-abs(float(value)) if side in ("s", "w") else float(value) for value, side in found)


def _near(distance: str | None, unit: str | None, point: str) -> Area:
    within_m = float(distance) * _METERS_PER[unit or "m"] if distance else NEAR_M
    return Area.model_validate({"near": degrees(point), "within_m": within_m})


def _bounded(word: str, date: str) -> When:
    start, end = dates.period(date)
    if word in ("since", "after"):
        return When(since=start if word == "since" else end)
    return When(before=start if word == "before" else end)


def _between(first: str, last: str) -> When:
    """Read a range of dates. The first takes the year of the last, and its month too if it has none."""
    if re.fullmatch(NTH, first):
        first = re.sub(NTH, first, last, count=1)
    elif (year := re.search(YEAR, last)) and re.search(MONTH, first) and not re.search(YEAR, first):
        first = f"{first} {year[0]}"
    return When(since=dates.period(first)[0], before=dates.period(last)[1])


def _during(date: str, part: str | None = None) -> When:
    start, end = dates.period(date)
    return When(since=start, before=max(end, start + DAY / 1440), hours=_DAY_PARTS.get(part or "", ""))


def _on_weekdays(negation: str | None, days: str, part: str | None) -> When:
    named = dates.weekdays(days)
    chosen = tuple(each for each in WEEKDAYS if (each in named) != bool(negation))
    if not chosen or (negation and part):
        raise ValueError("name the days and hours that count")
    return When(weekdays=chosen, hours=_DAY_PARTS.get(part or "", ""))


def _hours(first: str, second: str) -> When:
    return When(hours=dates.hours_between(first, second))


def _bare_hours(first: str, second: str) -> When:
    """Read two numbers without a unit, which are hours unless a measure is named before them."""
    return _hours(first, second)


def _by_clock(word: str, clock: str) -> When:
    minute = dates.minute_of_day(clock)
    ranges = {"after": (minute, 0), "before": (0, minute), "around": (minute - 30, minute + 30)}
    return When(hours=dates.hours(*ranges.get(word, (minute, minute + (1 if ":" in clock else 60)))))


# Earlier phrases take their words first.
_PHRASES: tuple[tuple[str, Callable[..., When | Area]], ...] = (
    (
        rf"(?:(?:{_IN}|inside|within) (?:the |a )?)?(?:bounding )?(?:box|area|(?=between \(?-?\d+\.\d))"
        rf" ?(?:from |between )?({_PLACE}(?: to | and |[,;] ?| ){_PLACE})",
        lambda corners: Area.model_validate({"box": degrees(corners)}),
    ),
    (
        rf"(?:(?:within|less than|closer than|under) (\d+(?:\.\d+)?) ?({'|'.join(_METERS_PER)})s?"
        rf" (?:of|from|to|around)|(?:near|around|at|close to)(?= \(?-?\d+\.\d)) ({_PLACE}){_NO_UNIT}",
        _near,
    ),
    (rf"(?:from|between) ({_ANY_DATE}){_TO}({_ANY_DATE})", _between),
    (rf"(?:from|between) ({NTH}){_TO}({NTH} (?:of )?{MONTH}(?: {YEAR})?)", _between),
    (rf"(?<!day )(since|after|before|until|till|up to) ({_ANY_DATE}|{WEEKDAY})", _bounded),
    (rf"{_ON}({PERIOD}){_PART}", _during),
    (rf"(?:{_IN}|during) ({MONTH}|{YEAR}{_NO_UNIT})", _during),
    (
        rf"(?:(not|except) )?(?:every |{_ON})"
        rf"({_DAYS}(?:(?:,? (?:or|and|to|through) |, ?| ?- ?)(?:on )?{_DAYS})*){_PART}",
        _on_weekdays,
    ),
    (rf"(?:between |from )?({_SURE_CLOCK}){_TO}({CLOCK}){_NO_UNIT}", _hours),
    (rf"(?:between |from )?({CLOCK}){_TO}({_SURE_CLOCK})", _hours),
    (rf"(?:between|from) (\d\d?){_TO}(\d\d?)(?= *[,.?!](?!\d)| *$|  )", _bare_hours),
    (rf"(after|before|around|at) (?=\d)({_SURE_CLOCK})", _by_clock),
    (r"(after|before) (noon|midday)", _by_clock),
)
