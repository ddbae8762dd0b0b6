"""The comparison of what a text says of road users with those who are known to be there."""

import re

from drivecap.maneuvers.language.actors import ALLOWED_GROUPS, EGO, Actor
from drivecap.maneuvers.language.facts import ClipFacts
from drivecap.maneuvers.language.sentences import noun
from drivecap.scene.tracks import ROAD_USERS

_DENIES = re.compile(
    r"\b(?:no|not any|n't any|without|free of|empty of|devoid of|clear of)\b(?:(?! but | and (?:the"
    r"|there|it) )[\w ,-])*$"
)
_IS_EMPTY = re.compile(
    r"\b(?:empty|deserted) (?:\w+[ -]){0,2}(?:road|street|highway)|(?:road|street|highway) is (?:\w+ "
    r")?(?:empty|deserted)"
)


def colors_of(group: str, facts: ClipFacts) -> list[str]:
    """Return the color, or nothing, of each known road user whom a text may call by a word of this group."""
    known = [(user.category, user.color) for user in facts.road_users or () if user.category in ROAD_USERS]
    known += [(fact.category, fact.color) for fact in facts.events if fact.letter]
    return [color for category, color in known if group in ALLOWED_GROUPS[noun(category)]]


def may_be_there(group: str, facts: ClipFacts) -> bool:
    """Tell whether someone of a group is there, or might be because the road users are unknown."""
    return group == EGO or facts.road_users is None or bool(colors_of(group, facts))


def is_denied(actor: Actor, sentence: str) -> bool:
    """Tell whether a lower-case sentence names a road user in order to say that there is none."""
    return bool(_DENIES.search(sentence[: actor.start]))


def is_wrong_about(actor: Actor, sentence: str, facts: ClipFacts) -> bool:
    """Tell whether a sentence names someone who is not there, or in a wrong color, or denies one who is."""
    if actor.group == EGO or facts.road_users is None:
        return False
    colors = colors_of(actor.group, facts)
    if is_denied(actor, sentence):
        return bool(colors)
    # Models often call the ego "the car".
    return not (actor.is_bare or any(not (actor.color and color) or color == actor.color for color in colors))


def wrongly_says_empty(sentence: str, facts: ClipFacts) -> bool:
    """Tell whether a lower-case sentence calls the road empty, while someone is well in view."""
    return bool(_IS_EMPTY.search(sentence)) and any(user.prominence for user in facts.road_users or ())
