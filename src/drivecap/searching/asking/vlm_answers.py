"""A VLM's answers about appearance, kept within the facts."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from drivecap.captions.appearance import AppearanceReader
from drivecap.captions.check import contradicts
from drivecap.captions.repair import backed_sentences
from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.maneuvers.language.mentions import find_mentions, sentence_spans
from drivecap.maneuvers.language.reader.claims import MANEUVERS
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.tagging import tag_text
from drivecap.maneuvers.language.scenery import scenery_sentence
from drivecap.models.calibration import CalibratedVlm
from drivecap.models.vlm import Choice, NoProbabilitiesError, Request, Vlm
from drivecap.scene.camera import filmed_stretches
from drivecap.searching.asking.answer import Answer, cannot_tell
from drivecap.searching.asking.evidence import Evidence
from drivecap.searching.asking.frames import frames_request
from drivecap.searching.asking.summaries import road_users_told, what_happens
from drivecap.searching.candidates import Candidate
from drivecap.searching.settings import AskSettings

# Older turns are dropped, so that a long talk cannot outgrow the model.
TURNS_KEPT = 8
_MOST_EVENTS_TOLD = 100
# These are log-odds of yes, beyond the model's lean. benchmarks/README.md has how often they are right.
_SURE_YES = 2.2
_SURE_NO = 1.2
_AROUND_FRAME_S = 1.0
_DARK = 40  # of 255
MARK = "The model says: "
_NO_FOOTAGE = "the camera has no footage of this stretch"
_CUT_SHORT = " … (Cut short: the model reached its token limit.)"
_DESCRIBE = "Describe what lines the road, in short sentences."
_MOVES = f"{MANEUVERS} accelerating braking fast slow following approaching overtake pedestrian_crossing"


class VlmAnswerer:
    """A VLM that is shown the frames of one subject. It is loaded when it is first needed."""

    def __init__(
        self,
        evidence: Evidence,
        load: Callable[[], Vlm],
        settings: AskSettings,
        earlier: Sequence[tuple[str, str]],
    ) -> None:
        self._earlier = [
            (question, words.removeprefix(MARK)) for question, words in earlier if words.startswith(MARK)
        ]
        self._follows_a_sighting = any(words.startswith((MARK, "Yes")) for _, words in earlier[-1:])
        self._evidence = evidence
        self._load = load
        self._settings = settings

    def whether(self, question: str) -> Answer:
        """Answer yes or no, if the frames move the model far enough from what it says of a blank picture."""
        if not self._is_filmed():
            return cannot_tell(_NO_FOOTAGE)
        with self._request(question) as (request, times_s):
            try:
                vlm, choice = CalibratedVlm(self._load()), Choice(question, ("yes", "no"))
                scores = [vlm.option_scores(picture, [choice])[0] for picture in request.pictures]
            except NoProbabilitiesError:
                return self._whether_in_words(request)
            is_dark = (
                max(np.asarray(Image.open(each).convert("L")).mean() for each in request.pictures) < _DARK
            )
        odds = np.array([yes - no for yes, no in scores])
        if odds.max() >= _SURE_YES:
            time_s = times_s[int(odds.argmax())]
            recording_id = self._evidence.subject.recording.id
            shown = Candidate(recording_id, time_s - _AROUND_FRAME_S, time_s + _AROUND_FRAME_S, time_s)
            return Answer(
                [f"Yes. {MARK}it looks so at {time_s:.1f} s."], True, "model", self._evidence.moments([shown])
            )
        # Neither dark frames nor still ones show that something is absent or does not move.
        is_of_motion = any(each.is_a("moving") for each in tag_text(question, Vocabulary()))
        if odds.max() <= _SURE_NO and not (is_dark or is_of_motion):
            return Answer([f"No. {MARK}none of {len(odds)} frames looks so."], False, "model")
        return cannot_tell("the frames do not show it clearly", by="model")

    def either(self, question: str, *options: str) -> Answer:
        """Choose one of two words, if the frames clearly speak for it."""
        if not self._is_filmed():
            return cannot_tell(_NO_FOOTAGE)
        with self._request(question) as (request, _):
            try:
                vlm, choice = CalibratedVlm(self._load()), Choice(question, options)
                scores = np.mean([vlm.option_scores(each, [choice])[0] for each in request.pictures], axis=0)
            except NoProbabilitiesError:
                return self.in_words(question)
        if np.ptp(scores) < _SURE_NO:
            return cannot_tell("the frames do not show it clearly", by="model")
        return Answer([f"{MARK}{options[scores.argmax()].capitalize()}."], options[scores.argmax()], "model")

    def in_words(self, question: str, pronoun: str = "") -> Answer:
        """Answer freely, less what goes against the facts. A `pronoun` needs something that was just seen."""
        if not self._is_filmed():
            return cannot_tell(_NO_FOOTAGE)
        if pronoun and not self._follows_a_sighting:
            return cannot_tell(f"I do not know what '{pronoun}' stands for")
        return Answer(self._sentences(question, self._earlier), by="model")

    def described(self) -> Answer:
        """Describe the stretch as a checked caption does: its facts, then what the frames back of a draft."""
        evidence, told = self._evidence, what_happens(self._evidence)
        if evidence.subject.encoder is None or not self._is_filmed():
            return told
        with self._request(_DESCRIBE) as (request, _), TemporaryDirectory() as folder:
            frames = list(map(str, request.pictures))
            looks = AppearanceReader(FrozenEncoder(evidence.subject.encoder, Library(Path(folder))))
            seen = looks.added_to({"": replace(evidence.known, events=())}, {"": frames})[""]
            draft = "".join(self._load().stream(request))
            further = backed_sentences(draft, seen, partial(looks.shows, frames))
        added = " ".join(filter(None, [scenery_sentence(seen.scenery), *further]))
        return replace(told, pieces=[*told.pieces, f" {MARK}{added}"], by="model") if added else told

    def _is_filmed(self) -> bool:
        subject = self._evidence.subject
        return bool(filmed_stretches(subject.footage(), *subject.stretch_s))

    def _whether_in_words(self, request: Request) -> Answer:
        asked = replace(request, question=f"{request.question}\nAnswer yes, no or unsure.")
        first = re.match(r"\W*(yes|no)\b", "".join(self._load().stream(asked)).lower())
        if first is None:
            return cannot_tell("the model is unsure", by="model")
        return Answer([f"{first[1].capitalize()}. {MARK}{first[1]}."], first[1] == "yes", "model")

    def _sentences(self, question: str, earlier: Sequence[tuple[str, str]]) -> Iterator[str]:
        texts = [*(text for exchange in earlier[-TURNS_KEPT:] for text in exchange), question]
        texts[0] = "\n".join([*self._told(), texts[0]])
        gap, is_cut = MARK, False

        def pieces(talk: Request) -> Iterator[str]:
            nonlocal is_cut
            is_cut = (yield from self._load().stream(talk)) is False

        with self._request(texts[-1]) as (request, _):
            talk = replace(request, earlier=tuple(zip(texts[:-1:2], texts[1::2], strict=True)))
            for sentence in _by_sentence(pieces(talk)):
                if not (contradicts(sentence, self._evidence.known) or is_for_the_facts(sentence)):
                    yield gap + sentence
                    gap = " "
        if gap == MARK:
            yield from cannot_tell("what the model said does not fit the facts").pieces
        elif is_cut:
            yield _CUT_SHORT

    def _told(self) -> list[str]:
        events = self._evidence.events
        facts = list(filter(None, [road_users_told(self._evidence)]))
        if len(events) > _MOST_EVENTS_TOLD:
            facts.append(
                f"There are {len(events):,} events in all, of which {_MOST_EVENTS_TOLD} are told here."
            )
            events = [events[index * len(events) // _MOST_EVENTS_TOLD] for index in range(_MOST_EVENTS_TOLD)]
        if events:
            facts.append(f"What happens: {' '.join(self._evidence.timed_sentences(events))}")
        return facts

    @contextmanager
    def _request(self, question: str) -> Iterator[tuple[Request, list[float]]]:
        subject, settings = self._evidence.subject, self._settings
        with TemporaryDirectory() as folder:
            yield frames_request(
                subject.footage(),
                subject.stretch_s,
                settings.frame_count,
                Path(folder),
                question,
                settings.max_tokens,
            )


def is_for_the_facts(text: str, is_a_question: bool = False) -> bool:
    """Tell whether a sentence has a number, a maneuver or a danger, or asks for what no picture shows."""
    tags = tag_text(text, Vocabulary(), {} if is_a_question else None)
    is_measured = any(each.is_a("quantity measure risky") or re.search(r"\d", each.text) for each in tags)
    is_unseen = is_a_question and any(each.is_a("unseen order") or each.is_a(_MOVES) for each in tags)
    return is_measured or is_unseen or bool(find_mentions(text))


def _by_sentence(pieces: Iterator[str]) -> Iterator[str]:
    text = ""
    for piece in pieces:
        text += piece
        *whole, last = sentence_spans(text) or [(0, 0)]
        yield from (text[start:end] for start, end in whole)
        text = text[last[0] :]
    if text.strip():
        yield text.strip()
