"""The grammar of whole clauses, and of how they follow one another."""

import re
from dataclasses import dataclass, replace

from drivecap.errors import InputError
from drivecap.maneuvers.language.things import SCENE
from drivecap.searching.parser import lexicon
from drivecap.searching.parser.event_words import read_event_adjective, read_event_noun, read_wording, risky
from drivecap.searching.parser.predicates import Predicates
from drivecap.searching.parser.quantities import TIME, read_count, read_quantity
from drivecap.searching.parser.referent import Referent
from drivecap.searching.parser.relations import as_any_vehicle, placed_around
from drivecap.searching.parser.unknown_words import refuse_logic, set_aside_words
from drivecap.searching.query.form import Anyone, Condition, InEvent, Is, Not, Range, Then, all_of, any_of

_PREAMBLE = (
    "(?:please )?(?:(?:find|show|get|give|list|search for|look for)(?: me| us)? )?(?:all |any "
    "|every )?(?:the )?"
    "(?:(?:moments?|clips?|scenes?|scenarios?|times?|videos?|cases?|instances?|examples?|situations?"
    "|footage) "
    "(?:where|when|with|of|in which|showing) )?(?=\\S)"
)
_AT_ONCE = "while|whilst|when|where|as|during|and|but|with"
_MOST_EVENT_ADJECTIVES = 3


@dataclass
class Step:
    """All that holds at one time. `subject` is that of its first clause."""

    condition: Condition
    subject: Referent
    is_same_subject: bool = False


class Clauses(Predicates):
    """The parser of a whole query."""

    def sequence(self) -> tuple[Condition, list[Then]] | None:
        """Read all of the text. Return what to find and what follows it, or None if no fact is asked for."""
        scanner = self.scanner
        scanner.take(f"{_PREAMBLE}|first")
        if not (first := self._opening_step()):
            return None
        later: list[Then] = []
        last = first
        while not scanner.is_done:
            start = scanner.at
            within_s = self._within()
            word = scanner.take(
                "(?:and |but )?(?:(?P<absent>not followed by|then (?:no|not|does not|doesn't))|then"
                "|followed by|afterwards)"
                "|(?:shortly |just |right |soon )?(?:before|(?P<after>after|following|of))"
            )
            within_s = within_s or self._within()
            step = self._step(last.subject) if word else None
            if not (word and step) or (word["after"] and later):
                scanner.at = len(scanner.text)
                refuse_logic(scanner.text[start:], scanner.typed_since(start))
                scanner.set_aside("not_understood", scanner.typed_since(start))
                break
            within_s = within_s or self._within()
            scanner.take("later|afterwards")
            if word["after"]:
                first, step = (
                    replace(step, condition=all_of(first.subject.conditions[0], step.condition))
                    if step.is_same_subject
                    else step,
                    replace(first, is_same_subject=step.is_same_subject),
                )
            times = {"within_s": within_s} if within_s else {}
            later.append(
                Then(
                    find=step.condition,
                    same_subject=step.is_same_subject,
                    absent=bool(word["absent"]),
                    **times,
                )
            )
            last = step
        return first.condition, later

    def _within(self) -> float | None:
        scanner = self.scanner
        start = scanner.mark()
        scanner.take("in")
        if (quantity := read_quantity(scanner)) and quantity.dimension == TIME:
            if quantity.value is None and quantity.bounds.min is not None:
                raise InputError(
                    f"A least time between two things, as in '{scanner.typed_since(start.at)}', cannot "
                    'be read. Say it as in "within 5 s".'
                )
            return quantity.value or quantity.bounds.max
        scanner.back_to(start)
        return None

    def _opening_step(self) -> Step | None:
        """Read the first step, which may follow words about the scene, as in "a wet road with no cars"."""
        scanner = self.scanner
        start = scanner.mark()
        if scanner.take(lexicon.SCENERY):
            scanner.set_aside("appearance", scanner.typed_since(start.at))
        if step := self._step(None):
            return step
        scanner.back_to(start)

        def has_a_clause() -> bool:
            mark = scanner.mark()
            found = self._circumstance() if scanner.peek(f"{_AT_ONCE}|without") else None
            scanner.back_to(mark)
            return bool(found and (found.count or found.kind))

        while not scanner.is_done:
            set_aside_words(scanner, has_a_clause, after_a_subject=False)
            if has_a_clause() and (subject := self._circumstance()):
                return self._with_circumstances(_as_subject(subject), subject, False)
        return None

    def _step(self, earlier: Referent | None) -> Step | None:
        scanner = self.scanner
        start = scanner.mark()
        if (
            earlier
            and not earlier.speaks_of_ego
            and not scanner.peek("hard|sudden|emergency|cut ins?|cut outs?")
        ):
            scanner.take("it|they")
            same = Referent([earlier.conditions[0]], earlier.things, earlier.words)
            if scanner.peek(r"\w+(?:s|ing)") and not self._is_a_noun() and (found := self.predicate(same)):
                same.conditions.append(found)
                self.describe(same, is_object=False)
                return self._with_circumstances(same.condition(), same, True)
            scanner.back_to(start)
        subject = self._clause()
        return self._with_circumstances(_as_subject(subject), subject, False) if subject else None

    def _is_a_noun(self) -> bool:
        mark = self.scanner.mark()
        found = self.noun_phrase()
        self.scanner.back_to(mark)
        return found is not None

    def _with_circumstances(self, condition: Condition, subject: Referent, is_same_subject: bool) -> Step:
        """Read the clauses that are joined to one by "or", "while" and their like."""
        scanner = self.scanner
        parts = [condition]
        while not scanner.is_done:
            start = scanner.mark()
            is_a_list = subject.is_plural and subject.kind is not None and len(parts) == 1
            if scanner.take("or|and(?= \\S+(?: \\S+)?s\\b)" if is_a_list else "or") and (
                other := self._clause()
            ):
                parts.append(any_of(parts.pop(), other.elsewhere() if parts else _as_subject(other)))
                continue
            scanner.back_to(start)
            if other := self._circumstance():
                # In "while a bus is on its right", the place is seen from the subject, and not from the ego.
                is_its = not subject.is_ego and re.search(r"\bits?\b", scanner.text[start.at : scanner.at])
                parts.append((is_its and placed_around(other)) or other.elsewhere())
                continue
            scanner.back_to(start)
            if not scanner.take(f"(?:{_AT_ONCE})(?! (?:then|not followed|afterwards))"):
                break
            if scanner.is_done:
                break
            if scanner.take(lexicon.SCENERY):
                scanner.set_aside("appearance", scanner.typed_since(start.at))
            else:
                is_seen = scanner.peek(r"an?|the|\w+ (?:an?|the)")
                scanner.take(f"{lexicon.AUXILIARIES}" if is_seen else "(?!)")
                set_aside_words(scanner, lambda: False, after_a_subject=not is_seen)
        return Step(all_of(*parts), subject, is_same_subject)

    def _circumstance(self) -> Referent | None:
        word = self.scanner.take(f"{_AT_ONCE}|(?P<without>without)")
        subject = self._clause() if word else None
        if word and subject and word["without"]:
            subject.count = Range(max=0)
        return subject

    def _clause(self) -> Referent | None:
        scanner = self.scanner
        start = scanner.mark()
        for read in (
            self._worded_event,
            self._with_a_subject,
            self._named_event,
            self._ranked_vehicle,
            self._of_the_ego,
        ):
            # A user's wording may itself open with "there is".
            if read != self._worded_event:
                scanner.take("there (?:is|are|was|were)")
            if subject := read():
                self.describe(subject, is_object=False)
                return subject
            scanner.back_to(start)
        return None

    def _with_a_subject(self) -> Referent | None:
        scanner = self.scanner
        start = scanner.mark()
        event = self._named_event()
        after_event = scanner.at
        scanner.back_to(start)
        if self._ranked_vehicle():
            return None
        scanner.back_to(start)
        if scanner.take("nobody|no one"):
            return Referent([Is(any_of=("road_user",))], ("road_user",), count=Range(max=0))
        subject = self.noun_phrase()
        if subject is None or (
            event
            and after_event > scanner.at
            and subject.things != ("pedestrian",)
            and not subject.is_ego
            and event.kind
            and event.kind.name != "cut_in"
        ):
            return None
        if subject.is_ego or not subject.things:
            return subject
        # Before a word that is no verb, as in "a truck driver", the noun only describes that word.
        mark = scanner.mark()
        goes_on = (
            scanner.is_done
            or self.predicate(replace(subject, conditions=list(subject.conditions)))
            or scanner.peek(
                rf"{lexicon.PREPOSITIONS}|{lexicon.CONNECTIVES}|{lexicon.NEGATIONS}|{lexicon.AUXILIARIES}|{lexicon.NOT_VISIBLE}|\w+(?:ing|ed|ly|s)|seen|present|visible|\W\S*|\d\S*"
            )
        )
        scanner.back_to(mark)
        return subject if goes_on else None

    def _named_event(self) -> Referent | None:
        scanner = self.scanner
        count = read_count(scanner)
        if count and count != Range(max=0):
            return None
        scanner.take("the|an?|any")
        scanner.take("(?:ego|our)(?: car| vehicle)?(?:'s)?")
        details = []
        for _ in range(_MOST_EVENT_ADJECTIVES + 1):
            start = scanner.at
            if kind := read_event_noun(scanner):
                break
            if detail := read_event_adjective(scanner):
                details.append(detail)
            elif scanner.take(lexicon.BEFORE_AN_EVENT):
                scanner.set_aside("appearance", scanner.typed_since(start))
            elif scanner.take(f"{lexicon.NOT_VISIBLE}|{lexicon.HARD}|double|fast|slow|u"):
                scanner.set_aside("not_understood", scanner.typed_since(start))
            else:
                return None
        if not kind or scanner.peek("signs?|signals?|lanes?|arrows?|markings?"):
            return None
        subject = Referent.ego()
        subject.count = count
        subject.is_plural = scanner.text[scanner.at - 1] == "s"
        event = self.act(subject, kind)
        subject.conditions += [
            event,
            *(
                risky(event)
                if isinstance(each, str)
                else InEvent.model_validate({"kinds": event.kinds} | each)
                for each in details
            ),
        ]
        return subject

    def _worded_event(self) -> Referent | None:
        if not (worded := read_wording(self.scanner, "none")):
            return None
        subject = Referent.ego()
        event = self.act(subject, worded.kind, worded.side, self.actor_at(worded.actor_at))
        subject.conditions.append(event)
        return subject

    def _ranked_vehicle(self) -> Referent | None:
        """Read a vehicle that is named only by its place, as in "two cars back"."""
        subject = Referent([Is(any_of=("vehicle",))], ("vehicle",))
        if not self.scanner.peek(
            r"\w+ (?:cars|vehicles) (?:back|(?:ahead|in front|behind)(?: (?:of |from )?(?:us|me"
            r"|(?:the )?ego(?: \w+)?))? is)"
        ):
            return None
        found = self._rank(subject)
        subject.conditions += filter(None, [found])
        return subject if found else None

    def _of_the_ego(self) -> Referent | None:
        """Read a clause that has no subject, as in "braking hard"."""
        scanner = self.scanner
        subject = Referent.ego()
        if not scanner.peek(
            r"(?:not )?(?:\w+(?:ing|ed|tion)|brakes?|turns?|high|strong|speeds?|faster|slower|lateral"
            r"|hard|stationary|over|above|under|below|at (?:over|under|\d\S*))"
        ):
            return None
        is_denied = scanner.take("not")
        found = self.predicate(subject)
        if found is None or (
            found in (lexicon.MOVING, lexicon.PARKED, lexicon.WAITING, lexicon.CROSSING_THE_ROAD)
            and not self._has_more(subject)
        ):
            return None
        subject.conditions.append(Not(condition=found) if is_denied else found)
        return subject

    def _has_more(self, subject: Referent) -> bool:
        mark = self.scanner.mark()
        found = self.scanner.is_done or self.scanner.peek("for") or self.predicate(replace(subject))
        self.scanner.back_to(mark)
        return bool(found)


def _as_subject(subject: Referent) -> Condition:
    """Return the condition for a clause that a search is about. One that counts is about the whole scene."""
    if subject.count is None or subject.count == Range(min=1):
        is_described = subject.may_be_ego and len(subject.conditions) > 1
        return as_any_vehicle(subject.condition()) if is_described else subject.condition()
    return all_of(Is(any_of=(SCENE,)), Anyone(who=subject.condition(), count=subject.count))
