"""The grammar of what a road user does, and of all else that is said of it."""

import re
from typing import Any

from drivecap.maneuvers import ROADSIDE, Kind
from drivecap.maneuvers.language.actors import COLORS
from drivecap.maneuvers.language.patterns import kind_named
from drivecap.searching.parser import event_words, lexicon
from drivecap.searching.parser.event_words import is_the_egos_own, name_words, read_detail, read_wording
from drivecap.searching.parser.lexicon import SIDE, THE
from drivecap.searching.parser.quantities import ACCELERATION, SPEED, TIME, read_quantity
from drivecap.searching.parser.referent import Referent
from drivecap.searching.parser.relations import Relations
from drivecap.searching.parser.unknown_words import set_aside_words
from drivecap.searching.query import form
from drivecap.searching.query.form import (
    Anyone,
    Condition,
    Ego,
    InEvent,
    InState,
    Lasting,
    Looks,
    Measure,
    Not,
    Range,
    all_of,
    any_of,
)

_JOINTS = "and|but|or|nor|while|whilst|when|as|(?P<relative>that|who|which)"
_AUXILIARY = (
    "(?:it |they )?(?:is|are|was|were|am|does|do|did|ha(?:s|ve) been|gets?|keeps?|stays?|remains?)|also"
)
_NEGATION = r"not|never|neither|(?:is|are|was|were|does|do|did)n't"
# After an object, these words go on about the subject.
_ABOUT_THE_SUBJECT = (
    r"with|without|ha(?:s|ving)|for|lasting|\w+[^s\W]s|at (?:a )?(?:over|under|more|less|speed|high"
    r"|low|crawl|\d)\S*|faster|slower"
)
_HARD_BRAKING = Measure(of="acceleration_mps2", max=-3)
_STOPPING = all_of(Measure(of="speed_mps", max=1), Measure(of="acceleration_mps2", max=-0.3))
_STARTING = all_of(Measure(of="speed_mps", min=0.3, max=2), Measure(of="acceleration_mps2", min=0.5))
_WEARS = "wear(?:s|ing)|carr(?:ies|ying)|hold(?:s|ing)|dressed in"


class Predicates(Relations):
    """The parser of what is said of a road user."""

    def describe(self, subject: Referent, is_object: bool) -> None:
        """Read all that follows about a road user. Of an object, only what cannot be about the subject."""
        scanner = self.scanner
        while not scanner.is_done:
            start = scanner.mark()
            if scanner.take(lexicon.SCENERY):
                scanner.set_aside("appearance", scanner.typed_since(start.at))
                continue
            # A user's wording may open with words such as "does not".
            if scanner.peek(_AUXILIARY) and not is_object and (worded := self._worded(subject)):
                subject.conditions.append(worded)
                continue
            joint = scanner.take(_JOINTS)
            is_relative = bool(joint and joint["relative"])
            is_finite = scanner.take(_AUXILIARY)
            if is_object and not is_relative and (joint or is_finite or scanner.peek(_ABOUT_THE_SUBJECT)):
                scanner.back_to(start)
                return
            word = joint[0].strip() if joint else ""
            if (
                word in ("while", "whilst", "when", "as")
                and subject.speaks_of_ego
                and scanner.take(f"(?:the )?(?:{lexicon.EGO_WORDS})")
            ):
                scanner.take(_AUXILIARY)
            is_denied = (
                bool(scanner.take(_NEGATION)) or word == "nor" or bool(scanner.take(r"without(?= \w+ing\b)"))
            )
            before = list(subject.conditions)
            if (
                word == "or"
                and subject.kind
                and scanner.peek("(?:the )?(?:left|right)(?! (?:turn|lane c|cut))")
            ):
                scanner.take("the")
            if not is_denied and word != "or" and self._duration(subject):
                continue
            if is_finite and not is_denied and word != "or" and self._color(subject):
                continue
            if found := self.predicate(subject):
                found = Not(condition=found) if is_denied else found
                is_alternative = word == "or" and len(before) > (0 if subject.is_egos_counterpart else 1)
                # "Does not turn or brake" denies both.
                if (
                    is_alternative
                    and isinstance(last := subject.conditions[-1], Not)
                    and last != lexicon.STANDING
                    and not is_denied
                ):
                    subject.conditions.append(Not(condition=found))
                else:
                    subject.conditions.append(
                        any_of(subject.conditions.pop(), found) if is_alternative else found
                    )
                continue
            scanner.back_to(start)
            if is_object or not self._rest(subject):
                return

    def _color(self, subject: Referent) -> bool:
        """Read the color in "a bus that is red", which then counts as it does in "a red bus"."""
        if (
            subject.speaks_of_ego
            or not subject.things
            or any(each.type == "looks" for each in subject.conditions)
        ):
            return False
        color = f"(?:{'|'.join(COLORS)})"
        ends = rf"(?=\s*$| (?:and|{lexicon.PREPOSITIONS})\b(?! {color}))"
        paint = self.scanner.take(f"(?:(?:dark|light) )?{color}{ends}")
        if paint:
            subject.conditions.append(Looks(like=f"{paint[0].strip()} {subject.words.split()[-1].lower()}"))
            subject.may_be_ego = False
        return bool(paint)

    def predicate(self, subject: Referent) -> Condition | None:
        """Read one thing that is said of the subject."""
        scanner = self.scanner
        start = scanner.mark()
        if subject.kind and (fields := read_detail(scanner, subject.kind, not subject.speaks_of_ego)):
            return _event(subject.kind, fields)
        mark = scanner.mark()
        if (
            scanner.peek("an?")
            and not subject.speaks_of_ego
            and re.search(r"\b(?:is|are|not|isn't)\s*$", scanner.text[: scanner.at])
        ):
            if (what := self.noun_phrase()) and not what.is_ego:
                return what.condition()
            scanner.back_to(mark)
        for read in (self._named_actor, self._named_place, self._event_verb):
            if found := read(subject):
                return found
            scanner.back_to(start)
        # A fixed camera's events have no ego, so what follows one is about its road user.
        is_about_ego = subject.is_egos_counterpart and not (subject.kind and subject.kind.name in ROADSIDE)
        doer = Referent.ego() if is_about_ego else subject
        options = []
        for read in (self._maneuver, self._measure, self._state, self._place, self.relation):
            if found := read(doer):
                options.append((scanner.mark(), found))
            scanner.back_to(start)
        if not options:
            return None
        end, found = max(options, key=lambda option: option[0].at)
        scanner.back_to(end)
        if isinstance(found, InEvent) and subject.is_ego:
            subject.kind = kind_named(found.kinds[0])
        return Ego(condition=found) if is_about_ego else found

    def act(
        self, subject: Referent, kind: Kind, side: str | None = None, actor: Referent | None = None
    ) -> InEvent:
        """Make the subject the actor of an event. If it was the ego, the other road user takes its place."""
        if subject.is_ego and not is_the_egos_own(kind):
            said = subject.conditions[1:]
            subject.conditions = [
                *(actor.conditions if actor else []),
                *([Ego(condition=all_of(*said))] if said else []),
            ]
            subject.things = actor.things if actor else ()
            subject.is_ego, subject.is_egos_counterpart = False, True
        subject.kind = kind
        subject.may_be_ego = False
        return _event(kind, {"side": side})

    def _named_actor(self, subject: Referent) -> Condition | None:
        """Read who acts in an event that was named with no subject."""
        if not (
            subject.is_egos_counterpart
            and not subject.things
            and (
                word := self.scanner.take(
                    "by|of|with|from|involving|(?P<other>except(?: (?:for|by))?|other than)"
                )
            )
        ):
            return None
        actor = self.object()
        if actor is None or actor.is_ego or actor.count or actor.take_placements():
            return None
        if word["other"]:
            return Not(condition=actor.condition())
        subject.things = actor.things
        return actor.condition()

    def _event_verb(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        if subject.is_egos_counterpart:
            return None
        if worded := self._worded(subject):
            return worded
        if subject.is_ego and (found := scanner.choose(event_words.EGO_VERBS)):
            return self.act(subject, kind_named(found[1]), actor=self.noun_phrase())
        mark = scanner.mark()
        if (
            subject.is_ego
            and scanner.take("pass(?:es|ing)?")
            and (actor := self.noun_phrase())
            and set(actor.things) <= {"cyclist", "BICYCLIST"}
        ):
            return self.act(subject, kind_named("cyclist_pass"), actor=actor)
        scanner.back_to(mark)
        comes = scanner.take(f"(?:coming )?from {THE}{SIDE}(?: lane| side)?")
        if not subject.is_ego and (found := scanner.choose(event_words.ACTOR_VERBS)):
            kind = kind_named(found[1])
            return (
                None
                if comes and not kind.comes_from
                else self.act(subject, kind, comes["side"] if comes else None)
            )
        scanner.back_to(mark)
        if subject.things != ("pedestrian",) or not scanner.take(event_words.CROSSES):
            return None
        is_before_the_ego = scanner.take(
            f"(?:in front|ahead)(?: of (?:the )?(?:{lexicon.EGO_WORDS}))?(?! of)|{lexicon.OUR_LANE}"
        ) or not scanner.peek("in front|ahead|behind|between|an?|the|at|on|near|path")
        return self.act(subject, kind_named("pedestrian_crossing")) if is_before_the_ego else None

    def _worded(self, subject: Referent) -> Condition | None:
        worded = read_wording(self.scanner, "ego" if subject.is_ego else "other")
        return worded and self.act(subject, worded.kind, worded.side, self.actor_at(worded.actor_at))

    def actor_at(self, at: int | None) -> Referent | None:
        """Read the road user that a wording names at a place, and go on after both."""
        if at is None:
            return None
        scanner = self.scanner
        end, scanner.at = scanner.at, at
        actor = self.noun_phrase()
        scanner.at = max(scanner.at, end)
        return actor

    def _named_place(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        verb = scanner.take(
            "(?:(?P<line>cross(?:es|ed|ing)?|over|pass(?:es|ing))|in|inside|at|on|enter(?:s|ed|ing)?|visit(?:s|ing)?|us(?:es|ing)|through)"
        )
        if not verb or subject.speaks_of_ego:
            return None
        scanner.take("the|an?")
        what = "line" if verb["line"] else "zone|area"
        names = [
            (name_words(name), name)
            for name, is_zone in scanner.vocabulary.places.items()
            if is_zone != bool(verb["line"])
        ]
        is_called = scanner.take(f"(?:{what})(?: (?:named|called))?")
        start = scanner.at
        is_mapped = next((place for words, place in lexicon.PLACES if scanner.peek(words)), None)
        if quoted := scanner.take('"([^"]+)"'):
            name = scanner.typed[quoted.start(1) : quoted.end(1)]
            if not (is_called or scanner.take(what) or name.lower() in (each.lower() for _, each in names)):
                return None
        elif known := scanner.choose(names):
            name = known[1]
            scanner.take(what)
        elif is_called and (scanner.is_done or scanner.peek(f"{lexicon.PREPOSITIONS}|{lexicon.CONNECTIVES}")):
            name = None
        elif (
            not is_called
            and not verb["line"]
            and scanner.take(r"(?!construction|work|drivable)\w+(?: \w+)?(?= zone)")
        ):
            name = scanner.typed_since(start)
            scanner.take("zone")
        else:
            return None
        subject.may_be_ego = False
        if verb["line"]:
            return self.act(subject, kind_named("line_crossing")).model_copy(update={"marking": name})
        visit = InEvent(kinds=("zone_visit",), marking=name, during="enter" not in verb[0])
        return any_of(visit, form.At(place=is_mapped)) if is_mapped and not is_called else visit

    def _maneuver(self, subject: Referent) -> Condition | None:
        """Read a maneuver, which is an event of the ego's and a state of anyone else's."""
        scanner = self.scanner
        table: list[tuple[str, tuple[str, Condition]]] = [
            (event_words.TURNS, ("turn", InState(name="turning"))),
            (event_words.CHANGES_LANE, ("lane_change", InState(name="changing_lane"))),
            (event_words.BRAKES_HARD, ("hard_braking", _HARD_BRAKING)),
            (event_words.STOPS, ("stop", _STOPPING)),
            (event_words.PULLS_AWAY, ("pull_away", _STARTING)),
            (
                event_words.WRONG_WAY,
                ("", any_of(InState(name="against_traffic"), InEvent(kinds=("wrong_way",), during=True))),
            ),
            (event_words.CROSSES, ("", lexicon.CROSSING_THE_ROAD)),
            (
                f"in {THE}(?:queue|traffic jam)|queue?(?:s|ing|d)",
                ("", all_of(lexicon.STANDING, Anyone(who=InEvent(kinds=("queue",), during=True)))),
            ),
        ]
        if not (found := scanner.choose(table)) or scanner.peek("an? u|around"):
            return None
        match, (kind, state) = found
        side = match.groupdict().get("side")
        if isinstance(state, InState) and not side:
            said = scanner.take(f"(?:(?:(?:in)?to|towards?) {THE})?{SIDE}(?: lane)?(?! of| in front| behind)")
            side = said and said["side"]
        if kind and subject.is_ego:
            return InEvent.model_validate({"kinds": (kind,), "side": side})
        return state.model_copy(update={"side": side}) if side else state

    def _place(self, subject: Referent) -> Condition | None:
        return self.place()

    def _state(self, subject: Referent) -> Condition | None:
        found = self.scanner.choose(lexicon.STATES)
        return found[1] if found else None

    def _measure(self, subject: Referent) -> Condition | None:
        scanner = self.scanner
        verb = scanner.take(
            "(?:with |at |ha(?:s|ving) )?(?:an? )?(?:(?P<lateral>lateral acceleration)"
            f"|(?P<brakes>{lexicon.BRAKE})"
            f"|(?P<gains>accelerat(?:es?|ing|ion))|speed(?:s|ing)?|velocity)|{lexicon.GO}|doing"
        )
        scanner.take("at(?! least| most)|of|by|with")
        quantity = read_quantity(scanner)
        what = verb.lastgroup if verb else None
        # People say "meters per second" of an acceleration too.
        is_acceleration = quantity is not None and (
            quantity.dimension == ACCELERATION or (what and "second" in scanner.text[: scanner.at])
        )
        if quantity is None or not (is_acceleration or (quantity.dimension == SPEED and not what)):
            return None
        low, high = quantity.bounds.min, quantity.bounds.max
        if what == "brakes":
            return Measure(of="acceleration_mps2", min=None if high is None else -high, max=-(low or 0))
        if is_acceleration:
            return Measure(
                of="lateral_acceleration_mps2" if what == "lateral" else "acceleration_mps2",
                min=low or 0,
                max=high,
            )
        return Measure(of="speed_mps", min=low, max=high)

    def _duration(self, subject: Referent) -> bool:
        """Read for how long all that was said of the subject holds, unless that is one event."""
        scanner = self.scanner
        start = scanner.mark()
        quantity = read_quantity(scanner) if scanner.take("for|lasting(?: for)?|(?=longer|shorter)") else None
        if subject.kind or quantity is None or quantity.dimension != TIME:
            scanner.back_to(start)
            return False
        seconds = quantity.bounds if quantity.value is None else Range(min=quantity.value)
        said = subject.conditions[1:] or subject.conditions
        subject.conditions[1:] = [Lasting(condition=all_of(*said), seconds=seconds)]
        return True

    def _rest(self, subject: Referent) -> bool:
        """Set aside words about the subject that the grammar lacks, and tell whether there were any."""
        scanner = self.scanner
        start = scanner.mark()
        if scanner.peek(
            "and|or|but|while|whilst|when|where|as|then|after|before|followed by|during|(?:but "
            "|and )?not followed"
        ):
            return False
        scanner.take("in")
        is_a_delay = (quantity := read_quantity(scanner)) is not None and quantity.dimension == TIME
        scanner.back_to(start)
        if is_a_delay:
            return False
        is_its_own = (
            scanner.peek(_WEARS)
            or (subject.words and scanner.peek("with"))
            or (
                subject.things in (("pedestrian",), ("cyclist",))
                and scanner.peek(r"in (?:an? )?(?:\S+ ){0,3}(?:jacket|vest|coat|shirt|dress|helmet|hat|suit)")
            )
        )

        def goes_on() -> bool:
            if scanner.peek("and|or|on|in|to|of|at|ahead|behind|left|right|beside|next|near|with"):
                return bool(scanner.peek(lexicon.SCENERY))
            mark = scanner.mark()
            found = self.predicate(
                Referent(list(subject.conditions), subject.things, is_ego=subject.is_ego, kind=subject.kind)
            )
            scanner.back_to(mark)
            return found is not None and not scanner.peek(rf"{lexicon.GO}|\w+ed|crossing|stop|turn")

        words = set_aside_words(scanner, goes_on, after_a_subject=True)
        if is_its_own and scanner.aside[-1:] == (("appearance", words),):
            scanner.aside = start.aside
            others = [each for each in subject.conditions if not isinstance(each, Looks)]
            subject.conditions = [*others, Looks(like=f"{subject.words} {words}".lower())]
        return scanner.at > start.at


def _event(kind: Kind, fields: dict[str, Any]) -> InEvent:
    return InEvent.model_validate({"kinds": (kind.name,)} | fields)
