"""The comparison of what a text says of road users with those who are known to be there."""

import re

from drivecap.maneuvers.language.facts import ClipFacts
from drivecap.maneuvers.language.mentions import Actor
from drivecap.scene.tracks import ROAD_USERS

_IS_EMPTY = re.compile(
    r"\b(?:empty|deserted) (?:\w+[ -]){0,2}(?:road|street|highway)|(?:road|street|highway) is (?:\w+ "
    r")?(?:empty|deserted)"
)


def colors_of(actor: Actor, facts: ClipFacts) -> list[str]:
    """Return the color, or nothing, of each known road user whom a text may mean."""
    known = [(user.category, user.color) for user in facts.road_users or () if user.category in ROAD_USERS]
    known += [(fact.category, fact.color) for fact in facts.events if fact.letter]
    return [color for category, color in known if actor.may_be(category)]


def is_wrong_about(actor: Actor, facts: ClipFacts) -> bool:
    """Tell whether a sentence names someone who is not there, or in a wrong color, or denies one who is."""
    if not actor.nouns or facts.road_users is None:
        return False
    colors = colors_of(actor, facts)
    if actor.is_denied:
        return bool(colors)
    # Models often call the ego "the car".
    return not (actor.is_bare or any(not (actor.color and color) or color == actor.color for color in colors))


def wrongly_says_empty(sentence: str, facts: ClipFacts) -> bool:
    """Tell whether a lower-case sentence calls the road empty, while someone is well in view."""
    return bool(_IS_EMPTY.search(sentence)) and any(user.prominence for user in facts.road_users or ())
