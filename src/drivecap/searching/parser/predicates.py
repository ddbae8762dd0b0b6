"""The conditions of the typed form for what is said of one road user alone: events, states and places."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from drivecap.errors import InputError
from drivecap.maneuvers.language.reader.claims import (
    STATES,
    Claim,
    direction_from,
    is_lasting,
    is_of_an_event,
    side_of,
)
from drivecap.maneuvers.language.reader.lexicon import Vocabulary, phrases_of
from drivecap.maneuvers.language.reader.tagging import Tag
from drivecap.maneuvers.risk import HARSH
from drivecap.searching.query import form
from drivecap.searching.query.form import At, Condition, InEvent, Measure, Not, Range, all_of, any_of
from drivecap.searching.query.normal_form import simplified
from drivecap.searching.query.terms import MOVING, TERMS
from drivecap.sources.tabular.headers import snake_case

CLOSE_M = 10.0
_CLOSE_EVENT_M = 15.0
_AT_M = {"junction": 5.0, "crossing": 3.0}
_OVERLAP_M = 1.0
_RISKY = ({"min_ttc_s": Range(max=3)}, {"headway_s": Range(max=1)})
_PAINT = {"dotted": "dashed", "broken": "dashed", "unbroken": "solid", "continuous": "solid"}
_PAINT |= {word: word for word in ("double", "solid", "dashed", "white", "yellow")}


class Predicates:
    """A writer of conditions for claims. The spans that none can hold are added to `unread`."""

    def __init__(self, vocabulary: Vocabulary, unread: list[Tag]) -> None:
        self._vocabulary, self._unread = vocabulary, unread

    def of(self, claim: Claim) -> Condition:
        """Return the condition for a claim that names no other road user."""
        if claim.type == "looks":
            return form.Looks(like=claim.tag.name or claim.tag.text)
        if claim.is_a("place quantity"):
            return self._at(claim) if claim.type == "place" else _measure(claim.tag)
        is_a_state = not claim.is_event or claim.is_a("wrong_way" + " queue" * bool(claim.subject.things))
        is_built_in = claim.type == "verb" and claim.value not in self._vocabulary.wordings
        return self._state(claim) if is_a_state and is_built_in else self.event(claim)

    def event(self, claim: Claim) -> Condition:
        """Return the condition that a road user acts in the event of a claim."""
        name = {"line": "line_crossing", "zone": "zone_visit", "kind": claim.tag.name}.get(
            claim.type, claim.value
        )
        fields: dict[str, Any] = {"kinds": () if name == "event" else (name,)}
        fields |= {"marking": claim.tag.name or None} if claim.is_a("line zone") else {}
        said = " ".join([*(each.word for each in claim.tag.lead), claim.tag.words[0]])
        if (
            name == "zone_visit"
            and claim.type != "kind"
            and not any(it in said for it in ("ent", "visit", "into"))
        ):
            fields["during"] = True
        if timing := claim.detail("during moment"):
            fields["during"] = timing.is_a("during")
        event: Condition = InEvent(**fields)
        denials = []
        for options in chains(claim.details):
            events = [InEvent(**fields | it) for tag in options for it in self._fields(claim, tag, name)]
            if events and options[0].after("not no") and options[0].type != "place":
                denials.append(Not(condition=any_of(*events)))
            elif events:
                so_far = event.of if isinstance(event, form.AnyOf) else [event]
                if len(so_far) > form.MOST_CONDITIONS:
                    raise InputError("The query has too many parts; split it up.")
                event = any_of(*(all_of(one, other) for one in so_far for other in events))
        event = all_of(simplified(event), *denials)
        # A zone that is named like a place on the map stands for that place too.
        mapped = phrases_of().match(claim.tag.words, 0) if claim.type == "zone" else None
        is_mapped = mapped and mapped.meaning.type == "place"
        return (
            any_of(event, At.model_validate({"place": mapped.meaning.value}))
            if mapped and is_mapped
            else event
        )

    def besides(self, claim: Claim, used: str) -> Iterator[Condition]:
        """Yield the conditions for the details of a state or a relation, apart from the `used` ones."""
        for tag in (
            tag for tag in claim.details if not (tag.is_a(used) or tag.quantity.dimension in used.split())
        ):
            if tag.type == "place":
                junction = At(place="junction", within_m=_AT_M["junction"])
                yield Not(condition=junction) if tag.after("not outside") else junction
            elif tag.quantity.dimension in ("speed", "acceleration") and not is_of_an_event(tag):
                yield _measure(tag)
            elif tag.quantity.dimension == "length" and not tag.value:
                yield form.Related(other=form.Is(any_of=("ego",)), distance_m=range_of(tag))
            else:
                self._unread.append(tag)

    def _fields(self, claim: Claim, tag: Tag, name: str) -> Iterator[dict[str, Any]]:
        """Yield the fields of an event that one detail states, for each event that would do."""
        if tag.type == "direction":
            yield {"direction": tag.name or tag.value}
        elif tag.type == "side" and snake_case(name) == "line_crossing" and not _is_the_lines_own(claim, tag):
            yield {"direction": direction_from(tag)}
        elif tag.type == "side":
            yield {"side": side_of(tag, self._vocabulary.kind(name))}
        elif tag.type == "place":
            yield {"in_junction": not tag.after("outside not")}
        elif tag.type == "marking":
            yield {"marking": tag.name or "_".join(_PAINT[word] for word in tag.words if word in _PAINT)}
        elif tag.type == "quantity":
            column = tag.value if tag.value in get_args(form.EventColumn) else _column(claim, tag)
            yield {
                "where": {column: range_of(tag, "min" if column == "duration_s" else "about", is_size=True)}
            }
        elif tag.is_a("close") and not (
            claim.is_a("incident tailgating") or claim.detail("gap_m distance_m")
        ):
            yield {"where": {"distance_m": Range(max=_CLOSE_EVENT_M)}}
        elif tag.is_a("risky") and name != "incident":
            yield from ({"where": each} for each in _RISKY)
        elif tag.is_a("hard") and claim.is_a("event"):
            yield {"where": {"risk": Range(min=HARSH)}}
        elif tag.is_a("visible invisible"):
            yield {"visible": tag.is_a("visible")}

    def _state(self, claim: Claim) -> Condition:
        self._unread += [claim.tag] * (claim.value not in TERMS)
        state = TERMS.get(
            "flooring" if claim.is_a("accelerating") and claim.detail("hard") else claim.value, MOVING
        )
        sides = [each for each in claim.details if each.type == "side" and isinstance(state, form.InState)]
        names = [side_of(each, self._vocabulary.kind("lane_change")) for each in sides]
        options = [state.model_copy(update={"side": side}) for side in dict.fromkeys(names)]
        state = any_of(*options) if options else state
        state = Not(condition=state) if sides and sides[0].after("not") else state
        for tag in (each for each in claim.details if each.type == "quantity"):
            is_the_measure = tag.quantity.dimension == (
                "speed" if claim.is_a("moving fast slow running") else "acceleration"
            )
            if tag.quantity.dimension == "time" and not tag.value:
                state = form.Lasting(condition=state, seconds=range_of(tag, "min"))
            elif (
                is_the_measure
                and claim.is_a(f"{STATES} hard_braking")
                and (tag.is_a("peak_deceleration_mps2") or not is_of_an_event(tag))
            ):
                tag.value = {
                    "braking": "peak_deceleration_mps2",
                    "cornering": "lateral_acceleration_mps2",
                }.get(claim.value.removeprefix("hard_"), tag.value)
                state = _measure(tag)
            else:
                continue
            claim.details = [each for each in claim.details if each is not tag]
        return all_of(state, *self.besides(claim, "hard" + " side" * bool(sides)))

    def _at(self, claim: Claim) -> Condition:
        tag, distance = claim.tag, claim.detail("quantity")
        within_m = _AT_M.get(claim.value, 0) if tag.after("at") else CLOSE_M if tag.after("by") else 0
        bounds = (
            range_of(distance, "max")
            if distance
            else Range(max=_OVERLAP_M if tag.after("block from") else within_m)
        )
        self._unread += [each for each in claim.details if each is not distance or bounds.min]
        place = At.model_validate(
            {"place": claim.value, "within_m": bounds.max or 0, "approaching": tag.after("approaching")}
        )
        return Not(condition=place) if tag.after("outside") else place


def chains(items: Sequence[Any]) -> list[list[Any]]:
    """Gather each clause, claim or detail with the alternatives that follow it."""
    found: list[list[Any]] = []
    for each in items:
        is_alternative = each.after("or") if isinstance(each, Tag) else each.is_alternative
        found += [] if found and is_alternative else [[]]
        found[-1].append(each)
    return found


def range_of(tag: Tag, bare: str = "about", is_size: bool = False) -> Range:
    """Return the range of a quantity. If it `is_size`, the minus sign of a deceleration is left out."""
    low, high = tag.quantity.bounds(bare)
    if is_size and tag.quantity.dimension == "acceleration" and min(low or 0, high or 0) < 0:
        low, high = high and -high, low and -low
    return Range(min=low, max=high)


def _is_the_lines_own(claim: Claim, side: Tag) -> bool:
    """Tell whether a side is worded as a reading words the `side` of a line, and not the picture's."""
    return side.words[:2] == ["from", "its"] or (claim.type == "kind" and side.words[0] == "on")


def _column(claim: Claim, tag: Tag) -> str:
    """Return the column of an event that a number with no name is about."""
    is_the_egos = (
        claim.subject.is_ego
        or not claim.subject.tag
        or (claim.is_passive and claim.is_a("overtake cyclist_pass tailgating"))
    )
    return {
        "length": "gap_m" if claim.is_a("overtake overtaken cyclist_pass") else "distance_m",
        "speed": "ego_speed_mps" if is_the_egos else "actor_speed_mps",
        "time": "headway_s" if claim.is_a("tailgating") and not is_lasting(tag) else "duration_s",
    }.get(tag.quantity.dimension, "peak_deceleration_mps2")


def _measure(tag: Tag) -> Measure:
    bounds = range_of(tag, is_size=tag.is_a("peak_deceleration_mps2"))
    if tag.is_a("peak_deceleration_mps2"):
        return Measure(of="acceleration_mps2", min=bounds.max and -bounds.max, max=-(bounds.min or 0))
    name = "speed_mps" if tag.quantity.dimension == "speed" else tag.value or "acceleration_mps2"
    return Measure.model_validate({"of": name, "min": bounds.min, "max": bounds.max})
