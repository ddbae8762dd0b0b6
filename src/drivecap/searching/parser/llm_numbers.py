"""The check that a language model's form has the numbers of its text, and no others.

It reads numbers by itself, since it is needed just where the grammar could not read them.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

from drivecap.errors import InputError
from drivecap.searching.parser.parse import Reading
from drivecap.searching.query.form import Query

_METERS, _PER, _SECONDS = "(?:met(?:er|re)[sn]?|m)", "(?: ?/ ?| per | an? )", "(?:seconds?|secs?|s)"
# Each has the form's unit for it, and the factor. The first that matches counts.
_UNITS = {
    rf"{_METERS}{_PER}{_SECONDS}(?:\^?2|\u00b2| squared)": ("mps2", 1),
    "g": ("mps2", 9.81),
    f"{_METERS}{_PER}{_SECONDS}|mps": ("mps", 1),
    f"(?:kilomet(?:er|re)s?|km){_PER}(?:hour|hr|h)|kmh|kph": ("mps", 1 / 3.6),
    f"miles?{_PER}(?:hour|hr|h)|mph": ("mps", 0.44704),
    _METERS: ("m", 1),
    "feet|foot|ft": ("m", 0.3048),
    "yards?|yds?": ("m", 0.9144),
    "centimet(?:er|re)s?|cm": ("m", 0.01),
    "kilomet(?:er|re)s?|km": ("m", 1000),
    _SECONDS: ("s", 1),
    "minutes?|mins?": ("s", 60),
    "hours?": ("s", 3600),
}
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_WORDS = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
}
_NUMBER = re.compile(
    rf"(?<![a-z\d^])\d+(?:[.,]\d+)*|\b(?:(?:{_TENS.replace(' ', '|')})[- ])?(?:{'|'.join(_WORDS)})\b"
)
_REST_OF_RANGE = rf"(?: ?(?:-|to|and) ?(?:{_NUMBER.pattern}))?[ -]?"
_ROUNDING = 0.03
_ROUGHLY = 0.2

Stated = tuple[str, float, bool]  # a form's unit, its value, and whether that is an end of a closed range


def check_numbers(answer: Reading, by_grammar: Query) -> None:
    """Raise if the form has a number that the text lacks, or lacks one that the text has."""
    said = list(_said(answer.text))
    stated = list(_stated(answer.query.as_json()))
    # Words such as "no", "a" and "close" stand for numbers too.
    implied = {("count", 0), ("count", 1), ("rank", 1), *(each[:2] for each in _stated(by_grammar.as_json()))}
    for each in stated:
        if each[:2] not in implied and not any(_fits(value, unit, each) for _, value, unit in said):
            raise InputError(f"it has the number {each[1]:g}, which the query does not give for that.")
    worded = [
        getattr(each, name, "") or "" for each in answer.query.conditions() for name in ("like", "marking")
    ]
    reported = {value for _, value, _ in _said(" ; ".join(answer.not_understood))}
    pictured = {value for _, value, _ in _said(" ; ".join([answer.query.appearance, *worded]))}
    for words, value, unit in said:
        # A picture may show "bus 42", but cannot be searched for a distance. "One" need not be a count.
        is_excused = value in reported or (unit is None and (value in pictured or words == "one"))
        if not is_excused and not any(_fits(value, unit, each) for each in stated):
            raise InputError(f"it leaves out the number {words}.")


def _said(text: str) -> Iterator[tuple[str, float, str | None]]:
    """Yield each number's words, its value in the form's unit, and that unit if the text names one."""
    text = " ".join(text.casefold().split())
    for match in _NUMBER.finditer(text):
        if match[0][0].isdigit():
            digits = re.sub(r"(?<!\b0),(?=\d{3}\b)", "", match[0]).replace(",", ".")
            value = float(".".join(digits.split(".")[:2]))
        else:
            value = sum(_WORDS[word] for word in re.split("[- ]", match[0]))
        after = text[match.end() :]
        units = (each for name, each in _UNITS.items() if re.match(rf"{_REST_OF_RANGE}(?:{name})\b", after))
        unit, factor = next(units, (None, 1))
        yield match[0], value * factor, unit


def _stated(values: Any, unit: str = "") -> Iterator[Stated]:
    """Yield the numbers in a form's JSON. A field's name ends in its unit."""
    if isinstance(values, list):
        for each in values:
            yield from _stated(each)
    elif isinstance(values, dict):
        for name, value in values.items():
            field = values.get("of", unit) if name in ("min", "max") else name
            its_unit = "s" if field == "seconds" else field.rpartition("_")[2]
            if isinstance(value, int | float) and not isinstance(value, bool):
                yield its_unit, abs(value), "min" in values and "max" in values
            else:
                yield from _stated(value, its_unit)


def _fits(value: float, unit: str | None, stated: Stated) -> bool:
    its_unit, its_value, is_closed = stated
    if unit not in (None, its_unit):
        return False
    if its_unit == "count":  # "More than 3" is at least 4.
        return abs(value - its_value) <= 1
    return math.isclose(value, its_value, rel_tol=_ROUGHLY if is_closed else _ROUNDING)
