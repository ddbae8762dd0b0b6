"""Options that several commands share."""

import re
from typing import Any

import yaml

from drivecap.errors import InputError

# A comma ends a pair only outside a quoted value and before a key; others belong to a value, such as a list.
_PAIR = re.compile(r"""(?:=\s*"(?:\\.|[^"\\])*"|=\s*'[^']*'|(?!,\s*[\w.-]+\s*=).)+""", re.DOTALL)


def parse_params(text: str | None) -> dict[str, Any]:
    """`a.b=1,c=[x,y]` as a nested dict, with values read as YAML, like Kedro's --params."""
    params: dict[str, Any] = {}
    for pair in filter(str.strip, _PAIR.findall((text or "").strip().rstrip(","))):
        name, equals, value = (part.strip() for part in pair.partition("="))
        *groups, key = name.split(".")
        if not (equals and key and all(groups)):
            raise InputError(f"'{pair.strip()}' in --params must be name=value, as in detection.range_m=30.")
        place = params
        for group in groups:
            place = place.setdefault(group, {})
            if not isinstance(place, dict):
                raise InputError(f"--params gives '{group}' both a value and parameters of its own.")
        place[key] = _value(name, value)
    return params


def verbatim(path: object) -> str:
    """Kedro would read ${...} in a file's name as a reference to a setting."""
    return str(path).replace("${", r"\${")


def _value(name: str, text: str) -> Any:
    # YAML would read an id such as 0042 as octal, and 12:30 as a number in base 60.
    if re.fullmatch(r"0\d+|\d+(:\d+)+|\d+(_\d+)+|\d{4}-\d\d-\d\d", text):
        return text
    if re.fullmatch(r"[-+]?\d+(\.\d*)?[eE][-+]?\d{1,2}", text):
        return float(text)
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"The value of '{name}' in --params cannot be read: {text}") from error
