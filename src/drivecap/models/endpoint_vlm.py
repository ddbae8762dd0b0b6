"""A VLM behind an OpenAI-compatible endpoint, such as vLLM's or llama.cpp's."""

import base64
import mimetypes
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openai
from pydantic import SecretStr

from drivecap.errors import InputError
from drivecap.models.settings import EndpointSettings
from drivecap.models.vlm import Answer, Choice, Request


class EndpointVlm:
    def __init__(self, model: str, settings: EndpointSettings, api_key: SecretStr | None) -> None:
        self._model, self._settings, self._api_key = model, settings, api_key
        # The client backs off on 429, 5xx and timeouts. Always give it a key, or it would send
        # the user's OPENAI_API_KEY to this address.
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=api_key.get_secret_value() if api_key else "none",
            timeout=settings.timeout_s,
            max_retries=settings.retries,
        )

    def answers(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Answer]]:
        pool, failure = ThreadPoolExecutor(self._settings.concurrency), None
        try:
            pending = {pool.submit(self._ask, request): request for request in requests}
            for done in as_completed(pending):
                if done.cancelled():
                    continue
                if done.exception() is None:
                    yield pending[done], done.result()
                else:
                    # Start nothing more, but keep the answers that are already on their way.
                    failure = failure or done.exception()
                    for waiting in pending:
                        waiting.cancel()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if failure:
            raise failure

    def stream(self, request: Request) -> Iterator[str]:
        with self._failures_explained(), self._send(request, stream=True) as chunks:
            yield from filter(None, (chunk.choices[0].delta.content for chunk in chunks if chunk.choices))

    def choose(self, picture: Path, choices: Sequence[Choice]) -> list[int]:
        def likeliest(choice: Choice) -> int:
            with self._failures_explained():
                reply = self._send(choice.request(picture), logprobs=True, top_logprobs=20)
                steps = getattr(reply.choices[0].logprobs, "content", None) or []
            for offer in sorted(steps[0].top_logprobs if steps else [], key=lambda offer: -offer.logprob):
                begun = [option.lower().startswith(offer.token.strip().lower()) for option in choice.options]
                if sum(begun) == 1:
                    return begun.index(True)
            raise InputError(f"The VLM endpoint {self._settings.url} gives no probabilities for the options.")

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            return list(pool.map(likeliest, choices))

    def _ask(self, request: Request) -> Answer:
        with self._failures_explained():
            choice = self._send(request).choices[0]
            return Answer((choice.message.content or "").strip(), choice.finish_reason != "length")

    def _send(self, request: Request, **options: Any) -> Any:
        messages: Any = request.messages(
            lambda path: {"type": "image_url", "image_url": {"url": _data_url(path)}}
        )
        if request.opening:
            opening = f'\nBegin with exactly these words, then go on: "{request.opening}"'
            messages[-1]["content"][-1]["text"] += opening
        return self._client.chat.completions.create(
            model=self._model, messages=messages, max_tokens=request.max_tokens, temperature=0, **options
        )

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
            return
        except openai.APIError as error:
            problem = str(error)
        except (AttributeError, IndexError, TypeError, ValueError):
            problem = "its reply is not a chat completion"
        # Servers may quote the key that they refuse.
        if self._api_key:
            problem = problem.replace(self._api_key.get_secret_value(), "<key>")
        problem = " ".join(problem.split())[:300].rstrip(".")
        raise InputError(f"The VLM endpoint {self._settings.url} failed: {problem}.") from None


def _data_url(path: Path) -> str:
    return f"data:{mimetypes.guess_type(path)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
