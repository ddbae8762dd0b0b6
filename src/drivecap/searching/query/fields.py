"""The values in a typed query that a person can change, each with its name and its unit."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import BaseModel

from drivecap.searching.query.amounts import QUANTITIES, shortest_unit, shown_number
from drivecap.searching.query.form import Range

Keys = tuple[str | int, ...]

_ENDS = {"min": "at least", "max": "at most"}
_TEXTS = {"any_of": "road user", "like": "looks like", "appearance": "looks like"}
_NUMBERS = {"seconds": "duration_s", "within_m": "within_m", "within_s": "within_s"}


class Editable(BaseModel):
    """One value. A number is shown in a unit of `size` times the typed form's own."""

    path: Keys
    name: str
    value: str
    size: float | None = None
    choices: dict[str, str] = {}


def editables(query: Any, path: Keys, kinds: Mapping[str, str]) -> Iterator[Editable]:
    """Yield the values in the part of a query's JSON that lies at `path`. `kinds` has their plain names."""
    node = reduce(getitem, path, query)
    key = next(each for each in reversed(path) if isinstance(each, str))
    if isinstance(node, dict) and node.keys() & _ENDS.keys():
        bounds = Range(min=node.get("min"), max=node.get("max"))
        for end in (each for each in _ENDS if each in node):
            yield _number((*path, end), node.get("of", key), node[end], bounds, _ENDS[end])
    elif isinstance(node, dict | list):
        for inner in node if isinstance(node, dict) else range(len(node)):
            yield from editables(query, (*path, inner), kinds)
    elif key == "kinds":
        yield Editable(path=path, name="event", value=node, choices={node: node} | dict(kinds))
    elif key == "side":
        yield Editable(path=path, name=key, value=node, choices={"left": "left", "right": "right"})
    elif key in _TEXTS:
        yield Editable(path=path, name=_TEXTS[key], value=node)
    elif key in (*_NUMBERS, "rank"):
        yield _number(path, key, node, Range(max=node))


def _number(path: Keys, field: str, value: float, bounds: Range, end: str = "") -> Editable:
    field = _NUMBERS.get(field, field)
    unit, size = shortest_unit(bounds, field.rpartition("_")[2])
    words = QUANTITIES[field].partition(" ")[2] if field in QUANTITIES else field.partition("_")[0]
    name = " ".join(filter(None, [words, end, unit and f"({unit})"]))
    return Editable(path=path, name=name, value=shown_number(value, size), size=size)
