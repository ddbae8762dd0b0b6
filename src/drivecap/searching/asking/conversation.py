"""What a conversation has been about, and what its next question therefore means."""

from dataclasses import dataclass, replace

from drivecap.library.contents import Record
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.reader.claims import MANEUVERS
from drivecap.maneuvers.language.reader.tagging import Tag, tag_text
from drivecap.maneuvers.language.sentences import noun
from drivecap.scene import EGO
from drivecap.searching.asking.answer import CannotTellError
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.asking.measures import BETWEEN_TWO
from drivecap.searching.asking.questions import IT, THE_CAR, Question

_AROUND_S = 0.75
_AROUND_AN_EVENT_S = 1.5
_SAY_NOTHING = "end question"


@dataclass(frozen=True)
class Topic:
    """What the last question was about."""

    question: Question | None = None
    found: QueryMatches | None = None
    others: tuple[str, ...] = ()  # the tracks that "it" or "they" would mean
    is_of_the_ego: bool = False  # whether the ego was the subject
    time_s: float | None = None
    series: tuple[Record, ...] = ()  # the events of which one has been picked


@dataclass(frozen=True)
class Asked:
    """A question with nothing left to its context. `among` has the tracks to which it is limited."""

    question: Question
    words: str  # of a query; empty where it is about what was found before
    in_full: str  # for a VLM, with a noun for each pronoun
    among: tuple[str, ...]
    evidence: Evidence


def first_topic(evidence: Evidence) -> Topic:
    """Return the topic before any question: the chosen event, if there is one."""
    chosen = evidence.subject.chosen
    events = [each for each in evidence.events if chosen and each["track_id"] == chosen[0]]
    if not (chosen and events):
        return Topic()
    return _topic_of(min(events, key=lambda each: abs(each["time_s"] - chosen[1])), evidence)


def nth_topic(topic: Topic, index: int, evidence: Evidence) -> Topic:
    """Return one of the events that were found before as the topic."""
    series = topic.series or tuple(topic.found.events if topic.found else ())
    if not series or index >= len(series):
        raise CannotTellError("I do not know which one is meant")
    return replace(_topic_of(series[index], evidence), question=topic.question, series=series)


def _topic_of(event: Record, evidence: Evidence) -> Topic:
    others = () if event["track_id"] == EGO else (event["track_id"],)
    return Topic(
        found=evidence.of_event(event), others=others, is_of_the_ego=not others, time_s=event["time_s"]
    )


def in_context(question: Question, topic: Topic, evidence: Evidence) -> Asked:
    """Fill in what a question leaves to those before it."""
    question = _completed(question, topic.question, evidence) if topic.question else question
    tags = _tags(question.words, evidence)
    among, is_ego = _referent(question, topic, evidence, tags)
    nouns = {noun(each, "object") for each in evidence.categories(among)}
    one = nouns.pop() if len(nouns) == 1 else ""
    unknown = "a car" if THE_CAR in question.words else "it"
    who = "ego" if is_ego else f"a {one or 'road user'}" if among else unknown
    name = "the ego car" if is_ego else f"the {one}" if one else question.pronoun
    words, in_full = (
        " ".join(said if each in (IT, THE_CAR) else each for each in question.words) for said in (who, name)
    )
    is_bare = all(
        each.is_a("moving" + " ego" * bool(among and question.form in BETWEEN_TWO)) for each in tags
    )
    is_the_same = is_bare and topic.found and (topic.is_of_the_ego if is_ego else among in ((), topic.others))
    around_s = _AROUND_AN_EVENT_S if any(each.type == "verb" for each in tags) else _AROUND_S
    narrowed = evidence.within(_stretch(question, topic, evidence, around_s))
    return Asked(question, "" if is_the_same else words, in_full, among, narrowed)


def _completed(question: Question, before: Question, evidence: Evidence) -> Question:
    """Return a question such as "And buses?" or "And at the end?" with the rest of the one before it."""
    tags, words = _tags(question.words, evidence), question.words
    if not (tags or question.when or question.form in ("when", "how_long")) and before.when:
        question = replace(question, when=before.when, seconds=before.seconds)
    sort = "verb" if any(each.type == "verb" for each in tags) else "thing"
    if (
        question.form
        or IT in words
        or not all(each.is_a(f"{sort} paint") > each.is_a("ego") for each in tags)
    ):
        return question
    alike = (each for each in _tags(before.words, evidence) if each.is_a(sort) > each.is_a("ego"))
    if tags:
        said = " ".join(before.words)
        old = next(alike, Tag("end", start=len(said), end=len(said)))
        words = (
            f"{said[: old.start]} {' '.join(words)} {said[old.end :]}".split()
            if old.type == sort or sort == "verb"
            else words
        )
    timed = question if question.when or not tags else before
    extreme = question.extreme or before.extreme
    return Question(
        before.form,
        words if tags else before.words,
        extreme,
        timed.when,
        timed.seconds,
        before.pronoun,
        unit=question.unit,
    )


def _tags(words: list[str], evidence: Evidence) -> list[Tag]:
    return [each for each in tag_text(" ".join(words), evidence.vocabulary) if not each.is_a(_SAY_NOTHING)]


def _referent(
    question: Question, topic: Topic, evidence: Evidence, tags: list[Tag]
) -> tuple[tuple[str, ...], bool]:
    """Return the tracks that a pronoun or "the car" stands for, and whether that is the ego."""
    has_an_ego = evidence.lacks.get("ego") != FIXED_CAMERA and not any(each.is_a("ego") for each in tags)
    is_driven = any(each.is_a(f"{MANEUVERS} braking accelerating") for each in tags)
    is_an_object = any(each.type == "link" or each.is_a("position") for each in tags[-1:]) and question.words[
        -1:
    ] == [THE_CAR]
    if THE_CAR in question.words:
        actors = topic.others or [each["track_id"] for each in evidence.events if not is_driven]
        cars = tuple(
            dict.fromkeys(
                it for it in actors if it != EGO and [*map(noun, evidence.categories([it]))] == ["car"]
            )
        )
        is_meant = len(cars) == 1 and not (has_an_ego and (is_an_object or topic.is_of_the_ego))
        return (
            (cars, False)
            if is_meant
            else (
                (),
                has_an_ego and not any(each.is_a("cut_in cut_out turn_in turn_out paint") for each in tags),
            )
        )
    if IT not in question.words:
        return (), False
    is_the_driver = question.pronoun in ("he", "him", "his", "she", "her") and not {
        *map(noun, evidence.categories(topic.others))
    } & {"pedestrian", "cyclist", "motorcycle"}
    is_ours = (
        (topic.is_of_the_ego or (is_driven and not topic.others))
        and question.pronoun in ("it", "its")
        and (is_driven or not topic.others)
    )
    return ((), True) if has_an_ego and (is_the_driver or is_ours) else (topic.others, False)


def _stretch(question: Question, topic: Topic, evidence: Evidence, around_s: float) -> tuple[float, float]:
    start_s, end_s = evidence.subject.stretch_s
    time_s = question.seconds if question.when == "at" else topic.time_s
    if time_s is None and question.when in ("after", "before"):
        raise CannotTellError("I do not know which moment is meant")
    if question.when == "at" and not start_s <= question.seconds <= end_s:
        raise CannotTellError(f"{question.seconds:g} s lies outside {start_s:.1f} to {end_s:.1f} s")
    first_s, last_s = {
        "start": (start_s, start_s + (question.seconds or _AROUND_S)),
        "end": (end_s - (question.seconds or _AROUND_S + 0.5), end_s),
        **({} if time_s is None else {"after": (time_s, end_s), "before": (start_s, time_s)}),
        **({} if time_s is None else dict.fromkeys(("at", "then"), (time_s - around_s, time_s + around_s))),
    }.get(question.when, (start_s, end_s))
    return max(first_s, start_s), min(last_s, end_s)
