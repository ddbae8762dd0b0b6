"""BLIP-2's shape: frozen image features, fusion, a query module, a projection and a frozen LLM."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from transformers import Blip2QFormerConfig, Blip2QFormerModel

from drivecap.explanation.fusion import Fusion
from drivecap.explanation.language import TextDecoder
from drivecap.explanation.parts import FrozenModels
from drivecap.models.device import autocast, best_device, dtype_for
from drivecap.models.training.checkpoints import read_checkpoint

Features = Mapping[str, torch.Tensor]
_WIDTH = 96
_QUERIES = 8


@dataclass(frozen=True)
class Recipe:
    """The shapes and the vocabulary that, with the settings, build the model again."""

    variant: str
    tokens: int
    feature_width: int
    vocabulary: Sequence[int]


class ExplanationModel(nn.Module):
    """A model that writes an action and a justification from the features of a frame and a plan."""

    def __init__(self, parts: FrozenModels, recipe: Recipe) -> None:
        super().__init__()
        self.variant = recipe.variant
        self._settings = parts.settings
        blip2 = parts.blip2
        self._decoder = TextDecoder(parts.language_model, parts.tokenizer, recipe.vocabulary)
        torch.manual_seed(self._settings.seed)
        self.fusion = Fusion(recipe.variant, recipe.tokens, recipe.feature_width, None if blip2 else _WIDTH)
        if blip2:
            self.qformer = blip2.qformer
            self.queries = blip2.query_tokens
            self._scale = 1.0
            self.projection = copy.deepcopy(blip2.language_projection).float().requires_grad_()
        else:
            # No small pretrained query module exists, so this one is trained too.
            config = Blip2QFormerConfig(
                hidden_size=_WIDTH,
                encoder_hidden_size=_WIDTH,
                intermediate_size=2 * _WIDTH,
                num_hidden_layers=2,
                num_attention_heads=4,
                cross_attention_frequency=1,
                initializer_range=0.08,
            )
            self.qformer = Blip2QFormerModel(config)
            self.queries = nn.Parameter(torch.randn(1, _QUERIES, _WIDTH))
            self.projection = nn.Linear(_WIDTH, self._decoder.width)
            self._scale = self._decoder.scale
        self.words = (
            nn.Linear(self.queries.shape[-1], self._decoder.size) if self._settings.word_loss_weight else None
        )

    @classmethod
    def load(cls, path: Path, parts: FrozenModels) -> "ExplanationModel":
        """Build the model that the checkpoint at `path` holds, ready for inference."""
        checkpoint = read_checkpoint(path)
        model = cls(parts, Recipe(**json.loads(checkpoint.recipe["model"])))
        checkpoint.restore(model)
        return model.to(best_device()).eval()

    def forward(self, features: Features, texts: Sequence[str]) -> torch.Tensor:
        """Return the loss. The language model, which is most of the work, sees only the first rows."""
        targets = self._decoder.targets(texts)
        language_rows = self._settings.language_batch_size
        outputs = self._query_outputs(features)
        loss = self._decoder.loss(
            self._scale * self.projection(outputs[:language_rows]), targets[:language_rows]
        )
        if self.words:
            # Telling which words the text holds teaches the query module to see, at almost no cost.
            in_text = outputs.new_zeros(len(texts), self._decoder.size).scatter(1, targets.clamp(min=0), 1)
            errors = functional.binary_cross_entropy_with_logits(
                self.words(outputs.mean(dim=1)), in_text, reduction="sum"
            )
            loss = loss + self._settings.word_loss_weight * errors / in_text.sum()
        return loss

    @torch.inference_mode()
    def explain(self, features: Features) -> list[tuple[str, str]]:
        """Return an action and a justification for each row."""
        texts = self._decoder.generate(self._scale * self.projection(self._query_outputs(features)))
        return [(action.strip(), rest.strip()) for action, _, rest in (text.partition(";") for text in texts)]

    def _query_outputs(self, features: Features) -> torch.Tensor:
        device = self.queries.device
        with autocast(dtype := dtype_for(self._settings.precision, has_wide_range=True)):
            fused = self.fusion({stream: rows.to(device, dtype) for stream, rows in features.items()})
            queries = self.queries.expand(len(fused), -1, -1)
            return self.qformer(query_embeds=queries, encoder_hidden_states=fused).last_hidden_state.float()
