"""The road users and maneuvers that a caption speaks of."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from drivecap.maneuvers import BUILT_IN, ROADSIDE
from drivecap.maneuvers.language.reader.chunks import chunked, is_finite
from drivecap.maneuvers.language.reader.claims import Claim, Party, side_of
from drivecap.maneuvers.language.reader.lexicon import COLORS, Vocabulary
from drivecap.maneuvers.language.reader.resolution import read
from drivecap.maneuvers.language.reader.tagging import Tag, tag_text
from drivecap.maneuvers.language.sentences import noun
from drivecap.maneuvers.language.things import categories_of
from drivecap.scene.tracks import ROAD_USERS

# That another road user does one of the ego's maneuvers fits any of these kinds.
LOOSE_KINDS = {
    "others_lane_change": {"cut_in", "cut_out"},
    "others_turn": {"turn_in", "turn_out", "oncoming_turn", "vehicle_turn"},
}


@dataclass(frozen=True)
class Actor:
    """A road user as a sentence names it. `start` and `end` are the positions of its words."""

    nouns: frozenset[str]  # of the categories that its words can stand for; none for the ego
    color: str
    start: int
    end: int
    is_bare: bool = False  # "the car" and nothing more, which is what models often call the ego
    is_denied: bool = False  # it is named in order to say that there is none

    def may_be(self, category: str) -> bool:
        """Tell whether its words fit a category."""
        alike = {"vehicle": {"car", "truck", "bus"}, "trailer": {"truck"}}.get(noun(category), set())
        return not self.nouns.isdisjoint({noun(category), *alike})


@dataclass(frozen=True)
class Mention:
    """One place where a text states or denies a maneuver. `sentence` counts from 0."""

    kind: str
    side: str  # in the detector's sense; empty if not said
    actor: Actor | None
    negated: bool
    sentence: int
    span: tuple[int, int]  # of the wording, in the caption
    reach: int  # where the words about it end


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence in `text`."""
    return [match.span() for match in re.finditer(r"\S.*?(?:[.!?]+[\"')]*(?=\s|$)|$)", text, re.MULTILINE)]


def find_actors(sentence: str) -> Iterator[Actor]:
    """Yield the road users that a sentence names, in its order."""
    is_denied = False
    for tag in chunked(tag_text(sentence, Vocabulary())):
        is_denied = tag.after("no not") or (is_denied and not tag.after("the there is while"))
        if tag.type == "thing" and ((actor := _actor(tag, is_denied)).nouns or tag.is_a("ego")):
            yield actor


def find_mentions(text: str, wordings: Mapping[str, str] = {}) -> list[Mention]:
    """Return the maneuvers that `text` speaks of, in its order.

    `wordings` has the kinds of its clip, each with its wording if that is a user's.
    """
    own = {name: words for name, words in wordings.items() if words or name not in BUILT_IN | ROADSIDE}
    vocabulary, mentions, earlier = Vocabulary(own), [], Party(things=("ego",))
    for number, (offset, end) in enumerate(sentence_spans(text)):
        statement = read(text[offset:end], vocabulary)
        for claim in (each for each in statement.claims() if each.type == "verb"):
            party = earlier if claim.subject.tag and claim.subject.tag.type == "pronoun" else claim.subject
            if not (name := _kind(claim, party, vocabulary, wordings)):
                continue
            kind, side = vocabulary.kind(name), claim.detail("side")
            named = (claim.object if party.is_ego else party) or Party()
            spans = [claim.tag, *claim.details]
            mentions.append(
                Mention(
                    name,
                    side_of(side, kind) if side else "",
                    _actor(named.tag) if named.tag and named.tag.type == "thing" else None,
                    claim.is_negated or party.is_absent or claim.subject.is_absent,
                    number,
                    (offset + claim.tag.start, offset + claim.tag.end),
                    offset + max(each.end for each in spans),
                )
            )
        earlier = next((each for each in statement.parties() if each.tag and each.things), earlier)
    return mentions


def _kind(claim: Claim, party: Party, vocabulary: Vocabulary, wordings: Mapping[str, str]) -> str:
    """Return the kind that a claim states, a key of LOOSE_KINDS, or nothing."""
    name, tag = claim.value, claim.tag
    if name in vocabulary.wordings or name in ROADSIDE:
        return name if name in wordings else ""
    # A crossing, a stop or a turn may be a place.
    is_a_place = claim.is_a("pedestrian_crossing stop turn") and not (
        is_finite(tag) or tag.words[1:] or claim.details
    )
    if is_a_place and not (
        party.tag and (party.is_ego or party.tag.after("the") or tag.words[0].endswith("ss"))
    ):
        return ""
    if claim.is_a("braking hard_braking"):
        return "hard_braking" if party.is_ego else "lead_braking"
    if not party.is_ego and claim.is_a("turn lane_change"):
        return "vehicle_turn" if name == "turn" and "vehicle_turn" in wordings else f"others_{name}"
    return name if name in BUILT_IN and (claim.is_event or party.is_ego) else ""


def _actor(tag: Tag, is_denied: bool = False) -> Actor:
    categories = {it for thing in tag.value.rstrip("?").split() for it in categories_of(thing)} & ROAD_USERS
    paint = next((each for each in tag.adjectives if each.type == "paint"), tag)
    color = COLORS.get(paint.words[-1], "")
    return Actor(
        frozenset(map(noun, categories)), color, paint.start, tag.end, Party(tag).is_the_car, is_denied
    )
