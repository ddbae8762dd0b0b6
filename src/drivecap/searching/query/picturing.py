"""What a query would look like in a picture, and which of its conditions no picture can judge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.tagging import tag_text
from drivecap.maneuvers.language.sentences import indefinite
from drivecap.maneuvers.language.things import EGO, OBJECT, SCENE
from drivecap.searching.query import form
from drivecap.searching.query.form import Condition, Query, Range, all_of, conjuncts
from drivecap.searching.query.normal_form import IS_EGO, normal_query
from drivecap.searching.query.terms import TERMS

_ONE = Range(min=1)
_PLACES = {"junction": "at an intersection", "crossing": "on a crosswalk", "road": "on the road"}
_EVENTS = {"pedestrian_crossing": "crossing the road", "queue": "in a queue of traffic"}
_LINKS = {"ahead_of": "in front of", "behind": "behind", "following": "behind"}
_NOUNS = {"pedestrian": "person", "RAILED_VEHICLE": "tram", "WHEELED_RIDER": "scooter rider"}
_PLURALS = r"(?:ans|ars|abs|xis|cks|ses|men|nes)\b"


@dataclass(frozen=True)
class Picturing:
    """A query in words for an encoder. They come from the typed form, so all ways to ask give the same."""

    sentence: str
    parts: tuple[str, ...]  # each road user and the surroundings, which must all show
    rest: Query | None  # what only the facts can tell, such as a number, a side or a maneuver


def picturing(query: Query) -> Picturing:
    """Return the words for all that a picture can show of a query."""
    query = normal_query(query)
    said = conjuncts(query.find) if query.find else ()
    is_all_seen = not query.find or (_shows(query.find) and not query.then)
    rest = None if is_all_seen else Query(find=_unseen(said), then=query.then)
    sentence = " ".join(filter(None, [_party(said), query.appearance]))
    parts = dict.fromkeys(filter(None, [*_nouns(said), query.appearance]))
    return Picturing(sentence, tuple(parts), rest)


def is_plain_to_see(query: Query) -> bool:
    """Tell whether a query asks for road users, and for nothing that likeness ignores."""
    return query.find is not None and picturing(query).rest is None


def _unseen(said: tuple[Condition, ...]) -> Condition:
    """Return a road user's category, with the conditions that pictures cannot judge."""
    kept = [each for each in said if each.type == "is" or _predicate(each) is None] or said
    return all_of(
        *(it.model_copy(update={"who": _unseen(conjuncts(it.who))}) if _is_a_group(it) else it for it in kept)
    )


def _is_a_group(condition: Condition) -> TypeGuard[form.Anyone]:
    return isinstance(condition, form.Anyone) and condition.count.max is None and _shows(condition.who)


def _nouns(said: tuple[Condition, ...]) -> Iterator[str]:
    yield _noun(said)
    for each in said:
        if _is_a_group(each) or (each.type == "related" and _predicate(each) is not None):
            yield from _nouns(conjuncts(form.parts_of(each)[0]))


def _noun(said: tuple[Condition, ...]) -> str:
    noun = next((each for each in said if isinstance(each, form.Is)), None)
    like = " ".join(each.like for each in said if isinstance(each, form.Looks))
    name = "" if noun is None or noun.any_of[0] in (EGO, OBJECT, SCENE) else noun.any_of[0]
    is_named = any(each.type == "thing" for each in tag_text(like, Vocabulary()))
    name = "" if is_named else _NOUNS.get(name, name.lower().replace("_", " "))
    words = f"{like} {name}".strip()
    return indefinite(words) if words and not re.search(_PLURALS, words) else words


def _party(said: tuple[Condition, ...]) -> str:
    if all(each in said for each in conjuncts(TERMS["crossing"])):
        said = (*(each for each in said if each.type != "at"), form.InEvent(kinds=("pedestrian_crossing",)))
    words = (
        _party(conjuncts(it.who)) if _is_a_group(it) and it.count != _ONE else _predicate(it) for it in said
    )
    return " ".join(filter(None, [_noun(said), *words])).removeprefix("and ")


def _predicate(condition: Condition) -> str | None:
    """Return the words for a condition, which may be none, or None if likeness would ignore what it asks."""
    match condition:
        case form.Is():
            return None if condition == IS_EGO else ""
        case form.Looks() | form.InState(name="moving"):
            return ""
        case form.InState(name="parked"):
            return "parked"
        case form.Not(condition=form.InState(name="moving" | "parked" | "with_traffic" | "against_traffic")):
            return ""
        case form.At(approaching=False):
            return _PLACES.get(condition.place, f"in a {condition.place.replace('_', ' ')}")
        case form.InEvent(kinds=[kind]) if condition == form.InEvent(kinds=(kind,), during=condition.during):
            return _EVENTS.get(kind)
        case form.Related() | form.Anyone() if condition == TERMS["dense_traffic"]:
            return "in heavy traffic"
        case form.Related(rank=None, distance_m=None) if condition.count == _ONE:
            links = set(condition.links) - {"in_line_with"}
            if condition.other == IS_EGO:
                return "ahead" if links == {"ahead_of"} and not condition.inverse else None
            if len(links) < 2 and links <= {"beside", *_LINKS} and _shows(condition.other):
                link = "next to" if condition.inverse else _LINKS.get(next(iter(links), ""), "next to")
                return f"{link} {_party(conjuncts(condition.other))}"
        case form.Anyone() if condition.count == _ONE and _shows(condition.who):
            who = _party(conjuncts(condition.who))
            return f"and {who}" if _noun(conjuncts(condition.who)) else who
    return None


def _shows(condition: Condition) -> bool:
    return all(_predicate(each) is not None for each in conjuncts(condition))
