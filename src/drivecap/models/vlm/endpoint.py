"""A VLM behind an OpenAI-compatible endpoint, such as vLLM's or llama.cpp's."""

import base64
import mimetypes
import random
import re
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openai
from pydantic import SecretStr

from drivecap.errors import InputError
from drivecap.models.settings import EndpointSettings
from drivecap.models.vlm.interface import Choice, Completion, NoProbabilitiesError, Request
from drivecap.models.vlm.thoughts import TAG, answer_pieces, has_unopened_thought, without_thoughts

# If this many requests, drawn at random, all get empty replies, the rest are not sent.
_SAMPLE_SIZE = 20
_END_MARKER = re.compile(rb"[\r\n]data: ?\[DONE\]")
_FILTER_CODES = ("content_filter", "content_policy_violation")
_FILTERED = "its content filter blocked the request; relax the filter, or use another endpoint"


@dataclass
class _Reply:
    """What an endpoint has sent for one request, whole or in pieces."""

    text: str = ""
    refusal: str = ""
    has_reasoning: bool = False
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    has_end_marker: bool = False

    def watch(self, response: Any) -> None:
        """Note when a streamed response's end marker passes, which the client takes without a sign."""
        read = response.iter_bytes

        def watched(*arguments: Any, **options: Any) -> Iterator[bytes]:
            tail = b"\n"
            for data in read(*arguments, **options):
                self.has_end_marker |= bool(_END_MARKER.search(tail + data))
                tail = (tail + data)[-16:]
                yield data

        response.iter_bytes = watched

    def choices_of(self, completion: Any) -> list[Any]:
        """Return the choices of a completion or of a streamed chunk, and note the size of its prompt."""
        self.prompt_tokens = getattr(completion.usage, "prompt_tokens", None) or self.prompt_tokens
        return completion.choices or []

    def add(self, message: Any, finish_reason: str | None) -> str:
        """Take in a message, or a streamed piece of one, and return the text that it adds."""
        self.finish_reason = finish_reason or self.finish_reason
        piece = getattr(message, "content", None) or ""
        self.text += piece
        self.refusal += getattr(message, "refusal", None) or ""
        self.has_reasoning |= any(getattr(message, name, None) for name in ("reasoning", "reasoning_content"))
        return piece

    def why_empty(self, max_tokens: int) -> str | None:
        """Return why the reply holds no answer and what to do about it, or None if it holds one."""
        if self.finish_reason in _FILTER_CODES:
            return _FILTERED
        if any(character.isprintable() for character in "".join(without_thoughts(self.text).split())):
            return None
        if self.refusal or self.finish_reason == "refusal":
            return "the model refused; reword the prompt, or use another model"
        # A choice is read from the first token, so more tokens would not help it.
        remedy = "raise max_tokens" if max_tokens > 1 else "use a model that does not think"
        if self.finish_reason == "length":
            return f"the model spent its tokens on thinking; turn thinking off at the server, or {remedy}"
        if self.has_reasoning or TAG.search(self.text):
            return "the model sent only its thinking; turn thinking off at the server, or use another model"
        return "the reply was blank; check the server's log, and that the model accepts pictures"


class _NoAnswerError(InputError):
    """The error for one request that got no answer. The `cause` says what to do about it."""

    def __init__(self, url: str | None, cause: str) -> None:
        super().__init__(f"The VLM endpoint {url} gave no answer, because {cause}.")
        self.cause = cause


class EndpointVlm:
    """A `Vlm` that sends its requests to a server. An empty reply is an error, never an answer."""

    def __init__(self, model: str, settings: EndpointSettings, api_key: SecretStr | None) -> None:
        self._model = model
        self._settings = settings
        self._api_key = api_key
        # The client backs off on 429, 5xx and timeouts. Always give it a key, or it would send
        # the user's OPENAI_API_KEY to this address.
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=api_key.get_secret_value() if api_key else "none",
            timeout=settings.timeout_s,
            max_retries=settings.retries,
        )
        # The client reads these from the environment, and would send them to any address.
        self._client.organization = self._client.project = self._client.admin_api_key = None
        self._refused: set[str] = set()  # parameters that the model does not take
        self._can_stream = False
        self._is_blind: bool | None = None
        self._sight_lock = threading.Lock()

    def answers(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Completion]]:
        """Yield each request with its answer as that arrives, and then raise if some got none.

        An empty reply does not hold up the other requests, unless a whole random sample of them is empty.
        The sample is random because a rerun's list begins with the very requests that were refused before.
        """
        sample = set(random.sample(range(len(requests)), min(_SAMPLE_SIZE, len(requests))))
        order = sorted(range(len(requests)), key=lambda number: number not in sample)
        empty: dict[int, str] = {}
        answered = 0
        failure: BaseException | None = None
        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            pending = {pool.submit(self._ask, requests[number]): number for number in order}
            for done in as_completed(pending):
                if done.cancelled():
                    continue
                error = done.exception()
                if error is None:
                    answered += 1
                    yield requests[pending[done]], done.result()
                elif isinstance(error, _NoAnswerError):
                    empty[pending[done]] = error.cause
                else:
                    failure = failure or error
                if failure or (not answered and sample <= empty.keys()):
                    # Start nothing more, but keep the answers that are already on their way.
                    for waiting in pending:
                        waiting.cancel()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if failure:
            raise failure
        if empty:
            raise InputError(self._summary(requests, empty, answered))

    def stream(self, request: Request) -> Generator[str, None, bool]:
        """Yield the answer in pieces, and return whether it is whole. Raise if it is empty or breaks off.

        A thought with no opening tag shows only at its end. So replies are held back until they are whole,
        unless the last one showed that the model writes no such thoughts.
        """
        reply = _Reply()
        with self._failures_explained():
            with self._send(request, stream=True) as chunks:
                reply.watch(chunks.response)
                choices = (choice for chunk in chunks for choice in reply.choices_of(chunk))
                pieces = (reply.add(choice.delta, choice.finish_reason) for choice in choices)
                whole = None if self._can_stream else ["".join(pieces)]
                self._check_sight(request, reply)
                yield from answer_pieces(whole or pieces)
            # Some servers send no finish reason, and others no end marker.
            if not (reply.finish_reason or reply.has_end_marker):
                raise InputError(f"The VLM endpoint {self._settings.url} broke off its answer; ask again.")
            self._can_stream = not has_unopened_thought(reply.text)
            if cause := reply.why_empty(request.max_tokens):
                raise _NoAnswerError(self._settings.url, cause)
        return reply.finish_reason != "length"

    def option_scores(self, picture: Path, choices: Sequence[Choice]) -> list[np.ndarray]:
        """Return the log-probability of each option's first token, for each question."""
        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            return list(pool.map(lambda choice: self._of_options(picture, choice), choices))

    def _of_options(self, picture: Path, choice: Choice) -> np.ndarray:
        request = choice.request(picture)
        reply = _Reply()
        with self._failures_explained():
            completion = self._send(request, logprobs=True, top_logprobs=20).choices[0]
            reply.add(completion.message, completion.finish_reason)
            steps = getattr(completion.logprobs, "content", None) or []
        # Some models begin with a space. The tokens that came next in likelihood still tell the option.
        begins_with_space = steps and reply.text.isspace() and not reply.has_reasoning
        if not begins_with_space and (cause := reply.why_empty(request.max_tokens)):
            raise _NoAnswerError(self._settings.url, cause)
        offers = steps[0].top_logprobs if steps else []
        scores = np.full(len(choice.options), -np.inf)
        for offer in offers:
            begun = [option.lower().startswith(offer.token.strip().lower()) for option in choice.options]
            if sum(begun) == 1:
                scores[begun] = np.logaddexp(scores[begun], offer.logprob)
        if np.isinf(scores).all():
            raise self._no_probabilities()
        # An option that is not among the likeliest tokens is less likely than any of them.
        return np.maximum(scores, min(offer.logprob for offer in offers) - 1)

    def _ask(self, request: Request) -> Completion:
        reply = self._whole_reply(request)
        if cause := reply.why_empty(request.max_tokens):
            raise _NoAnswerError(self._settings.url, cause)
        self._check_sight(request, reply)
        return Completion(reply.text, reply.finish_reason != "length")

    def _whole_reply(self, request: Request, with_pictures: bool = True) -> _Reply:
        reply = _Reply()
        with self._failures_explained():
            completion = reply.choices_of(self._send(request, with_pictures))[0]
            reply.add(completion.message, completion.finish_reason)
        return reply

    def _check_sight(self, request: Request, reply: _Reply) -> None:
        """Raise if the server drops pictures in silence, as `transformers serve` does for a text model.

        The first request is sent again without them. Some servers count no tokens for pictures that they do
        read, so the answer has to be the same too.
        """
        if not request.pictures:
            return
        with self._sight_lock:
            if self._is_blind is None and reply.prompt_tokens:
                self._is_blind = False
                with suppress(InputError):  # A model that insists on pictures sees them.
                    bare = self._whole_reply(request, with_pictures=False)
                    is_same = bare.text.split() == reply.text.split()
                    self._is_blind = is_same and bare.prompt_tokens == reply.prompt_tokens
        if self._is_blind:
            raise InputError(
                f"The VLM endpoint {self._settings.url} ignores pictures; name a model that accepts them."
            )

    def _send(self, request: Request, with_pictures: bool = True, **options: Any) -> Any:
        messages: Any = request.messages(_picture_part)
        if not with_pictures:
            messages[0]["content"] = [part for part in messages[0]["content"] if "text" in part]
        if request.opening:
            opening = f'\nBegin with exactly these words, then go on: "{request.opening}"'
            messages[-1]["content"][-1]["text"] += opening
        while True:
            refused = set(self._refused)
            limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
            sent: dict[str, Any] = (
                options
                | {limit: request.max_tokens}
                | ({} if "temperature" in refused else {"temperature": 0})
            )
            if options.get("stream") and "stream_options" not in refused:
                sent["stream_options"] = {"include_usage": True}
            try:
                return self._client.chat.completions.create(model=self._model, messages=messages, **sent)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if "stream_options" in sent and "stream_options" in f"{error.param} {error}":
                    self._refused.add("stream_options")
                    continue
                # Reasoning models name the parameter that they do not take.
                if error.param in ("logprobs", "top_logprobs"):
                    raise self._no_probabilities() from None
                if error.param not in {"max_tokens", "temperature"} - refused:
                    raise
                self._refused.add(error.param)

    def _no_probabilities(self) -> NoProbabilitiesError:
        return NoProbabilitiesError(
            f"The VLM endpoint {self._settings.url} gives no probabilities for the options."
        )

    def _summary(self, requests: Sequence[Request], empty: dict[int, str], answered: int) -> str:
        """Write a sentence for each cause in `empty`, which maps the numbers of requests to their causes."""
        by_cause: dict[str, list[Request]] = {}
        for number, cause in sorted(empty.items()):
            by_cause.setdefault(cause, []).append(requests[number])
        sentences = []
        for cause, failed in by_cause.items():
            example = f" (the first shows {failed[0].pictures[0]})" if failed[0].pictures else ""
            sentences.append(
                f"The VLM endpoint {self._settings.url} gave no answer to {len(failed):,} of "
                f"{len(requests):,} requests{example}, because {cause}."
            )
        if unsent := len(requests) - len(empty) - answered:
            sentences.append(f"Since the first replies were all empty, {unsent:,} more were not asked for.")
        return " ".join(sentences)

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
            return
        except openai.APIError as error:
            # Some servers report their filter as an HTTP error, which still concerns only this request.
            if error.code in _FILTER_CODES:
                raise _NoAnswerError(self._settings.url, _FILTERED) from None
            problem = str(error)
        except (AttributeError, IndexError, TypeError, ValueError):
            problem = "its reply is not a chat completion"
        # Servers may quote the key that they refuse.
        if self._api_key:
            problem = problem.replace(self._api_key.get_secret_value(), "<key>")
        problem = " ".join(problem.split())[:300].rstrip(".")
        raise InputError(f"The VLM endpoint {self._settings.url} failed: {problem}.") from None


def _picture_part(path: Path) -> dict[str, Any]:
    url = f"data:{mimetypes.guess_type(path)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
