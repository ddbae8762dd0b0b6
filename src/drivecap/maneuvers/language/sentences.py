"""Facts in words, without a model."""

import math
from collections import Counter
from collections.abc import Sequence

from drivecap.counting import counted
from drivecap.maneuvers.language.facts import ClipFacts, Fact, RoadUser
from drivecap.maneuvers.language.reader.lexicon import kind_named
from drivecap.maneuvers.language.scenery import scenery_sentence
from drivecap.maneuvers.rules.incidents import INCIDENT
from drivecap.maneuvers.wording import EGO_CAR, fill
from drivecap.scene import EGO

_NOUNS = {
    "REGULAR_VEHICLE": "car",
    "VEHICULAR_TRAILER": "trailer",
    **dict.fromkeys(("TRUCK", "BOX_TRUCK", "TRUCK_CAB"), "truck"),
    **dict.fromkeys(("BUS", "SCHOOL_BUS", "ARTICULATED_BUS"), "bus"),
    **dict.fromkeys(("MOTORCYCLE", "MOTORCYCLIST"), "motorcycle"),
    **dict.fromkeys(("BICYCLE", "BICYCLIST", "WHEELED_RIDER"), "cyclist"),
    **dict.fromkeys(("PEDESTRIAN", "OFFICIAL_SIGNALER"), "pedestrian"),
}
_MOST_NAMED = 3
_SEVERAL = 3


def noun(category: str, otherwise: str = "vehicle") -> str:
    """Return the everyday word for a track's category, such as "truck" for BOX_TRUCK."""
    return _NOUNS.get(category, otherwise)


def listed(items: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def indefinite(words: str) -> str:
    """Put "a" or "an" before the words."""
    return f"an {words}" if words[0] in "aeiou" or words.startswith("SUV") else f"a {words}"


def plural(name: str) -> str:
    """Return the plural of a road user's noun."""
    return f"{name}es" if name.endswith("s") else f"{name}s"


def phrase(fact: Fact, actor: str) -> str:
    """Return the event as a clause about `actor`. A kind that has no wording is stated by its name."""
    kind = kind_named(fact.kind, fact.wording)
    if not kind.wording:
        side = f" on the {fact.side}" if fact.side else ""
        name = indefinite(fact.kind.replace("_", " "))
        return f"{actor if fact.letter else EGO_CAR} is involved in {name}{side}"
    if kind is INCIDENT and fact.track_id == EGO:
        return fill(kind.wording.partition(" with ")[0], actor, "")
    # A user's rule can report the ego itself as the actor.
    is_ego = bool(fact.wording) and kind.by_actor and not fact.letter
    return fill(kind.wording, EGO_CAR if is_ego else actor, fact.side)


def spoken_distance(fact: Fact) -> str:
    """Return how far away the actor is, such as "12 m", or "about 12 m" for an estimate."""
    return f"{'about ' if fact.is_estimate else ''}{max(1, round(fact.distance_m))} m"


def event_sentences(events: Sequence[Fact], distances: bool = True) -> list[str]:
    """Return a sentence for each event, in order. With `distances`, they say how far ahead the actor is."""
    sentences = []
    for index, fact in enumerate(events):
        described = _described(fact)
        seen_before = any(earlier.letter == fact.letter for earlier in events[:index])
        clause = phrase(fact, f"the same {described}" if seen_before else indefinite(described))
        if distances and kind_named(fact.kind, fact.wording).ahead and math.isfinite(fact.distance_m):
            clause += f", {spoken_distance(fact)} ahead"
        # An incident is told first, whatever led up to it.
        link = (
            "Before that,"
            if index and fact.time_s < events[index - 1].time_s and events[index - 1].kind == INCIDENT.name
            else "Then"
        )
        sentences.append(f"{link} {clause}." if index else f"{clause[0].upper()}{clause[1:]}.")
    return sentences


def rules_caption(facts: ClipFacts) -> str | None:
    """Return a caption made from the facts alone, or None if nothing is known about the clip.

    It leaves out what does not happen, because a search for that would then find the clip.
    """
    if facts.events:
        return " ".join(event_sentences(facts.events))
    if facts.ego_speed_mps is None:
        return None
    speed_kmh = facts.ego_speed_mps * 3.6
    if speed_kmh < 0.5:
        return "The ego car stands still."
    return f"The ego car drives at about {max(1, round(speed_kmh / 5)) * 5} km/h."


def road_users_sentence(facts: ClipFacts) -> str:
    """Return a sentence on those who are seen well, apart from the events' actors, or nothing if none is."""
    actors = {fact.track_id: noun(fact.category) for fact in facts.events if fact.letter}
    seen = [user for user in facts.road_users or () if user.prominence and user.track_id not in actors]
    named = [user for user in seen if user.color][:_MOST_NAMED]
    looks = Counter(_described(user) for user in named)
    told = {*actors.values(), *(noun(user.category) for user in named)}
    # A track can break in two, so only "one" and "more" are said.
    of_actors = {_described(fact) for fact in facts.events}
    parts = [f"another {look}" if look in of_actors else indefinite(look) for look in looks]
    for name, count in Counter(noun(user.category) for user in seen if user not in named).items():
        if count >= _SEVERAL:
            parts.append(f"other {plural(name)}" if name in told else plural(name))
        elif name not in told:
            parts.append(indefinite(name))
    return f"The view {'also ' if actors else ''}has {listed(parts)}." if parts else ""


def fact_sentences(facts: ClipFacts, distances: bool = True) -> list[str]:
    """Return all that is known of a clip: its events, its other road users, and its scene."""
    lanes = f"The ego car has {counted(facts.lanes, 'lane')} in its direction." if facts.lanes else ""
    rest = [road_users_sentence(facts), scenery_sentence(facts.scenery), lanes]
    return [*event_sentences(facts.events, distances), *filter(None, rest)]


def _described(who: Fact | RoadUser) -> str:
    return f"{who.color} {who.body or noun(who.category)}".strip()
