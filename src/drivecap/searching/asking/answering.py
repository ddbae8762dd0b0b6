"""The routing of a question to the facts, or to the frames where it is only about looks."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from drivecap.errors import InputError
from drivecap.library.recordings import RENDERED
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.mentions import find_actors, sentence_spans
from drivecap.maneuvers.language.reader.tagging import tag_text
from drivecap.maneuvers.language.road_users import colors_of
from drivecap.models.vlm import Vlm
from drivecap.scene import EGO
from drivecap.searching.asking import measures, summaries
from drivecap.searching.asking.answer import Answer, CannotTellError, Subject, cannot_tell
from drivecap.searching.asking.conversation import Asked, Topic, first_topic, in_context, nth_topic
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.asking.fact_answers import FORMS, answer_from
from drivecap.searching.asking.questions import IT, check_question, parse_question
from drivecap.searching.asking.vlm_answers import TURNS_KEPT, VlmAnswerer, is_for_the_facts
from drivecap.searching.facts.reasons import NO_PICTURES
from drivecap.searching.query.amounts import QUANTITIES
from drivecap.searching.query.form import Query, all_of, conjuncts
from drivecap.searching.query.normal_form import IS_EGO
from drivecap.searching.query.picturing import is_plain_to_see
from drivecap.searching.query.relaxation import without_looks
from drivecap.searching.query.terms import STANDING
from drivecap.searching.settings import AskSettings

_BEYOND = "neither the tracks nor a look at the frames can settle that"
_ONLY_FRONT = "road users were tracked in the front camera alone"
_NO_CONTACT = r"\b(?:near|nearly|almost|close|narrowly|barely|danger\w*|risky|incidents?|conflicts?)\b"
_A_CHOICE = r"(\w+) or (?:an? |at |by )?(\w+)\W*$"
_CONTACT_UNKNOWN = "I cannot tell whether there was contact, but there was a crash or a near miss."
_ALIASES = {"ego_speed_mps": "speed_mps", "actor_speed_mps": "speed_mps", "duration_s": "how_long"}

# The model is asked only for the last question's answer, and not for those that give it a context.
Reply = Answer | Callable[[VlmAnswerer], Answer]


def ask(
    subject: Subject,
    text: str,
    earlier: Sequence[tuple[str, str]],
    load_vlm: Callable[[], Vlm],
    settings: AskSettings,
) -> Answer:
    """Answer a question about a subject. `earlier` are the exchanges so far, to which it may refer."""
    check_question(text)
    evidence = Evidence(subject)
    texts = [*(question for question, _ in earlier[-TURNS_KEPT:]), text]
    sentences = [each[start:end] for each in texts for start, end in sentence_spans(each)]
    topic = first_topic(evidence)
    for sentence in sentences[-2 * TURNS_KEPT :]:
        turn = _Turn(sentence, topic, evidence)
        try:
            reply = turn.reply()
        except CannotTellError as error:
            reply = cannot_tell(str(error))
        topic = turn.topic
    return (
        reply if isinstance(reply, Answer) else reply(VlmAnswerer(turn.evidence, load_vlm, settings, earlier))
    )


class _Turn:
    """The choice, for one question, between the facts, the VLM and no answer. It moves the `topic` on."""

    def __init__(self, text: str, topic: Topic, evidence: Evidence) -> None:
        self.topic, self.evidence, self._text = topic, evidence, text

    def reply(self) -> Reply:
        question = parse_question(self._text, self.evidence.vocabulary)
        if question.nth:
            self.topic = nth_topic(self.topic, int(question.nth), self.evidence)
        self._asked: Asked = in_context(question, self.topic, self.evidence)
        question, words, self.evidence = self._asked.question, self._asked.words, self._asked.evidence
        evidence, earlier, form = self.evidence, self.topic, _ALIASES.get(question.form, question.form)
        self.topic = replace(earlier, question=question)
        form = "distance_m" if form == "what" and question.extreme == "least" else form
        match form:
            case "beyond":
                raise CannotTellError(_BEYOND)
            case "what_happens" | "describe":
                is_filmed = form == "describe" and evidence.subject.recording.origin != RENDERED
                return (lambda vlm: vlm.described()) if is_filmed else summaries.what_happens(evidence)
            case "length":
                length_s = round(evidence.subject.stretch_s[1] - evidence.subject.stretch_s[0], 1)
                return Answer([f"{length_s} s."], length_s)
            case "busiest" | "quietest":
                return summaries.busiest(evidence, self._found(words, "road users"), form == "quietest")
            case "most_common":
                among = words if re.search("vehicle|road user", words) else f"vehicles {words}"
                return summaries.most_common(evidence, self._found(among))
            case "more":
                first, *rest = re.split(r"\b(?:than|or)\b(?: more)?", words, maxsplit=1)
                return summaries.more(evidence, self._found(first), self._found("".join(rest)))
            case "" | "whether" | "empty":
                return self._is_empty() if form == "empty" else self._whether()
            case "color":
                return self._color()
            case "what" | "looks":
                return self._what()
            case "when" if (
                not words and earlier.time_s is not None and earlier.question and earlier.question.extreme
            ):
                return Answer([f"At {earlier.time_s:.1f} s."], round(earlier.time_s, 1))
        is_fixed = evidence.lacks.get("ego") == FIXED_CAMERA
        usual = "vehicles" if is_fixed else "the lead vehicle" if form in measures.BETWEEN_TWO else "ego"
        usual = "events" if form in QUANTITIES and not measures.is_a_state(form) else usual
        usual = "" if form in FORMS else usual
        if question.form == "ego_speed_mps" or (form == "traveled" and not self._asked.among):
            words = "ego"
        query, found = self._query_and_matches(words, usual)
        if form == "how_long" and query.then and len(found.rows):
            found = self._matches(Query(find=query.find))
        if form == "how_long" and {each["kind"] for each in found.events} == {"stop"}:
            found = self._matches(Query(find=all_of(IS_EGO, STANDING)))  # The event is only the slowing.
        if form == "when" and question.extreme == "least":
            answer = measures.measured(evidence, found, "distance_m", "least")
            return replace(answer, value=answer.time_s)
        if usual == "events" and found.rows.is_empty():
            raise CannotTellError(found.doubt or "only an event has that measure, and none was found")
        if found.rows.is_empty() or form in FORMS:
            return answer_from(evidence, form, query, found, question)
        if form in measures.BETWEEN_TWO and found.track_ids == [EGO]:
            found = evidence.tracks(self.topic.others) if self.topic.others else self._found(usual)
        answer = (
            measures.traveled(evidence, found)
            if form == "traveled"
            else measures.measured(evidence, found, form, question.extreme, question.unit)
        )
        self.topic = replace(self.topic, time_s=self.topic.time_s if answer.time_s is None else answer.time_s)
        return replace(answer, moments=evidence.moments(found.candidates))

    def _whether(self) -> Reply:
        evidence, asked = self.evidence, self._asked
        if not asked.words:
            return answer_from(evidence, "whether", *self._query_and_matches(""), asked.question)
        query = self._query(asked.words, may_have_looks=True)
        is_a_choice = "or" in asked.question.words and (query.find is None or asked.question.words[0] == IT)
        if is_a_choice and query.find is None and (pair := re.search(_A_CHOICE, self._text.lower())):
            self._check_it_can_be_seen()
            return lambda vlm: vlm.either(self._text, pair[1], pair[2])
        if is_a_choice:
            return self._what(is_of_the_same=query.find is not None)
        if query.find is None or (
            evidence.is_estimate and not evidence.subject.is_front and is_plain_to_see(query)
        ):
            return self._seen()
        noun = conjuncts(query.find)[0]
        is_presumed = re.match(r"\w+ the ", self._text.lower()) and noun.type == "is" and noun != IS_EGO
        if is_presumed and not asked.among and evidence.find(Query(find=noun)).rows.is_empty():
            raise CannotTellError("the one that is asked about was not found")
        found = self._matches(query.model_copy(update={"appearance": ""}))
        is_open, plain = bool(found.doubt) and found.rows.is_empty(), without_looks(query)
        # Only where the facts leave something that might fit may the frames decide.
        if (query.appearance and len(found.rows)) or (
            is_open and plain != query and len(self._matches(plain).rows)
        ):
            return (
                self._seen()
                if is_plain_to_see(query) or not query.appearance
                else cannot_tell(found.doubt or _BEYOND)
            )
        if is_open and "no such category" in found.doubt and is_plain_to_see(query):
            return self._seen()
        answer = answer_from(evidence, "whether", query, found, asked.question)
        contacts = [each["contact"] for each in found.events if each["kind"] == "incident"]
        if (
            contacts
            and not query.then
            and not re.search(_NO_CONTACT, asked.words)
            and not any(each is True for each in contacts)
        ):
            is_ruled_out = all(each is False for each in contacts)
            verdict = "No, but there was a near miss." if is_ruled_out else _CONTACT_UNKNOWN
            told = " ".join(evidence.timed_sentences(found.events))
            return Answer([f"{verdict} {told}"], False if is_ruled_out else None, moments=answer.moments)
        return answer

    def _is_empty(self) -> Answer:
        answer = answer_from(
            self.evidence, "whether", *self._query_and_matches("a vehicle"), self._asked.question
        )
        if answer.value is None:
            return answer
        words = (
            f"No. {summaries.road_users_told(self.evidence)}" if answer.value else "Yes. It has no vehicle."
        )
        return Answer([words], not answer.value, moments=answer.moments)

    def _what(self, is_of_the_same: bool = False) -> Reply:
        """Name the road users that a question describes. Any other open question is about looks."""
        words = "" if is_of_the_same else self._asked.words
        words = "" if words and self.topic.found and self._is_only_a_noun(words) else words
        with suppress(CannotTellError):
            query, found = self._query_and_matches(words and f"a road user {words}", "")
            types = {each.type for each in query.conditions()}
            if "looks" not in types and (self._asked.question.form != "looks" or types != {"is"}):
                return answer_from(self.evidence, "what", query, found, self._asked.question)
        return self._in_words()

    def _is_only_a_noun(self, words: str) -> bool:
        return all(
            each.is_a("thing end") and not each.is_a("ego")
            for each in tag_text(words, self.evidence.vocabulary)
        )

    def _color(self) -> Reply:
        with suppress(CannotTellError):
            query, found = self._query_and_matches(self._asked.words, "")
            if (found.rows.is_empty() and not found.doubt) or self.evidence.color_of(found):
                return answer_from(self.evidence, "color", query, found, self._asked.question)
        return self._in_words(f"What color is {self._asked.in_full}?" if self._asked.among else self._text)

    def _in_words(self, text: str = "") -> Reply:
        self._check_it_can_be_seen()
        known = self.evidence.known
        for actor in find_actors(self._text) if known.road_users is not None else ():
            if actor.nouns and not colors_of(actor, known):
                raise CannotTellError(f"no {self._text[actor.start : actor.end].lower()} was found")
        unknown = self._asked.question.pronoun * (IT in self._asked.question.words and not self._asked.among)
        return lambda vlm: vlm.in_words(text or self._text, unknown)

    def _seen(self) -> Reply:
        self._check_it_can_be_seen()
        text = f"Is {self._asked.in_full}?" if self._asked.among else self._text
        return lambda vlm: vlm.whether(text)

    def _check_it_can_be_seen(self) -> None:
        if (
            IT in self._asked.question.words
            and self.topic.found
            and self.topic.found.rows.is_empty()
            and not self._asked.among
        ):
            raise CannotTellError(f"I do not know what '{self._asked.question.pronoun}' stands for")
        if not self._asked.among:
            self.topic = Topic(self.topic.question, time_s=self.topic.time_s)
        if self.evidence.subject.recording.origin == RENDERED:
            raise CannotTellError(NO_PICTURES)
        is_of_another_camera = self._asked.question.form == "what" and not self.evidence.subject.is_front
        if is_for_the_facts(self._asked.in_full, is_a_question=not is_of_another_camera):
            raise CannotTellError(_BEYOND)

    def _query(self, words: str, may_have_looks: bool = False) -> Query:
        try:
            reading = self.evidence.read(words)
        except InputError as error:
            raise CannotTellError(
                f"{error.message[0].lower()}{error.message[1:]}".partition(" The nearest")[0]
            ) from error
        if IT in self._asked.question.words and " it " in f" {words} " and reading.query.find:
            raise CannotTellError(f"I do not know what '{self._asked.question.pronoun}' stands for")
        if reading.not_understood:
            raise CannotTellError(f"I did not understand '{reading.not_understood[0]}'")
        if not may_have_looks and reading.query.appearance:
            raise CannotTellError(f"the tracks know nothing of '{reading.query.appearance}'")
        return reading.query

    def _query_and_matches(self, words: str, usual: str = "") -> tuple[Query, QueryMatches]:
        """Return what some words find. With none, that is what was found before, or else the `usual`."""
        query, found, asked = self._query(words), self.topic.found, self._asked
        if (
            query.find is None
            and asked.among
            and not (
                found and len(found.rows) and asked.among == self.topic.others and not asked.question.when
            )
        ):
            found = self.evidence.tracks(asked.among)
        elif query.find is None and found and asked.question.when:
            found = self.evidence.tracks(found.track_ids)
        elif query.find or not found:
            if not (query.find or usual) or (not query.find and asked.question.pronoun):
                raise CannotTellError("I do not know whom that is about")
            query = query if query.find else self._query(usual)
            found = self._matches(query)
        return query, found

    def _found(self, words: str, usual: str = "") -> QueryMatches:
        return self._matches(
            self._query(words) if self._query(words).find or not usual else self._query(usual)
        )

    def _matches(self, query: Query) -> QueryMatches:
        evidence = self.evidence
        if query.find is None or (evidence.is_estimate and not evidence.subject.is_front):
            raise CannotTellError(_ONLY_FRONT if query.find else _BEYOND)
        found = evidence.find(query, self._asked.among)
        others = found.others or self._asked.among or (self.topic.others if found.track_ids == [EGO] else ())
        if (
            found.doubt
            and not others
            and (nouns := [it for it in query.conditions() if it.type == "is" and it != IS_EGO])
        ):
            # If there is only one truck, "it" is that one, whatever cannot be told of it.
            those = evidence.find(Query(find=nouns[0])).others
            others = those if len(those) == 1 else ()
        is_of_the_ego = found.track_ids == [EGO] or self._asked.words.startswith(("ego", "we ", "our "))
        times_s = [each["time_s"] for each in found.events] or [sum(evidence.subject.stretch_s) / 2] * (
            self._asked.question.when not in ("", "after", "before")
        )
        self.topic = Topic(
            self._asked.question,
            found,
            others,
            is_of_the_ego,
            next(iter(times_s), self.topic.time_s),
        )
        return found
