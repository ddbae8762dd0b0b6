"""What a conversation has been about, and what its next question therefore means."""

from dataclasses import dataclass, replace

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
    words: str = ""  # of its query
    found: QueryMatches | None = None
    others: tuple[str, ...] = ()  # the tracks that "it" or "they" would mean
    is_of_the_ego: bool = False  # whether the ego was the subject
    time_s: float | None = None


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
    event = min(events, key=lambda each: abs(each["time_s"] - chosen[1]))
    others = () if event["track_id"] == EGO else (event["track_id"],)
    return Topic(
        found=evidence.of_event(event), others=others, is_of_the_ego=not others, time_s=event["time_s"]
    )


def in_context(question: Question, topic: Topic, evidence: Evidence) -> Asked:
    """Fill in what a question leaves to those before it."""
    tags = _tags(question.words, evidence)
    nouns = [each for each in tags if each.type == "thing" and not each.is_a("ego")]
    is_only_a_noun = (
        bool(nouns) and all(each.is_a("thing paint") for each in tags) and IT not in question.words
    )
    if not question.form and topic.question and (is_only_a_noun or not tags):
        # "And buses?" and "And at the end?" ask the same again.
        before, words = topic.question, question.words if tags else topic.question.words
        old = next(
            (it for it in _tags(before.words, evidence) if it.type == "thing" and not it.is_a("ego")), None
        )
        if tags and old:
            said = " ".join(before.words)
            words = f"{said[: old.start]} {' '.join(words)} {said[old.end :]}".split()
        when = question if question.when or not tags else before
        question = replace(
            when,
            form=before.form,
            words=words,
            extreme=question.extreme or before.extreme,
            pronoun=before.pronoun,
        )
        tags = _tags(words, evidence)
    if (
        topic.question
        and not (tags or question.when)
        and question.form not in ("when", "how_long")
        and topic.question.when in ("at", "then")
    ):
        question = replace(question, when=topic.question.when, seconds=topic.question.seconds)
    names_the_ego = any(each.is_a("ego") for each in tags)
    among, is_ego = _referent(question, topic, evidence, tags, names_the_ego)
    categories = {noun(each) for each in evidence.categories(among)}
    name = (
        "the ego car" if is_ego else f"the {categories.pop()}" if len(categories) == 1 else question.pronoun
    )
    is_pronoun = IT in question.words or THE_CAR in question.words
    who = "ego" if is_ego else "anything" if among else "a car" if THE_CAR in question.words else "it"
    words = " ".join(who if each in (IT, THE_CAR) else each for each in question.words)
    is_bare = all(
        each.is_a("moving" + " ego" * bool(among and question.form in BETWEEN_TWO)) for each in tags
    ) and not (is_ego and not topic.is_of_the_ego)
    is_the_same = is_bare and topic.found is not None and (not among or among == topic.others)
    in_full = " ".join(name if each in (IT, THE_CAR) else each for each in question.words)
    has_an_event = any(each.type == "verb" for each in tags)
    narrowed = evidence.within(
        _stretch(question, topic, evidence, _AROUND_AN_EVENT_S if has_an_event else _AROUND_S)
    )
    return Asked(question, "" if is_the_same else words, in_full, among if is_pronoun else (), narrowed)


def _tags(words: list[str], evidence: Evidence) -> list[Tag]:
    return [each for each in tag_text(" ".join(words), evidence.vocabulary) if not each.is_a(_SAY_NOTHING)]


def _referent(
    question: Question, topic: Topic, evidence: Evidence, tags: list[Tag], names_the_ego: bool
) -> tuple[tuple[str, ...], bool]:
    """Return the tracks that a pronoun or "the car" stands for, and whether that is the ego."""
    has_an_ego = evidence.lacks.get("ego") != FIXED_CAMERA and not names_the_ego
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
