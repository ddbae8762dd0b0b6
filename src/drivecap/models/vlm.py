"""The one interface to vision-language models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from pydantic import SecretStr

from drivecap.files import digest, file_digest
from drivecap.models.settings import VlmSettings


@dataclass(frozen=True)
class Request:
    """One user turn: `preamble`, then the pictures, then `question`. Shared beginnings are computed once."""

    preamble: str
    pictures: tuple[Path, ...]
    question: str
    max_tokens: int
    # Words to begin the answer with. A local model continues them; an endpoint is only asked to.
    opening: str = ""

    @cached_property
    def picture_keys(self) -> tuple[str, ...]:
        return tuple(map(file_digest, self.pictures))

    @cached_property
    def key(self) -> str:
        return digest(self.preamble, self.picture_keys, self.question, self.max_tokens, self.opening)

    @property
    def prompt(self) -> str:
        parts = (self.preamble, "<frames>", self.question, self.opening and f"<answer> {self.opening}")
        return "\n".join(part for part in parts if part)


@dataclass(frozen=True)
class Answer:
    text: str
    finished: bool  # False if it ran into `max_tokens`


class Vlm(Protocol):
    def answers(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Answer]]:
        """Each request with its greedy answer, as soon as that is ready, in any order."""


def load_vlm(settings: VlmSettings, api_key: SecretStr | None = None) -> Vlm:
    if settings.endpoint.url:
        from drivecap.models.endpoint_vlm import EndpointVlm

        return EndpointVlm(settings.model, settings.endpoint, api_key)
    from drivecap.models.local_vlm import LocalVlm

    return LocalVlm.load(settings)
