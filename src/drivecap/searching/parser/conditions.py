"""The conditions of the typed form for the road users that the reader has found in a text."""

from collections.abc import Sequence
from typing import Any

from drivecap.maneuvers.language.reader.claims import CARS, Claim, Party
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.tagging import Tag
from drivecap.maneuvers.language.things import EGO, SCENE
from drivecap.searching.parser.predicates import CLOSE_M, Predicates, chains, range_of
from drivecap.searching.query import form
from drivecap.searching.query.form import Anyone, Condition, Is, Not, Range, Related, all_of, any_of
from drivecap.searching.query.normal_form import IS_EGO, may_be_the_ego

_GROUP_M = 5.0
_AT_A_SIGN_M = 12.0
_WITH_A_COMPANION_M = 3.0
_WITH_THE_EGO_M = 30.0
_RANKED_M = 100.0
# These go with a person, or hang on a vehicle.
_COMPANIONS = "STROLLER DOG WHEELCHAIR trailer bicycle"
_MUTUAL = ("in_line_with", "in_lane_next_to", "oncoming_to", "same_direction_as", "beside")
_ONE = Range(min=1)


class Conditions:
    """A writer of conditions for the clauses of one text. `unread` gathers the spans that none can hold."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.unread: list[Tag] = []
        self._vocabulary, self._betweens = vocabulary, 0
        self._predicates = Predicates(vocabulary, self.unread)

    def of_clauses(self, clauses: Sequence[Party]) -> Condition | None:
        """Return the condition on the first clause's subject, with the others as what goes on meanwhile."""
        said = [each for each in clauses if each.claims or (each.things and not each.is_ego)]
        first, *rest = chains(said or [each for each in clauses[:1] if each.things]) or [[]]
        meanwhile = self._meanwhile(rest, first[0]) if first else []
        return all_of(any_of(*map(self._as_subject, first)), *meanwhile) if first else None

    def _as_subject(self, party: Party) -> Condition:
        if _count(party) != _ONE:
            return all_of(Is(any_of=(SCENE,)), Anyone(who=self._party(party), count=_count(party)))
        met = next(filter(self._is_the_objects, party.claims), None)
        if not met or met.is_negated or any(each.is_alternative for each in party.claims):
            return self._party(party, may_be_ego=any(not each.is_a("anywhere") for each in party.claims))
        party.claims.remove(met)
        return all_of(self._objects_event(met), *([Anyone(who=self._party(party))] if party.claims else []))

    def _is_the_objects(self, claim: Claim) -> bool:
        """Tell whether a claim about the ego is another's event, as "we overtake a bus" is the bus's."""
        is_met = claim.is_event and claim.subject.is_ego and claim.type == "verb"
        return (
            is_met
            and not claim.is_a("wrong_way queue event")
            and "{actor}" in self._vocabulary.kind(claim.value).wording
        )

    def _objects_event(self, claim: Claim) -> Condition:
        actors = [self._party(each) for each in claim.objects if each.things or each.claims]
        return all_of(*actors, self._predicates.event(claim))

    def _meanwhile(self, clauses: Sequence[Sequence[Party]], subject: Party) -> list[Condition]:
        def there_is(party: Party) -> Condition:
            # "On its left" is seen from the subject.
            if any(
                _is_placement(each) and ("its" in each.tag.words or each.detail("it"))
                for each in party.claims
            ):
                return self._around(subject, party)
            return Anyone(
                who=self._as_subject(party) if party.is_ego else self._party(party), count=_count(party)
            )

        return [any_of(*map(there_is, chain)) for chain in clauses]

    def _party(self, party: Party, may_be_ego: bool = False) -> Condition:
        noun = party.tag or Tag("thing")
        parts: list[Condition] = [Is(any_of=party.things)] if party.things and noun.type == "thing" else []
        if party.looks or noun.value.endswith("?"):
            parts.append(form.Looks(like=_looks(noun, party.looks)))
        if party.group and parts:
            least = (party.count.quantity.bounds("min")[0] if party.count else None) or int(party.group.value)
            reach_m = Range(max=_GROUP_M) if least < _GROUP_M else None
            parts.append(Related(other=parts[0], distance_m=reach_m, count=Range(min=least - 1)))
        start = len(parts)
        for chain in chains([each for each in party.claims if not each.is_a("anywhere")]):
            tag = chain[0].tag
            start = len(parts) if tag.after("and that") or tag.type == "opening" else start
            if not any(each.type == "quantity" and each.tag.quantity.dimension == "time" for each in chain):
                _share_details(chain)
                options = ((each, self._claim(each)) for each in chain)
                parts.append(any_of(*(Not(condition=it) if each.is_negated else it for each, it in options)))
            elif (
                parts[(start := min(start, len(parts) - 1)) :] in ([], [IS_EGO])
                or chain[1:]
                or chain[0].is_negated
            ):
                self.unread += [each.tag for each in chain]
            else:
                lasting = form.Lasting(condition=all_of(*parts[start:]), seconds=range_of(tag, "min"))
                parts[start + (parts[start].type == "is" and not start) :] = [lasting]
        condition = all_of(
            *parts or [Is(any_of=party.things or ("road_user",))],
            *self._meanwhile(chains(party.meanwhile), party),
        )
        if (
            may_be_ego
            and noun.text in ("vehicle", "vehicles", "traffic")
            and _count(party) == _ONE
            and may_be_the_ego(condition)
        ):
            return all_of(Is(any_of=("vehicle", EGO)), *form.conjuncts(condition)[1:])
        return condition

    def _claim(self, claim: Claim) -> Condition:
        match claim.type:
            case "opening" if not claim.objects[0].claims and claim.objects[0].meanwhile:
                return all_of(*self._meanwhile(chains(claim.objects[0].meanwhile), claim.subject))
            case "thing" | "opening":
                return self._party(claim.objects[0])
            case "between":
                self._betweens = number = self._betweens + 1
                first, *rest = (self._party(each, True) for each in claim.objects)
                if not rest and self._betweens > number:
                    self.unread.append(claim.tag)  # Each one within another would double the query.
                    return Anyone(who=first)
                return form.Between(first=first, second=next(iter(rest), first))
            case "with":
                return self._around(claim.subject, claim.objects[0], claim.tag.after("at"))
            case "link" | "position":
                return all_of(
                    self._related(claim), *self._predicates.besides(claim, "side manner rank it length")
                )
        return (
            Anyone(who=self._objects_event(claim))
            if self._is_the_objects(claim)
            else self._predicates.of(claim)
        )

    def _related(self, claim: Claim) -> Condition:
        subject, other = claim.subject, claim.object
        # In "following a bus on the left", the place is of the relation, and not from the ego.
        is_an_action = claim.type == "link" and not claim.tag.text.endswith(("near", "to"))
        placements = _take_placements(other) if other and is_an_action else []
        details = [*claim.details, *(each for placed in placements for each in placed.details)]
        self.unread += [
            it for it in details[len(claim.details) :] if it.quantity.dimension not in ("", "length")
        ]
        placed = [link for each in placements for link in each.value.split()]
        links = [*claim.value.split(), *(f"{each.value}_of" for each in details if each.type == "side")]
        links += [link for link in placed if link in _MUTUAL or "passing" in links]
        is_plain = (
            len(subject.claims) < 2
            and not (subject.count or subject.looks)
            and all(
                each.is_one_of(f"ego {CARS}") >= bool(each.things) for each in (subject, other or subject)
            )
        )
        fields: dict[str, Any] = {"distance_m": Range(max=CLOSE_M)} if "tailgat" in claim.tag.text else {}
        fields |= self._placement(links, details, is_plain) | {"inverse": claim.is_passive}
        if other is None:
            anyone = Is(
                any_of=("vehicle",) if subject.is_ego else ("vehicle", EGO) if claim.is_passive else (EGO,)
            )
            return Related.model_validate({"other": anyone} | fields)
        condition = self._party(other, not subject.is_ego)
        related = Related.model_validate({"other": condition, "count": _count(other)} | fields)
        rest = {"other": condition, "links": [link for link in placed if link not in links], "inverse": True}
        return all_of(related, Related.model_validate(rest)) if rest["links"] else related

    def _placement(self, links: list[Any], details: Sequence[Tag], is_plain: bool) -> dict[str, Any]:
        """Return the links, distance and rank of a relation. A plain "vehicle ahead" is in the same lane."""
        manners = {each.value for each in details}
        lengths = [each for each in details if each.quantity.dimension == "length"]
        length = next(iter(lengths), None)
        self.unread += lengths[1:]
        rank = next((int(each.quantity.value) for each in details if each.is_a("rank")), None)
        is_in_line = links in (["ahead_of"], ["behind"]) and (
            "direct" in manners or ((is_plain or rank) and not length)
        )
        links = list(dict.fromkeys([*links, *["in_line_with"] * bool(is_in_line)]))
        most_m = _RANKED_M if rank else CLOSE_M if "close" in manners and links else None
        most_m = most_m or (_GROUP_M if "direct" in manners and not is_in_line else None)
        if length and "reach" in length.quantity.how:
            most_m = None if length.quantity.value == form.reach_of(links) else length.quantity.value
        elif length:
            return {"links": links, "rank": rank, "distance_m": range_of(length)}
        return {"links": links, "rank": rank} | ({"distance_m": Range(max=most_m)} if most_m else {})

    def _around(self, host: Party, other: Party, is_at_it: bool = False) -> Condition:
        """Return the condition that a road user has another around it, as in "with a bus ahead"."""
        for claim in (each for each in other.claims if host.is_ego and each.is_a("link position")):
            claim.objects = [each for each in claim.objects if not each.is_ego]
        placements = _take_placements(other)
        is_elsewhere = (
            any(each.is_event for each in other.claims)
            or other.claim("lead")
            or (other.is_absent and host.is_ego)
        )
        if is_elsewhere and not placements:
            return Anyone(who=self._party(other), count=_count(other))
        links = [link for each in placements for link in each.value.split()]
        fields = self._placement(
            links,
            [tag for it in placements for tag in it.details],
            other.is_one_of(CARS) and not (other.claims or other.count or other.looks),
        )
        reach_m = (
            _WITH_THE_EGO_M if host.is_ego else _WITH_A_COMPANION_M if other.is_one_of(_COMPANIONS) else None
        )
        if not placements and (reach_m := _AT_A_SIGN_M if is_at_it else reach_m):
            fields["distance_m"] = Range(max=reach_m)
        around = Related(
            other=self._party(other, not host.is_ego), inverse=True, count=_count(other), **fields
        )
        return all_of(
            around,
            *(it for each in placements for it in self._predicates.besides(each, "manner rank it length")),
        )


def _share_details(chain: Sequence[Claim]) -> None:
    """In "a cut-in or cut-out under 10 m", what follows the last event is said of each."""
    *others, last = chain
    if all(each.is_event for each in chain) and not last.tag.after("else"):
        shared = [tag for tag in last.details if tag.start > last.tag.start]
        for each in (each for each in others if all(tag.start < each.tag.start for tag in each.details)):
            has_its_side = last.tag.after("article") or each.detail("side")
            each.details += [tag for tag in shared if not (tag.type == "side" and has_its_side)]


def _is_placement(claim: Claim) -> bool:
    return claim.is_a("link position") and not (
        claim.objects or claim.is_negated or claim.is_passive or claim.is_alternative
    )


def _take_placements(party: Party) -> list[Claim]:
    """Remove and return what is said of where a road user is, with no word on from whom."""
    placements = list(filter(_is_placement, party.claims))
    party.claims = [each for each in party.claims if each not in placements]
    return placements


def _looks(noun: Tag, words: Sequence[Tag]) -> str:
    """Return a noun with the words on its looks. A lone paint goes before it, wherever it was said."""
    before = [
        each
        for each in words
        if each.start < noun.start or (each.is_a("paint") > each.after("in with") and each is words[-1])
    ]
    after = [
        word for each in words if each not in before for word in (*(it.word for it in each.lead), each.text)
    ]
    return " ".join([*(each.name or each.text for each in before), noun.text, *after]).replace('"', "")


def _count(party: Party) -> Range:
    """Return how many road users are meant. A bare number means that many or more."""
    if party.is_absent or party.group or not party.count:
        return Range(max=0) if party.is_absent else _ONE
    (low, high), step = party.count.quantity.bounds("min"), "strict" in party.count.quantity.how
    return Range(min=None if low is None else low + step, max=None if high is None else high - step)
