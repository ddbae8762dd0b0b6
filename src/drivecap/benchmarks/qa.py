"""Multiple-choice questions about videos."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from tqdm import tqdm

from drivecap.asking import frames_request
from drivecap.benchmarks.cvat import read_cvat_boxes
from drivecap.benchmarks.inputs import Question
from drivecap.errors import InputError
from drivecap.models.vlm import Vlm
from drivecap.scene.scene import FRONT
from drivecap.sources import Source

_LETTERS = "ABCD"
_VEHICLES = {"car": "cars", "truck": "trucks", "bus": "buses", "motorbike": "motorbikes"}


def questions_from_tracks(folder: Path) -> list[Question]:
    """From CVAT files named like their videos. The options are shuffled, so that no letter is favored."""
    rng, questions = np.random.default_rng(0), []
    for path in sorted(folder.glob("*.xml")):
        if len(boxes := read_cvat_boxes(path)):
            for kind, text, options, answer in _asked_of(boxes):
                order = rng.permutation(len(options)).tolist()
                questions.append(
                    Question(path.stem, kind, text, tuple(options[i] for i in order), order.index(answer))
                )
    if not questions:
        raise InputError(f"{folder} has no CVAT .xml file with tracks.")
    return questions


def _asked_of(boxes: pd.DataFrame) -> Iterator[tuple[str, str, Sequence[str], int]]:
    counts = boxes.drop_duplicates("track")["type"].value_counts().reindex(list(_VEHICLES), fill_value=0)
    for kind, name in list(_VEHICLES.items())[1:]:
        yield "presence", f"Are there any {name} in the video?", ("No", "Yes"), int(counts[kind] > 0)
        amounts = ("None", "One or two", "Three to five", "Six or more")
        yield (
            "counting",
            f"How many {name} appear in the video?",
            amounts,
            int(np.digitize(counts[kind], (1, 3, 6))),
        )
    others = counts[1:]
    if (others == others.max()).sum() == 1:
        names = list(_VEHICLES.values())[1:]
        yield (
            "comparison",
            "Apart from cars, which vehicles are the most common?",
            names,
            int(others.argmax()),
        )


def chosen_option(answer: str, options: Sequence[str]) -> int | None:
    """By its letter, or else by its words."""
    if letter := re.match(r"\W*(?i:(?:the )?answer(?: is)?\W*)?([A-D])(?:[.):]|$)", answer.strip()):
        return _LETTERS.index(letter[1])
    said = [
        place for place, text in enumerate(options) if re.search(rf"(?i)\b{re.escape(text)}(?!\w)", answer)
    ]
    return max(said, key=lambda place: len(options[place]), default=None)


def with_videos(questions: Sequence[Question], sources: Sequence[Source]) -> list[tuple[Source, Question]]:
    """Pair each question with its video, and leave out those whose video is missing."""
    videos = {name: s for s in sources if s.is_video for name in (s.path.name, s.path.stem)}
    if not (pairs := [(videos[q.video], q) for q in questions if q.video in videos]):
        raise InputError(f"None of the questions' videos, such as {questions[0].video}, is there.")
    return sorted(pairs, key=lambda pair: pair[0].path)


def benchmark_qa(pairs: Sequence[tuple[Source, Question]], vlm: Vlm, frames: int) -> Iterator[dict]:
    """Accuracy by type of question. An answer that names no option is wrong."""
    rows = []
    for source, own in groupby(tqdm(pairs, "Asking", unit="question"), key=lambda pair: pair[0]):
        scene, questions = source.read(), [question for _, question in own]
        with TemporaryDirectory() as folder:
            shown = frames_request(scene.footage[FRONT], (0, scene.duration_s), frames, Path(folder), "", 12)
            requests = [replace(shown, question=_prompt(question)) for question in questions]
            answers = dict(vlm.answers(requests))
        for question, request in zip(questions, requests, strict=True):
            choice, chance = chosen_option(answers[request].text, question.options), 1 / len(question.options)
            rows.append((question.type, choice == question.answer, chance, choice is None))
    results = pd.DataFrame(rows, columns=["type", "accuracy", "chance", "no_option"])
    for kind, own_rows in [*results.groupby("type"), ("all", results)]:
        yield {"type": kind, "questions": len(own_rows)} | own_rows.drop(columns="type").mean().to_dict()


def _prompt(question: Question) -> str:
    options = (f"{letter}. {text}" for letter, text in zip(_LETTERS, question.options, strict=False))
    return "\n".join([question.text, *options, "Answer with the letter."])
