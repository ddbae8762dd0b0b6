"""The base of every job's settings: typed, frozen, and strict about names."""

import difflib
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from drivecap.errors import InputError


class Settings(BaseModel):
    """A group of parameters that cannot be changed once made, and that refuses names it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Validate `values`; a mistake becomes one sentence that names the parameter under `prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
        name = ".".join(str(part) for part in (prefix, *first["loc"]) if part != "")
        if first["type"] == "extra_forbidden":
            raise InputError(f"There is no parameter '{name}'{_suggestion(name, cls.names(prefix))}")
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        if isinstance(first["input"], Mapping):
            raise InputError(f"Parameters {name and f'{name!r} '}are not valid: {reason}.")
        raise InputError(f"Parameter '{name}' cannot be {first['input']!r}: {reason[0].lower()}{reason[1:]}.")

    @classmethod
    def names(cls, prefix: str = "") -> list[str]:
        """Return the dotted name of every parameter and group."""
        names = []
        for key, field in cls.model_fields.items():
            names.append(f"{prefix}.{key}" if prefix else key)
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                names += field.annotation.names(names[-1])
        return names


def _suggestion(name: str, known: list[str]) -> str:
    in_another_group = [other for other in known if other.split(".")[-1] == name.split(".")[-1]]
    close = in_another_group or difflib.get_close_matches(name, known, n=1)
    return f"; did you mean '{close[0]}'?" if close else "."
