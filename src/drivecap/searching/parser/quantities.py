"""The grammar of numbers with their units and comparisons, such as "closer than 60 ft"."""

from typing import NamedTuple

from drivecap.errors import InputError
from drivecap.searching.parser.scanner import NUMBER_WORDS, Scanner
from drivecap.searching.query.form import Range

LENGTH, SPEED, ACCELERATION, TIME = "length", "speed", "acceleration", "time"

_METERS = r"(?:met(?:er|re)s?|m)"
_PER = r"(?: ?/ ?| per | an? )"
_SECONDS = r"(?:seconds?|secs?|s)"
_UNITS = [
    (rf"{_METERS}{_PER}{_SECONDS}(?:\^?2|\u00b2| squared|{_PER}{_SECONDS})|mps2", (ACCELERATION, 1.0)),
    ("g", (ACCELERATION, 9.81)),
    (rf"{_METERS}{_PER}{_SECONDS}|mps", (SPEED, 1.0)),
    (rf"(?:kilomet(?:er|re)s?|km){_PER}(?:hour|hr|h)|kmh|kph|kmph", (SPEED, 1 / 3.6)),
    (rf"miles?{_PER}(?:hour|hr|h)|mph", (SPEED, 0.44704)),
    (_METERS, (LENGTH, 1.0)),
    ("feet|foot|ft", (LENGTH, 0.3048)),
    ("yards?|yds?", (LENGTH, 0.9144)),
    ("centimet(?:er|re)s?|cm", (LENGTH, 0.01)),
    ("kilomet(?:er|re)s?|km", (LENGTH, 1000.0)),
    (_SECONDS, (TIME, 1.0)),
    ("minutes?|mins?", (TIME, 60.0)),
    ("hours?", (TIME, 3600.0)),
]
_LESS = "(?:closer|nearer|less|fewer|shorter|slower|lower|smaller) than"
_MORE = "(?:farther|further|more|longer|faster|greater|higher|harder|larger) (?:away )?than"
# Each has the end that it bounds, and whether it leaves that very number out.
_COMPARISONS = [
    (f"{_LESS}|under|below|<", ("max", True)),
    (f"within|at most|up to|not? {_MORE}|<=|a maximum of", ("max", False)),
    (f"{_MORE}|over|above|beyond|exceeding|>", ("min", True)),
    (f"at least|not? {_LESS}|>=|a minimum of", ("min", False)),
    ("about|around|roughly|approximately|~", ("", False)),
    ("exactly|only|just", ("both", False)),
]
_AFTER = [
    (r"or (?:more|over|above|faster|longer|farther|further)|\+", "min"),
    ("or (?:less|fewer|under|below|slower|closer)", "max"),
]
_NUMBER = r"\d{1,3}(?:,\d{3})+(?![\d,])|\d{1,9}(?:[.,]\d{1,9})?"
_TENS = "|".join(name for name, number in NUMBER_WORDS.items() if 20 <= number < 100)
_ROUGHLY = 0.15


class Quantity(NamedTuple):
    """A range in meters and seconds. One that was typed as a bare number has a `value`."""

    dimension: str
    bounds: Range
    value: float | None = None


def read_quantity(scanner: Scanner) -> Quantity | None:
    """Take a number with a unit, or a range of them. A bare one stands for those within 15% of it."""
    start = scanner.mark()
    comparison = scanner.choose(_COMPARISONS)
    scanner.take("between|from")
    if (first := _number(scanner)) is not None:
        unit = scanner.choose(_UNITS)
        after_first = scanner.mark()
        second = _number(scanner) if scanner.take("-|to|and") else None
        if second is not None and (last_unit := scanner.choose(_UNITS)):
            dimension, factor = last_unit[1]
            low, high = first * (unit[1][1] if unit else factor), second * factor
            if low > high:
                raise InputError(f"In '{scanner.typed_since(start.at)}', put the smaller number first.")
            return Quantity(dimension, Range(min=round(low, 3), max=round(high, 3)))
        scanner.back_to(after_first)
        if unit:
            dimension, factor = unit[1]
            value = round(first * factor, 3)
            after = scanner.choose(_AFTER)
            end = after[1] if after else comparison[1][0] if comparison else ""
            if end in ("min", "max"):
                return Quantity(dimension, Range(**{end: value}))
            return Quantity(
                dimension,
                Range(min=round(value * (1 - _ROUGHLY), 3), max=round(value * (1 + _ROUGHLY), 3)),
                value,
            )
    scanner.back_to(start)
    return None


def read_count(scanner: Scanner) -> Range | None:
    """Take how many road users are meant. A bare number means that many or more."""
    start = scanner.mark()
    if scanner.take("no(?! (?:more|fewer|less) than)|zero|not (?:a single|any|one|an?)"):
        return Range(max=0)
    if vague := scanner.choose(
        [("multiple|several|a few|a couple of|a pair of|both", 2), ("many|lots of|a lot of|numerous", 4)]
    ):
        return Range(min=vague[1])
    comparison = scanner.choose(_COMPARISONS)
    scanner.take("between")
    number = _number(scanner)
    if number is None or number % 1 or any(scanner.peek(pattern) for pattern, _ in _UNITS):
        scanner.back_to(start)
        return None
    after_first = scanner.mark()
    if scanner.take("-|to|and|or") and (last := _number(scanner)) is not None and last >= number:
        return Range(min=number, max=last)
    scanner.back_to(after_first)
    end, is_strict = comparison[1] if comparison else ("min", False)
    if after := scanner.choose(_AFTER):
        end = after[1]
    if end == "max":
        return Range(max=number - is_strict)
    return Range(min=number + is_strict, max=number if end == "both" else None)


def _number(scanner: Scanner) -> float | None:
    # A unit may follow a digit with no space.
    digits = scanner.peek(rf"({_NUMBER})\S*")
    if digits:
        scanner.at = digits.end(1)
        is_grouped = (
            len(digits[1].rpartition(",")[2]) == 3 and "," in digits[1] and not digits[1].startswith("0")
        )
        return float(digits[1].replace(",", "" if is_grouped else "."))
    if scanner.take("half an?(?= (?:second|minute|met|hour))"):
        return 0.5
    if scanner.take("an?(?= (?:second|minute|met(?:er|re)|hour)\\b(?! (?:car|vehicle|truck|bus)))"):
        return 1.0
    if words := scanner.take(
        rf"({_TENS})(?:-| )(one|two|three|four|five|six|seven|eight|nine)|(?:an? "
        rf"|one )?({'|'.join(NUMBER_WORDS)})"
    ):
        return float(sum(NUMBER_WORDS[word] for word in words.groups() if word))
    return None
