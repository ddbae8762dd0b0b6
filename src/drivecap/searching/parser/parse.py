"""The parsing of a query: from text, from a file, or from its typed form."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from drivecap.errors import InputError
from drivecap.maneuvers.language.reader.claims import Statement, Step
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.phrases import ARTICLES
from drivecap.maneuvers.language.reader.resolution import read
from drivecap.maneuvers.language.reader.tagging import Tag
from drivecap.maneuvers.language.sentences import listed
from drivecap.searching.parser.conditions import Conditions
from drivecap.searching.parser.limits import Split, split_limits
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import Query, Then, fault_of
from drivecap.searching.query.normal_form import normal, normal_query, timed
from drivecap.sources.yaml_files import read_yaml

MAX_QUERY_CHARACTERS = 1000
_CAUSES = ("because", "due", "caused", "triggered", "in re", "respond", "react")
_LEADS_IN = {
    *ARTICLES,
    "in",
    "on",
    "at",
    "by",
    "during",
    "with",
    "through",
    "under",
    "along",
    "inside",
    "across",
}


@dataclass(frozen=True)
class Reading:
    """A query in its typed form, with the words of its text that are not in it."""

    query: Query
    text: str = ""
    not_understood: tuple[str, ...] = ()
    without_filters: Query | None = None  # what was read, before a search's filters were added to it
    wordings: Mapping[str, str] = field(default_factory=dict, compare=False)  # of the users' own kinds
    corrections: Mapping[str, str] = field(
        default_factory=dict
    )  # misspelled words, and what they were read as

    @cached_property
    def sentence(self) -> str:
        """The query in words, with any spelling that was corrected."""
        changes = listed([f'"{typed}" as "{meant}"' for typed, meant in self.corrections.items()])
        return _exact_sentence(self.query, Vocabulary(self.wordings)) + (
            f" (Read {changes}.)" if changes else ""
        )

    @property
    def unlimited(self) -> "Reading":
        """The reading without its time and place, whose words say nothing of looks or motion."""
        if self.query == self.query.unlimited:
            return self
        as_typed = self.without_filters and self.without_filters.unlimited
        text = " ".join(split_limits(self.text).rest.split())
        return replace(self, query=self.query.unlimited, text=text, without_filters=as_typed)

    def as_json(self) -> dict[str, Any]:
        """Return what `drivecap query --json` prints."""
        looks = [each.like for each in self.query.conditions() if each.type == "looks"]
        return {
            "query": self.query.as_json(),
            "reading": self.sentence,
            "appearance": " ".join(dict.fromkeys(filter(None, [*looks, self.query.appearance]))),
            "not_understood": list(self.not_understood),
        }


def parse_text(text: str, vocabulary: Vocabulary | None = None) -> Reading:
    """Read English. A negation, a number or an order that cannot be read is refused."""
    _check_length(text)
    if re.search(r"(?i)\briskiest\b", text) and '"' not in text:
        raise InputError("'riskiest' is an order, not a condition; leave it out, and sort by risk.")
    return _reading(text, split_limits(text), vocabulary or Vocabulary())


def parse_conditions(text: str, vocabulary: Vocabulary) -> Reading:
    """Read English about one source, in which no words count as a date or a place on Earth."""
    _check_length(text)
    return _reading(text, Split(text, Query()), vocabulary)


def _check_length(text: str) -> None:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")


def _reading(typed: str, split: Split, vocabulary: Vocabulary) -> Reading:
    """Return the query for what the reader finds in the rest of a text, within the text's limits."""
    text, corrections = split.rest, dict[str, str]()
    statement = read(text, vocabulary, corrections)
    unread = [*statement.unread, *(each for each in statement.asked if not each.is_a("how_many when"))]
    steps, lost = _in_order(statement.steps)
    if pictured := _only_pictured(statement):
        # What a sign says is a matter of its looks.
        is_a_sign = re.search(r"(?i)\bsigns?\b|\bpainted\b", text)
        faults = (each for each in unread if each.is_a("unseen quantity question"))
        unread = [*faults, *(each for each in pictured if each.after("not no"))]
        unread = [*([] if is_a_sign else unread), *(each.order for each in statement.steps if each.order)]
        kept = sorted((each for each in pictured if each not in unread), key=lambda each: each.start)
        if kept and not (unread or kept[0].after("frames")):
            # The small words stay in, as in "a bench by a flag", but not those of a request.
            last = statement.end
            ends = [
                each.end
                for each in last.lead
                if each.word.isalpha() and last.after("filler") and not last.after("request")
            ]
            kept = [replace(kept[0], end=max([*ends, *(each.end for each in kept)]))]
        query = Query(appearance=_words(text, kept, corrections))
    else:
        conditions, stray = Conditions(vocabulary), _stray(text, statement)
        seen = [each for each in statement.seen if each not in stray]
        try:
            query = _query(steps, conditions, _words(text, seen, corrections))
        except ValidationError as error:
            raise InputError(f"The query cannot be used: {fault_of(error)}.") from None
        unread += [*lost, *stray, *statement.doubtful, *conditions.unread]
    unread.sort(key=lambda tag: tag.start)
    query = query.limited_to(split.limits.when, split.limits.area)
    for tag in unread:
        _refuse_logic(tag, typed, query, vocabulary)
    words = tuple(dict.fromkeys(typed[first.start : end] for first, end in _runs(typed, unread)))
    return Reading(query, typed, words, wordings=vocabulary.wordings, corrections=corrections)


def _exact_sentence(query: Query, vocabulary: Vocabulary) -> str:
    """Return the plain sentence for a query, or the strict one if the plain one could mean another."""
    limits = "".join(f", {words}" for words in query.limits_in_words().values())
    plain = f"{describe_query(query, vocabulary.wordings)[:-1]}{limits}."
    with suppress(InputError):
        back = _reading(plain, split_limits(plain), vocabulary)
        if back.query == normal_query(query) and not back.not_understood:
            return plain
    return f"{describe_query(query, vocabulary.wordings, is_strict=True)[:-1]}{limits}."


def _query(steps: Sequence[Step], conditions: Conditions, appearance: str) -> Query:
    found: list[Then] = []
    for step in steps:
        party, is_absent = step.clauses[0], bool(found and step.order and step.order.after("not no"))
        denied = [each for each in party.claims if each.is_negated and each.type != "opening"]
        if found and not is_absent and (party.is_absent or (denied and not party.claims[1:])):
            is_absent, party.is_absent = True, False
            for claim in denied:
                claim.is_negated = False
        delay = {"within_s": step.within.quantity.bounds("max")[1]} if step.within else {}
        if find := conditions.of_clauses(step.clauses):
            fields = {"find": timed(normal(find)), "same_subject": step.is_same_subject, "absent": is_absent}
            found.append(Then.model_validate(fields | delay))
        conditions.unread += (
            [step.order] if step.order and not (find and found[1:]) and step is not steps[0] else []
        )
    return normal_query(
        Query(find=found[0].find if found else None, then=tuple(found[1:]), appearance=appearance)
    )


def _only_pictured(statement: Statement) -> list[Tag]:
    """Return all spans of a text that names no road user and no maneuver, such as "a junction at night"."""
    parties, claims = statement.parties(), statement.claims()
    loose = [
        *statement.seen,
        *statement.doubtful,
        *statement.unread,
        *(it for it in statement.asked if it.type == "measure"),
    ]
    named = [
        each
        for each in parties
        if each.tag
        and each.things
        and not (each.is_ego and any(not it.after("frames") for it in statement.seen))
    ]
    is_a_sign = all(each.things == ("sign",) and (loose or each.looks or each.count) for each in named)
    of_places = "place position link roadworks dense_traffic off_road parked waiting" + " moving slow" * bool(
        statement.seen
    )
    is_an_action = any(each.tag.is_a("overtake tailgating") for each in claims)
    if (
        is_an_action
        or not is_a_sign
        or not all(
            each.is_a(of_places) and not (each.is_negated or each.detail("quantity")) for each in claims
        )
    ):
        return []
    if any(each.is_ego and each.tag and each.claim("place link roadworks dense_traffic") for each in parties):
        return []
    nouns = [
        it
        for each in parties
        if not each.is_ego
        for it in (each.tag, each.count, *each.looks)
        if it and it.value != "it"
    ]
    return (
        [*loose, *nouns, *(it for each in claims for it in (each.tag, *each.details))]
        if loose or claims or named
        else []
    )


def _stray(text: str, statement: Statement) -> list[Tag]:
    """Return the unknown words that are put as no thing or setting, in a text about an event or a number.

    There they are jargon more often than looks, as "double" is in "double lane change".
    """
    if not any(
        each.is_event or each.type == "quantity" or each.detail("quantity") for each in statement.claims()
    ):
        return []
    stray = []
    for first, end in _runs(text, statement.seen):
        run = [each for each in statement.seen if first.start <= each.start < end]
        is_put = first.after("in at by with outside frames") or (
            first.after("article") and first.is_a("seen")
        )
        if all(each.type == "word" for each in run) and not is_put:
            stray += run
    return stray


def _in_order(steps: Sequence[Step]) -> tuple[list[Step], list[Tag]]:
    """Return the steps in the order of time, and the words of order that lead to or from nothing."""
    ordered: list[Step] = []
    lost = []
    for step in steps:
        order = step.order or Tag("")
        if not (step.clauses and ordered):
            lost += [order] * bool(order.type)
            ordered += [step] * bool(step.clauses)
        elif order.text.startswith(_CAUSES) and not any(each.claims for each in step.clauses):
            ordered[-1].clauses += step.clauses
        elif order.value == "after":
            later, (one, other) = ordered[0], (ordered[0].clauses[0], step.clauses[0])
            later.within, later.is_same_subject, later.order = step.within, step.is_same_subject, order
            if step.is_same_subject:
                one.tag, other.tag, one.looks, other.looks = other.tag, one.tag, [], one.looks
            lost += [order] * (later is steps[0] and len(ordered) > 1)
            ordered.insert(0, step)
        else:
            ordered.append(step)
    return ordered, lost


def _runs(text: str, tags: Sequence[Tag]) -> list[tuple[Tag, int]]:
    """Return the first span and the end of each run of spans that only small words part."""
    runs: list[tuple[Tag, int]] = []
    for tag in sorted(tags, key=lambda each: each.start):
        is_next = runs and not re.search(
            r"\w", text[runs[-1][1] : tag.lead[0].start if tag.lead else tag.start]
        )
        runs[len(runs) - bool(is_next) :] = [
            (runs[-1][0], max(tag.end, runs[-1][1])) if is_next else (tag, tag.end)
        ]
    return runs


def _words(text: str, tags: Sequence[Tag], corrections: Mapping[str, str]) -> str:
    """Return the words for the pictures as they were typed, but spelled right."""
    parts = []
    for first, end in _runs(text, tags):
        starts = [each.start for each in first.lead if each.word in _LEADS_IN and not first.after("frames")]
        parts.append(text[min([*starts, first.start]) : end])
    words = re.sub('["\u201c\u201d]', "", " ".join(parts))
    words = re.sub(" {3,}", " ", words)  # A time or a place stood there.
    return re.sub(r"[^\W\d_]+", lambda word: corrections.get(word[0].lower(), word[0]), words)


def _refuse_logic(tag: Tag, text: str, rest: Query, vocabulary: Vocabulary) -> None:
    """Refuse a negation, an order or a number that nothing took, and offer the query without it."""
    what = "negation" if tag.after("not no") else {"order": "order", "quantity": "number"}.get(tag.type)
    if what:
        words = text[tag.lead[0].start if what == "negation" and tag.lead else tag.start : tag.end].strip(
            " ,"
        )
        hint = (
            " It needs a unit, or road users to count."
            if what == "number" and not tag.quantity.dimension
            else ""
        )
        # Words in double quotes go to the pictures as they are.
        rest = rest if rest != Query() else Query(appearance=text.replace('"', ""))
        nearest = _exact_sentence(rest, vocabulary)
        fault = f"The {what} in '{words or text}' cannot be read.{hint}"
        raise InputError(f"{fault} The nearest query that works is: {nearest}")


def parse_form(values: Any, name: str = "query") -> Reading:
    """Read the typed form, or all that `drivecap query --json` has printed."""
    if isinstance(values, Query):
        return Reading(values)
    if not isinstance(values, Mapping):
        raise InputError(f"{name} must hold `find`, `appearance` or both.")
    return Reading(
        Query.parse(values["query"] if "reading" in values and "query" in values else values, name)
    )


def parse_file(path: Path) -> Reading:
    """Read the typed form from a YAML or JSON file."""
    return parse_form(read_yaml(path), path.name)
