"""This module reads a typed query, to find the event that it names and the words that carry meaning."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from drivecap.language.actors import ALLOWED_GROUPS, ANY, COLORS, EGO, find_actors
from drivecap.language.mentions import find_mentions
from drivecap.language.patterns import LOOSE_KINDS, kind_named, literal_kinds
from drivecap.maneuvers import BUILT_IN, EGO_KINDS, ROADSIDE
from drivecap.maneuvers.rules.words import OTHERS_TURN
from drivecap.maneuvers.wording import ACTOR

_FILLER = frozenset(
    [
        "a",
        "an",
        "the",
        "of",
        "in",
        "on",
        "at",
        "to",
        "from",
        "by",
        "with",
        "and",
        "or",
        "is",
        "are",
        "was",
        "that",
        "who",
        "it",
        "its",
        "s",
        "as",
        "for",
        "into",
        "out",
        "off",
        "then",
        "there",
        "where",
        "when",
        "while",
        "some",
        "another",
        "other",
        "any",
        "find",
        "show",
        "me",
        "us",
        "our",
        "my",
        "we",
        "clip",
        "clips",
        "video",
        "moment",
    ]
)
# Words that say nothing of the scene which an event could lack.
_ABOUT_EVENTS = frozenset(
    [
        "ego",
        "lead",
        "leading",
        "vehicle",
        "vehicles",
        "lane",
        "lanes",
        "road",
        "street",
        "side",
        "hand",
        "left",
        "right",
        "ahead",
        "front",
        "behind",
        "path",
        "close",
        "closely",
        "sudden",
        "suddenly",
        "sharp",
        "sharply",
        "hard",
        "quickly",
        "slowly",
        "makes",
        "making",
        "comes",
        "event",
        "events",
    ]
) | set(COLORS)
# Searches are shorter than captions, and often have no verb.
_KEYWORDS = [
    (re.compile(rf"\b(?:{words})\b"), {name})
    for _, words, name in sorted(
        (kind.keywords.rank, kind.keywords.text, kind.name)
        for kind in (BUILT_IN | ROADSIDE).values()
        if kind.keywords
    )
]


@dataclass(frozen=True)
class NamedEvent:
    """The event that a query asks for. Vague words can fit several kinds."""

    kinds: frozenset[str]
    side: str
    nouns: frozenset[str]  # that the actor's category may have; empty for any
    coverage: float  # the share of the query's words that the event accounts for
    turn_side: str = ""  # the way that another road user turns, as that one sees it


def content_words(text: str) -> list[str]:
    """Return the query's distinct words in lower case, without those that carry no meaning."""
    return [word for word in dict.fromkeys(re.findall(r"[^\W_]+", text.lower())) if word not in _FILLER]


def named_event(text: str, user_wordings: Mapping[str, str] = {}) -> NamedEvent | None:
    """Return the event that a query asks for, or None if it names none or denies it.

    `user_wordings` gives users' kinds, which are recognized by their names and their wordings.
    """
    text = " ".join(re.findall(r"(?:[^\W_]|['-])+", text.lower()))
    literal = literal_kinds(user_wordings)
    side = ""
    keyword = next(((m.span(), kinds) for pattern, kinds in _KEYWORDS if (m := pattern.search(text))), None)
    mention = next(iter(find_mentions(f"{text}.", user_wordings)), None)
    if mention and mention.negated:
        return None
    if keyword and not (mention and mention.kind in literal):
        span, kinds = keyword
    elif mention:
        span, kinds = mention.span, LOOSE_KINDS.get(mention.kind, {mention.kind})
        kinds = kinds | {"vehicle_turn"} if mention.kind == OTHERS_TURN else kinds
    else:
        return None
    if mention and mention.kind in kinds:
        side = mention.side
    if (
        not side
        and len(sides := set(re.findall(r"\b(?:left|right)\b(?! (?:in front|ahead|behind))", text))) == 1
    ):
        # Where another car goes does not tell whether it comes into our lane or leaves it.
        side = sides.pop() if len(kinds) == 1 else ""
    comes_from = all(kind_named(name, user_wordings.get(name, "")).comes_from for name in kinds)
    if comes_from and (comes := re.search(r"\bfrom (?:the )?(left|right)\b", text)):
        side = comes[1]
    actors = [actor for actor in find_actors(text) if actor.group != EGO]
    has_actor = not kinds <= EGO_KINDS or any(ACTOR in user_wordings.get(name, "") for name in kinds)
    group = actors[0].group if actors and has_actor else ANY
    nouns = (
        {group} if group in ALLOWED_GROUPS else {n for n, groups in ALLOWED_GROUPS.items() if group in groups}
    )
    rest = content_words(f"{text[: span[0]]} {text[span[1] :]}")
    left_over = [word for word in rest if word not in _ABOUT_EVENTS and not find_actors(word)]
    # Two other road users act on each other, which is no event of the ego's.
    coverage = max(0.0, 1 - (len(left_over) + len(actors[1:])) / max(1, len(content_words(text))))
    return NamedEvent(
        frozenset(kinds),
        side,
        frozenset(() if group == ANY else nouns),
        coverage,
        mention.side if mention else "",
    )
