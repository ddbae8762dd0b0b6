"""The column that each of a table's headers means, and the unit that the header states.

A column's proper name ends in its unit, as `x_m` does. A header is a name for the column, followed by any
unit of the same quantity or by none: `x`, `X (ft)` and `pos_x_mm` all mean `x_m`.
"""

import logging
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from drivecap.errors import InputError

_log = logging.getLogger(__name__)

# Each column's name, and the other names that mean the same, best first.
Columns = Mapping[str, Sequence[str]]


def _spelled(sizes: Mapping[str, float]) -> dict[str, float]:
    return {spelling: size for spellings, size in sizes.items() for spelling in spellings.split()}


def _meters(prefix: str) -> str:
    return " ".join(prefix + word for word in ("meter", "meters", "metre", "metres"))


def _seconds(prefix: str) -> str:
    return " ".join(prefix + word for word in ("sec", "secs", "second", "seconds"))


_RADIANS = _spelled(
    {
        "rad rads radian radians": 1.0,
        "deg degs degree degrees dd decimaldegrees": math.pi / 180,
        "mrad milliradians": 1e-3,
        "gon gradians": math.pi / 200,
        "cdeg centidegrees": math.pi / 18_000,
        "dege7 e7": math.pi / 180e7,
        "semicircles": math.pi / 2**31,
    }
)
# For the unit in which a proper name ends: the size of each unit of that quantity, by its spelling.
_UNITS = {
    "m": _spelled(
        {
            f"m {_meters('')}": 1.0,
            f"mm {_meters('milli')}": 1e-3,
            f"cm {_meters('centi')}": 1e-2,
            f"dm {_meters('deci')}": 0.1,
            f"km {_meters('kilo')}": 1e3,
            "ft foot feet": 0.3048,
            "in inch inches": 0.0254,
            "yd yds yard yards": 0.9144,
            "mi mile miles": 1609.344,
        }
    ),
    "s": _spelled(
        {
            f"s {_seconds('')}": 1.0,
            f"ms msec millis {_seconds('milli')}": 1e-3,
            f"us usec micros {_seconds('micro')}": 1e-6,
            f"ns nsec nanos {_seconds('nano')}": 1e-9,
            "min mins minute minutes": 60.0,
            "h hr hrs hour hours": 3600.0,
            "d day days": 86_400.0,
        }
    ),
    "rad": _RADIANS,
    "deg": {spelling: size / _RADIANS["deg"] for spelling, size in _RADIANS.items()},
    "mps": _spelled(
        {
            "mps ms ms1 msec meterspersecond metrespersecond": 1.0,
            "kmh kph kmph kmhr kmh1": 1 / 3.6,
            "mph mih": 0.44704,
            "fts ftps fps": 0.3048,
            "cms": 1e-2,
            "mms": 1e-3,
            "kn kt kts knot knots": 1852 / 3600,
        }
    ),
    "px": _spelled({"px pix pixel pixels": 1.0}),
}
_EXAMPLES = {
    "m": "m, cm, mm or ft",
    "s": "s, ms, us, ns or min",
    "rad": "rad or deg",
    "deg": "deg or rad",
    "mps": "m/s, km/h or mph",
    "px": "px",
}
_SYMBOLS = str.maketrans(
    dict.fromkeys("°º˚", " deg ")
    | dict.fromkeys("µμ", "u")
    | dict.fromkeys("'\N{PRIME}\N{DOUBLE PRIME}", " prime ")
    | {"%": " percent "}
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+")
# These words say where values count from, or how they are written, and leave their unit as it is.
_REMARK = re.compile(r"(since|from|above).*|utc|gmt|local|iso(8601)?|unix|epoch|utm|wgs84|msl|^h*mmss.*")
# After a column's name, these words begin the name of another quantity.
_OTHER_QUANTITY = re.compile(
    r"rate|vel|speed|acc|std|sigma|var|cov|err|conf|score|valid|source|offset|to|of|zone|id|type|lane"
)


def name_key(name: str) -> str:
    """Return a name without case, spaces and punctuation, so that `Time (s)` matches `time_s`."""
    return snake_case(name).replace("_", "")


def snake_case(name: str) -> str:
    """Return a name in lowercase, with underscores in place of spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def unit_of(column: str) -> str:
    """Return the unit in which a column's proper name ends, or "" if it has none."""
    stem, _, unit = column.rpartition("_")
    return unit if stem and unit in _UNITS else ""


@dataclass(frozen=True)
class Header:
    """The place of a column in a table, and what its header states."""

    position: int
    text: str
    scale: float | None = None  # turns values into the proper name's unit; None if the header states no unit


def find_columns(headers: Sequence[str], columns: Columns) -> dict[str, Header]:
    """Return the header of each of the `columns` that a table has.

    Where several would do, the better name wins, and then a stated unit. For a time or an angle, the first
    two names are equally good.
    """
    found = {}
    for column, aliases in columns.items():
        if ranked := list(_candidates(headers, column, aliases)):
            found[column] = min(ranked, key=lambda pair: pair[0])[1]
    return found


def check_headers(path: Path, headers: Sequence[str], columns: Columns) -> None:
    """Refuse a repeated header or a unit that is not known, and warn of what may be such a unit."""
    found = find_columns(headers, columns)
    spellings = ["".join(_words(header)) for header in headers]
    for column, header in found.items():
        if spellings.count(spellings[header.position]) > 1:
            raise InputError(f"{path.name} has two columns named {column}; remove one")
    unused = [text for text in headers if not find_columns([text], columns)]
    for column, aliases in columns.items():
        if column in found or not (unit := unit_of(column)):
            continue
        for text in unused:
            rests = [rest for stem in _stems(column, aliases) if (rest := _after(stem, text))]
            if not rests or _OTHER_QUANTITY.match(rests[0][0]):
                continue
            words = min(rests, key=len)
            cause = f"{' '.join(words)!r} is not a unit that it can have; use {_EXAMPLES[unit]}"
            if name_key(re.split(r"[(\[{°%]", _normalized(text))[0]) in _stems(column, aliases):
                raise InputError(f"{path.name} has a column {text[:60]!r}, and {cause}")
            # Without brackets, the last word may just as well name something else.
            _log.warning("%s: the column %r is left out, since %s.", path, text[:60], cause)


def with_units_row(path: Path, headers: Sequence[str], row: Sequence[str], columns: Columns) -> list[str]:
    """Return the headers with the units that the row under them states, or [] if it is not such a row."""
    stated = {
        header.position: (header, _UNITS[unit].get("".join(_words(row[header.position]))))
        for column, header in find_columns(headers, columns).items()
        if (unit := unit_of(column)) and _words(row[header.position])
    }
    if not any(scale for _, scale in stated.values()) or any(re.match(r"\W*\d", cell) for cell in row):
        return []
    completed = list(headers)
    for position, (header, scale) in stated.items():
        if header.scale is None:
            completed[position] = f"{header.text} ({row[position].strip()})"
        elif header.scale != scale:
            raise InputError(
                f"{path.name} gives {header.text} the other unit {row[position][:20]!r} below it"
            )
    return completed


def _candidates(
    headers: Sequence[str], column: str, aliases: Sequence[str]
) -> Iterator[tuple[tuple[float, ...], Header]]:
    """Yield each header that can mean this column, with a rank that is lower for a better one."""
    unit = unit_of(column)
    for order, stem in enumerate(_stems(column, aliases)):
        for position, text in enumerate(headers):
            rest = _after(stem, text)
            if rest is None or (rest and not unit):
                continue
            spelling = "".join(rest)
            if spelling not in _UNITS.get(unit, ()):
                spelling = _REMARK.sub("", spelling)
            sizes = _UNITS.get(unit, {})
            scale = sizes.get(spelling) or sizes.get(spelling.removeprefix("in"))
            if spelling and not scale:
                continue
            is_leading = order < 2 and unit in ("s", "rad")
            # Of two clocks or two angles, the one in the finer unit is the less likely to be rounded.
            fineness = scale if scale and is_leading else scale != 1
            rank = (
                0 if is_leading else order,
                scale is None,
                fineness,
                order,
                "".join(rest) not in ("", unit),
            )
            yield rank, Header(position, text, scale)


def _stems(column: str, aliases: Sequence[str]) -> list[str]:
    """Return the keys of a column's names without their unit."""
    return [_stem(name, unit_of(column)) for name in (column, *aliases)]


@lru_cache(maxsize=1024)
def _stem(name: str, unit: str) -> str:
    return name_key(name.removesuffix(f"_{unit}") if unit else name)


def _after(stem: str, header: str) -> tuple[str, ...] | None:
    """Return the words that follow the name `stem` in a header, or None if it does not start with that."""
    words = _words(header)
    key = "".join(words)
    if not key.startswith(stem):
        return None
    for count in range(1, len(words) + 1):
        if "".join(words[:count]) == stem:
            return words[count:]
    # A unit may follow with no break, as in `timems`. After one letter, most would be chance, as in `th`.
    rest = key.removeprefix(stem)
    return (rest,) if rest in (("m",) if len(stem) < 2 else (*_UNITS, "ms", "us", "ns", "degrees")) else None


def _normalized(header: str) -> str:
    return unicodedata.normalize("NFKC", header.replace("º", "°"))


@lru_cache(maxsize=4096)
def _words(header: str) -> tuple[str, ...]:
    """Return a header's words in lowercase, with symbols for units spelled out."""
    return tuple(word.casefold() for word in _WORD.findall(_normalized(header[:200].translate(_SYMBOLS))))
