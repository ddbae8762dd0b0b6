"""Facts put into words, with no model."""

import math
from collections.abc import Sequence

from drivecap.language.facts import ClipFacts, Fact

# A part in brackets is dropped when the event has no side.
_PHRASES = {
    "lane_change": "the ego car changes lanes[ to the {side}]",
    "cut_in": "{actor} cuts in[ from the {side}]",
    "cut_out": "{actor} cuts out[ to the {side}]",
    "turn": "the ego car turns[ {side}]",
    "hard_braking": "the ego car brakes hard",
    "stop": "the ego car comes to a stop",
    "pull_away": "the ego car pulls away",
    "lead_braking": "{actor} brakes in front",
    "turn_in": "{actor} turns in[ from the {side}]",
    "turn_out": "{actor} turns off[ to the {side}]",
    "oncoming_turn": "{actor} turns across the ego car's path[ to the {side}]",
    "overtake": "the ego car overtakes {actor}[ that is on the {side}]",
    "overtaken": "{actor} overtakes the ego car[ on the {side}]",
    "pedestrian_crossing": "{actor} crosses the road[ from the {side}]",
    "cyclist_pass": "the ego car passes {actor}[ who is on the {side}]",
}
_HAPPEN_AHEAD = {"cut_in", "cut_out", "turn_in", "turn_out", "oncoming_turn", "pedestrian_crossing"}
_NOUNS = {
    "REGULAR_VEHICLE": "car",
    "VEHICULAR_TRAILER": "trailer",
    **dict.fromkeys(("TRUCK", "BOX_TRUCK", "TRUCK_CAB"), "truck"),
    **dict.fromkeys(("BUS", "SCHOOL_BUS", "ARTICULATED_BUS"), "bus"),
    **dict.fromkeys(("MOTORCYCLE", "MOTORCYCLIST"), "motorcycle"),
    **dict.fromkeys(("BICYCLE", "BICYCLIST", "WHEELED_RIDER"), "cyclist"),
    **dict.fromkeys(("PEDESTRIAN", "OFFICIAL_SIGNALER"), "pedestrian"),
}


def noun(category: str) -> str:
    return _NOUNS.get(category, "vehicle")


def indefinite(words: str) -> str:
    return f"an {words}" if words[0] in "aeiou" or words.startswith("SUV") else f"a {words}"


def phrase(fact: Fact, actor: str) -> str:
    """The event as a clause. A user's own kind is named by its words."""
    own_kind = ("{actor}" if fact.letter else "the ego car") + " is involved in {kind}[ on the {side}]"
    clause, _, sided = _PHRASES.get(fact.kind, own_kind).partition("[")
    clause += sided.rstrip("]") if fact.side else ""
    return clause.format(actor=actor, side=fact.side, kind=indefinite(fact.kind.replace("_", " ")))


def event_sentences(events: Sequence[Fact], distances: bool = True) -> list[str]:
    sentences = []
    for index, fact in enumerate(events):
        described = f"{fact.color} {fact.body or noun(fact.category)}".strip()
        seen_before = any(earlier.letter == fact.letter for earlier in events[:index])
        clause = phrase(fact, f"the same {described}" if seen_before else indefinite(described))
        if distances and fact.kind in _HAPPEN_AHEAD and math.isfinite(fact.distance_m):
            clause += f", {max(1, round(fact.distance_m))} m ahead"
        sentences.append(_sentence(f"then {clause}" if index else clause))
    return sentences


def rules_caption(facts: ClipFacts) -> str | None:
    """None for a plain video. What does not happen goes unsaid, or a search for it would find the clip."""
    if facts.events:
        return " ".join(event_sentences(facts.events))
    if facts.ego_speed_mps is None:
        return None
    speed_kmh = facts.ego_speed_mps * 3.6
    if speed_kmh < 0.5:
        return "The ego car stands still."
    return f"The ego car drives at about {max(1, round(speed_kmh / 5)) * 5} km/h."


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
