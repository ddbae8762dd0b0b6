"""A typed query as a sentence, so that people can check how they were understood."""

import re
from collections.abc import Mapping, Sequence

from drivecap.maneuvers import BUILT_IN, EGO_KINDS, ROADSIDE, Kind
from drivecap.maneuvers.language.patterns import kind_named
from drivecap.maneuvers.language.sentences import indefinite, listed, plural
from drivecap.maneuvers.language.things import EGO, SCENE
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.maneuvers.wording import ACTOR, EGO_CAR, SIDE, fill, predicate
from drivecap.searching.query import form
from drivecap.searching.query.form import Condition, Query, Range, reach_of
from drivecap.sources.tabular.headers import snake_case

_STATES = {
    "moving": "moves",
    "parked": "is parked",
    "with_traffic": "goes with the traffic",
    "against_traffic": "goes against the traffic",
    "turning": "turns",
    "changing_lane": "changes lane",
}
_QUANTITIES = {
    "speed_mps": ("a speed", "m/s"),
    "acceleration_mps2": ("an acceleration", "m/s\u00b2"),
    "lateral_acceleration_mps2": ("a lateral acceleration", "m/s\u00b2"),
    "distance_m": ("a distance", "m"),
    "gap_m": ("a gap", "m"),
    "headway_s": ("a headway", "s"),
    "min_ttc_s": ("a time to collision", "s"),
    "ego_speed_mps": ("an ego speed", "m/s"),
    "actor_speed_mps": ("its own speed", "m/s"),
    "duration_s": ("a duration", "s"),
    "risk": ("a risk", "on the scale from 0 to 1"),
    "relative_speed_mps": ("a relative speed", "m/s"),
    "actor_lateral_speed_mps": ("a lateral speed", "m/s"),
    "peak_deceleration_mps2": ("a peak deceleration", "m/s\u00b2"),
    "required_deceleration_mps2": ("a required deceleration", "m/s\u00b2"),
    "pet_s": ("a post-encroachment time", "s"),
}
_LINKS = {
    "in_line_with": "in the same lane as",
    "in_lane_next_to": "in the lane next to",
    "same_direction_as": "headed the same way as",
    "crossing_path_of": "crossing the path of",
}
_ORDINALS = {1: "nearest", 2: "second", 3: "third"}
# The subject of a condition is the event's actor, to whom the ego does these things.
_PARTICIPLES = {"overtakes": "overtaken", "passes": "passed", "tailgates": "tailgated"}


def describe_query(query: Query, wordings: Mapping[str, str] | None = None) -> str:
    """Return a sentence that says all that a query asks for. `wordings` are those of the users' own kinds."""
    words = _Words(wordings or {})
    parts = [words.who(query.find)] if query.find else []
    parts += map(words.step, query.then)
    if query.appearance:
        parts.append(f'{"in " if parts else ""}frames that look like "{query.appearance}"')
    sentence = "; ".join(parts) or "everything"
    return f"{sentence[0].upper()}{sentence[1:]}."


def describe_conditions(query: Query, wordings: Mapping[str, str]) -> list[tuple[tuple[str | int, ...], str]]:
    """Return the words for each condition that can be left out by itself, with its path in the typed form."""
    words = _Words(wordings)
    found: list[tuple[tuple[str | int, ...], str]] = []
    if isinstance(query.find, form.All):
        found += [
            (("find", "of", place), words.who(part) if isinstance(part, form.Is) else words.does(part))
            for place, part in enumerate(query.find.of)
        ]
    elif query.find:
        found.append((("find",), words.who(query.find)))
    for place, step in enumerate(query.then):
        found.append((("then", place), words.step(step)))
    if query.appearance:
        found.append((("appearance",), f'looks like "{query.appearance}"'))
    return found


class _Words:
    """The wording of conditions, with the built-in kinds and the users' own."""

    def __init__(self, wordings: Mapping[str, str]) -> None:
        self._kinds = {
            snake_case(name): kind_named(name, wordings.get(name, ""))
            for name in (*BUILT_IN, *ROADSIDE, *wordings)
        }

    def step(self, step: form.Then) -> str:
        """Return the words for what follows a match."""
        who = (
            f"the same one {self.does(_without_noun(step.find))}"
            if step.same_subject
            else self.who(step.find)
        )
        return (
            f"{'and not followed' if step.absent else 'followed'} within {step.within_s:g} s by this: {who}"
        )

    def who(self, condition: Condition, count: Range | None = None, is_inner: bool = False) -> str:
        """Return a noun phrase for whoever meets a condition, or a clause if that is the ego."""
        if isinstance(condition, form.AnyOf) and count is None:
            return ", or ".join(self.who(part, None, is_inner) for part in condition.of)
        parts = _each_once(form.conjuncts(condition))
        if noun := next((part for part in parts if isinstance(part, form.Is)), None):
            parts.remove(noun)
        names = noun.any_of if noun else (EGO if any(map(self._is_the_egos, parts)) else "road_user",)
        if names == (SCENE,):
            clauses = (self.does(part).removeprefix("is there while ") for part in parts)
            return f"a time when {' and '.join(clauses)}" if parts else "any time"
        nouns = [name.lower().replace("regular_vehicle", "car").replace("_", " ") for name in names]
        phrase = " or ".join("the ego" if each == EGO else indefinite(each) for each in nouns)
        which = " that" if names != (EGO,) else ", which" if is_inner else ""
        if count and count != Range(min=1):
            which = " of the kind that"
            plurals = " or ".join(plural(each) for each in nouns if each != EGO) or "road users"
            phrase = f"{'no' if count.max == 0 else _range(count, '')} {plurals}"
        if not parts:
            return phrase
        phrase += f"{which} {' and '.join(map(self.does, parts))}"
        return f"({phrase})" if is_inner else phrase

    def does(self, condition: Condition) -> str:
        """Return a verb phrase for a condition."""
        match condition:
            case form.Is():
                return f"is {self.who(condition)}"
            case form.InState():
                return _STATES[condition.name] + (f" to the {condition.side}" if condition.side else "")
            case form.Measure():
                return f"has {_quantity(condition.of, condition)}"
            case form.At():
                return _at(condition)
            case form.InEvent():
                return self._event(condition)
            case form.Looks():
                return f'looks like "{condition.like}"'
            case form.Related():
                return self._related(condition)
            case form.Between():
                first, second = (self.who(each, None, True) for each in (condition.first, condition.second))
                return f"is between {first} and {second}"
            case form.Anyone():
                return f"is there while there is {self.who(condition.who, condition.count, True)}".replace(
                    "there is no ", "there are no "
                ).replace("there is at ", "there are at ")
            case form.Ego():
                return f"is there while the ego {self._bracketed(condition.condition)}"
            case form.Lasting():
                return f"{self._bracketed(condition.condition)} for {_range(condition.seconds, 's')}"
            case form.All():
                return " and ".join(map(self.does, _each_once(condition.of)))
            case form.AnyOf():
                return f"either {' or '.join(map(self._bracketed, condition.of))}"
            case form.Not():
                return self._denied(condition.condition)

    def _bracketed(self, condition: Condition) -> str:
        return f"({self.does(condition)})" if _has_parts(condition) else self.does(condition)

    def _denied(self, condition: Condition) -> str:
        words = self.does(condition)
        if _has_parts(condition) or isinstance(condition, form.Lasting | form.Not):
            return f"is not one that ({words})"
        # A user's wording may have two verbs, an adverb first, or a "not" of its own.
        if isinstance(condition, form.InEvent) and any(
            kind.wording and not _is_built_in(kind) for kind in self._kinds_of(condition)
        ):
            return f"is not one that {words}"
        verb, _, rest = words.partition(" ")
        base = "have" if verb == "has" else re.sub(r"(?<=ss|ch|go)es$|s$", "", verb)
        return f"is not {rest}" if verb == "is" else f"does not {base} {rest}".strip()

    def _kinds_of(self, event: form.InEvent) -> list[Kind]:
        """Return each of an event's kinds once. One that is not known has only its name."""
        kinds = (self._kinds.get(snake_case(name)) or Kind(name.strip() or "event") for name in event.kinds)
        return list(dict.fromkeys(kinds))

    def _is_the_egos(self, condition: Condition) -> bool:
        kinds = self._kinds_of(condition) if isinstance(condition, form.InEvent) else []
        return bool(kinds) and all(_is_built_in(kind) and kind.name in EGO_KINDS for kind in kinds)

    def _event(self, event: form.InEvent) -> str:
        kinds = self._kinds_of(event) or [Kind("event")]
        deeds = [_deed(kind, event.side or "", event.marking) for kind in kinds]
        measures = [_quantity(name, bounds) for name, bounds in event.where.items()]
        details = [
            {True: "in a junction", False: "outside junctions", None: ""}[event.in_junction],
            {True: "in view of the camera", False: "out of the camera's view", None: ""}[event.visible],
            f"with {listed(measures)}" if measures else "",
            "(at any stage of it)" if event.during else "",
        ]
        detail = " ".join(filter(None, details))
        if len(deeds) == 1:
            return f"{deeds[0]} {detail}".strip()
        return f"either {' or '.join(deeds)}{detail and f', in each case {detail}'}"

    def _related(self, related: form.Related) -> str:
        links = " and ".join(_LINKS.get(link, link.replace("_", " ")) for link in related.links)
        reach = _range(related.distance_m or Range(max=reach_of(related.links)), "m")
        other = self.who(related.other, related.count, True)
        if related.rank:
            return f"is the {_ORDINALS.get(related.rank, f'{related.rank}th')} vehicle {links} {other}"
        if not related.links:
            return f"has {other} {reach} away"
        if related.inverse:
            return f"has {other} {links} it, {reach} away"
        return f"is {links} {other}, {reach} away"


def _is_built_in(kind: Kind) -> bool:
    return kind in (BUILT_IN.get(kind.name), ROADSIDE.get(kind.name))


def _deed(kind: Kind, side: str, marking: str | None) -> str:
    """Return a verb phrase for what the actor of one kind of event does, or has done to it."""
    rest = predicate(kind.wording)
    verb = rest.strip().partition(" ")[0]
    has_side = SIDE in kind.wording
    if not kind.wording:
        words = f"is involved in {indefinite(kind.name.replace('_', ' '))}"
    elif kind == BUILT_IN["incident"]:
        words = f"has a crash or near miss with the ego{side and f' from the {side}'}"
    elif kind.actor_is_object and _is_built_in(kind) and verb in _PARTICIPLES:
        words = f"is {_PARTICIPLES[verb]} by the ego{side and f' while on the {side}'}"
        has_side = True
    elif rest != kind.wording and not (
        kind.actor_is_object or kind.wording.removesuffix(rest).endswith("'s")
    ):
        words = fill(rest, "", side)
    else:
        words = "is involved when " + fill(kind.wording.replace(f"{ACTOR}'s", "its"), "it", side)
    words = re.sub(rf"{EGO_CAR}\b", "the ego", words, flags=re.IGNORECASE)
    if marking and not _is_built_in(kind):
        words += f' at the line or zone "{marking}"'
    elif marking:
        words += f' "{marking}"' if kind.name in AT_PLACES else f' over a "{marking.replace("_", " ")}" line'
    return f"{words} on the {side}" if side and not has_side else words


def _has_parts(condition: Condition) -> bool:
    has_kinds = isinstance(condition, form.InEvent) and len(condition.kinds) > 1
    return has_kinds or isinstance(condition, form.All | form.AnyOf)


def _without_noun(condition: Condition) -> Condition:
    if isinstance(condition, form.All) and isinstance(condition.of[0], form.Is) and condition.of[1:]:
        return form.all_of(*condition.of[1:])
    return condition


def _each_once(conditions: Sequence[Condition]) -> list[Condition]:
    """Return conditions that all hold, without what a filter and the words both say."""
    return form.merged(conditions, _as_one)


def _as_one(first: Condition, second: Condition) -> Condition | None:
    """Return one condition that says the same as two, if they are about the same event."""
    if first == second:
        return first
    if (
        not (isinstance(first, form.InEvent) and isinstance(second, form.InEvent))
        or first.during
        or second.during
    ):
        return None
    if form.InEvent() in (first, second):
        return second if first == form.InEvent() else first
    if not len(first.kinds) == len(second.kinds) == len({*map(snake_case, first.kinds + second.kinds)}) == 1:
        return None
    one, other = (
        each.model_dump(exclude_defaults=True, exclude={"kinds", "where"}) for each in (first, second)
    )
    where = first.where | second.where
    if one | other != other | one or where != second.where | first.where:
        return None
    return first.model_copy(update=other | {"where": where})


def _range(bounds: Range, unit: str) -> str:
    low, high = (None if end is None else f"{round(end, 2):g}" for end in (bounds.min, bounds.max))
    words = f"at most {high}" if low is None else f"at least {low}" if high is None else f"{low} to {high}"
    return f"{f'exactly {low}' if low == high else words} {unit}".strip() if low or high else f"any {unit}"


def _quantity(name: str, bounds: Range) -> str:
    what, unit = _QUANTITIES[name]
    return f"{what} of {_range(bounds, unit)}"


def _at(condition: form.At) -> str:
    place = "the road" if condition.place == "road" else indefinite(condition.place.replace("_", " "))
    if condition.approaching:
        return f"approaches {place}"
    if condition.within_m:
        return f"is within {condition.within_m:g} m of {place}"
    return f"is {'on' if condition.place in ('road', 'crossing') else 'in'} {place}"
