"""A VLM that runs on this machine, through transformers.

It answers as `generate` would, with less work: a picture is encoded once however many requests show it, the
prefix that a prompt shares with the one before is not read again, and answers are decoded together.
"""

import inspect
from collections import OrderedDict
from collections.abc import Generator, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor, BatchFeature, DynamicCache
from transformers.models.smolvlm import processing_smolvlm

from drivecap.models.device import best_device, dtype_for, placement
from drivecap.models.hub import pretrained, pretrained_model
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import cpu_kernels
from drivecap.models.vlm.converted_blocks import convert_vision_blocks
from drivecap.models.vlm.decoding import PrefilledPrompt, decode
from drivecap.models.vlm.interface import Choice, Completion, Request
from drivecap.models.vlm.plain import PlainVlm
from drivecap.models.vlm.thoughts import answer_pieces

_SHARING_FAMILIES = ("smolvlm", "idefics3", "qwen3_vl", "qwen3_vl_moe")
_MAX_CACHED_PICTURES = 256


def load_parts(settings: VlmSettings) -> tuple[Any, Any]:
    """Load a VLM, and return the model and its processor."""
    model = pretrained_model(
        AutoModelForImageTextToText,
        settings.model,
        dtype=dtype_for(settings.precision),
        **placement(),
    )
    # SmolVLM's processor insists on num2words, which needs a package that has no wheel. It uses it only in
    # prompts with a video, and we send frames.
    processing_smolvlm.num2words = processing_smolvlm.num2words or str
    return model, pretrained(AutoProcessor, settings.model)


def load_local_vlm(settings: VlmSettings) -> PlainVlm:
    """Load a VLM, as a `SharingVlm` if its family allows that."""
    model, processor = load_parts(settings)
    if settings.int8 and best_device().type == "cpu":
        convert_vision_blocks(model, settings.model)
    if model.config.model_type in _SHARING_FAMILIES:
        return SharingVlm(model, processor, settings.batch_size)
    return PlainVlm(model, processor)


class SharingVlm(PlainVlm):
    """A `Vlm` that reuses picture features and prompt prefixes between requests, and decodes in batches."""

    def __init__(self, model: Any, processor: Any, batch_size: int) -> None:
        super().__init__(model, processor)
        cpu_kernels.speed_up(model)
        self._batch_size = batch_size
        self._features: OrderedDict[str, Any] = OrderedDict()
        self._last_symbols: list[int | str] = []
        self._last_layers: list[tuple[torch.Tensor, torch.Tensor]] = []

    def answers(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Completion]]:
        """Yield each request with its greedy answer, as soon as that is finished within its batch."""
        for start in range(0, len(requests), self._batch_size):
            # Starting afresh keeps the rounding, and so the answers, the same whatever came before.
            batch = requests[start : start + self._batch_size]
            self._last_symbols = []
            for state in decode(self.model, [self._prefill(request) for request in batch], self._stop_tokens):
                if state.done:
                    request = batch[state.index]
                    yield request, Completion(self.text_of(request, state.tokens), state.finished)

    def stream(self, request: Request) -> Generator[str, None, bool]:
        """Yield the answer in pieces, as it is decoded, and return whether it is whole."""
        is_whole = False

        def pieces() -> Iterator[str]:
            nonlocal is_whole
            yielded = 0
            for state in decode(self.model, [self._prefill(request)], self._stop_tokens):
                text, is_whole = self.text_of(request, state.tokens), state.finished
                # A character can take several tokens.
                text = text if state.done else text.rstrip("\ufffd")
                if len(text) > yielded:
                    yield text[yielded:]
                    yielded = len(text)

        yield from answer_pieces(pieces())
        return is_whole

    @torch.inference_mode()
    def option_scores(self, picture: Path, choices: Sequence[Choice]) -> list[np.ndarray]:
        """Return the logit of each option's first token, for each question.

        The picture is read once, and then all questions in one batch.
        """
        requests = [choice.request(picture) for choice in choices]
        tokenizer = self.processor.tokenizer
        # These lack the picture's own tokens, which all lie in the part that they share.
        prompts = tokenizer([self.prompt_of(request) for request in requests])["input_ids"]
        shared = _shared_length(*prompts)
        tails = [torch.tensor(prompt[shared:]) for prompt in prompts]
        # Starting afresh keeps the rounding, and so the answers, the same whatever came before.
        self._last_symbols = []
        first = self._prefill(requests[0])
        length = first.length - len(tails[0])
        cache = DynamicCache(config=self.model.config)
        for layer, pair in enumerate(first.layers):
            keys, values = (part[:, :, :length].expand(len(tails), -1, -1, -1) for part in pair)
            cache.update(keys, values, layer)
        input_ids = pad_sequence(tails, batch_first=True).to(self.model.device)
        positions = (
            first.next_position - len(tails[0]) + torch.arange(input_ids.shape[1], device=self.model.device)
        )
        hidden = self.model.model(
            input_ids=input_ids, position_ids=positions.expand_as(input_ids), cache=cache, use_cache=True
        ).last_hidden_state
        last = hidden[torch.arange(len(tails)), [len(tail) - 1 for tail in tails]]
        return self._of_options(self.model.lm_head(last), choices)

    @torch.inference_mode()
    def _prefill(self, request: Request) -> PrefilledPrompt:
        inputs = self.inputs(request, tokens_only=True)
        input_ids = inputs["input_ids"]
        features = [
            self._encoded(key, path) for key, path in zip(request.picture_keys, request.pictures, strict=True)
        ]

        # All pictures use one placeholder token, so compare prompts by which picture stands there.
        symbols: list[int | str] = input_ids[0].tolist()
        slots = (input_ids[0] == self.model.config.image_token_id).nonzero()[:, 0]
        slots_by_picture = slots.split([len(feature.pooler_output[0]) for feature in features])
        for key, picture_slots in zip(request.picture_keys, slots_by_picture, strict=True):
            for slot in picture_slots.tolist():
                symbols[slot] = key
        shared = _shared_length(symbols, self._last_symbols)

        cache: Any = DynamicCache(config=self.model.config)
        for layer, (keys, values) in enumerate(self._last_layers if shared else []):
            cache.update(keys[:, :, :shared], values[:, :, :shared], layer)
        unread = [f for f, where in zip(features, slots_by_picture, strict=True) if where[0] >= shared]
        positions = self._positions(inputs)
        logits = self.model(
            input_ids=input_ids[:, shared:],
            position_ids=positions[..., shared:],
            mm_encoder_outputs={"image": _joined(unread)} if unread else None,
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits
        self._last_symbols = symbols
        self._last_layers = [(lr.keys, lr.values) for lr in cache.layers]
        return PrefilledPrompt(
            list(self._last_layers), int(logits.argmax()), int(positions.max()) + 1, request.max_tokens
        )

    def _positions(self, inputs: BatchFeature) -> torch.Tensor:
        if hasattr(self.model.model, "get_rope_index"):  # Qwen numbers picture tokens by row and column
            return self.model.model.get_rope_index(**inputs)[0]
        return torch.arange(inputs["input_ids"].shape[1], device=self.model.device)[None]

    def _encoded(self, key: str, path: Any) -> Any:
        if key not in self._features:
            picture = Image.open(path).convert("RGB")
            inputs = self.processor.image_processor([[picture]], return_tensors="pt").to(self.model.device)
            encode = self.model.model.get_image_features
            wanted = {name: inputs[name] for name in inspect.signature(encode).parameters if name in inputs}
            self._features[key] = _joined([encode(**wanted, return_dict=True)])
            if len(self._features) > _MAX_CACHED_PICTURES:
                self._features.popitem(last=False)
        self._features.move_to_end(key)
        return self._features[key]


def _shared_length(first: Sequence[Any], *others: Sequence[Any]) -> int:
    """Return how many tokens the prompts begin with in common, leaving the first at least one to read."""
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, zip(first[:-1], *others, strict=False))))


def _joined(features: Sequence[Any]) -> Any:
    """Join several pictures' features into one, keeping only what the language model reads."""
    fields: dict[str, Any] = {"pooler_output": [tokens for f in features for tokens in f.pooler_output]}
    if getattr(features[0], "deepstack_features", None) is not None:
        by_layer = zip(*(f.deepstack_features for f in features), strict=True)
        fields["deepstack_features"] = [[tokens for part in parts for tokens in part] for parts in by_layer]
    return type(features[0])(**fields)
