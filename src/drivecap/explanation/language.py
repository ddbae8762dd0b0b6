"""A frozen language model, steered by vectors in place of a prompt."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

_MAX_TOKENS = 64
_IGNORED = -100


def one_text(action: str, justification: str) -> str:
    """Join an action and its justification into the one text that the model learns to write."""
    return f"{action.replace(';', ',')} ; {justification}"


def vocabulary_of(tokenizer: Any, texts: Iterable[str]) -> list[int]:
    """Return the ids of the tokens that the texts use, with the end token first."""
    used = {token for text in set(texts) for token in tokenizer.encode(text, add_special_tokens=False)}
    return [tokenizer.eos_token_id, *sorted(used - {tokenizer.eos_token_id})]


class TextDecoder:
    """A frozen language model that writes only the tokens of its training texts.

    That spares most of the work, and rules out any stray word.
    """

    def __init__(self, model: Any, tokenizer: Any, vocabulary: Sequence[int]) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._embed = model.get_input_embeddings()
        self._ids = torch.tensor(vocabulary, device=model.device)
        self._places = {t: i for i, t in enumerate(vocabulary)}
        self._head = model.get_output_embeddings().weight[self._ids].float()
        self.width = self._embed.embedding_dim
        self.size = len(vocabulary)
        self.scale = float(self._embed.weight[self._ids].float().std())

    def targets(self, texts: Sequence[str]) -> torch.Tensor:
        """Return the texts as (batch, tokens) indices into the vocabulary, each row ended and then padded."""
        encoded = self._tokenizer(list(texts), add_special_tokens=False)["input_ids"]
        rows = [torch.tensor([*(self._places[t] for t in ids[: _MAX_TOKENS - 1]), 0]) for ids in encoded]
        return pad_sequence(rows, batch_first=True, padding_value=_IGNORED).to(self._ids.device)

    def loss(self, prompt: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Return the cross-entropy of `targets` after the `prompt` vectors."""
        targets = targets[:, (targets != _IGNORED).any(dim=0)]
        logits = self._logits(prompt, targets[:, :-1].clamp(min=0))
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=_IGNORED)

    def generate(self, prompt: torch.Tensor) -> list[str]:
        """Decode one text greedily for each row of `prompt` vectors."""
        said = torch.zeros(len(prompt), 0, dtype=torch.long, device=prompt.device)
        while said.shape[1] < _MAX_TOKENS and len(going := (said != 0).all(dim=1).nonzero()[:, 0]):
            said = functional.pad(said, (0, 1))
            said[going, -1] = self._logits(prompt[going], said[going, :-1])[:, -1].argmax(dim=-1)
        return [self._tokenizer.decode(self._ids[row[row != 0]], skip_special_tokens=True) for row in said]

    def _logits(self, prompt: torch.Tensor, said: torch.Tensor) -> torch.Tensor:
        """Return the logits of the token after the prompt, and after each one `said`."""
        model = self._model
        ids = self._ids[said]
        prompt = prompt.to(self._model.dtype)
        if model.config.is_encoder_decoder:
            ids = functional.pad(ids, (1, 0), value=model.config.decoder_start_token_id)
            memory = model.get_encoder()(inputs_embeds=prompt).last_hidden_state
            hidden = model.get_decoder()(ids, encoder_hidden_states=memory, use_cache=False).last_hidden_state
            if getattr(model.config, "scale_decoder_outputs", False):
                hidden = hidden * self.width**-0.5
        else:
            inputs = torch.cat([prompt, self._embed(ids)], dim=1)
            hidden = model.base_model(inputs_embeds=inputs, use_cache=False).last_hidden_state
            hidden = hidden[:, prompt.shape[1] - 1 :]
        with torch.autocast(hidden.device.type, enabled=False):
            return hidden.float() @ self._head.T
