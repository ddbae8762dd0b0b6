"""The multiple-choice questions, and the description that their answers make."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.sources.yaml_files import read_yaml

# benchmarks/README.md has how often answers with these margins are right.
_LOGITS_PER_COSINE = 50.0
_MARGIN_OF_BOTH = 1.5
_MARGIN_OF_THE_VLM_ALONE = 1.0
UNSURE = -1
Answers = Sequence[int]  # for each question, the place of the chosen option, or UNSURE


class PlaceQuestion(Settings):
    """A multiple-choice question about a place, with the wording of each answer."""

    ask: str = Field(min_length=1)
    options: tuple[Annotated[str, Field(min_length=1)], ...] = Field(min_length=2)
    says: Annotated[str, Field(pattern=r"\{\}")] | tuple[str, ...]
    looks: tuple[str, ...] = ()
    unsaid: str | None = None  # an option that is not worth a sentence, such as that there is no railway

    @model_validator(mode="after")
    def _has_a_sentence_for_each_option(self) -> Self:
        if isinstance(self.says, tuple) and len(self.says) != len(self.options):
            raise ValueError("says needs as many sentences as there are options")
        if self.looks and len(self.looks) != len(self.options):
            raise ValueError("looks needs as many descriptions as there are options")
        if self.unsaid not in (None, *self.options):
            raise ValueError("unsaid must be one of the options")
        return self

    def is_worth_saying(self, answer: int) -> bool:
        """Tell whether a description states the option with this index."""
        return answer != UNSURE and self.options[answer] != self.unsaid

    def sentence(self, answer: int) -> str:
        """Return the sentence that states the option with this index."""
        return (
            self.says.replace("{}", self.options[answer]) if isinstance(self.says, str) else self.says[answer]
        )


def read_questions(path: Path) -> list[PlaceQuestion]:
    """Read a YAML list of questions, each with `ask`, `options` and `says`."""
    entries = read_yaml(path, as_text=True)
    if not entries or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{path.name} must be a list of questions, each with ask, options and says.")
    return [
        PlaceQuestion.parse(entry, f"{path.name}, question {number}")
        for number, entry in enumerate(entries, 1)
    ]


def description(questions: Sequence[PlaceQuestion], answers: Answers) -> str:
    """Join the sentences of a picture's sure answers into its description, less what is merely absent."""
    pairs = zip(questions, answers, strict=True)
    return " ".join(
        question.sentence(answer) for question, answer in pairs if question.is_worth_saying(answer)
    )


def sure_answer(by_vlm: np.ndarray, by_encoder: np.ndarray | None) -> int:
    """Return the option that clearly leads, given a VLM's calibrated logits and an encoder's cosines."""
    if by_encoder is None:
        scores, min_margin = by_vlm, _MARGIN_OF_THE_VLM_ALONE
    elif by_encoder.argmax() == by_vlm.argmax():
        scores, min_margin = by_vlm + _LOGITS_PER_COSINE * by_encoder, _MARGIN_OF_BOTH
    else:
        return UNSURE
    second, best = np.sort(scores)[-2:]
    return int(scores.argmax()) if best - second >= min_margin else UNSURE


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Return the share of equal answers, among the questions on which both are sure."""
    are_sure = (first != UNSURE) & (second != UNSURE)
    return float((first == second)[are_sure].mean()) if are_sure.any() else np.nan
