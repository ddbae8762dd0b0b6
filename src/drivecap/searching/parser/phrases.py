"""The grammar of a road user, and of where on the map it is."""

import re
from abc import ABC, abstractmethod

from drivecap.searching.parser import lexicon
from drivecap.searching.parser.lexicon import GO, IS_EGO, THE
from drivecap.searching.parser.quantities import LENGTH, read_count, read_quantity
from drivecap.searching.parser.referent import HOST, Referent
from drivecap.searching.parser.scanner import Scanner
from drivecap.searching.query.form import (
    At,
    Condition,
    Is,
    Link,
    Looks,
    Not,
    Range,
    Related,
    any_of,
)

FUNCTION_WORDS = (
    f"{lexicon.PREPOSITIONS}|{lexicon.CONNECTIVES}|{lexicon.NEGATIONS}|{lexicon.AUXILIARIES}|an?|the"
)
_MOST_ADJECTIVES = 5
# After one of these, the word before is no road user.
_COMPOUNDS = (
    "stops?(?! (?:at|in|for|and|then|on|near|before|behind))|lanes?(?! chang)|parks?|stations?"
    "|shelters?|wash|racks?|symbols?|signs?|paths?|depots?|ranks?|tracks?|lights?"
)
GROUP_M = 5.0
_AT_M = {"junction": 5.0, "crossing": 3.0}
_AT_A_SIGN_M = 12.0
_NEAR_M = 10.0
_OVERLAP_M = 1.0
IN_LINE: tuple[Link, ...] = ("in_line_with",)


class Phrases(ABC):
    """The parser of noun phrases and places. Each method leaves the scanner where it was if it finds none."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner

    @abstractmethod
    def describe(self, subject: Referent, is_object: bool) -> None:
        """Read all that follows about a road user."""

    def noun_phrase(self) -> Referent | None:
        """Read a road user up to its noun, with any that are joined to it by "or"."""
        scanner = self.scanner
        if not (subject := self._head()):
            return None
        while True:
            mark = scanner.mark()
            joins = "or|/|and" if subject.is_plural and subject.count is None else "or|nor|/"
            other = (
                self._head()
                if scanner.take(joins) or scanner.typed[scanner.at : scanner.at + 1] == ","
                else None
            )
            # Both share what follows, unlike in "a car ahead or a bus turns".
            if other is None or other.count or other.is_ego or subject.is_ego:
                scanner.back_to(mark)
                return subject
            subject.things += other.things
            subject.may_be_ego = False
            if len(other.conditions) == 1 and (len(subject.conditions) == 1 or other.is_plural):
                subject.conditions[0] = any_of(subject.conditions[0], other.conditions[0])
            else:
                subject.conditions = [any_of(subject.condition(), other.condition())]

    def object(self) -> Referent | None:
        """Read a road user that another is related to, with what is said of it."""
        subject = self.noun_phrase()
        # In "a truck with a trailer turning", it is the truck that turns.
        is_carried = (
            subject and subject.things in (("trailer",), ("STROLLER",)) and self.scanner.peek(r"\w+ing")
        )
        if subject and not subject.is_ego and not is_carried:
            self.describe(subject, is_object=True)
        return subject

    def place(self) -> Condition | None:
        """Read where on the map the subject is."""
        scanner = self.scanner
        start = scanner.mark()
        quantity = read_quantity(scanner)
        if (
            quantity
            and quantity.dimension == LENGTH
            and quantity.bounds.min is None
            and scanner.take("of|from|to")
        ):
            how, within_m = "", min(quantity.bounds.max or 0, 50)
        else:
            scanner.back_to(start)
            word = scanner.take(
                f"(?P<approaching>approach(?:es|ing)?|(?:{GO} )?towards?)|(?P<near>near|close to|by"
                "|next to|beside|before)|(?P<at>at)|(?P<edge>from|block(?:s|ing)?)"
                "|in|on|inside|within|through|into|onto|across|over|along|us(?:es?|ing)|enter(?:s|ing)?|cross(?:es|ing)"
            )
            how, within_m = (word.lastgroup or "") if word else "none", 0
        scanner.take("the|an?")
        if (
            how != "none"
            and (found := scanner.choose(lexicon.PLACES))
            and not scanner.peek("signs?|markings?|corner|lights?")
        ):
            within_m = within_m or {"near": _NEAR_M, "edge": _OVERLAP_M, "at": _AT_M.get(found[1], 0)}.get(
                how, 0
            )
            return At(place=found[1], within_m=within_m, approaching=how == "approaching")
        scanner.back_to(start)
        if scanner.take(f"(?:at|by) {THE}stop signs?"):
            return Related(other=Is(any_of=("STOP_SIGN",)), distance_m=Range(max=_AT_A_SIGN_M))
        return None

    def _head(self) -> Referent | None:
        scanner = self.scanner
        start = scanner.mark()
        if scanner.take(f"(?:the |an )?(?:{lexicon.EGO_WORDS})"):
            return Referent.ego()
        group = scanner.take(f"{THE}(?:large )?(?P<what>groups?|clusters?|crowds?) of")
        count = read_count(scanner)
        scanner.take("the|an?")
        words_at = scanner.at
        subject = Referent(count=count, may_be_ego=count is None)
        looks: list[str] = []
        for _ in range(_MOST_ADJECTIVES):
            before = scanner.mark()
            found = scanner.choose(lexicon.NOUNS)
            if (
                found
                and not scanner.peek(_COMPOUNDS)
                and not any(scanner.peek(each) for each, _ in lexicon.NOUNS)
            ):
                break
            scanner.back_to(before)
            found = None
            if not self._adjective(subject, looks):
                break
        if not found or (looks and found[1].things == ("sign",)):
            scanner.back_to(start)
            return None
        match, noun = found
        subject.things = noun.things
        subject.words = scanner.typed_since(words_at)
        subject.is_plural = bool(re.search(r"(?<!bu)s$|people|men$|children", match[0]))
        subject.may_be_ego &= noun.things == ("vehicle",) and not looks
        subject.conditions.insert(0, Is(any_of=noun.things))
        if looks or noun.needs_a_look:
            subject.conditions.append(Looks(like=" ".join([*looks, match[0].strip()])))
        if group := group or scanner.take("(?P<what>groups?|crowds?)"):
            least = count.min if count and count.min else 8 if group["what"].startswith("crowd") else 3
            reach_m = None if least > 4 else Range(max=GROUP_M)
            subject.conditions.append(
                Related(other=Is(any_of=noun.things), distance_m=reach_m, count=Range(min=least - 1))
            )
            subject.count = None
        return subject

    def _adjective(self, subject: Referent, looks: list[str]) -> bool:
        scanner = self.scanner
        start = scanner.at
        placements: list[tuple[str, tuple[Link, ...]]] = [
            ("oncoming", ("oncoming_to",)),
            ("nearby", ()),
            ("adjacent", ("beside",)),
            ("approaching", ("approaching",)),
        ]
        is_denied = scanner.take("non")
        if known := scanner.choose(lexicon.ADJECTIVES):
            subject.conditions += [Not(condition=known[1]) if is_denied else known[1]] if known[1] else []
        elif is_denied:
            return False
        elif placed := scanner.choose(placements):
            subject.conditions.append(Related(other=HOST, links=placed[1]))
        elif scanner.take("other|another"):
            subject.may_be_ego = False
        elif lead := scanner.take("lead(?:ing)?|preceding|(?P<behind>trailing)"):
            subject.conditions.append(
                Related(other=IS_EGO, links=("behind" if lead["behind"] else "ahead_of", *IN_LINE), rank=1)
            )
        elif scanner.take("crossing(?! guard)"):
            subject.conditions.append(lexicon.CROSSING_THE_ROAD)
        elif (
            scanner.is_done
            or scanner.peek(rf"{FUNCTION_WORDS}|\S*\d\S*|\w+ing (?:an?|the)")
            or self.is_a_verb()
        ):
            return False
        elif scanner.take(lexicon.NOT_VISIBLE):
            scanner.set_aside("not_understood", scanner.typed_since(start))
        else:
            scanner.word()
            looks.append(scanner.typed_since(start).strip('"'))
        return True

    def is_a_verb(self) -> bool:
        """Tell whether the next word begins something that a road user does to another."""
        return any(self.scanner.peek(pattern) for pattern, _ in (*lexicon.ACTIONS, *lexicon.PASSIVES))
