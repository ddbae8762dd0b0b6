"""A typed query as a sentence, which the reader turns back into the same query."""

import re
from collections.abc import Mapping, Sequence

from drivecap.maneuvers import BUILT_IN, EGO_KINDS
from drivecap.maneuvers.language.reader.claims import Party
from drivecap.maneuvers.language.reader.lexicon import Vocabulary, kind_named, phrases_of
from drivecap.maneuvers.language.reader.resolution import read
from drivecap.maneuvers.language.sentences import indefinite, listed, plural
from drivecap.maneuvers.language.things import EGO, SCENE
from drivecap.maneuvers.wording import ACTOR, EGO_CAR, SIDE, fill, predicate
from drivecap.scene.directions import direction_phrase
from drivecap.searching.query import form
from drivecap.searching.query.amounts import amount, quantity
from drivecap.searching.query.form import Condition, InEvent, Query, Range, all_of, conjuncts
from drivecap.searching.query.normal_form import IS_EGO, mapped, may_be_the_ego, normal_query, timed
from drivecap.searching.query.terms import STANDING, TERMS

_ONE = Range(min=1)
_STATES = {
    "with_traffic": "with the flow of traffic",
    "against_traffic": "headed against its lane",
    "changing_lane": "changing lanes",
}
_LINKS = {
    **{f"{side}_of": f"to the {side} of" for side in ("left", "right")},
    **{f"ahead_{side}_of": f"to the front {side} of" for side in ("left", "right")},
    **{f"behind_{side}_of": f"to the rear {side} of" for side in ("left", "right")},
    "in_line_with": "in the same lane as",
    "in_lane_next_to": "in the lane next to",
    "same_direction_as": "in the same direction as",
    "crossing_path_of": "crossing the path of",
    "passing": "drawing past",
}
# The subject of a condition is the event's actor, so these kinds are not told as their captions are.
_DEEDS = {
    "overtake": "is overtaken by the ego car[ on the {side}]",
    "tailgating": "is tailgated by the ego car",
    "cyclist_pass": "passes or is passed by the ego car[ on the {side}]",
    "incident": "is in a crash or near miss[ from the {side}]",
    "pedestrian_crossing": "walks across the ego car's path[ from the {side}]",
    "queue": "waits in a queue",
}


def describe_query(query: Query, wordings: Mapping[str, str] | None = None, is_strict: bool = False) -> str:
    """Return a sentence for a query, less its time and place. `wordings` are those of the users' own kinds.

    One that `is_strict` puts each condition in parentheses and calls events by their names.
    """
    query, wordings = normal_query(query), wordings or {}
    parts = [_Words(query.find, wordings, is_strict).clause(query.find)] if query.find else []
    parts += [_Words(step.find, wordings, is_strict).step(step) for step in query.then]
    parts += [f"{'in ' * bool(parts)}frames that look like {_quoted(query.appearance)}"] * bool(
        query.appearance
    )
    sentence = ", ".join(parts) or "everything"
    return f"{sentence[0].upper()}{sentence[1:]}."


def describe_conditions(query: Query, wordings: Mapping[str, str]) -> list[tuple[tuple[str | int, ...], str]]:
    """Return the words for each condition that can be left out by itself, with its path in the typed form."""
    found: list[tuple[tuple[str | int, ...], str]] = []
    if isinstance(query.find, form.All):
        words, is_ego = _Words(query.find, wordings), IS_EGO in query.find.of
        for place, part in enumerate(query.find.of):
            found.append(
                (("find", "of", place), words.clause(part) if part.type == "is" else words.does(part, is_ego))
            )
    elif query.find:
        found.append((("find",), _Words(query.find, wordings).clause(query.find)))
    found += [
        (("then", place), _Words(step.find, wordings).step(step)) for place, step in enumerate(query.then)
    ]
    if query.appearance:
        found.append((("appearance",), f"looks like {_quoted(query.appearance)}"))
    return found + [((name,), words) for name, words in query.limits_in_words().items()]


class _Words:
    """The wording of one condition and of its parts."""

    def __init__(self, whole: Condition, wordings: Mapping[str, str], is_strict: bool = False) -> None:
        self._wordings, self._is_strict = wordings, is_strict
        # When an event counts is said only where it is not what the reader would take it to be.
        pairs = zip(form.walk(whole), form.walk(timed(_untimed(whole))), strict=False)
        self._untimely = {id(one) for one, usual in pairs if isinstance(one, InEvent) and one != usual}

    def step(self, step: form.Then) -> str:
        """Return the words for what follows a match."""
        who = self.clause(step.find, "the same one" if step.same_subject else "", is_inner=True)
        delay = amount(Range(max=step.within_s), "s", "within")
        return f"not followed {delay} by a time when {who}" if step.absent else f"then {delay} {who}"

    def clause(
        self, condition: Condition, name: str = "", is_inner: bool = False, may_be_ego: bool = True
    ) -> str:
        """Return a clause about whoever meets a condition, with what goes on meanwhile."""
        is_named = any(conjuncts(each)[0].type == "is" for each in form.parts_of(condition))
        if isinstance(condition, form.AnyOf) and is_named and not (name or self._is_strict):
            return ", or else ".join(self.clause(each, is_inner=True) for each in condition.of)
        own = [each for each in conjuncts(condition) if self._is_strict or each.type not in ("ego", "anyone")]
        meanwhile = [self.does(each) for each in conjuncts(condition) if each not in own]
        if own == [form.Is(any_of=(SCENE,))] and meanwhile and not name:
            return " ".join(meanwhile).removeprefix("while ")
        noun, parts = (name, own) if name else self._noun(own, _ONE, may_be_ego and len(own) > 1)
        said = self._all(parts, noun == EGO_CAR) or "is anywhere" * (
            is_inner or self._is_strict or bool(meanwhile)
        )
        if (
            not (is_inner or meanwhile or parts[1:])
            and noun != EGO_CAR
            and any(it.type in ("related", "at", "between") for it in parts)
        ):
            said = re.sub("^is (?!the )", "", said)
        return " ".join(filter(None, [noun, said, *meanwhile]))

    def does(self, condition: Condition, is_ego: bool = False) -> str:
        """Return a verb phrase for a condition."""
        match condition:
            case _ if condition in (STANDING, TERMS["wrong_way"]):
                return "stands still" if condition == STANDING else "goes the wrong way"
            case form.Is():
                return f"is {self._noun([condition], _ONE)[0]}"
            case form.InState(name=name, side=side):
                course = "in the course of " * (is_ego and name in ("turning", "changing_lane"))
                return f"is {course}{_STATES.get(name, name)}{f' to the {side}' * bool(side)}"
            case form.Measure(of="acceleration_mps2", min=None, max=float(high)) if high < 0:
                return f"has a deceleration of {amount(Range(min=-high), 'mps2')}"
            case form.Measure():
                return f"has {quantity(condition.of, condition)}"
            case form.At():
                return _at(condition)
            case InEvent():
                return self._event(condition, is_ego)
            case form.Looks():
                return f"looks like {_quoted(condition.like)}"
            case form.Related():
                return self._related(condition, is_ego)
            case form.Between():
                return f"is between {self._who(condition.first)} and {self._who(condition.second)}"
            case form.Anyone() if (
                condition.count == _ONE and not self._is_strict and condition.who.type != "is"
            ):
                return f"while {self.clause(condition.who, is_inner=True, may_be_ego=False)}"
            case form.Anyone():
                who = self._who(condition.who, condition.count, False)
                return f"while there {'is' if condition.count == _ONE else 'are'} {who}"
            case form.Ego():
                return f"while {EGO_CAR} {self._all(conjuncts(condition.condition), True)}"
            case form.Lasting():
                words = self._grouped(condition.condition, is_ego, "event", "any")
                return f"{words} for {amount(condition.seconds, 's')}"
            case form.All():
                return self._all(condition.of, is_ego)
            case form.AnyOf():
                is_plain = (
                    all(each.type != "event" or not each.where for each in condition.of)
                    and not self._is_strict
                )
                return (" or " if is_plain else " or else ").join(
                    self._grouped(each, is_ego) for each in condition.of
                )
            case form.Not():
                # A user's wording may have two verbs, or a "not" of its own.
                own = ["event"] * bool({*getattr(condition.condition, "kinds", ())} & self._wordings.keys())
                verb, _, rest = (words := self._grouped(condition.condition, is_ego, "any", *own)).partition(
                    " "
                )
                base = "have" if verb == "has" else re.sub(r"(?<=ss|ch|go)es$|s$", "", verb)
                denied = f"is not {rest}" if verb == "is" else f"does not {base} {rest}".strip()
                return f"is not one that {words}" if verb[0] == "(" else denied

    def _grouped(self, condition: Condition, is_ego: bool, *types: str) -> str:
        has_parts = (
            condition.type in ("all", "ego", "anyone", "lasting", *types) and condition != TERMS["wrong_way"]
        )
        return (
            f"({self.does(condition, is_ego)})"
            if has_parts or self._is_strict
            else self.does(condition, is_ego)
        )

    def _all(self, parts: Sequence[Condition], is_ego: bool) -> str:
        if self._is_strict:
            return " and ".join(f"({self.does(part, is_ego)})" for part in parts)
        words = ""
        for before, part in zip([None, *parts], parts, strict=False):
            said, denied = self.does(part, is_ego), getattr(part, "condition", None)
            side = re.search(r" \w+ the (left|right)$", said)
            if (
                side
                and isinstance(before, InEvent)
                and denied == InEvent.model_validate({"kinds": before.kinds, "side": side[1]})
            ):
                words += f", but not{side[0]}"
            else:
                is_at_once = isinstance(before, InEvent) and isinstance(part, InEvent)
                joint = "" if not words or said.startswith("while ") else "and " + "meanwhile " * is_at_once
                words += f" {joint}{said}"
        return words.strip()

    def _noun(
        self, parts: Sequence[Condition], count: Range, may_be_ego: bool = False
    ) -> tuple[str, Sequence[Condition]]:
        """Return the noun phrase for a road user, and the conditions that it leaves to be said."""
        many = "no" if count == Range(max=0) else amount(count, "")
        if not parts or not isinstance(noun := parts[0], form.Is):
            is_an_actor = (
                any(it.type == "event" for each in parts for it in (each, *form.parts_of(each)))
                and not self._is_strict
            )
            return (
                f"{many} individuals" if count != _ONE else "someone" if is_an_actor else "anything"
            ), parts
        names, second = list(map(_name, noun.any_of)), next(iter(parts[1:]), None)
        if count != _ONE:
            return f"{many} {_either([EGO_CAR if each == EGO else plural(each) for each in names])}", parts[
                1:
            ]
        if isinstance(second, form.Looks) and not self._is_strict and _is_named(noun, second.like):
            return indefinite(second.like), parts[2:]
        if second == TERMS["lead"] and not (self._is_strict or names[1:]):
            return f"the lead {names[0]}", parts[2:]
        if may_be_ego and may_be_the_ego(all_of(*parts)):
            return f"a vehicle other than {EGO_CAR}", parts[1:]
        nouns = (
            EGO_CAR if each == EGO else indefinite(each).replace("an other", "another") for each in names
        )
        return _either(list(nouns)), parts[1:]

    def _who(self, condition: Condition, count: Range = _ONE, may_be_ego: bool = True) -> str:
        """Return the words for a road user whom another is related to."""
        noun, parts = self._noun(conjuncts(condition), count, may_be_ego)
        said = self._all(parts, noun == EGO_CAR)
        return f"({noun} {'that' if count == _ONE else 'of which each'} {said})" if said else noun

    def _event(self, event: InEvent, is_ego: bool) -> str:
        measures = [quantity(column, bounds) for column, bounds in event.where.items()]
        is_usual = not self._is_strict and (id(event) not in self._untimely or event.kinds == ("zone_visit",))
        details = [
            direction_phrase(event.direction) if event.direction else "",
            {True: "in a junction", False: "outside junctions", None: ""}[event.in_junction],
            {True: "in view of the camera", False: "out of the camera's view", None: ""}[event.visible],
            f"with {listed(measures)}" if measures else "",
            "" if is_usual else "at any stage" if event.during else "at its defining moment",
        ]
        return " ".join(filter(None, [self._deed(event, is_ego), *details]))

    def _deed(self, event: InEvent, is_ego: bool) -> str:
        """Return a verb phrase for what the actor of one kind of event does, or has done to it."""
        name, side, marking = next(iter(event.kinds), ""), event.side or "", event.marking
        kind, is_built_in = (
            kind_named(name or "event", self._wordings.get(name, "")),
            name not in self._wordings,
        )
        wording = predicate(kind.wording) if kind.by_actor and f"{ACTOR}'" not in kind.wording else ""
        wording = predicate(kind.wording) if is_built_in and name in EGO_KINDS else wording
        wording = _DEEDS.get(name, wording if name in BUILT_IN else "") if is_built_in else wording
        if is_built_in and name in ("line_crossing", "zone_visit") and not self._is_strict:
            verb, what = (
                ("crosses", "line") if name[0] == "l" else ("is in" if event.during else "enters", "zone")
            )
            place = f"the {what} {_quoted(marking)}" if marking else f"a {what}"
            return f"{verb} {place}" + f" from its {side}" * bool(side)
        if (
            self._is_strict
            or not wording
            or is_ego != (is_built_in and name in EGO_KINDS)
            or (side and SIDE not in wording)
        ):
            called = f"{indefinite(name).split()[0]} {_quoted(name)}" if name else "an"
            wording = f"is involved in {called} event" + f" on the {side}" * bool(side)
        else:
            wording = fill(wording, "", side)
        return wording + (f" over the marking {_quoted(marking)}" if marking else "")

    def _related(self, related: form.Related, is_ego: bool) -> str:
        links = " and ".join(_LINKS.get(link, link.replace("_", " ")) for link in related.links)
        reach = f"within about {form.reach_of(related.links):g} m"
        reach = amount(related.distance_m, "m", "within") if related.distance_m else reach
        other, is_within = self._who(related.other, related.count, not is_ego), reach.startswith("within")
        ending = {1: "st", 2: "nd", 3: "rd"}.get(related.rank or 0, "th")
        links = f"the {related.rank}{ending} nearest vehicle {links or 'near'}" if related.rank else links
        if not links:
            return f"is {reach} {'of' if is_within else 'from'} {other}"
        reach += "" if is_within else " away"
        return f"has {other} {links} it {reach}" if related.inverse else f"is {links} {other}, {reach}"


def _name(thing: str) -> str:
    """Return the noun that the reader takes for just this thing."""
    words = {"LARGE_VEHICLE": "other large vehicle"}.get(thing, thing.lower().replace("_", " ")).split()
    match = phrases_of().match(words, 0)
    is_right = thing == EGO or (match and match.meaning.value == thing and match.end == len(words))
    return " ".join(words) if is_right else f"{_quoted(thing)} object"


def _is_named(noun: form.Is, like: str) -> bool:
    """Tell whether the words on a road user's looks, such as "white van", say its category too."""
    party = next(iter(read(like, Vocabulary()).parties()), Party())
    words = " ".join(each.text for each in (*party.looks, party.tag) if each)
    is_described = party.looks or (party.tag and party.tag.value.endswith("?"))
    is_plural = like.endswith(("s", "men", "children")) and not like.endswith("bus")
    return bool(is_described) and party.things == noun.any_of and words == like and not is_plural


def _untimed(condition: Condition) -> Condition:
    if isinstance(condition, InEvent) and not (
        condition.during and condition.kinds[:1] in (("wrong_way",), ("zone_visit",))
    ):
        return InEvent.model_validate(condition.model_dump(exclude={"during"}))
    return mapped(condition, _untimed)


def _quoted(words: str) -> str:
    return '"' + words.replace('"', "'") + '"'


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _at(condition: form.At) -> str:
    place = "the road" if condition.place == "road" else indefinite(condition.place.replace("_", " "))
    within = amount(Range(max=condition.within_m), "m", "within") * bool(condition.within_m)
    if condition.approaching:
        return f"is approaching {place} {within}".strip()
    where = f"{within} of" if within else "on" if condition.place in ("road", "crossing") else "in"
    return f"is {where} {place}"
