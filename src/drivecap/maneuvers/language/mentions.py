"""The maneuvers that a caption or a query speaks of."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from drivecap.maneuvers import Kind
from drivecap.maneuvers.language.actors import EGO, Actor, find_actors
from drivecap.maneuvers.language.patterns import (
    SYNONYMS,
    kind_named,
    literal_kinds,
    name_pattern,
    wording_pattern,
)

_NEGATION = re.compile(r"\b(?:no|not|never|without|none|neither|nor|nobody)\b|n't\b")
_CLAUSE_BREAK = re.compile(r"[;:]|\b(?:but|and|while|then|as|before|after)\b")
_SIDE = re.compile(
    r"\b(?:(from|to|into|toward) )?(?:the |its )?(left|right)\b(?! of way| (?:in front|ahead|behind|after))"
)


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


class _Candidate(NamedTuple):
    """Words that state an event, and the kind that they name when the ego or another road user does it."""

    match: re.Match[str]
    by_ego: Kind | None
    by_other: Kind | None


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence in `text`."""
    return [match.span() for match in re.finditer(r"\S.*?(?:[.!?]+[\"')]*(?=\s|$)|$)", text, re.MULTILINE)]


def find_mentions(text: str, user_wordings: Mapping[str, str] = {}) -> list[Mention]:
    """Return the maneuvers that `text` speaks of, in its order.

    `user_wordings` gives users' kinds, which are recognized by their names and their wordings.
    """
    literal = literal_kinds(user_wordings)
    # Only ASCII is lowered, so that positions hold for the original text.
    lowered = re.sub("[A-Z]", lambda letter: letter[0].lower(), text).replace("\u2019", "'")
    mentions: list[Mention] = []
    earlier_subject = None
    for number, (offset, end) in enumerate(sentence_spans(lowered)):
        sentence = lowered[offset:end]
        actors = find_actors(sentence)
        found = _claim_words(sentence, actors, literal)
        starts = [candidate.match.start() for candidate in found[1:]]
        for (match, by_ego, by_other), limit in zip(found, [*starts, len(sentence)], strict=False):
            subject = _subject(sentence, actors, match) or earlier_subject
            is_ego = subject is None or subject.group == EGO or (subject.is_bare and by_ego is not None)
            kind = by_ego if is_ego else by_other
            if kind is None or (kind.only_by and subject and subject.group != kind.only_by):
                continue
            pause = _CLAUSE_BREAK.search(sentence, match.end(), limit)
            reach = pause.start() if pause else limit
            if kind.actor_is_object:
                first = match.start("actor") if "actor" in match.re.groupindex else match.end()
                subject = next((actor for actor in actors if first <= actor.start < reach), None)
            clause_before = _CLAUSE_BREAK.split(sentence[: match.start()])[-1]
            mentions.append(
                Mention(
                    kind.name,
                    match.groupdict().get("side")
                    or _side(kind, sentence[match.start() : reach])
                    or _side_before(clause_before),
                    subject,
                    bool(_NEGATION.search(clause_before)),
                    number,
                    (offset + match.start(), offset + match.end()),
                    offset + reach,
                )
            )
        earlier_subject = next((actor for actor in actors if not actor.is_object), earlier_subject)
    return mentions


def _claim_words(sentence: str, actors: list[Actor], literal: Mapping[str, Kind]) -> list[_Candidate]:
    """Return the candidates of a sentence in its order. Where two overlap, the first to match is kept."""
    synonyms = [
        _Candidate(
            match, *(kind_named(name) if name else None for name in (synonym.by_ego, synonym.by_other))
        )
        for pattern, synonym in SYNONYMS
        for match in pattern.finditer(sentence)
    ]
    literal_words = [
        _Candidate(match, kind, kind)
        for kind in literal.values()
        for match in _literal_matches(sentence, actors, kind, [synonym.match.span() for synonym in synonyms])
    ]
    # The longer of two wordings is the more specific.
    literal_words.sort(key=lambda candidate: -len(candidate.match[0]))
    kept: list[_Candidate] = []
    for candidate in literal_words + synonyms:
        start, end = candidate.match.span()
        if all(end <= other.match.start() or other.match.end() <= start for other in kept):
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: candidate.match.start())


def _literal_matches(
    sentence: str, actors: list[Actor], kind: Kind, synonym_spans: list[tuple[int, int]]
) -> Iterator[re.Match[str]]:
    """Yield each place where the sentence has a kind's name or wording, unless a synonym fits better."""

    def is_part_of_synonym(match: re.Match[str]) -> bool:
        longer = (span for span in synonym_spans if span != match.span())
        return any(start <= match.start() and match.end() <= end for start, end in longer)

    yield from (
        match for match in name_pattern(kind.name).finditer(sentence) if not is_part_of_synonym(match)
    )
    for match in wording_pattern(kind.wording).finditer(sentence) if kind.wording else ():
        subject = _subject(sentence, actors, match)
        is_ego = subject is not None and subject.group == EGO
        is_other = subject is not None and not is_ego and not subject.is_bare
        # "{actor} comes to a stop" must leave "the ego car comes to a stop" to the built-in kind.
        wrong_subject = (
            is_other if kind.by_ego else kind.by_actor and is_ego and match.span() in synonym_spans
        )
        if not (wrong_subject or is_part_of_synonym(match)):
            yield match


def _subject(sentence: str, actors: list[Actor], wording: re.Match[str]) -> Actor | None:
    if sentence.startswith(" by ", wording.end()):
        return next((actor for actor in actors if actor.start > wording.end()), None)
    return next((a for a in reversed(actors) if a.start < wording.start() and not a.is_object), None)


def _side(kind: Kind, words: str) -> str:
    sides = _SIDE.findall(words)
    if not sides:
        return ""
    # "From the left to the right" names both; take the one that the kind is defined by.
    fitting = [side for preposition, side in sides if (preposition == "from") == kind.comes_from]
    return (fitting or [sides[0][1]])[0]


def _side_before(clause: str) -> str:
    """Return a side that precedes the verb, as in "a left lane change" or "a car on the left cuts in"."""
    match = re.search(r"\b(left|right)(?:-hand| lane| side)? $", clause)
    return match[1] if match else ""
