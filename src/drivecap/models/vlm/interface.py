"""The interface to vision-language models."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from drivecap.errors import InputError
from drivecap.files import digest, file_digest
from drivecap.models.vlm.thoughts import without_thoughts


class NoProbabilitiesError(InputError):
    """The error for an endpoint that does not say how likely each option is."""


@dataclass(frozen=True)
class Request:
    """One user turn: `preamble`, then the pictures, then `question`.

    A local model computes a beginning that several requests share only once.
    """

    preamble: str
    pictures: tuple[Path, ...]
    question: str
    max_tokens: int
    # Words to begin the answer with. A local model continues them; an endpoint is only asked to.
    opening: str = ""
    labels: tuple[str, ...] = ()  # words before each picture, such as its time
    earlier: tuple[tuple[str, str], ...] = ()  # the questions and answers about these pictures so far

    @cached_property
    def picture_keys(self) -> tuple[str, ...]:
        """A digest of each picture's content."""
        return tuple(map(file_digest, self.pictures))

    @cached_property
    def key(self) -> str:
        """A digest of everything that the answer depends on, apart from the model."""
        turn = (self.preamble, self.picture_keys, self.question, self.max_tokens, self.opening)
        return digest(*turn, self.labels, self.earlier)

    def messages(self, picture_part: Callable[[Path], dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the conversation in the form that chat templates and endpoints share."""
        texts = [*(text for exchange in self.earlier for text in exchange), self.question]
        messages: list[dict[str, Any]] = [
            {"role": "assistant" if turn % 2 else "user", "content": [_text_part(text)]}
            for turn, text in enumerate(texts)
        ]
        shown = [_text_part(f"{self.preamble}\n")] if self.preamble else []
        for number, path in enumerate(self.pictures):
            shown += [*map(_text_part, self.labels[number : number + 1]), picture_part(path)]
        messages[0]["content"][:0] = shown
        return messages

    @property
    def prompt(self) -> str:
        """The request as text for people to read, with `<frames>` in place of the pictures."""
        parts = (self.preamble, "<frames>", self.question, self.opening and f"<answer> {self.opening}")
        return "\n".join(part for part in parts if part)


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


@dataclass
class Completion:
    """The answer that a VLM wrote for one request."""

    text: str
    finished: bool  # False if it ran into `max_tokens`

    def __post_init__(self) -> None:
        # Here, so that it also cleans the answers that earlier releases stored.
        self.text = without_thoughts(self.text)


@dataclass(frozen=True)
class Choice:
    """A question about a picture, with the answers that it allows."""

    question: str
    options: tuple[str, ...]

    def request(self, picture: Path) -> Request:
        """Return a request for the first token of the answer about `picture`."""
        # Not as lettered options: a small model favors the last letter, whatever the picture shows.
        return Request("", (picture,), f"{self.question}\nGive a very brief answer.", 1)


class Vlm(Protocol):
    """A model that answers questions about pictures. One on a server raises an error for an empty reply."""

    def answers(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Completion]]:
        """Yield each request with its greedy answer, as soon as that is ready, in any order."""

    def stream(self, request: Request) -> Generator[str, None, bool]:
        """Yield the answer in pieces, as it is written. Return False if it ran into `max_tokens`."""

    def option_scores(self, picture: Path, choices: Sequence[Choice]) -> list[np.ndarray]:
        """Return, for each question, the logit of its answer beginning with each option."""
