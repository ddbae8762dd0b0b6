"""Greedy decoding of many prompts in one batch, after each was prefilled into its own cache."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer


@dataclass(frozen=True)
class PrefilledPrompt:
    """A prompt's key-value cache, and the first token of its answer."""

    layers: list[tuple[torch.Tensor, torch.Tensor]]  # keys and values, each (1, heads, tokens, width)
    first_token: int
    next_position: int
    max_tokens: int

    @property
    def length(self) -> int:
        """The number of tokens in the prompt."""
        return self.layers[0][0].shape[2]


@dataclass(frozen=True)
class Decoding:
    """The state of one answer after a step."""

    index: int  # of the prompt
    tokens: list[int]  # so far
    done: bool
    finished: bool  # it ended by itself, before `max_tokens`


class _ReservedLayer(DynamicLayer):
    """A cache layer that grows inside memory that is reserved once.

    Copying the cache at each step would cost more than the model.
    """

    def __init__(self, rows: Sequence[tuple[torch.Tensor, torch.Tensor]], length: int, room: int) -> None:
        super().__init__()
        keys = rows[0][0]
        self._buffer = keys.new_zeros(2, len(rows), keys.shape[1], length + room, keys.shape[3])
        for row, pair in enumerate(rows):
            self._buffer[:, row, :, length - pair[0].shape[2] : length] = torch.cat(pair)
        self.keys, self.values = self._buffer[:, :, :, :length]
        self.device = keys.device
        self.is_initialized = True

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Append one token's keys and values to each row, and return the whole buffers."""
        length = self.get_seq_length()
        self._buffer[:, :, :, length : length + 1] = torch.stack([key_states, value_states])
        self.keys, self.values = self._buffer[:, :, :, : length + 1]
        # With its unused room, which the mask hides: a slice would be copied before it is multiplied.
        return self._buffer[0], self._buffer[1]

    def drop(self, row: int) -> None:
        """Remove a row from the batch. The last row takes its place."""
        self._buffer[:, row] = self._buffer[:, -1]
        self._buffer = self._buffer[:, :-1]


@torch.inference_mode()
def decode(
    model: Any, prompts: Sequence[PrefilledPrompt], stop_tokens: Collection[int]
) -> Iterator[Decoding]:
    """Yield the state of every unfinished answer after each token. The prompts' own caches are used up."""
    length = max(prompt.length for prompt in prompts)
    room = max(prompt.max_tokens for prompt in prompts)
    padding = torch.tensor([length - prompt.length for prompt in prompts], device=model.device)
    layers = []
    # Each is freed once it is copied, or the batch would hold its gigabytes twice.
    while prompts[0].layers:
        layers.append(_ReservedLayer([prompt.layers.pop(0) for prompt in prompts], length, room))
    cache = Cache(layers=list(layers))
    places = torch.arange(length + room, device=model.device)
    tokens = [[prompt.first_token] for prompt in prompts]
    active = list(range(len(prompts)))
    for step in range(room):
        for row, index in reversed(list(enumerate(active))):
            finished = tokens[index][-1] in stop_tokens
            done = finished or len(tokens[index]) >= prompts[index].max_tokens
            yield Decoding(index, tokens[index][:-1] if finished else tokens[index], done, finished)
            if done:
                active[row] = active[-1]
                active.pop()
                for layer in layers:
                    layer.drop(row)
        if not active:
            return
        logits = model(
            input_ids=torch.tensor([tokens[index][-1:] for index in active], device=model.device),
            position_ids=torch.tensor(
                [[prompts[i].next_position + step] for i in active], device=model.device
            ),
            attention_mask=((places >= padding[active, None]) & (places <= length + step))[:, None, None],
            cache=cache,
            use_cache=True,
        ).logits
        for index, token in zip(active, logits[:, -1].argmax(-1).tolist(), strict=True):
            tokens[index].append(token)
