"""A VLM behind an OpenAI-compatible endpoint, such as vLLM's or llama.cpp's."""

import base64
import mimetypes
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import openai
from pydantic import SecretStr

from drivecap.errors import InputError
from drivecap.models.settings import EndpointSettings
from drivecap.models.vlm import Answer, Request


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

    def _ask(self, request: Request) -> Answer:
        opening = request.opening and f'\nBegin with exactly these words, then go on: "{request.opening}"'
        content: list[Any] = [
            *([{"type": "text", "text": request.preamble}] if request.preamble else []),
            *({"type": "image_url", "image_url": {"url": _data_url(path)}} for path in request.pictures),
            {"type": "text", "text": request.question + opening},
        ]
        try:
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": content}],
                max_tokens=request.max_tokens,
                temperature=0,
            )
            choice = reply.choices[0]
            return Answer((choice.message.content or "").strip(), choice.finish_reason != "length")
        except openai.APIError as error:
            problem = str(error)
        except (AttributeError, IndexError, TypeError, ValueError):
            problem = "its reply is not a chat completion"
        # Servers may quote the key that they refuse.
        if self._api_key:
            problem = problem.replace(self._api_key.get_secret_value(), "<key>")
        problem = " ".join(problem.split())[:300].rstrip(".")
        raise InputError(f"The VLM endpoint {self._settings.url} failed: {problem}.")


def _data_url(path: Path) -> str:
    return f"data:{mimetypes.guess_type(path)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
