"""Any transformers VLM, run by its own `generate`."""

import re
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, cast

import numpy as np
import torch
from PIL import Image
from transformers import BatchFeature, TextIteratorStreamer

from drivecap.errors import InputError
from drivecap.models.vlm.interface import Choice, Completion, Request
from drivecap.models.vlm.thoughts import TAG, answer_pieces, with_thought_closed


class PlainVlm:
    """A `Vlm` that answers one request at a time, and works with any model family."""

    def __init__(self, model: Any, processor: Any) -> None:
        self.model = model.eval()
        self.processor = processor
        # Tiling a frame costs up to 13 times the work, for detail that captions do not use.
        pictures = processor.image_processor
        if hasattr(pictures, "do_image_splitting"):
            pictures.do_image_splitting = False
            pictures.size = dict(pictures.max_image_size)
        self._options: dict[str, Any] = (
            {"crop_to_patches": False} if hasattr(pictures, "crop_to_patches") else {}
        )
        # The tags around a thought can be special tokens too, and are needed to tell it from the answer.
        added = processor.tokenizer.added_tokens_decoder
        self._unspoken = {n for n, token in added.items() if token.special and not TAG.fullmatch(str(token))}
        stops = model.generation_config.eos_token_id
        self._stop_tokens = set(stops if isinstance(stops, list) else [stops])

    def answers(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Completion]]:
        """Yield each request with its greedy answer, in order."""
        for request in requests:
            tokens = self._generate(request)
            yield request, Completion(self.text_of(request, tokens), tokens[-1] in self._stop_tokens)

    def stream(self, request: Request) -> Generator[str, None, bool]:
        """Yield the answer in pieces, and return whether it is whole. It stops when the caller does."""
        pieces = TextIteratorStreamer(cast(Any, self), skip_prompt=True)
        abandoned = Event()

        def stop(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            return torch.tensor([abandoned.is_set()], device=tokens.device)

        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(self._generate, request, streamer=pieces, stopping_criteria=[stop])
            work.add_done_callback(lambda _: pieces.on_finalized_text("", stream_end=True))
            try:
                yield from answer_pieces(pieces)
            finally:
                abandoned.set()
            return work.result()[-1] in self._stop_tokens

    @torch.inference_mode()
    def option_scores(self, picture: Path, choices: Sequence[Choice]) -> list[np.ndarray]:
        """Return the logit of each option's first token, for each question."""
        inputs = (self.inputs(choice.request(picture)).to(self.model.dtype) for choice in choices)
        return self._of_options(
            [self.model(**each, logits_to_keep=1).logits[0, -1] for each in inputs], choices
        )

    def _of_options(self, logits: Sequence[torch.Tensor], choices: Sequence[Choice]) -> list[np.ndarray]:
        found = []
        for scores, choice in zip(logits, choices, strict=True):
            by_option = [self._first_tokens(option) for option in choice.options]
            # A token that could begin two options speaks for neither.
            starts = [
                [t for t in firsts if sum(t in other for other in by_option) == 1] for firsts in by_option
            ]
            if not all(starts):
                raise InputError(f"The options of '{choice.question}' begin too much alike; reword one.")
            found.append(torch.stack([scores[each].float().logsumexp(0) for each in starts]).cpu().numpy())
        return found

    def _first_tokens(self, option: str) -> set[int]:
        spellings = (space + word for space in ("", " ") for word in (option, option.capitalize()))
        return {self.processor.tokenizer.encode(text, add_special_tokens=False)[0] for text in spellings}

    def prompt_of(self, request: Request) -> str:
        """Return the request as text in the model's chat template, ending in the answer's opening."""
        messages = request.messages(lambda _path: {"type": "image"})
        # Text that spells one of the model's own tokens must stay text.
        for part in (part for message in messages for part in message["content"] if "text" in part):
            part["text"] = re.sub(r"<(?=[^<>\s]+>)", "< ", part["text"])
        if self.model.config.model_type == "llava_onevision":
            # Its template moves all pictures to the front, which would part each frame from its time.
            for message in messages:
                parts = (part.get("text", f"{self.processor.image_token}\n") for part in message["content"])
                message["content"] = [{"type": "text", "text": "".join(parts)}]
        text = self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        text = with_thought_closed(text)
        if request.opening:
            text += request.opening if text[-1].isspace() else f" {request.opening}"
        return text

    def inputs(self, request: Request, tokens_only: bool = False) -> BatchFeature:
        """Return the model's input tensors for a request.

        Tokens depend on a picture's size alone, so with `tokens_only` its pixels are left blank.
        """
        pictures: list[Image.Image] = [Image.open(path) for path in request.pictures]
        options = self._options
        if tokens_only:
            options = options | {
                "do_rescale": False,
                "do_normalize": False,
                "resample": Image.Resampling.NEAREST,
            }
        pictures = [Image.new("RGB", each.size) if tokens_only else each.convert("RGB") for each in pictures]
        inputs = self.processor(
            text=[self.prompt_of(request)], images=[pictures], return_tensors="pt", **options
        )
        return inputs.to(self.model.device)

    def text_of(self, request: Request, tokens: Sequence[int]) -> str:
        """Return the answer that the generated tokens spell, after the request's opening."""
        return request.opening + self.decode(tokens)

    def decode(self, tokens: Sequence[int] | int) -> str:
        """Return the text of generated tokens, or of one, as a streamer's tokenizer does."""
        spoken = [token for token in np.ravel(tokens).tolist() if token not in self._unspoken]
        return self.processor.decode(spoken)

    @torch.inference_mode()
    def _generate(self, request: Request, **options: Any) -> list[int]:
        inputs = self.inputs(request).to(self.model.dtype)
        tokens = self.model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False, **options)
        return tokens[0, inputs["input_ids"].shape[1] :].tolist()
