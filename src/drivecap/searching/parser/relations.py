"""The grammar of how a road user stands or moves among others."""

from collections.abc import Sequence

from drivecap.searching.parser import lexicon
from drivecap.searching.parser.lexicon import IS_EGO, SIDE, THE
from drivecap.searching.parser.phrases import FUNCTION_WORDS, GROUP_M, IN_LINE, Phrases
from drivecap.searching.parser.quantities import LENGTH, read_count, read_quantity
from drivecap.searching.parser.referent import HOST, Referent
from drivecap.searching.query.form import (
    Between,
    Condition,
    Is,
    Link,
    Not,
    Range,
    Related,
    all_of,
    conjuncts,
    walk,
)

_MOTOR_VEHICLES = {"vehicle", "car", "truck", "bus", "BOX_TRUCK", "TRUCK_CAB"}
_CLOSELY_M = 10.0
_TAILGATES: tuple[str, tuple[Link, ...]] = ("tailgat(?:es?|ing)", ("following",))
_WITH_A_COMPANION_M = 3.0
_WITH_THE_EGO_M = 30.0


class Relations(Phrases):
    """The parser of relations. Each method returns None if it finds none."""

    def relation(self, subject: Referent) -> Condition | None:
        """Read how the subject stands or moves with respect to others."""
        start = self.scanner.mark()
        for read in (self._rank, self._between, self._with, self._passive, self._action, self._position):
            if found := read(subject):
                return found if subject.speaks_of_ego else _with_the_ego_among_vehicles(found)
            self.scanner.back_to(start)
        return None

    def _distance(self) -> Range | None:
        scanner = self.scanner
        start = scanner.mark()
        scanner.take("at(?: a distance of)?")
        if (quantity := read_quantity(scanner)) and quantity.dimension == LENGTH:
            return quantity.bounds
        scanner.back_to(start)
        return (
            Range(max=_CLOSELY_M)
            if scanner.take("(?:very |too )?(?:closely|close(?= behind| ahead| in front))")
            else None
        )

    def _rank(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        count = read_count(scanner)
        where = scanner.take("(?:cars?|vehicles?) (?:(?P<ahead>ahead|in front)|behind|back)")
        if not (count and count.min and where):
            return None
        mark = scanner.mark()
        scanner.take("of|from")
        other = self.noun_phrase()
        if other is None:
            scanner.back_to(mark)
        links: tuple[Link, ...] = ("ahead_of" if where["ahead"] else "behind", *IN_LINE)
        return Related(
            other=other.condition() if other else IS_EGO,
            links=links,
            distance_m=Range(max=100),
            rank=int(count.min),
        )

    def _between(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        word = scanner.take("(?:(?P<moves>pass(?:es|ing)|squeez(?:es|ing)|filter(?:s|ing)) )?(?:in )?between")
        if not word or not (first := self._head()):
            return None
        mark = scanner.mark()
        second = self._head() if scanner.take("and") else None
        if second is None:
            scanner.back_to(mark)
            self.describe(second := first, is_object=True)
        placements = [Related(other=first.condition(), links=each.links) for each in first.take_placements()]
        between = Between(first=first.condition(), second=second.condition())
        return all_of(*([lexicon.MOVING] if word["moves"] else []), between, *placements)

    def _with(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        word = scanner.take(
            "with|ha(?:s|ving|ve)|(?P<without>without)|push(?:es|ing)|tow(?:s|ing)|pull(?:s|ing)"
            "|there (?:is|are)"
        )
        if not word or not (other := self.object()) or other.is_ego:
            return None
        placements = other.take_placements()
        links = _merged_links(placements, other)
        distance_m = _distance_of(placements)
        if not placements and set(other.things) <= lexicon.COMPANIONS and not subject.speaks_of_ego:
            distance_m = Range(max=_WITH_A_COMPANION_M)
        elif not placements and subject.speaks_of_ego:
            distance_m = Range(max=_WITH_THE_EGO_M)
        related = other.related(links, distance_m, inverse=True)
        mark = scanner.mark()
        # As in "with a truck ahead and a bus behind", which has no second "with".
        if scanner.take("and") and (further := self.object()) and (more := placed_around(further)):
            return all_of(Not(condition=related) if word["without"] else related, more)
        scanner.back_to(mark)
        return Not(condition=related) if word["without"] else related

    def _passive(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        scanner.take("being|getting")
        if not (found := scanner.choose(lexicon.PASSIVES)):
            return None
        distance_m = self._distance() or (Range(max=_CLOSELY_M) if "tailgated" in found[0][0] else None)
        side = self._side()
        other = self.object() if scanner.take("by") else Referent([Is(any_of=("vehicle", "ego"))])
        if other is None:
            return None
        placements = other.take_placements()
        links = (*found[1], *(side or self._side()), *_merged_links(placements, None))
        if "overtaken" in found[0][0]:
            subject.conditions.append(lexicon.MOVING)
        return other.related(links, distance_m, inverse=True)

    def _side(self) -> tuple[Link, ...]:
        side = self.scanner.take(f"on {THE}{SIDE}(?: hand)?(?: side)?")
        return () if side is None else ("left_of",) if side["side"] == "left" else ("right_of",)

    def _action(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        distance_m = self._distance()
        if not (found := scanner.choose([*lexicon.ACTIONS, _TAILGATES])):
            return None
        links = found[1]
        distance_m = Range(max=_CLOSELY_M) if "tailgat" in found[0][0] else distance_m
        mark = scanner.mark()
        if scanner.take("and") and (second := scanner.choose(lexicon.ACTIONS)):
            links += second[1]
        else:
            scanner.back_to(mark)
        distance_m = distance_m or self._distance()
        scanner.take("behind" if links == ("following",) else "(?!)")
        if scanner.take("each other|one another"):
            other: Referent | None = Referent([Is(any_of=subject.things or ("vehicle",))])
        elif traffic := scanner.take(
            f"{THE}(?:(?P<moving>moving)|oncoming|other)? ?traffic(?! (?:lights?|signs?|cones?))"
        ):
            other = Referent(
                [Is(any_of=("vehicle", "ego")), *([lexicon.MOVING] if traffic["moving"] else [])]
            )
        elif (
            (other := self.object()) is None
            and not subject.speaks_of_ego
            and not scanner.peek(r"an?|the|\w+ (?!by)\w+")
        ):
            other = Referent.ego()
        if other is None:
            return None
        placements = other.take_placements()
        distance_m = distance_m or _distance_of(placements) or self._distance()
        placed = _merged_links(placements, None)
        if "passing" in links:
            other.conditions += (
                [lexicon.MOVING] if "overtak" in found[0][0] and len(other.conditions) == 1 else []
            )
            # To pass someone on the left is to be on that one's left.
            links, placed = (*links, *placed, *self._side()), ()
        mutual = tuple(
            link for link in placed if not link.startswith(("ahead", "behind", "left", "right", "approach"))
        )
        related = other.related((*links, *mutual), distance_m)
        rest = tuple(link for link in placed if link not in mutual)
        return all_of(related, other.related(rest, None, inverse=True)) if rest else related

    def _position(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        distance_m = self._distance()
        is_direct = scanner.take(
            "directly|immediately|just|straight|right(?= (?:in front|ahead|behind|next|beside))"
        )
        found = scanner.choose(lexicon.POSITIONS)
        if not (found or distance_m):
            return None
        links = found[1] if found else ()
        if not found:
            scanner.take("away")
        mark = scanner.mark()
        joint = scanner.take("of|from|to|as|with")
        takes_object = joint or (
            found and found[0][0].split()[-1] in ("behind", "beside", "alongside", "to", "near", "around")
        )
        other = self.object() if takes_object else None
        if takes_object and other is None and scanner.take("it"):
            mark, joint, takes_object = scanner.mark(), None, False
        if other is None:
            scanner.back_to(mark)
            # The words are about something that is no road user.
            if scanner.peek("of|as an?|as the") or (
                takes_object
                and not joint
                and not (
                    scanner.is_done
                    or scanner.peek(f"{FUNCTION_WORDS.removesuffix('|an?|the')}|\\w+(?:ing|s)")
                )
            ):
                return None
        placements = other.take_placements() if other else []
        distance_m = distance_m or _distance_of(placements)
        links += _merged_links(placements, None)
        is_lengthwise = links in (("ahead_of",), ("behind",))
        is_vehicle = subject.is_ego or set(subject.things) <= _MOTOR_VEHICLES
        is_plain = len(subject.conditions) == 1 and distance_m is None and subject.count is None
        if is_lengthwise and (
            is_direct
            or (
                is_vehicle
                and is_plain
                and (other is None or other.is_ego or set(other.things) <= _MOTOR_VEHICLES)
            )
        ):
            links += IN_LINE
        elif is_direct and distance_m is None:
            distance_m = Range(max=GROUP_M)
        if other is None:
            return Related(other=HOST, links=links, distance_m=distance_m)
        return other.related(links, distance_m)


def placed_around(other: Referent) -> Condition | None:
    """Return the condition that the subject has such another where that one was said to be, if it was."""
    if not (placements := other.take_placements()):
        return None
    return other.related(_merged_links(placements, other), _distance_of(placements), inverse=True)


def as_any_vehicle(condition: Condition) -> Condition:
    """Let "a vehicle" be the ego too, unless the condition places it from the ego or asks for its looks."""
    first, *rest = conjuncts(condition)
    is_another = any(each in (IS_EGO, HOST) or each.type in ("looks", "event") for each in walk(condition))
    return (
        all_of(Is(any_of=("vehicle", "ego")), *rest)
        if first == Is(any_of=("vehicle",)) and not is_another
        else condition
    )


def _with_the_ego_among_vehicles(condition: Condition) -> Condition:
    names = [name for name in ("other", "first", "second") if getattr(condition, name, HOST) is not HOST]
    return condition.model_copy(update={name: as_any_vehicle(getattr(condition, name)) for name in names})


def _distance_of(placements: Sequence[Related]) -> Range | None:
    return next((each.distance_m for each in placements if each.distance_m), None)


def _merged_links(placements: Sequence[Related], other: Referent | None) -> tuple[Link, ...]:
    """Return the links of all placements. That no vehicle is ahead or behind is said of one's own lane."""
    links = tuple(dict.fromkeys(link for each in placements for link in each.links))
    is_none = other is not None and other.count == Range(max=0) and set(other.things) <= _MOTOR_VEHICLES
    return (*links, *IN_LINE) if is_none and links in (("ahead_of",), ("behind",)) else links
