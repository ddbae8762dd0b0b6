"""A parser that asks a language model to fill in the typed form, for wording that the grammar lacks."""

import json
import logging
import re
from collections.abc import Callable
from functools import cache

from pydantic import SecretStr

from drivecap.errors import InputError
from drivecap.maneuvers import KINDS, ROADSIDE
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.things import THINGS
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Request, load_vlm
from drivecap.searching.parser.parse import MAX_QUERY_CHARACTERS, Reading, parse_form, parse_text
from drivecap.searching.query import form

_log = logging.getLogger(__name__)

_EXAMPLES = (
    "a truck cuts in from the left closer than 20 m then hard braking",
    "a stopped car with no pedestrian ahead at night",
    "at least 3 cyclists in a bike lane",
)
_MOST_TOKENS = 1200


def reader(settings: VlmSettings | None, api_key: SecretStr | None) -> Callable[[str, Vocabulary], Reading]:
    """Return the grammar, or with an endpoint a reader that asks it wherever the grammar falls short."""
    if settings is None:
        return parse_text
    if not settings.endpoint.url:
        raise InputError("search.reader must name a model that has an endpoint.")
    model = cache(lambda: load_vlm(settings, api_key))

    def read(text: str, vocabulary: Vocabulary) -> Reading:
        try:
            reading = parse_text(text, vocabulary)
            if not text.strip() or (reading.query.find and not reading.not_understood):
                return reading
        except InputError:
            if len(text) > MAX_QUERY_CHARACTERS:
                raise
        try:
            return _checked(
                "".join(model().stream(Request(_instructions(vocabulary), (), text, _MOST_TOKENS))),
                text,
                vocabulary,
            )
        except InputError as error:
            _log.warning("The model's reading is not used: %s", error.message)
            return parse_text(text, vocabulary)

    return read


def _instructions(vocabulary: Vocabulary) -> str:
    examples = (
        f"{text}\n{json.dumps({'query': parse_text(text).query.as_json(), 'not_understood': []})}"
        for text in _EXAMPLES
    )
    return "\n\n".join(
        [
            "Turn a search for moments in driving video into JSON with the keys query and "
            "not_understood. Answer "
            "with that JSON alone. Use meters and seconds. Put what only a picture shows into "
            "appearance, in English. "
            "List in not_understood any words that the query does not express.",
            f"The schema of query: {json.dumps(form.Query.model_json_schema())}",
            f"Things: {', '.join(THINGS)}. Kinds of event: {', '.join(_kinds(vocabulary))}.",
            *examples,
        ]
    )


def _kinds(vocabulary: Vocabulary) -> list[str]:
    return list(dict.fromkeys([*KINDS, *ROADSIDE, *vocabulary.wordings]))


def _checked(answer: str, text: str, vocabulary: Vocabulary) -> Reading:
    braces = re.search(r"\{.*\}", answer, re.DOTALL)
    try:
        values = json.loads(braces[0] if braces else "")
        unknown = tuple(str(words) for words in values.get("not_understood") or ())
    except (ValueError, TypeError, RecursionError):
        raise InputError("it is not the JSON that was asked for.") from None
    query = parse_form(values.get("query")).query
    asked = {kind for each in query.conditions() if isinstance(each, form.InEvent) for kind in each.kinds}
    if query == form.Query() or asked - set(_kinds(vocabulary)):
        raise InputError("it is empty, or names a kind of event that there is not.")
    return Reading(query, text, unknown)
