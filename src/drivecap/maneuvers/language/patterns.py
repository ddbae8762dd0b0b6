"""The regular expressions that recognize each declared kind in text."""

import re
from collections.abc import Mapping
from functools import lru_cache

from drivecap.maneuvers import BUILT_IN, ROADSIDE, Kind
from drivecap.maneuvers.wording import ACTOR, SIDE, fill, predicate

_TOKEN = re.compile(rf"{re.escape(ACTOR)}|{re.escape(SIDE)}|[\[\]]|[^\W_]+")
_GAP = r"[\W_]*"
# The empty group marks where the words about the actor begin.
_ACTOR_MARK = "(?P<actor>)"
_ACTOR_WORDS = r"(?:\W+\w+){0,6}?"


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


def _synonyms_cover_wording(kind: Kind) -> bool:
    sentence = fill(kind.wording, "a cyclist", "left")
    return any(_compile(synonym.pattern).search(sentence) for synonym in kind.synonyms)


_DECLARED = dict.fromkeys(synonym for kind in BUILT_IN.values() for synonym in kind.synonyms)
SYNONYMS = [(_compile(synonym.pattern), synonym) for synonym in sorted(_DECLARED, key=lambda one: one.rank)]
# The kinds that each vague name can stand for.
LOOSE_KINDS = {
    loose: {kind.name for kind in BUILT_IN.values() if kind.loosely == loose}
    for loose in {kind.loosely for kind in BUILT_IN.values()} - {""}
}
_LITERAL_KINDS = {name: kind for name, kind in BUILT_IN.items() if not _synonyms_cover_wording(kind)}


def kind_named(name: str, wording: str = "") -> Kind:
    """Return the declaration of a kind. A wording makes it a user's kind, even under a built-in name."""
    return (not wording and (BUILT_IN.get(name) or ROADSIDE.get(name))) or Kind(name, wording=wording)


def literal_kinds(user_wordings: Mapping[str, str]) -> dict[str, Kind]:
    """Return the kinds that are recognized by their name and their wording, since no synonym covers that."""
    users = {
        name: kind_named(name, wording)
        for name, wording in user_wordings.items()
        if wording or name not in BUILT_IN
    }
    return _LITERAL_KINDS | users


@lru_cache(maxsize=1024)
def name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern for a kind's name, with spaces, hyphens or underscores between its words."""
    words = "[ _-]".join(map(re.escape, re.split("[ _-]", name)))
    return re.compile(rf"\b{words}\b", re.IGNORECASE)


@lru_cache(maxsize=1024)
def wording_pattern(wording: str) -> re.Pattern[str]:
    """Return a pattern for a wording without its subject, with any actor, side and tense.

    The groups `actor` and `side` exist where the wording has those placeholders after its subject.
    """
    tokens = _TOKEN.findall(predicate(wording))
    parts = []
    for index, token in enumerate(tokens):
        if token in ("[", "]"):
            parts.append("(?:" if token == "[" else ")?")
        elif token == ACTOR:
            is_inside = 0 < index < len(tokens) - 1
            parts.append(_ACTOR_MARK + (_ACTOR_WORDS if is_inside else ""))
        else:
            word = "(?:(?P<side>left|right)|side)" if token == SIDE else _word(token, is_verb=index == 0)
            parts.append(rf"{_GAP}\b{word}\b")
    return re.compile(rf"\b(?=\w){''.join(parts)}", re.IGNORECASE)


def _word(word: str, is_verb: bool) -> str:
    stem = re.fullmatch(r"(\w{3,}?)e?s", word) if is_verb else None
    return rf"{re.escape(stem[1])}(?:e?s|e|ed|ing)?" if stem else re.escape(word)
