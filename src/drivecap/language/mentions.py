"""Finding the maneuvers that a caption speaks of."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from drivecap.language.actors import EGO, Actor, find_actors

# Said of another road user in words too loose to be one of the detector's kinds.
OTHERS_LANE_CHANGE, OTHERS_TURN = "others_lane_change", "others_turn"
LOOSE_KINDS = {
    OTHERS_LANE_CHANGE: {"cut_in", "cut_out"},
    OTHERS_TURN: {"turn_in", "turn_out", "oncoming_turn"},
}

_MOVE = r"(?:merg|mov|swerv|pull|drift|steer|shift|chang|switch|veer|slid|squeez|weav)(?:es?|s|ed|ing)?"
_OUR = r"(?:our|my|the (?:ego|camera|dashcam|recording)(?:[- ](?:car|vehicle))?(?:'s)?)"
_CUT = r"cut(?:s|ting)?"
_TURN = r"turn(?:s|ed|ing)?"
_FEW_WORDS = r"(?: [a-z]+){0,5}?"
_ROAD_USER = r"(?:an?|the|another)(?: [a-z]+){0,2}? (?:car|vehicle|truck|bus|van|suv|sedan|motorcycle)"
# Wording, then its kind when the ego does it and when another does. The first to match a word owns it.
_WORDINGS: tuple[tuple[str, str | None, str | None], ...] = (
    (
        rf"{_CUT}[- ]outs?|{_MOVE}{_FEW_WORDS} out of {_OUR} lane"
        rf"|(?:leav(?:es?|ing)|left|exit\w*) {_OUR} lane",
        "cut_out",
        "cut_out",
    ),
    (
        rf"{_CUT}[- ](?:ins?|into|(?:us )?off)|{_MOVE}{_FEW_WORDS} (?:in)?to {_OUR} lane|enter\w* {_OUR} lane"
        r"|(?:merg|swerv|pull|squeez)\w*(?: in)? (?:ahead|in front)",
        "cut_in",
        "cut_in",
    ),
    (
        r"(?:chang|switch)\w*(?: its| the)? lanes?|lane[- ]chang\w+|change of lanes?|merg(?:es?|ed|ing)"
        rf"|{_MOVE}(?: over)? (?:in)?to (?:the |an? )?(?=(?:left|right|next|adjacent|other|another)\S* lane)",
        "lane_change",
        OTHERS_LANE_CHANGE,
    ),
    (rf"{_TURN}{_FEW_WORDS} across", "turn", "oncoming_turn"),
    (rf"{_TURN}[- ]in(?= from| ahead|,|\.)", "turn", "turn_in"),
    (rf"{_TURN}[- ](?:off|out)", "turn", "turn_out"),
    (
        r"(?<!road )(?<!street )(?<!light )(?<!sky )(?<!highway )(?<!lane )"
        rf"(?:{_TURN}(?= (?:sharply )?(?:to the )?(?:left|right)\b)|turns(?=[.,])|is turning"
        r"|(?:mak|tak)\w+ an? (?=(?:\S+ ){0,2}turn\b))",
        "turn",
        OTHERS_TURN,
    ),
    (
        r"brak(?:es|ed|ing) (?:hard|sharply|suddenly|abruptly)|(?:hard|sudden|emergency) brak\w+"
        r"|slam\w* on (?:the|its) brakes",
        "hard_braking",
        "lead_braking",
    ),
    (r"brak(?:es|ed|ing)", "hard_braking", "lead_braking"),
    (r"(?:com(?:es?|ing)|came) to a(?: [a-z]+)? (?:stop|halt|standstill)|(?<!bus )stops", "stop", None),
    (
        r"pull(?:s|ed|ing)? away|(?:sets?|setting|mov(?:es|ing)) off|starts? (?:moving|to move)",
        "pull_away",
        None,
    ),
    (
        r"(?:pass(?:es|ed|ing)?|overtak\w+)(?= (?:an?|the)(?: [a-z]+){0,2}? (?:bi)?cyclist)",
        "cyclist_pass",
        None,
    ),
    (rf"overtak(?:es?|ing)|overtook|pass(?:es|ed|ing)?(?= {_ROAD_USER}| us\b)", "overtake", "overtaken"),
    (
        r"cross(?:es|ed)?|(?<=is )crossing|(?<=are )crossing|crossing(?= the| from| in front)",
        None,
        "pedestrian_crossing",
    ),
)
_PATTERNS = [(re.compile(rf"\b(?:{words})\b"), by_ego, by_other) for words, by_ego, by_other in _WORDINGS]
_NEGATION = re.compile(r"\b(?:no|not|never|without|none|neither|nor|nobody)\b|n't\b")
_CLAUSE_BREAK = re.compile(r"[;:]|\b(?:but|and|while|then|as|before|after)\b")
_SIDE = re.compile(
    r"\b(?:(from|to|into|toward) )?(?:the |its )?(left|right)\b(?! of way| (?:in front|ahead|behind|after))"
)
COMES_FROM = {"cut_in", "turn_in", "pedestrian_crossing"}
_ACTOR_IS_OBJECT = {"overtake", "cyclist_pass"}


@dataclass(frozen=True)
class Mention:
    kind: str
    side: str  # in the detector's sense; empty if not said
    actor: Actor | None
    negated: bool
    sentence: int
    span: tuple[int, int]  # of the wording, in the caption
    reach: int  # where the words about it end


def sentence_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(r"\S.*?(?:[.!?]+[\"')]*(?=\s|$)|$)", text, re.MULTILINE)]


def find_mentions(text: str, own_kinds: Collection[str] = ()) -> list[Mention]:
    """In the caption's order. `own_kinds` are users' kinds, which are recognized by their names."""
    patterns = [
        (re.compile(rf"\b{re.escape(k.replace('_', ' ').lower())}\b"), k, k) for k in own_kinds
    ] + _PATTERNS
    # Only ASCII is lowered, so that positions hold for the original text.
    lowered = re.sub("[A-Z]", lambda letter: letter[0].lower(), text).replace("\u2019", "'")
    mentions: list[Mention] = []
    earlier_subject = None
    for number, (offset, end) in enumerate(sentence_spans(lowered)):
        sentence = lowered[offset:end]
        actors = find_actors(sentence)
        found: list[tuple[re.Match[str], str | None, str | None]] = []
        for pattern, by_ego, by_other in patterns:
            for match in pattern.finditer(sentence):
                if all(match.end() <= other.start() or other.end() <= match.start() for other, _, _ in found):
                    found.append((match, by_ego, by_other))
        found.sort(key=lambda entry: entry[0].start())
        starts = [match.start() for match, _, _ in found[1:]]
        for (match, by_ego, by_other), limit in zip(found, [*starts, len(sentence)], strict=False):
            subject = _subject(sentence, actors, match) or earlier_subject
            is_ego = subject is None or subject.group == EGO or (subject.is_bare and by_ego is not None)
            kind = by_ego if is_ego else by_other
            if kind is None or (kind == "pedestrian_crossing" and subject and subject.group != "pedestrian"):
                continue
            pause = _CLAUSE_BREAK.search(sentence, match.end(), limit)
            reach = pause.start() if pause else limit
            if kind in _ACTOR_IS_OBJECT:
                subject = next((actor for actor in actors if match.end() <= actor.start < reach), None)
            clause_before = _CLAUSE_BREAK.split(sentence[: match.start()])[-1]
            mentions.append(
                Mention(
                    kind,
                    _side(kind, sentence[match.start() : reach]) or _side_before(clause_before),
                    subject,
                    bool(_NEGATION.search(clause_before)),
                    number,
                    (offset + match.start(), offset + match.end()),
                    offset + reach,
                )
            )
        earlier_subject = next((actor for actor in actors if not actor.is_object), earlier_subject)
    return mentions


def _subject(sentence: str, actors: list[Actor], wording: re.Match[str]) -> Actor | None:
    if sentence.startswith(" by ", wording.end()):
        return next((actor for actor in actors if actor.start > wording.end()), None)
    return next((a for a in reversed(actors) if a.start < wording.start() and not a.is_object), None)


def _side(kind: str, words: str) -> str:
    sides = _SIDE.findall(words)
    if not sides:
        return ""
    # "From the left to the right" names both; take the one that the kind is defined by.
    fitting = [side for preposition, side in sides if (preposition == "from") == (kind in COMES_FROM)]
    return (fitting or [sides[0][1]])[0]


def _side_before(clause: str) -> str:
    """As in "a left lane change", or "a car on the left cuts in"."""
    match = re.search(r"\b(left|right)(?:-hand| lane| side)? $", clause)
    return match[1] if match else ""
