"""The reading of a text, down to the kind of each event, which depends on who does what to whom."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from drivecap.maneuvers.language.reader.attachment import Attachment
from drivecap.maneuvers.language.reader.chunks import chunked
from drivecap.maneuvers.language.reader.claims import CARS, MANEUVERS, ON_FOOT, Claim, Party, Statement, Step
from drivecap.maneuvers.language.reader.clauses import DRIVING
from drivecap.maneuvers.language.reader.lexicon import FUSED, Vocabulary
from drivecap.maneuvers.language.reader.tagging import Tag, tag_text

# Another road user does these in front of the ego.
_AHEAD = "cut_in cut_out turn_in turn_out oncoming_turn lead_braking pedestrian_crossing"
_RIDERS = "cyclist BICYCLIST bicycle WHEELED_RIDER WHEELED_DEVICE"


def read(text: str, vocabulary: Vocabulary, corrections: dict[str, str] | None = None) -> Statement:
    """Return what a text says. With `corrections`, its spelling is mended, and each change is noted there."""
    return resolved(attached(tag_text(text, vocabulary, corrections), vocabulary), vocabulary)


def attached(tags: list[Tag], vocabulary: Vocabulary) -> Statement:
    """Return what some spans say, word for word."""
    return Attachment(chunked(tags), vocabulary).read()


def resolved(statement: Statement, vocabulary: Vocabulary) -> Statement:
    """Settle who "the car" and "someone" are, and which kind or relation each verb names."""
    parties, claims = statement.parties(), statement.claims()
    actors = {party for each in claims if each.is_event for party in (each.subject, each.object)}
    names_the_ego = any(each.is_ego and each.tag for each in parties)
    for party in parties:
        is_another = party.claim("position parked") or (
            party.claim(_AHEAD) and not party.claims[0].is_passive
        )
        if party.is_the_car and not (names_the_ego or is_another):
            party.things = ("ego",)
    for first, second in (pair for step in statement.steps for pair in pairwise(step.clauses)):
        _share_places(first, second)
    # A condition is judged at each moment, so only a later step can say that something never comes.
    for claim in (each for party in statement.steps[0].clauses for each in party.claims):
        statement.unread += [claim.tag] * any(each.word == "never" for each in claim.tag.lead)
    for party in parties:
        for claim in party.claims:
            claim.value = (
                "hard_braking" if claim.is_a("braking stop") and claim.detail("hard") else claim.value
            )
        _fuse(party)
        is_someone = (
            party.tag and party.tag.type == "thing" and not party.tag.text.endswith(("thing", "individuals"))
        )
        if is_someone and not (party.things or party.claim(f"{_AHEAD} opening") or party in actors):
            drives = party.claim(f"{DRIVING} following parked") or any(
                "driv" in it.tag.text or _has_a_speed(it) for it in party.claims
            )
            party.things = ("road_user" if drives else "pedestrian",)
    for claim in statement.claims():
        is_adrift = (
            claim.is_a("position link") > claim.is_a("following")
            and claim.subject.is_ego
            and not (claim.objects or claim.detail("it"))
        )
        is_built_in = claim.is_a("verb link") and claim.value not in vocabulary.wordings
        if is_adrift or (is_built_in and not _resolve(claim)):
            statement.doubtful.append(claim.tag)
            statement.unread += [each for each in claim.details if each.type == "quantity"]
            statement.unread += [each.tag for other in claim.objects for each in other.everyone() if each.tag]
            claim.subject.claims = [each for each in claim.subject.claims if each is not claim]
    statement.doubtful += [tag for step in statement.steps for tag in _contradictions(step)]
    return statement


def _share_places(first: Party, second: Party) -> None:
    """In "a bus and a truck behind us", both are behind."""
    is_joined = second.tag and second.tag.after("and") and not second.tag.after("comma while or else there")
    are_places = all(
        each.is_a("link position place zone") and all(other.is_ego for other in each.objects)
        for each in second.claims
    )
    if is_joined and are_places and not (first.claims or first.is_ego or second.is_ego):
        first.claims = [replace(each, subject=first, details=[*each.details]) for each in second.claims]


def _has_a_speed(claim: Claim) -> bool:
    return any(tag.quantity.dimension == "speed" for tag in (claim.tag, *claim.details))


def _contradictions(step: Step) -> Iterator[Tag]:
    """Yield each of the ego's maneuvers that goes the other way than one at the same time."""
    sides: dict[str, str] = {}
    for claim in (
        each for party in step.clauses if party.is_ego and not party.is_alternative for each in party.claims
    ):
        side = claim.detail("side")
        if (
            side
            and claim.is_a(MANEUVERS)
            and not (claim.is_alternative or claim.is_negated or side.after("not"))
        ):
            yield from [claim.tag] * (sides.setdefault(claim.value, side.value) != side.value)


def _fuse(party: Party) -> None:
    kept: list[Claim] = []
    for claim in party.claims:
        while kept and (both := _fused(kept[-1], claim)):
            claim, kept = both, kept[:-1]
        kept.append(claim)
    # A number says better how slow, and a rank that it is in the lane.
    has_a_speed = any(map(_has_a_speed, kept))
    said = "slow fast " * has_a_speed + "in_line_with" * any(each.detail("rank") for each in kept)
    party.claims = [each for each in kept if each.details or not each.is_a(said)]


def _fused(first: Claim, second: Claim) -> Claim | None:
    """Return one claim for two that say the same, as "the car ahead" and "brakes" do."""
    names = [each.type if each.is_a("line zone") else each.value for each in (first, second)]
    value = FUSED.get((names[0], names[1])) or FUSED.get((names[1], names[0]))
    other = next((it for each in (first, second) for it in each.objects if each.type == "position"), None)
    if second.is_alternative or second.is_negated or first.is_negated or second.tag.after("and while"):
        return None
    if other and other.claims and other.is_ego:
        return None  # What is said of it would be lost.
    if other and not other.is_ego:
        if names[0] != "pedestrian_crossing" or names[1] != "ahead_of":
            # A cut-in is in front of the ego, and of nobody else.
            first.objects += second.objects * (first.is_a(_AHEAD) and names[1] == "ahead_of")
            return None
        second.value = "crossing_path_of"
        return second
    if first.is_event and not first.is_a(MANEUVERS) and names[1] in ("", "ahead_of") and second.details:
        value = None if second.tag.after("is") or second.type != "position" else names[0]
    elif names == ["lane_change", "ahead_of"]:
        value = None if "lane" in first.tag.text else "cut_in"
    if not value or (first.type == "position" and first.detail("quantity")):
        return None
    if first.subject.is_ego and value in _AHEAD.split() and value not in names:
        return None
    main = first if names[0] == value or (names[1] != value and second.type != "verb") else second
    main.type, main.value = (main.type, main.value) if main.is_a("line zone") else ("verb", value)
    main.objects = [it for each in (first, second) for it in each.objects if each.type != "position"][:1]
    main.details, main.is_alternative = first.details + second.details, first.is_alternative
    return main


def _resolve(claim: Claim) -> bool:
    """Settle which kind or relation a verb names, and tell whether the facts can have such a thing."""
    subject, other = claim.subject, claim.object
    doer, target = (other, subject) if claim.is_passive else (subject, other)
    by_ego = doer.is_ego if doer else subject.is_one_of(_RIDERS) and claim.is_a("overtake")
    on_ego = target.is_ego if target else not by_ego
    stranger = (other if subject.is_ego else subject) or Party()
    is_timed = any(each.quantity.dimension == "time" or "too" in each.words for each in claim.details)
    if claim.is_a("following tailgating"):
        is_an_event = by_ego and (is_timed or claim.is_a("tailgating"))
        claim.type, claim.value = ("verb", "tailgating") if is_an_event else ("link", "following")
    elif claim.is_a("overtake"):
        is_a_vehicle = not stranger.things or set(stranger.things) & {
            *CARS.split(),
            "motorcycle",
            "MOTORCYCLIST",
            "road_user",
            "trailer",
        }
        if stranger.claim("parked standing waiting") or not (
            (by_ego or on_ego) and (is_a_vehicle or stranger.is_one_of(_RIDERS))
        ):
            claim.type, claim.value = "link", "passing"
            if target and "overt" in claim.tag.text and not target.claim("parked standing waiting"):
                target.claims = [Claim(claim.tag, "verb", "moving", target), *target.claims]
            return True
        claim.value = "cyclist_pass" if stranger.is_one_of(_RIDERS) else "overtaken" if on_ego else "overtake"
        if (placed := stranger.claim("left_of right_of")) and not (
            placed.objects or placed.details or claim.detail("side")
        ):
            claim.details.append(Tag("side", placed.value.removesuffix("_of")))
            stranger.claims.remove(placed)
    elif claim.is_a("pedestrian_crossing") and subject.things and not (subject.is_one_of(ON_FOOT) and on_ego):
        is_ahead = other is not None or "ego" in claim.tag.words
        claim.type, claim.value = ("link", "crossing_path_of") if is_ahead else ("verb", "crossing")
    elif claim.is_a(f"incident {_AHEAD}"):
        return not (by_ego and claim.is_a(_AHEAD)) and (subject.is_ego or other is None or other.is_ego)
    return True
