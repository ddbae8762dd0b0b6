"""The check of a caption against the facts of its clip."""

import re
from collections import Counter
from dataclasses import dataclass

from drivecap.maneuvers import BUILT_IN
from drivecap.maneuvers.language.facts import ClipFacts, Fact
from drivecap.maneuvers.language.mentions import (
    LOOSE_KINDS,
    Actor,
    Mention,
    find_actors,
    find_mentions,
    sentence_spans,
)
from drivecap.maneuvers.language.reader.lexicon import kind_named
from drivecap.maneuvers.language.road_users import is_wrong_about, wrongly_says_empty
from drivecap.maneuvers.language.scenery import is_ruled_out, stated_options
from drivecap.maneuvers.wording import ACTOR, SIDE

PROBLEMS = (
    "omitted",
    "invented",
    "repeated",
    "negated",
    "out_of_order",
    "wrong_side",
    "no_side",
    "wrong_actor",
    "wrong_color",
    "wrong_road_user",
    "wrong_scene",
    "late_lead",
    "marks",
    "loop",
    "cut_off",
)
_MARKS = re.compile(
    r"(?i:\b(?:magenta|(?:pink|purple|bounding) (?:box|square|rectangle|outline|frame)\w*"
    r"|highlighted|outlined|label+ed|the letters?)\b)"
    r"|\b(?:[Vv]ehicle|[Cc]ar|[Tt]ruck|[Bb]us|marked) [A-H]\b|[\"'(][A-H][\"')]"
)
_NUMBERS = ("one", "two", "three", "four")
_LANES = re.compile(rf"\b({'|'.join(_NUMBERS)})[- ]lanes?\b")


@dataclass(frozen=True)
class Check:
    """The result of a check, which lists the caption's problems and the words that state each fact."""

    problems: tuple[str, ...]  # empty if the caption passes
    matches: tuple[Mention | None, ...]  # for each fact, the words that state it


def check_caption(text: str, facts: ClipFacts) -> Check:
    """Check that `text` states each fact once, in order and with the right details, and goes against none."""
    mentions = find_mentions(text, facts.wordings)
    problems = _form_problems(text, mentions)
    if any(mention.negated for mention in mentions):
        problems.add("negated")
    unclaimed = [mention for mention in mentions if not mention.negated]
    matches = []
    for fact in facts.events:
        match = next((mention for mention in unclaimed if mention.kind == fact.kind), None)
        matches.append(match)
        if match is None:
            problems.add("omitted")
        else:
            unclaimed.remove(match)
            problems |= _detail_problems(match, fact)
    for mention in unclaimed:
        kinds = LOOSE_KINDS.get(mention.kind, {mention.kind})
        true = [match for fact, match in zip(facts.events, matches, strict=True) if fact.kind in kinds]
        if not true and not kinds & facts.unknown_kinds:
            problems.add("invented")
        elif true and all(true):
            problems.add("repeated")
    for start, end in sentence_spans(text):
        problems |= _sentence_problems(
            text[start:end].lower(), facts, [match.actor for match in matches if match]
        )
    stated = [match for match in matches if match]
    if stated != sorted(stated, key=lambda match: match.span):
        problems.add("out_of_order")
    if stated and min(match.sentence for match in stated) > 0:
        problems.add("late_lead")
    return Check(tuple(name for name in PROBLEMS if name in problems), tuple(matches))


def contradicts(sentence: str, facts: ClipFacts) -> bool:
    """Tell whether one sentence, which need not tell of any fact, goes against them or adds a maneuver."""
    kinds = {(fact.kind, side) for fact in facts.events for side in (fact.side, "")}
    for mention in find_mentions(sentence, facts.wordings):
        names = LOOSE_KINDS.get(mention.kind, {mention.kind})
        if any((name, mention.side) in kinds for name in names) == mention.negated:
            return True
    return bool(_sentence_problems(sentence.lower(), facts, []))


def _sentence_problems(sentence: str, facts: ClipFacts, acting: list[Actor | None]) -> set[str]:
    """Return what a lower-case sentence gets wrong of the scene, and of road users who are not `acting`."""
    others = (actor for actor in find_actors(sentence) if actor not in acting)
    lanes = _LANES.search(sentence)
    is_wrong = {
        "wrong_road_user": any(is_wrong_about(actor, facts) for actor in others)
        or wrongly_says_empty(sentence, facts),
        "wrong_scene": any(is_ruled_out(option, facts.scenery) for option, _ in stated_options(sentence))
        # A road has at least the lanes of one direction.
        or bool(lanes and _NUMBERS.index(lanes[1]) + 1 < (facts.lanes or 0)),
    }
    return {name for name, applies in is_wrong.items() if applies}


def whole_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, without a last one that is cut off."""
    sentences = [text[start:end].strip() for start, end in sentence_spans(text)]
    return sentences if not sentences or _is_complete(sentences[-1]) else sentences[:-1]


def _is_complete(text: str) -> bool:
    return bool(re.search(r"[.!?][\"')]*$", text.strip()))


def _detail_problems(mention: Mention, fact: Fact) -> set[str]:
    kind = kind_named(fact.kind, fact.wording)
    # A caption need not say more than the kind's own wording does. A possessive is not read as an actor.
    wording = "" if kind is BUILT_IN.get(fact.kind) and kind.synonyms else kind.wording
    needs_side = not wording or SIDE in wording
    needs_actor = not wording or (ACTOR in wording and f"{ACTOR}'" not in wording)
    problems = set()
    if needs_side and fact.side and mention.side != fact.side:
        problems.add("wrong_side" if mention.side else "no_side")
    if needs_actor and fact.letter:
        if mention.actor is None or not mention.actor.may_be(fact.category):
            problems.add("wrong_actor")
        elif mention.actor.color and fact.color and mention.actor.color != fact.color:
            problems.add("wrong_color")
    return problems


def _form_problems(text: str, mentions: list[Mention]) -> set[str]:
    problems = set()
    if not _is_complete(text):
        problems.add("cut_off")
    if _MARKS.search(text):
        problems.add("marks")
    # Two alike events make two alike sentences, so only words outside the maneuvers can be a loop.
    eventful = {mention.sentence for mention in mentions}
    sentences = [
        s.lower() for number, s in enumerate(whole_sentences(text + " ...")) if number not in eventful
    ]
    sentences = [" ".join(re.findall(r"\w+", sentence)) for sentence in sentences]
    words = " ".join(sentences).split()
    runs = Counter(zip(words, words[1:], words[2:], words[3:], words[4:], strict=False))
    if len(set(sentences)) < len(sentences) or max(runs.values(), default=0) > 2:
        problems.add("loop")
    return problems
