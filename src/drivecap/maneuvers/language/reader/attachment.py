"""The attachment of each span to the nearest one that can take it, in one pass over the text."""

from collections.abc import Callable

from drivecap.errors import InputError
from drivecap.maneuvers import ROADSIDE
from drivecap.maneuvers.language.reader.chunks import DETERMINERS, PICTURED, is_finite
from drivecap.maneuvers.language.reader.claims import (
    MANEUVERS,
    ON_FOOT,
    STATES,
    Claim,
    Party,
    Statement,
    Step,
    direction_from,
    is_a_delay,
    is_of_an_event,
)
from drivecap.maneuvers.language.reader.clauses import DRIVING, JOINTS, Clauses
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.spelling import visibility
from drivecap.maneuvers.language.reader.tagging import Tag, names_a_line

# No span looks farther than this for its host, which keeps the time linear.
_REACH = 8
_DEEPEST = 20
_WEARS = ("wearing", "wears", "carrying", "carries", "holding", "holds", "dressed", "painted")


class Attachment(Clauses):
    """One pass over the spans of a text. Each type of span has a method."""

    def __init__(self, tags: list[Tag], vocabulary: Vocabulary) -> None:
        super().__init__(tags, vocabulary)
        self._earlier = Party(things=("ego",))  # whom "it" would mean, of the step before
        self._delay: Tag | None = None  # one that comes before its word of order
        self._opened: list[Callable[[], None]] = []  # each goes back to the state outside a parenthesis
        self._has_lines = vocabulary.has_lines or any(map(names_a_line, tags))

    def read(self) -> Statement:
        """Return what the spans say, word for word."""
        statement = self.statement
        methods: dict[str, Callable[[Tag], object]] = {
            **dict.fromkeys(PICTURED.split(), self._pictured),
            **dict.fromkeys(("kind", "line", "zone"), self._verb),
            **dict.fromkeys(("manner", "marking", "direction"), self._detail),
            **dict.fromkeys(("question", "measure"), statement.asked.append),
            **dict.fromkeys(("unseen", "group", "rank"), statement.unread.append),
            "thing": self.thing,
            "position": self._link,
        }
        for at, tag in enumerate(self.tags):
            self.at = at
            if tag.after("that" if self._opened else "that comma while"):
                self.relative = self.latest if tag.after("that") and self.latest is not self.subject else None
            leading = self.step.order if len(statement.steps) == 1 and self.claims else None
            if leading and (tag.is_a("ego") or tag.after("comma")) and tag.is_a("thing verb manner pronoun"):
                # "After this, that" is "this, then that".
                self.step.order, leading.value = None, "then" if leading.is_a("after") else "after"
                self._order(leading)
            (methods.get(tag.type) or getattr(self, f"_{tag.type}"))(tag)
        return statement

    def _ego(self, tag: Tag) -> Party:
        return self.begin(Party(things=("ego",)), tag)

    def _same_one(self, tag: Tag) -> Party:
        self.step.is_same_subject = True
        return self.begin(Party(tag, self._earlier.things), tag)

    def _pronoun(self, tag: Tag) -> None:
        if tag.is_a("nobody"):
            tag.type, tag.value, tag.joints = "thing", "road_user", tag.joints | {"no"}
            self.thing(tag)
        elif tag.is_a("each") and self.subject:
            claim = self.claim if self.is_object(tag) else self.add(tag, self.subject, "link", "beside")
            claim.objects, self.subject.count = (
                [Party(Tag("thing"), self.subject.things or ("vehicle",))],
                None,
            )
        elif self.is_object(tag):
            self.claim.details.append(tag)
        elif self.near(1).is_a(PICTURED):
            self.near(1).lead = []
        elif tag.text == "it" and self.claim.object and self.claim.object.is_ego and _is_plural(self.subject):
            self._ego(tag)
        elif self.subject:
            # A place that it stands for is not known.
            self.statement.doubtful += [tag] * (tag.after("in") and self.near(-1).is_a("moving"))
            self.near(1).joints |= tag.joints | {"does"}
        elif self._earlier.is_ego:
            self.begin(Party(tag, ("ego",) * bool(self.step.order)), tag)
        else:
            self._same_one(tag)

    def _verb(self, tag: Tag) -> None:
        first = self.near(-1) if self.waiting[-1:] == [self.near(-1)] and not tag.joints else tag
        is_the_egos = tag.type == "verb" and (tag.is_a(STATES) or self.vocabulary.kind(tag.value).by_ego)
        is_a_verb = first.after("does") or is_finite(tag) or tag.words[0].endswith("ing")
        is_a_noun = tag.type == "verb" and (
            first is not tag or first.after(DETERMINERS) > first.after("does")
        )
        party, earlier = self.about(tag) if self.subject else None, self._earlier
        # In "a bus stops, then turns", the bus goes on. In "a cut-in, then a turn", it is the ego that turns.
        is_told = earlier.tag and all(earlier.tag.start <= each.tag.start for each in earlier.claims)
        goes_on = is_a_verb or tag.after("that") or (is_told and tag.words[0] != "lane")
        is_the_same = goes_on and (earlier.tag or not is_the_egos)
        if (
            not party
            and is_the_same
            and not (earlier.is_ego or is_a_noun or tag.is_a("incident") > is_a_verb)
        ):
            party = self._same_one(Tag("pronoun", "it"))
        elif not party or self._is_anothers(party, tag, first, is_a_noun or not is_a_verb):
            is_on_the_ego = tag.is_a("overtake tailgating") and self.near(1).is_a("ego") > self.near(1).after(
                "by while"
            )
            party = self.begin(Party(things=("ego",) * (is_the_egos and not is_on_the_ego)), first)
        is_participle = tag.words[0].endswith(("ed", "cut", "hit", "struck", "took")) and tag.after("is")
        is_passive = (
            tag.words[0] == "overtaken"
            or is_participle
            or (party.is_ego and tag.text == "passed" and self.near(1).type != "thing")
        )
        self.add(tag, party).is_passive = (
            is_passive and (party.is_ego or not tag.is_a("cut_in cut_out")) and not tag.is_a(STATES)
        )

    def _is_anothers(self, party: Party, tag: Tag, first: Tag, is_a_noun: bool) -> bool:
        """Tell whether a verb begins a clause about someone else, as "left turn" does after "cut-in"."""
        if tag.type != "verb":
            return party.is_ego and not party.tag
        is_the_egos = tag.is_a(STATES) or self.vocabulary.kind(tag.value).by_ego
        if party.is_ego:
            is_done_to_it = (
                tag.after("is does") or tag.text.startswith(("cut off", "cut up")) or tag.value in ROADSIDE
            )
            return not (is_the_egos or (party.tag and is_done_to_it))
        if party.is_one_of(ON_FOOT) and not (tag.is_a("stop accelerating") or tag.after("is")):
            return tag.is_a(DRIVING)
        is_meanwhile = first.after("while") and not is_finite(tag)
        if _meets_the_ego(party) and is_the_egos and not tag.after("involved has"):
            return is_meanwhile or (
                (is_a_noun or not party.tag) and (tag.is_a(DRIVING) or not tag.is_a(STATES))
            )
        return first.after("while or") and first.after(DETERMINERS) and not tag.is_a(STATES)

    def _link(self, tag: Tag) -> None:
        claim, subject = self.claim, self.subject
        if (
            self.near(-1) is claim.tag
            and claim.is_a("link position")
            and tag.after("and")
            and tag.only_after("and of to with while")
        ):
            claim.tag, claim.type, claim.value, tag.joints = (
                tag,
                tag.type,
                f"{claim.value} {tag.value}",
                claim.tag.joints,
            )
            return
        if claim.is_a("following") and tag.is_a("behind") and not (claim.objects or tag.joints):
            claim.tag, tag.joints = tag, claim.tag.joints
            return
        is_the_egos = subject and not subject.tag and tag.after("while") and _meets_the_ego(subject)
        claim = self.add(tag, self._ego(tag) if is_the_egos else self.about(tag))
        claim.is_passive = tag.words[0].endswith("ed") and tag.after("is")

    def _place(self, tag: Tag) -> None:
        claim = self.claim
        is_crossed = claim.is_a("pedestrian_crossing") and not claim.subject.is_one_of(ON_FOOT)
        is_near = claim.is_a("link position") and claim.value in ("", "beside", "approaching")
        is_awaited = self._is_awaited(tag) or (
            tag.is_a("junction") and any(map(is_of_an_event, self.waiting))
        )
        if self.near(-1) is claim.tag and (is_crossed or is_near) and not tag.after(f"at in {JOINTS}"):
            tag.joints = {"approaching" if claim.is_a("approaching") else "by" if is_near else "in"}
            claim.tag, claim.type, claim.value = tag, "place", tag.value
        elif (claim.takes(tag) and not tag.after("is while")) or (is_awaited and not self.subject):
            self._detail(tag)
        else:
            self.add(tag, self.about(tag))

    def _side(self, tag: Tag) -> None:
        after, is_from = self.near(1), tag.words[0] == "from"
        hosts = self.claims[-_REACH:] if is_from else [self.claim] * self._is_in_the_clause()
        is_taken = any(each.takes(tag) for each in hosts)
        has_an_object = after.after("of") and not (after.is_a("ego") and is_taken and not tag.after("is and"))
        is_a_place = (tag.after("is") and not is_from) or has_an_object
        if self._is_over_a_line(tag, is_taken):
            tag.type, tag.value = "direction", direction_from(tag)
            self._detail(tag)
        elif not is_a_place and ((is_taken and not tag.after("while")) or self._is_awaited(tag)):
            self._detail(tag)
        elif "lane" in tag.words and not {"adj", "adjacent", "ego", "its"} & {*tag.words} and self.subject:
            self.statement.doubtful.append(tag)  # The facts do not number lanes.
        else:
            tag.type, tag.value = "position", f"{tag.value}_of"
            self._link(tag)

    def _is_over_a_line(self, side: Tag, is_taken: bool) -> bool:
        """Tell whether a side says "left to right" of no other event, where there are lines to cross."""
        if not (self._has_lines and side.text.endswith(("left to right", "right to left"))):
            return False
        if is_taken:
            crosser = self.claim.subject
            return self.claim.is_a("pedestrian_crossing") and bool(crosser.things) > crosser.is_one_of(
                ON_FOOT
            )
        return not self._is_awaited(side)

    def _is_in_the_clause(self) -> bool:
        return bool({self.subject, self.latest} & {self.claim.subject, *self.claim.objects})

    def _is_awaited(self, tag: Tag) -> bool:
        """Tell whether a verb that takes a detail is about to come."""
        for after in self.tags[self.at + 1 : self.at + _REACH]:
            if after.type == "order" or after.after("while and"):
                return False
            if after.is_a("verb link") and _would_take(after, tag):
                return not (tag.words[0] in ("on", "to", "in") and after.is_a(MANEUVERS) and self.subject)
        return False

    def _detail(self, tag: Tag) -> None:
        after = self.near(1)
        host = next((each for each in reversed(self.claims[-_REACH:]) if each.takes(tag)), None)
        is_a_prefix = (
            tag.is_a("side manner") and not (tag.words[1:] or after.joints) and _would_take(after, tag)
        )
        needs_a_side = (
            host
            and host.is_a("turn lane_change")
            and tag.type == "side"
            and not (tag.joints or host.detail("side"))
        )
        if host and (needs_a_side or not (is_a_prefix or (tag.after("while") and tag.type != "quantity"))):
            host.details.append(tag)
        else:
            self.waiting.append(tag)

    def _quantity(self, tag: Tag) -> None:
        claim, after, asked, dimension = (
            self.claim,
            self.near(1),
            self.statement.asked,
            tag.quantity.dimension,
        )
        if claim.is_a("accelerating") and dimension == "speed" and "second" in tag.words:
            tag.quantity = tag.quantity._replace(dimension=(dimension := "acceleration"))  # as people say it
        if asked and asked[-1].measures(tag):
            tag.value = asked.pop().value  # as in "dwell time in the zone over 5 s"
        is_new = tag.after("is has and while or else")
        is_a_gap = after.type == "order" or (self.step.order and tag.quantity.how in ("", "max strict"))
        is_ahead = (
            dimension == "length"
            and after.is_a("link position side place")
            and not after.after(f"{JOINTS} at in")
        )
        if tag.is_a("rank") or (
            is_ahead and not (after.type == "side" and claim.takes(after) and not is_new)
        ):
            after.joints, tag.joints = after.joints | tag.joints, set()
            self.waiting.append(tag)
        elif tag.is_a("ego_speed_mps") and not (self.claims or self._is_awaited(tag)):
            self.add(tag, self._ego(tag))
        elif is_of_an_event(tag) and not (tag.words[0] == "deceleration" and tag.after("has")):
            self._detail(tag)
        elif not dimension:
            self.statement.unread.append(tag)
        elif (
            dimension == "time"
            and not tag.after("for")
            and (is_a_delay(tag) or (is_a_gap and not self.step.within))
        ):
            self._delayed(tag)
        elif claim.takes(tag) and not is_new and self._is_in_the_clause():
            is_from_another = (
                dimension == "length"
                and after.after("of from to")
                and (claim.objects or not claim.is_a("link position"))
            )
            (self.add(tag, self.about(tag), "position", "") if is_from_another else claim).details.append(tag)
        elif self._is_awaited(tag) > after.after("of from to") and (
            not self.subject or (dimension == "length" and self.subject.is_ego)
        ):
            self.waiting.append(tag)
        elif dimension == "length":
            self.add(tag, self.about(tag), "position", "").details.append(tag)
        else:
            is_its_own = self.relative or tag.after("with") > tag.after(JOINTS) or not self.subject
            party = self.about(tag) if is_its_own or not self.subject else self.subject
            self.add(
                tag,
                self._ego(tag)
                if not party.tag and _meets_the_ego(party) and not tag.after("has for")
                else party,
            )

    def _delayed(self, tag: Tag) -> None:
        """Take a time that parts two things, as in "then within 3 s" or "within 3 s of a cut-in"."""
        if self.near(1).after("of") and self.claims:
            self.near(1).joints.discard("of")
            self._order(Tag("order", "after", ["of"], tag.end, tag.end))
        if self.near(1).type == "order" and self.near(2).type != "end" and self.clauses:
            self._delay = tag
        elif self.step.order and not self.step.within:
            self.step.within = tag
        else:
            self.statement.unread.append(tag)

    def _order(self, tag: Tag) -> None:
        if not self.step.clauses and (self.step.order or len(self.statement.steps) == 1):
            self.step.order = self.step.order or (None if tag.text == "then" and not self.at else tag)
        elif self.near(1).type != "end" or not self.step.order:  # "2 s later" says nothing new
            self._end(tag)
            first = self.step.clauses[0]
            is_the_object = first.is_ego and (self.near(1).after("that") or self.near(1).type == "pronoun")
            self._earlier = (is_the_object and self.latest) or first
            self.statement.steps.append(Step(order=tag, within=self._delay))
            self.clauses, self.claims, self._opened = self.step.clauses, [], []
            self.subject = self.latest = self.relative = self._delay = None

    def _end(self, tag: Tag) -> None:
        """Settle the details that nothing has taken."""
        waiting, self.waiting = self.waiting, []
        for detail in waiting:
            other = next((each for each in self.clauses[:_REACH] if not each.is_ego), None)
            name = (
                "lane_change" if detail.type == "marking" else "incident" if detail.is_a("risky") else "event"
            )
            if host := next((each for each in reversed(self.claims[-_REACH:]) if each.takes(detail)), None):
                host.details.append(detail)
            elif detail.type == "direction":
                line = Tag("line", "", detail.words, detail.start, detail.end)
                self.add(line, other or self.begin(Party(), Tag(""))).details.append(detail)
            elif detail.is_a("peak_deceleration_mps2 ego_speed_mps place"):
                self.add(detail, (not detail.is_a("ego_speed_mps") and other) or self._ego(tag))
            elif is_of_an_event(detail) or name != "event":
                party = other or self.begin(Party(things=("ego",) * (name == "lane_change")), Tag(""))
                self.add(Tag("verb", name, detail.words, detail.start, detail.end), party).details.append(
                    detail
                )
            elif detail.is_a("close") and other and other.tag:
                self.add(detail, other, "position", "")
            else:
                self.statement.unread.append(detail)
        self.statement.unread += [tag] * (tag.type == "end" and tag.after("not no"))

    def _pictured(self, tag: Tag) -> None:
        party, before, after = self.relative or self.latest or Party(), self.near(-1), self.near(1)
        is_worn = tag.words[0] in _WEARS or (
            before.type == "thing" and tag.after("with" + " in" * tag.is_a("paint"))
        )
        is_its_own = is_worn or tag.is_a("paint") > after.is_a(PICTURED)
        is_its_own |= before in party.looks and not tag.after("in at while comma")
        is_in_a_phrase = tag.after("in at by with from of outside") and tag.after(DETERMINERS)
        is_in_a_phrase |= [each.word for each in tag.lead[-1:]] == ["on"] and visibility(tag.text) != "unseen"
        is_in_a_phrase |= (before in self.statement.seen[-1:] and not tag.joints) or after.is_a(
            PICTURED
        ) > bool(after.joints)
        if tag.after("looks"):
            self.add(tag, self.about(tag) if self.subject else self.begin(Party(), tag), "looks")
        elif tag.after("not no") or (tag.after("use") and party.is_ego):
            tag.type = "unseen"
            self.statement.unread.append(tag)
        elif (
            party.tag
            and party.things
            and is_its_own
            and not (party.is_ego or tag.after("frames") or tag.is_a("scenery"))
        ):
            party.looks.append(tag)
        elif tag.type == "word" and tag.is_a("capitalized") > tag.after(DETERMINERS):
            self.statement.doubtful.append(tag)
        else:
            is_a_verb = tag.text.endswith(("ed", "ing")) and (before.is_a("thing") or tag.after("is does"))
            is_sure = tag.type != "word" or (
                (is_in_a_phrase or tag.is_a("seen")) and not (is_a_verb and tag.joints)
            )
            (self.statement.seen if is_sure else self.statement.doubtful).append(tag)

    def _opening(self, tag: Tag) -> None:
        if len(self._opened) == _DEEPEST:
            raise InputError("The text has too many parentheses.")
        outside, after, first = (self.clauses, self.subject, self.relative), self.near(1), len(self.clauses)
        is_a_predicate = after.is_a("verb line zone opening") or after.after("is does looks while")
        group = self.add(tag, self.about(tag)) if self.subject and is_a_predicate else None
        if group:
            group.objects.append(inside := Party(tag, group.subject.things))
            self.clauses, self.subject, self.latest, self.relative = inside.meanwhile, inside, inside, None
        else:
            after.joints, after.lead = after.joints | tag.joints, tag.lead + after.lead
        count = len(self.claims)

        def close() -> None:
            clauses = outside[0]
            named = (each for each in self.claims[max(count - 1, 0) : count + 1] if each.objects)
            host = group or next((each for each in named if each.objects[-1].tag is after), None)
            if host:
                host.objects[-1].meanwhile += clauses[first:]
                self.claims.append(host)
                self.clauses, self.subject, self.relative = outside
                self.latest = host.objects[-1] if host.type == "with" else self.relative or self.subject
            elif after.type == "thing" and clauses[first:]:
                clauses[first].meanwhile += clauses[first + 1 :]
            if host or after.type == "thing":
                del clauses[first + (not host) :]

        self._opened.append(close)

    def _closing(self, tag: Tag) -> None:
        if self._opened:
            self._opened.pop()()


def _is_plural(party: Party | None) -> bool:
    return bool(party and party.tag and party.tag.text.endswith("s") and not party.tag.text.endswith("bus"))


def _would_take(verb: Tag, tag: Tag) -> bool:
    return verb.is_a("verb link") and Claim(verb, verb.type, verb.value, Party(things=("ego",))).takes(tag)


def _meets_the_ego(party: Party) -> bool:
    return not party.is_ego and any(
        each.is_event and each.is_a("verb") and each.value not in ROADSIDE for each in party.claims[:_REACH]
    )
