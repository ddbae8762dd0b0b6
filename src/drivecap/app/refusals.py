"""Plain words for what is wrong with a request, for the person who filled in the page."""

import re
from collections.abc import Mapping
from typing import Any

# Any other field is called by its own name, without its unit.
_FIELDS = {
    "min_distance_m": "lowest distance",
    "max_distance_m": "highest distance",
    "min_speed_mps": "lowest speed",
    "max_speed_mps": "highest speed",
    "from_s": "start time",
    "to_s": "end time",
    "start_s": "start time",
    "end_s": "end time",
    "within_m": "distance to the place",
    "within_s": "time until the next step",
    "min": "lowest value",
    "max": "highest value",
    "k": "number of results",
    "collection": "collection's name",
    "text": "search text",
    "like": "example",
    "unlike": "wrong example",
    "concept": "concept's name",
    "kinds": "choice of events",
    "categories": "choice of road users",
    "any_of": "choice of road users",
    "sources": "choice of sources",
    "filters": "choice of filters",
    "images": "choice of images",
    "points": "list of points",
    "source_id": "source",
    "vlm": "model",
}
# These are by the type of Pydantic's error, and are filled in from its context.
_FAULTS = {
    "missing": "is missing",
    "greater_than": "must be more than {gt:,.10g}",
    "greater_than_equal": "must be at least {ge:,.10g}",
    "less_than": "must be less than {lt:,.10g}",
    "less_than_equal": "must be at most {le:,.10g}",
    "literal_error": "must be {expected}",
    "string_too_long": "may have {max_length:,} characters at most",
    "too_long": "may hold {max_length:,} at most",
    "string_type": "must be text",
    **dict.fromkeys(("string_too_short", "too_short"), "cannot be empty"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "must be a list"),
}


def in_plain_words(error: Mapping[str, Any]) -> str:
    """Return one sentence for one of Pydantic's errors."""
    keys = [part for part in error["loc"][1:] if isinstance(part, str)] or ["request"]
    reason = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "extra_forbidden":
        return f"There is no {'filter' if 'filters' in keys[:-1] else 'field'} '{keys[-1]}'."
    if error["type"] == "value_error":
        return f"{reason[0].upper()}{reason[1:]}."
    name = _FIELDS.get(keys[-1]) or re.sub(r"_(?:s|m|mps|id)$", "", keys[-1]).replace("_", " ")
    if fault := _FAULTS.get(error["type"]):
        return f"The {name} {fault.format(**error.get('ctx', {}))}."
    return f"The {name} is not valid: {reason}."
