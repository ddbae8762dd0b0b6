"""The routing of a question to the facts, or to the frames where it is about looks."""

import re
from collections.abc import Callable, Sequence

from drivecap.errors import InputError
from drivecap.library.recordings import RENDERED
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.actors import find_actors
from drivecap.maneuvers.language.mentions import find_mentions
from drivecap.maneuvers.language.road_users import may_be_there
from drivecap.models.vlm import Vlm
from drivecap.searching.asking import summaries as summaries
from drivecap.searching.asking.answer import Answer, Subject, cannot_tell
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.asking.fact_answers import answer_from
from drivecap.searching.asking.questions import ParsedQuestion, parse_question
from drivecap.searching.asking.vlm_answers import VlmAnswerer
from drivecap.searching.facts.reasons import NO_PICTURES
from drivecap.searching.query.form import Query
from drivecap.searching.query.relaxation import is_plain_to_see, without_looks
from drivecap.searching.settings import AskSettings

_BEYOND = "neither the tracks nor a look at the frames can settle that"
_ONLY_FRONT = "road users were tracked in the front camera alone"
_CONTACT = r"^(?!.*\b(?:near|nearly|almost|close)\b).*\b(?:crash|colli|accident|hit)"
_CONTACT_UNKNOWN = "I cannot tell whether there was contact, but there was a crash or a near miss."
_EMPTY = r"(?:the )?(?:road|street|it) (?:is )?(?:empty|deserted)"


class _CannotTellError(Exception):
    """The facts cannot answer. The message says why."""


def ask(
    subject: Subject,
    text: str,
    earlier: Sequence[tuple[str, str]],
    load_vlm: Callable[[], Vlm],
    settings: AskSettings,
) -> Answer:
    """Answer a question about a subject. `earlier` are the exchanges so far, which only a VLM reads."""
    evidence = Evidence(subject)
    question = parse_question(text, evidence.lacks.get("ego") != FIXED_CAMERA)
    try:
        return _Router(evidence, question, VlmAnswerer(evidence, load_vlm, settings), earlier).answer()
    except _CannotTellError as error:
        return cannot_tell(str(error))


class _Router:
    """The choice, for one question, between the facts, the VLM and no answer."""

    def __init__(
        self,
        evidence: Evidence,
        question: ParsedQuestion,
        vlm: VlmAnswerer,
        earlier: Sequence[tuple[str, str]],
    ) -> None:
        self._evidence = evidence
        self._question = question
        self._vlm = vlm
        self._earlier = earlier

    def answer(self) -> Answer:
        evidence, question = self._evidence, self._question
        match question.form:
            case "beyond":
                raise _CannotTellError(_BEYOND)
            case "what_happens":
                return summaries.what_happens(evidence)
            case "busiest" | "quietest":
                found = self._found(question.about or "road users")
                return summaries.busiest(evidence, found, question.form == "quietest")
            case "most_common":
                others = question.about or question.other
                among = "road users" if "road user" in question.text.lower() else "vehicles"
                return summaries.most_common(
                    evidence, self._found(among), self._found(others) if others else None
                )
            case "more":
                return summaries.more(evidence, self._found(question.about), self._found(question.other))
            case "whether":
                return self._whether()
            case "looks" | "color":
                return self._looks()
            case "what" if evidence.is_estimate and not evidence.subject.is_front:
                return self._in_words()
        words = f"a road user {question.about}" if question.form == "what" else question.about or "the ego"
        query = self._query(words)
        return answer_from(evidence, question.form, query, self._matches(query))

    def _whether(self) -> Answer:
        evidence, words = self._evidence, self._question.about
        if re.fullmatch(_EMPTY, words):
            return self._is_empty()
        query = self._query(words, may_have_looks=True)
        if query.find is None:
            return self._seen()
        if evidence.is_estimate and not evidence.subject.is_front and is_plain_to_see(query):
            return self._seen()
        found = self._matches(query.model_copy(update={"appearance": ""}))
        is_open = bool(found.doubt) and found.rows.is_empty()
        # Only where the facts leave something that might fit may the frames decide.
        plain = without_looks(query)
        if (query.appearance and len(found.rows)) or (
            is_open and plain != query and len(self._matches(plain).rows)
        ):
            return self._seen() if is_plain_to_see(query) else cannot_tell(found.doubt or _BEYOND)
        is_unlabelled = "no such category" in found.doubt
        if is_open and is_unlabelled and is_plain_to_see(query):
            return self._seen()
        answer = answer_from(evidence, "whether", query, found)
        contacts = [each["contact"] for each in found.events if each["kind"] == "incident"]
        if contacts and re.search(_CONTACT, words) and not any(each is True for each in contacts):
            is_ruled_out = all(each is False for each in contacts)
            verdict = "No, but there was a near miss." if is_ruled_out else _CONTACT_UNKNOWN
            told = " ".join(evidence.timed_sentences(found.events))
            return Answer([f"{verdict} {told}"], False if is_ruled_out else None, moments=answer.moments)
        return answer

    def _is_empty(self) -> Answer:
        query = self._query("a vehicle")
        answer = answer_from(self._evidence, "whether", query, self._matches(query))
        if answer.value is None:
            return answer
        words = (
            f"No. {summaries.road_users_told(self._evidence)}" if answer.value else "Yes. It has no vehicle."
        )
        return Answer([words], not answer.value, moments=answer.moments)

    def _looks(self) -> Answer:
        """Answer an open question, unless it is about someone who is known not to be there."""
        evidence, question = self._evidence, self._question
        if question.form == "color" and evidence.subject.is_front:
            reading = evidence.read(question.about)
            if reading.query.find is not None and not (reading.not_understood or reading.query.appearance):
                found = evidence.find(reading.query)
                colors = set(evidence.looks["color"].reindex(found.track_ids).fillna(""))
                if found.rows.is_empty() and not found.doubt:
                    return answer_from(evidence, "color", reading.query, found)
                if len(colors) == 1 and (color := colors.pop()):
                    return Answer(
                        [f"{color.capitalize()}."], color, moments=evidence.moments(found.candidates)
                    )
        return self._in_words()

    def _in_words(self) -> Answer:
        self._check_it_can_be_seen()
        known, text = self._evidence.known, self._question.text
        if absent := [
            each.group for each in find_actors(text.lower()) if not may_be_there(each.group, known)
        ]:
            raise _CannotTellError(f"no {absent[0]} was found")
        return self._vlm.in_words(text, self._earlier)

    def _seen(self) -> Answer:
        self._check_it_can_be_seen()
        return self._vlm.whether(self._question.text)

    def _check_it_can_be_seen(self) -> None:
        if self._evidence.subject.recording.origin == RENDERED:
            raise _CannotTellError(NO_PICTURES)
        is_of_another_camera = self._question.form == "what"
        if not (self._question.can_be_seen or is_of_another_camera) or find_mentions(self._question.text):
            raise _CannotTellError(_BEYOND)

    def _query(self, words: str, may_have_looks: bool = False) -> Query:
        try:
            reading = self._evidence.read(words)
        except InputError as error:
            raise _CannotTellError(f"{error.message[0].lower()}{error.message[1:]}") from error
        if reading.not_understood:
            raise _CannotTellError(f"I did not understand '{reading.not_understood[0]}'")
        if not may_have_looks and (reading.query.appearance or reading.query.find is None):
            raise _CannotTellError(f"the tracks know nothing of '{reading.query.appearance or words}'")
        return reading.query

    def _found(self, words: str) -> QueryMatches:
        return self._matches(self._query(words))

    def _matches(self, query: Query) -> QueryMatches:
        if self._evidence.is_estimate and not self._evidence.subject.is_front:
            raise _CannotTellError(_ONLY_FRONT)
        return self._evidence.find(query)
