"""A parser that asks a language model to fill in the typed form, for wording that the grammar lacks."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import SecretStr

from drivecap.errors import InputError
from drivecap.maneuvers import KINDS, ROADSIDE
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.things import THINGS
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Request, load_vlm
from drivecap.searching.parser.limits import split_limits
from drivecap.searching.parser.llm_numbers import check_numbers
from drivecap.searching.parser.parse import MAX_QUERY_CHARACTERS, Reading, parse_form, parse_text
from drivecap.searching.query import form

_log = logging.getLogger(__name__)

_EXAMPLES = (
    "a truck cuts out to the left closer than 23 m then hard braking",
    "a stopped car with no pedestrian ahead under a rainbow",
    "at least 7 cyclists in a bike lane",
)
# These share no term with those, so a term that a model gives after both is not a copy.
_OTHER_EXAMPLES = (
    "a bus cuts in from the right closer than 27 m",
    "a parked trailer in fog",
    "at least 9 cones in a junction",
)
_MOST_TOKENS = 1200


class ModelReading(Reading):
    """A reading by a language model. No check can prove one right, so results say where it came from."""


def reader(settings: VlmSettings | None, api_key: SecretStr | None) -> Callable[[str, Vocabulary], Reading]:
    """Return the grammar, or with an endpoint a reader that asks it wherever the grammar falls short."""
    if settings is None:
        return parse_text
    if not settings.endpoint.url:
        raise InputError("search.reader must name a model that has an endpoint.")
    model = cache(lambda: load_vlm(settings, api_key))

    def ask(text: str, vocabulary: Vocabulary, examples: Sequence[str]) -> ModelReading:
        return _parsed("".join(model().stream(_request(text, vocabulary, examples))), text, vocabulary)

    def read(text: str, vocabulary: Vocabulary) -> Reading:
        if len(text) > MAX_QUERY_CHARACTERS:
            return parse_text(text, vocabulary)
        # A model does not know today's date, so the grammar alone reads times and places.
        split = split_limits(text)
        reading = read_rest(split.rest if split.rest == text else " ".join(split.rest.split()), vocabulary)
        query = reading.query.unlimited.limited_to(split.limits.when, split.limits.area)
        return replace(reading, query=query, text=text)

    def read_rest(text: str, vocabulary: Vocabulary) -> Reading:
        try:
            reading = parse_text(text, vocabulary)
            if not text.strip() or (reading.query.find and not reading.not_understood):
                return reading
        except InputError:
            reading = Reading(form.Query(), text)
        try:
            answer = ask(text, vocabulary, _EXAMPLES)
            _check(answer, reading, vocabulary)
            shown = _terms(*(parse_text(example).query for example in _EXAMPLES))
            doubtful = (_terms(answer.query) & shown) - _terms(reading.query)
            if doubtful and (copied := doubtful - _terms(ask(text, vocabulary, _OTHER_EXAMPLES).query)):
                raise InputError(f"it copies '{min(copied)}' from an example.")
        except InputError as error:
            _log.warning("The model's reading is not used: %s", error.message)
            return parse_text(text, vocabulary)
        _log.info("The query was read by %s.", settings.model)
        return answer

    return read


def _request(text: str, vocabulary: Vocabulary, examples: Sequence[str] = _EXAMPLES) -> Request:
    # In JSON Schema, the form alone would overflow a context of 4,096 tokens.
    schema = form.Query.model_json_schema()
    for name in ("when", "area"):
        del schema["properties"][name], schema["$defs"][name.capitalize()]
    parts = {"Query": schema, **schema["$defs"]}
    condition = " | ".join(name for name, part in parts.items() if "type" in part["properties"])
    instructions = [
        "Turn each search for moments in driving video into JSON with the keys query and not_understood. "
        "Answer with that JSON alone. Use meters and seconds, and no number that the search does not give. "
        "Put what only a picture shows into appearance, in English. Copy into not_understood any words that "
        "the query does not express. The query is a Query, and fields with ? may be left out.",
        *(f"{name} {_type(part)}: {' '.join(part['description'].split())}" for name, part in parts.items()),
        f"Condition: {condition}",
        f"Things: {', '.join(THINGS)}. Kinds of event: {', '.join(_kinds(vocabulary))}.\n",
    ]
    # Shown as earlier turns: within the instructions, a small model continues them in prose.
    earlier = tuple(
        (example, json.dumps({"query": parse_text(example).query.as_json(), "not_understood": []}))
        for example in examples
    )
    return Request("\n".join(instructions), (), text, _MOST_TOKENS, earlier=earlier)


def _type(schema: dict[str, Any]) -> str:
    """Write a part of the form's JSON schema in short."""
    if "properties" in schema:
        required = {"type", *schema.get("required", ())}
        fields = schema["properties"].items()
        return (
            "{" + ", ".join(f"{n}{'' if n in required else '?'}: {_type(each)}" for n, each in fields) + "}"
        )
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "discriminator" in schema:
        return "Condition"
    if "anyOf" in schema:
        return "|".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "const" in schema or "enum" in schema:
        return "|".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "items" in schema:
        return f"[{_type(schema['items'])}]"
    if "propertyNames" in schema:
        return f"{{{_type(schema['propertyNames'])}: {_type(schema['additionalProperties'])}}}"
    return schema["type"]


def _kinds(vocabulary: Vocabulary) -> list[str]:
    return list(dict.fromkeys([*KINDS, *ROADSIDE, *vocabulary.wordings]))


def _parsed(answer: str, text: str, vocabulary: Vocabulary) -> ModelReading:
    try:
        values, _ = json.JSONDecoder().raw_decode(answer, answer.index("{"))
        unknown = values.get("not_understood") or ()
        unknown = (unknown,) if isinstance(unknown, str) else tuple(map(str, unknown))
    except (ValueError, TypeError, RecursionError):
        raise InputError("it is not the JSON that was asked for.") from None
    return ModelReading(parse_form(values.get("query")).query, text, unknown, wordings=vocabulary.wordings)


def _check(answer: Reading, by_grammar: Reading, vocabulary: Vocabulary) -> None:
    """Refuse a valid form that the text does not bear out."""
    query, text = answer.query, answer.text.casefold()
    if query == form.Query() or _named(query, "kinds") - set(_kinds(vocabulary)):
        raise InputError("it is empty, or names a kind of event that there is not.")
    if query != by_grammar.query and any(query == parse_text(example).query for example in _EXAMPLES):
        raise InputError("it copies an example.")
    if strange := [words for words in answer.not_understood if words.casefold() not in text]:
        raise InputError(f"it speaks of {strange[0]!r}, which the query does not say.")
    for field in ("kinds", "side", "direction", "categories"):
        # The model may narrow what the grammar read, as from any vehicle to a truck.
        known = [names for each in by_grammar.query.conditions() if (names := _names(each, field))]
        if any(names.isdisjoint(_named(query, field)) for names in known):
            raise InputError("it leaves out an event, a side or a road user that the query names.")
    check_numbers(answer, by_grammar.query)


def _terms(*queries: form.Query) -> set[str]:
    """Return what queries speak of, however they are built."""
    fields = ("any_of", "kinds", "side", "place", "name", "links")
    named = {name for query in queries for field in fields for name in _named(query, field)}
    pictured = {word for query in queries for word in query.appearance.casefold().split()}
    return (named | pictured) - {"ego", "scene"}


def _names(condition: form.Condition, field: str) -> set[str]:
    names = getattr(condition, field, None) or ()
    return {names} if isinstance(names, str) else set(names)


def _named(query: form.Query, field: str) -> set[str]:
    return {name for each in query.conditions() for name in _names(each, field)}
