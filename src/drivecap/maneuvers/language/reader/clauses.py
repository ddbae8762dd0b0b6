"""The clauses that are open while a text is read, and the part that each new noun plays in them."""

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
)
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.tagging import Tag
from drivecap.maneuvers.wording import ACTOR

JOINTS = "and or else comma while"
DRIVING = f"{MANEUVERS} braking accelerating cornering"


class Clauses:
    """The state of one pass over the spans of a text."""

    def __init__(self, tags: list[Tag], vocabulary: Vocabulary) -> None:
        self.tags, self.at, self.vocabulary = tags, 0, vocabulary
        self.statement = Statement([Step()], tags[-1])
        self.clauses = self.step.clauses
        self.subject: Party | None = None  # of the present clause
        self.latest: Party | None = None  # the last one named, who may be an object
        self.relative: Party | None = None  # the one before "that"
        self.claims: list[Claim] = []  # of the present step
        self.waiting: list[Tag] = []  # details of something yet to come

    @property
    def step(self) -> Step:
        """The present step."""
        return self.statement.steps[-1]

    @property
    def claim(self) -> Claim:
        """The last claim of the present step, or one of no type."""
        return self.claims[-1] if self.claims else Claim(Tag(""), "", "", Party())

    def near(self, offset: int) -> Tag:
        """Return the span so many places on, or the `end`."""
        return self.tags[self.at + offset if 0 <= self.at + offset < len(self.tags) else -1]

    def begin(self, party: Party, tag: Tag) -> Party:
        """Begin a clause about someone."""
        party.is_alternative = tag.after("or else") and bool(self.clauses)
        self.clauses.append(party)
        self.subject, self.latest, self.relative = party, party, None
        return party

    def about(self, tag: Tag) -> Party:
        """Return whom a predicate is said of. With nobody named, that is the ego."""
        goes_on = not (tag.after(JOINTS) or is_finite(tag) or self.claim.type == "thing")
        party = self.relative or (self.latest if goes_on else None) or self.subject
        return party or self.begin(Party(things=("ego",)), tag)

    def add(self, tag: Tag, subject: Party, type: str = "", value: str | None = None) -> Claim:
        """Make a claim, with the details that have waited for one of its type."""
        claim = Claim(tag, type or tag.type, tag.value if value is None else value, subject)
        claim.details = [each for each in self.waiting if claim.takes(each)]
        self.waiting = [each for each in self.waiting if each not in claim.details]
        # The words that join "no hard stop" to the rest stand before "hard".
        if claim.details[-1:] == [self.near(-1)] and not tag.joints:
            tag.joints, claim.details[-1].joints = claim.details[-1].joints, set()
        if tag.type == "verb" and not tag.is_a("cut_in"):
            claim.details += [
                Tag("side", it, [it], tag.end, tag.end) for it in tag.words if it in ("left", "right")
            ]
        claim.details += tag.adjectives if tag.type != "thing" else []
        claim.is_negated = tag.after("not" if type == "with" else "not no")
        claim.is_alternative = tag.after("or else") and bool(subject.claims)
        if (
            claim.is_alternative
            and subject.claims[-1].is_negated
            and not (claim.is_negated or tag.after("else"))
        ):
            claim.is_negated, claim.is_alternative = True, False  # "does not turn or brake" denies both
        subject.claims.append(claim)
        self.claims.append(claim)
        return claim

    def thing(self, tag: Tag) -> None:
        """Attach a noun: as another choice, an object, a category, an actor, a neighbor or a new subject."""
        party = Party(tag, tuple(tag.value.rstrip("?").split()), is_absent=tag.after("no"))
        claim, subject = self.claim, self.subject
        if claim.type == "between" and len(claim.objects) == 1 and tag.after("and"):
            claim.objects.append(party)
        elif self.latest and self.latest.tag and self._is_listed(tag):
            return self._list(self.latest, self.latest.tag, party, tag)
        elif self.is_object(tag):
            claim.objects.append(party)
            claim.is_passive |= tag.after("by") and bool(claim.value) and claim.type != "position"
        elif tag.after("between") and not (subject and subject.tag) and (claim.is_event or self.waiting):
            self.statement.unread.append(tag)  # An event is always between the ego and its actor.
        elif tag.after("between"):
            self.add(tag, self.about(tag), "between").objects.append(party)
            tag.adjectives = [each for each in tag.adjectives if each.type != "quantity"]
        elif subject and (subject.tag or not subject.is_ego) and self._is_a_category(subject, tag):
            host = self.relative or (subject.is_ego and self.latest) or subject
            self.add(tag, host).objects.append(party)
        elif (
            subject
            and not (subject.tag or party.is_ego or party.is_absent)
            and self._is_the_actor(party, tag)
        ):
            subject.tag, subject.things, party = tag, party.things, subject
            if tag.after("same") and self.statement.steps[1:]:  # as in "a cut-in then a cut-out, same bus"
                self.step.is_same_subject, first = True, self.statement.steps[-2].clauses[0]
                first.tag, first.things = first.tag or tag, first.things or party.things
        elif subject and subject.things and self._is_around(subject, party, tag):
            is_of_the_object = (
                claim.is_a("link position")
                and claim.object is self.latest
                and not (subject.is_ego or tag.after(JOINTS))
            )
            self.add(
                tag, self.relative or (is_of_the_object and self.latest) or subject, "with"
            ).objects.append(party)
        else:
            party.is_absent |= tag.after("not")
            if tag.after("not") and not tag.after("there"):
                self.statement.unread.append(tag)  # It is an exception to nothing that could have one.
            self.step.is_same_subject |= tag.after("same") and not self.clauses
            self.begin(party, tag)
        if party.is_ego and tag.after("no") and self.near(1).is_a("verb manner") and not self.near(1).joints:
            party.is_absent, self.near(1).joints = False, {"not"}  # as in "with no ego braking"
        elif party.is_ego and party.is_absent:
            party.is_absent, self.statement.unread = False, [*self.statement.unread, tag]
        self._describe(party, tag)
        # In "a truck with a trailer turning", it is the truck that turns.
        is_passed_over = (
            party.is_one_of("trailer STROLLER" if self.claim.type == "with" else "ego")
            and party is not self.subject
        )
        is_passed_over &= (
            not self.near(1).is_a("position side link quantity")
            or self.near(1).text.startswith("shar")
            or party.is_ego
        )
        # In "people ahead of us who wait", it is not we who wait.
        has_a_clause = self.near(1).after("that") and (tag.after("the") or not party.is_ego)
        self.latest = (self.relative or self.subject) if is_passed_over > has_a_clause else party
        return None

    def is_object(self, tag: Tag) -> bool:
        """Tell whether a noun or a pronoun is the object of the last claim."""
        claim, before = self.claim, self.near(-1 - self.near(-1).is_a("opening"))
        is_next = before is claim.tag or before in claim.details or (tag.after("by with") and claim.is_event)
        if claim.objects or not is_next or not claim.is_a("position link verb"):
            return False
        if claim.type == "position":
            is_shared = claim.value.endswith(("with", "as")) and any(
                it.word in ("as", "with") for it in tag.lead
            )
            return is_shared or tag.after("of to from")
        if not tag.only_after(f"{DETERMINERS} of to from by with filler for" + " in" * tag.is_a("ego")):
            return False
        if claim.type == "link" or claim.is_a(STATES):
            return claim.type == "link" and not tag.after("with for")
        kind = self.vocabulary.kind(claim.value)
        if claim.subject.is_ego:
            return ACTOR in kind.wording and not tag.is_a("ego") and kind.name not in ROADSIDE
        if not tag.is_a("ego"):
            return bool(claim.subject.tag) and (
                kind.actor_is_object
                or (tag.after("by") and claim.is_a("pedestrian_crossing"))
                or claim.tag.words[-1] in ("off", "up", "front")
            )
        # In "cut-in ego braking", the ego begins a clause.
        goes_on = self.near(1).is_a("verb quantity manner") and not (tag.joints or is_finite(claim.tag))
        is_transitive = kind.actor_is_object or claim.is_a("cut_in turn_in oncoming_turn pedestrian_crossing")
        return is_transitive and (not goes_on or "ing" in claim.tag.text)

    def _describe(self, party: Party, noun: Tag) -> None:
        count = len(self.claims)
        for tag in noun.adjectives:
            if tag.type == "rank":
                tag.type, tag.value, tag.quantity = (
                    "quantity",
                    "rank",
                    tag.quantity._replace(value=int(tag.value)),
                )
            if tag.is_a("side manner rank"):
                self.waiting.append(tag)
            elif tag.is_a("quantity group"):
                setattr(party, "group" if tag.type == "group" else "count", tag)
            elif tag.is_a(f"{PICTURED} unseen"):
                (self.statement.unread if tag.type == "unseen" else party.looks).append(tag)
            elif tag.is_a("pedestrian_crossing") and party is not self.subject:
                self.add(tag, party, value="crossing")
            else:
                self.add(tag, party).objects += [Party(tag, tuple(tag.value.rstrip("?").split()))] * tag.is_a(
                    "thing"
                )
        # What follows an object is not about its adjectives.
        self.claims[count:] = [each for each in self.claims[count:] if each.is_event or party is self.subject]

    def _is_listed(self, tag: Tag) -> bool:
        """Tell whether a noun is another choice for the one before it, as in "cars, vans or trucks"."""
        before, after = self.near(-1), self.near(1)
        if before.type == "thing" and all(each.after("no") and not each.adjectives for each in (before, tag)):
            return tag.after("and or comma") and not tag.after(
                "else while with there has"
            )  # "no cars and no vans"
        if (
            before.type != "thing"
            or tag.after("else while with no")
            or any(it.type == "quantity" for it in tag.adjectives)
        ):
            return False
        are_plural = all(each.text.endswith(("s", "people")) and each.text != "bus" for each in (before, tag))
        goes_on = after.type == "thing" and after.after("or comma and")
        return tag.after("or" + " and comma" * are_plural + " comma" * goes_on)

    def _list(self, first: Party, noun: Tag, second: Party, tag: Tag) -> None:
        """Join two nouns. If more is said of one than of the other, each becomes an alternative."""
        if (
            tag.adjectives
            or "?" in noun.value + tag.value
            or ((first.claims or first.looks) and tag.after(DETERMINERS))
        ):
            if not first.claim("thing"):
                alone = Party(noun, first.things, first.claims, first.looks)
                first.tag, first.looks = Tag("listed", "", noun.words, noun.start, noun.end, noun.joints), []
                first.claims = [Claim(noun, "thing", "", first, [alone])]
            first.claims.append(Claim(tag, "thing", "", first, [second], is_alternative=True))
            self._describe(second, tag)
        first.things = tuple(dict.fromkeys(first.things + second.things))

    def _is_a_category(self, subject: Party, tag: Tag) -> bool:
        """Tell whether a noun says what the subject is, or is not."""
        is_asked = bool(subject.tag and subject.tag.after("is") and tag.only_after("article filler"))
        is_named = (
            (is_asked or tag.after("is")) and tag.after("article other") and self.near(1).type != "verb"
        )
        is_named |= tag.is_a("ego") and tag.joints == {"is", "the"} and self.near(1).is_a("closing")
        return (is_named or tag.after("not")) and not tag.after("there while with at in")

    def _is_the_actor(self, party: Party, tag: Tag) -> bool:
        """Tell whether a noun names who acts in an event that had no subject, as in "a cut-in by a bus"."""
        subject, after = self.subject or party, self.near(1)
        if tag.after("while there and or else for avoid"):
            return tag.after("the") and tag.after("while") and not subject.is_ego
        is_placed = after.is_a("position link") or (after.is_a("side quantity") and tag.after("comma"))
        is_placed &= not after.joints and not tag.after("by of from")
        acts = after.type == "verb" and not after.is_a(STATES) and after.only_after("is does")
        if not subject.is_ego:
            return tag.after("by of from") or not (
                (acts and subject.claim("verb")) or (is_placed and tag.after("with"))
            )
        is_apart = acts or is_placed or (party.is_one_of(ON_FOOT) and not tag.after("by"))
        return not (tag.after("with") or (is_apart and subject.claim(DRIVING)))

    def _is_around(self, subject: Party, party: Party, tag: Tag) -> bool:
        """Tell whether a noun names someone who is around the subject, as in "with a bus ahead"."""
        if party.is_ego and (subject.is_ego or not tag.after("has")):
            return False
        after = self.near(1)
        is_placed = after.is_a("position link side") and not after.joints
        is_near = is_placed and after.text in ("nearby", "alongside") and not tag.joints
        is_at_a_sign = tag.after("at by") and party.is_one_of("STOP_SIGN")
        goes_on = any(each.type == "with" for each in self.claims[-2:]) and tag.after("and") and is_placed
        is_with = tag.after("with for avoid") or tag.after("no") > tag.after("and")
        return (is_with or is_near or is_at_a_sign or goes_on) and not tag.after("while else")
