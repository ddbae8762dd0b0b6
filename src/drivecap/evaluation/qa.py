"""Scores on multiple-choice questions about videos."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from drivecap.errors import InputError
from drivecap.evaluation.inputs import LabelledQuestion
from drivecap.evaluation.labelled_questions import AMOUNTS, NO_YES, amount_of
from drivecap.library.observations import Perceiver
from drivecap.maneuvers import DetectionSettings
from drivecap.models.vlm import Vlm
from drivecap.progress import progress_bar
from drivecap.scene.scene import FRONT
from drivecap.searching.asking import answering
from drivecap.searching.asking.answer import Value
from drivecap.searching.asking.frames import frames_request
from drivecap.searching.asking.lone_source import subject_of
from drivecap.searching.settings import AskSettings
from drivecap.sources import Source, find_sources

_LETTERS = "ABCD"
_SAME_THING = {"motorcycles": "motorbikes"}

# Gives the place of each question's chosen option: None for no answer, and -1 for one outside the options.
Chooser = Callable[[Source, Sequence[LabelledQuestion]], list[int | None]]


def chosen_option(answer: str, options: Sequence[str]) -> int | None:
    """Return the place of the option that an answer names, by its letter or else by its words."""
    if letter := re.match(r"\W*(?i:(?:the )?answer(?: is)?\W*)?([A-D])(?:[.):]|$)", answer.strip()):
        return _LETTERS.index(letter[1])
    said = [
        place for place, text in enumerate(options) if re.search(rf"(?i)\b{re.escape(text)}(?!\w)", answer)
    ]
    return max(said, key=lambda place: len(options[place]), default=None)


def with_videos(questions: Sequence[LabelledQuestion], folder: Path) -> list[tuple[Source, LabelledQuestion]]:
    """Pair each question with its video, and leave out those whose video is not under `folder`."""
    videos = {name: s for s in find_sources(folder) if s.is_video for name in (s.path.name, s.path.stem)}
    # A drive's camera is asked about as a plain video, so that its labels stay hidden.
    paths = {each.video for each in questions if Path(each.video).parent.name == "image_02"}
    videos |= {path: find_sources(Path(path))[0] for path in paths}
    if not (pairs := [(videos[q.video], q) for q in questions if q.video in videos]):
        raise InputError(f"None of the questions' videos, such as {questions[0].video}, is there.")
    return sorted(pairs, key=lambda pair: pair[0].path)


def benchmark_qa(pairs: Sequence[tuple[Source, LabelledQuestion]], choose: Chooser) -> Iterator[dict]:
    """Yield the accuracy by type of question. No answer counts as wrong, but not as `sure_and_wrong`."""
    rows = []
    for source, own in groupby(progress_bar(pairs, "Asking", unit="question"), key=lambda pair: pair[0]):
        questions = [question for _, question in own]
        for each, choice in zip(questions, choose(source, questions), strict=True):
            is_right = choice == each.answer
            rows.append(
                (each.type, is_right, 1 / len(each.options), choice is None, not (is_right or choice is None))
            )
    results = pd.DataFrame(rows, columns=["type", "accuracy", "chance", "no_option", "sure_and_wrong"])
    for kind, own_rows in [*results.groupby("type"), ("all", results)]:
        yield {"type": kind, "questions": len(own_rows)} | own_rows.drop(columns="type").mean().to_dict()


def by_the_vlm_alone(vlm: Vlm, frames: int) -> Chooser:
    """Return the chooser that shows a VLM the frames and the lettered options."""

    def choose(source: Source, questions: Sequence[LabelledQuestion]) -> list[int | None]:
        scene = source.read()
        with TemporaryDirectory() as folder:
            shown, _ = frames_request(
                scene.footage[FRONT], (0, scene.duration_s), frames, Path(folder), "", 12
            )
            requests = [replace(shown, question=_prompt(question)) for question in questions]
            answers = dict(vlm.answers(requests))
        return [chosen_option(answers[r].text, q.options) for q, r in zip(questions, requests, strict=True)]

    return choose


def by_asking(vlm: Vlm, perceiver: Perceiver, detection: DetectionSettings, settings: AskSettings) -> Chooser:
    """Return the chooser that asks as `drivecap ask` does, which never sees the options."""

    def choose(source: Source, questions: Sequence[LabelledQuestion]) -> list[int | None]:
        scene = perceiver.perceived(source.read(), source)
        with TemporaryDirectory() as folder:
            subject = subject_of(source, scene, (0, scene.duration_s), FRONT, detection, Path(folder))
            answers = (answering.ask(subject, each.text, [], lambda: vlm, settings) for each in questions)
            return [_option_of(answer.value, each) for each, answer in zip(questions, answers, strict=True)]

    return choose


def _option_of(value: Value, question: LabelledQuestion) -> int | None:
    if value is None:
        return None
    if isinstance(value, int):
        value = NO_YES[value] if isinstance(value, bool) else AMOUNTS[amount_of(value)]
    words = _SAME_THING.get(str(value), str(value))
    return question.options.index(words) if words in question.options else -1


def _prompt(question: LabelledQuestion) -> str:
    options = (f"{letter}. {text}" for letter, text in zip(_LETTERS, question.options, strict=False))
    return "\n".join([question.text, *options, "Answer with the letter."])
