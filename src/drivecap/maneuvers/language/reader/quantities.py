"""Numbers with their comparisons and units, such as "closer than 60 ft" or "three or more"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from drivecap.maneuvers.language.reader.lexicon import phrases_of

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
NUMBER_WORDS: dict[str, float] = {
    **{name: number for number, name in enumerate(f"{_ONES} sixteen seventeen eighteen nineteen".split())},
    **{name: 10 * number for number, name in enumerate(_TENS.split(), 2)},
    "half": 0.5,
}
VAGUE_COUNTS = {
    **dict.fromkeys(("multiple", "several", "few", "couple", "pair"), 2),
    **dict.fromkeys(("many", "lots", "numerous", "loads"), 4),
}
_ROUGHLY = 0.15
_DIGITS = re.compile(r"-?[\d.,]*\d")


class Quantity(NamedTuple):
    """The least and the greatest value in meters and seconds, as typed. A count has no `dimension`."""

    low: float | None = None
    high: float | None = None
    dimension: str = ""  # length, speed, acceleration or time
    how: str = ""  # the key of its comparison in the lexicon; empty for a bare number
    value: float = 0.0

    def bounds(self, bare: str = "about") -> tuple[float | None, float | None]:
        """Return both ends. A bare number stands for those within 15% of it, or is the `min` or the `max`."""
        how = self.how.partition(" ")[0] or bare
        if self.low is not None or self.high is not None:
            return self.low, self.high
        low, high = sorted(self.value * (1 + sign * _ROUGHLY * (how == "about")) for sign in (-1, 1))
        return None if how == "max" else round(low, 3), None if how == "min" else round(high, 3)


def read_quantity(words: Sequence[str], at: int) -> tuple[Quantity, int] | None:
    """Return the quantity that begins at a place, and where it ends."""
    if words[at] in VAGUE_COUNTS:
        return Quantity(VAGUE_COUNTS[words[at]], None), at + 1 + (words[at + 1 : at + 2] == ["of"])
    comparison = phrases_of("comparison").match(words, at)
    how, start = comparison.meaning.value if comparison else "", at
    if not (number := _number(words, comparison.end if comparison else at)):
        return None
    first, at = number
    is_open = words[at : at + 1] == ["+"]
    dimension, size, at = _unit(words, at + is_open)
    if words[at : at + 1] in (["-"], ["to"], ["and" if how == "between" else "or"]) and (
        last := _number(words, at + 1)
    ):
        last_dimension, last_size, end = _unit(words, last[1])
        if dimension in ("", last_dimension) and (last_dimension or words[start] != "from"):
            low, high = sorted((first * (size if dimension else last_size), last[0] * last_size))
            return Quantity(round(low, 3), round(high, 3), last_dimension, "between"), end
    if how == "between":
        return None
    if bound := phrases_of("bound").match(words, at):
        how, at = bound.meaning.value, bound.end
    return Quantity(None, None, dimension, "min" if is_open else how, first * size), at


def _unit(words: Sequence[str], at: int) -> tuple[str, float, int]:
    unit = phrases_of("unit").match(words, at)
    dimension, size = unit.meaning.value.split() if unit else ("", "1")
    return dimension, float(size), unit.end if unit else at


def _number(words: Sequence[str], at: int) -> tuple[float, int] | None:
    first, second, *_ = *words[at : at + 2], "", ""
    if _DIGITS.fullmatch(first):
        is_grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", first)
        digits = first.replace(",", "" if is_grouped else ".")
        return (float(digits), at + 1) if digits.count(".") < 2 and len(digits) < 20 else None
    if first in ("a", "an"):
        if second in ("hundred", "half"):
            return _number(words, at + 1)
        return (
            (1, at + 1) if second in ("second", "minute", "meter", "metre", "hour", "foot", "yard") else None
        )
    if first not in NUMBER_WORDS:
        return None
    value, at = NUMBER_WORDS[first], at + 1
    if second == "hundred" or (value >= 20 and 0 < NUMBER_WORDS.get(second, 0) < 10):
        return value * 100 if second == "hundred" else value + NUMBER_WORDS[second], at + 1
    if list(words[at : at + 3]) == ["and", "a", "half"]:
        return value + 0.5, at + 3
    return value, at + (first == "half" and second in ("a", "an"))
