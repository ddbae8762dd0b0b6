"""What a text says: steps in time, each with clauses about road users, each with its claims."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from drivecap.maneuvers import EGO_KINDS, Kind
from drivecap.maneuvers.language.reader.lexicon import TABLES
from drivecap.maneuvers.language.reader.tagging import Tag, names_a_line
from drivecap.maneuvers.language.things import EGO
from drivecap.maneuvers.wording import SIDE

STATES = " ".join(name for name in TABLES["verb"] if name != "event")
MANEUVERS = " ".join(EGO_KINDS)
ON_FOOT = "pedestrian STROLLER WHEELCHAIR DOG animal OFFICIAL_SIGNALER"
CARS = "vehicle car truck bus BOX_TRUCK TRUCK_CAB LARGE_VEHICLE BUS SCHOOL_BUS ARTICULATED_BUS"
_OWN_QUANTITIES = ("", "speed_mps", "acceleration_mps2", "lateral_acceleration_mps2", "rank")
_LONGEST_HEADWAY_S = 3


@dataclass(eq=False)
class Party:
    """A road user that a text speaks of. With no `tag`, it is only implied: the ego, or an event's actor."""

    tag: Tag | None = None
    things: tuple[str, ...] = ()
    claims: list["Claim"] = field(default_factory=list)
    looks: list[Tag] = field(default_factory=list)
    count: Tag | None = None
    group: Tag | None = None
    is_absent: bool = False
    is_alternative: bool = False  # to the clause before it
    meanwhile: list["Party"] = field(default_factory=list)  # the other clauses within its parentheses

    @property
    def is_ego(self) -> bool:
        """Whether it is the recording car."""
        return self.things == (EGO,)

    @property
    def is_the_car(self) -> bool:
        """Whether it is called "the car" and no more, as the ego often is."""
        tag = self.tag or Tag("")
        return (
            tag.text in ("car", "vehicle") and tag.after("the") and not (tag.after("other") or tag.adjectives)
        )

    def is_one_of(self, things: str) -> bool:
        """Tell whether it is named, and only as these things."""
        return bool(self.things) and set(self.things) <= set(things.split())

    def claim(self, names: str) -> "Claim | None":
        """Return its first claim that has one of these types or meanings."""
        return next((each for each in self.claims if each.is_a(names)), None)

    def everyone(self) -> Iterator["Party"]:
        """Yield it, and all who are named in what is said of it."""
        yield self
        for other in (*(each for claim in self.claims for each in claim.objects), *self.meanwhile):
            yield from other.everyone()


@dataclass(eq=False)
class Claim:
    """One thing that is said of a road user. `type` and `value` begin as those of its tag."""

    tag: Tag
    type: str
    value: str
    subject: Party
    objects: list[Party] = field(default_factory=list)
    details: list[Tag] = field(default_factory=list)
    is_negated: bool = False
    is_alternative: bool = False  # to the claim before it
    is_passive: bool = False

    @property
    def object(self) -> Party | None:
        """The other road user that it names, if any."""
        return next(iter(self.objects), None)

    @property
    def is_event(self) -> bool:
        """Whether it is about an event, and not a state. Of others than the ego, a maneuver is a state."""
        is_a_state = self.is_a(STATES) or (
            self.is_a(MANEUVERS) and (self.tag.after("course") or not self.subject.is_ego)
        )
        is_hard = self.is_a("braking") and self.subject.is_ego and bool(self.detail("hard"))
        return is_hard or self.is_a("kind line zone") or (self.type == "verb" and not is_a_state)

    def is_a(self, names: str) -> bool:
        """Tell whether its type or its meaning is one of these."""
        return not {self.type, self.value}.isdisjoint(names.split())

    def detail(self, names: str) -> Tag | None:
        """Return its first detail that has one of these types or meanings."""
        return next((each for each in self.details if each.is_a(names)), None)

    def takes(self, tag: Tag) -> bool:
        """Tell whether a span, such as a side or a number, can be one of its details."""
        is_event, is_placed, dimension = self.is_event, self.is_a("link position"), tag.quantity.dimension
        is_near = is_placed or (is_event and not self.is_a(MANEUVERS))
        if is_of_an_event(tag):
            is_followed = self.is_a("following") and tag.is_a("headway_s min_ttc_s")
            is_own = tag.is_a("peak_deceleration_mps2") and self.is_a("braking hard_braking")
            return is_event or is_followed or is_own or (is_placed and dimension == "length")
        sideless = f"{STATES} hard_braking lead_braking stop pull_away queue wrong_way link position"
        is_steered = self.is_a("turn swerve lane_change pull_away") or tag.is_a("lateral_acceleration_mps2")
        return {
            "side": self.is_a("kind line zone") or self.is_a("verb") > self.is_a(sideless),
            "direction": self.is_a("line line_crossing") or (self.type == "kind" and names_a_line(self.tag)),
            "marking": self.is_a("kind lane_change cut_in cut_out overtake swerve event"),
            "place": tag.value == "junction" and is_event,
            "hard": self.is_a("braking accelerating stop hard_braking lead_braking swerve incident event"),
            "direct": is_placed,
            "rank": is_placed,
            "close": is_near,
            "manner": is_event,
            "length": is_near or self.type == "place",
            "speed": is_event or self.is_a("moving fast slow running"),
            "acceleration": self.is_a("braking hard_braking accelerating cornering") or is_event > is_steered,
            "time": not is_a_delay(tag) and (is_event or (self.is_a("following") and not is_lasting(tag))),
        }.get(tag.value if tag.is_a("hard direct rank close") else dimension or tag.type, False)


@dataclass
class Step:
    """The clauses that hold at one time. `order` is the word that leads to it from the step before."""

    clauses: list[Party] = field(default_factory=list)
    order: Tag | None = None
    within: Tag | None = None
    is_same_subject: bool = False


@dataclass
class Statement:
    """All that a text says, with the spans that are in none of its claims."""

    steps: list[Step]
    end: Tag  # with the small words that the text ends in
    seen: list[Tag] = field(default_factory=list)  # what only a picture can settle
    doubtful: list[Tag] = field(default_factory=list)  # words that are for the pictures only if all are
    unread: list[Tag] = field(default_factory=list)
    asked: list[Tag] = field(default_factory=list)  # question words, and quantities that have no number

    def parties(self) -> list[Party]:
        """Return everyone who is named or implied."""
        return [each for step in self.steps for clause in step.clauses for each in clause.everyone()]

    def claims(self) -> list[Claim]:
        """Return all claims, in the order of the text."""
        return sorted((it for each in self.parties() for it in each.claims), key=lambda it: it.tag.start)


def is_of_an_event(tag: Tag) -> bool:
    """Tell whether a span is a quantity that only an event has, such as a time to collision."""
    return tag.type == "quantity" and tag.value not in _OWN_QUANTITIES


def is_a_delay(tag: Tag) -> bool:
    """Tell whether a quantity says how soon one thing comes after another."""
    return tag.quantity[2:4] == ("time", "max") and not (tag.value or tag.after("for"))


def is_lasting(tag: Tag) -> bool:
    """Tell whether a time says how long something lasts, and is no headway."""
    most_s = tag.quantity.bounds()[1]
    return tag.after("for") or "lasting" in tag.quantity.how or most_s is None or most_s > _LONGEST_HEADWAY_S


def direction_from(tag: Tag) -> str:
    """Return the way across the picture that a side names. "To the left" comes from the right."""
    is_where_to = tag.words[0].startswith(("to", "into")) or "ward" in tag.words[0]
    return "left_to_right" if (tag.value == "left") != is_where_to else "right_to_left"


def side_of(tag: Tag, kind: Kind) -> str:
    """Return a side as the events of a kind have it. One who comes from the left goes to the right."""
    is_where_from, is_where_to = (
        kind.comes_from or kind.name == "line_crossing",
        f"to the {SIDE}" in kind.wording,
    )
    is_the_other = (
        tag.words[0].startswith(("to", "into")) if is_where_from else is_where_to and tag.words[0] == "from"
    )
    # An oncoming vehicle that "turns left" leaves to the ego's right.
    is_the_other |= kind.name == "oncoming_turn" and tag.text == tag.value
    return {"left": "right", "right": "left"}[tag.value] if is_the_other else tag.value
