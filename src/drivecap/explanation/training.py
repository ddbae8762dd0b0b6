"""The training of one variant on stored features."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from drivecap.explanation.fusion import STREAMS_OF
from drivecap.explanation.language import one_text, vocabulary_of
from drivecap.explanation.model import ExplanationModel, Features, Recipe
from drivecap.explanation.parts import FrozenModels
from drivecap.library.features import FrozenEncoder, Picture
from drivecap.models.training.batches import Steps
from drivecap.models.training.loop import Loop

_BATCH_SIZE = 32
# That layer's output is not normalized, and at the full rate it soon drowns the present frame.
_CHANGE_RATE_SHARE = 0.05


def _pictures(moments: pd.DataFrame, stream: str) -> list[Picture]:
    return [Picture(path) for path in moments[stream]]


def store_features(frozen: FrozenEncoder, moments: pd.DataFrame, variants: Sequence[str]) -> None:
    """Encode and store every picture of the moments that the variants need."""
    streams = sorted({stream for variant in variants for stream in STREAMS_OF[variant]})
    frozen.prepare(picture for stream in streams for picture in _pictures(moments, stream))


def _features(frozen: FrozenEncoder, moments: pd.DataFrame, variant: str) -> Features:
    return {s: frozen.pictures(_pictures(moments, s)).grid.flatten(1, -2) for s in STREAMS_OF[variant]}


def predictions(
    model: ExplanationModel, frozen: FrozenEncoder, moments: pd.DataFrame
) -> list[tuple[str, str]]:
    """Return the model's action and justification for each moment."""
    batches = (moments[start : start + _BATCH_SIZE] for start in range(0, len(moments), _BATCH_SIZE))
    return [said for batch in batches for said in model.explain(_features(frozen, batch, model.variant))]


class _Batches(Steps):
    def __init__(
        self, moments: pd.DataFrame, variant: str, parts: FrozenModels, process: int, processes: int
    ) -> None:
        super().__init__(np.ones(len(moments)), parts.settings, process, processes)
        self._moments = moments
        self._variant = variant
        self._frozen = parts.frozen.without_model()
        self.texts = list(map(one_text, moments["action"], moments["justification"]))

    def __getitem__(self, step: int) -> tuple[Features, list[str]]:
        rows = self.rows(step)[self.share]
        # The language model sees only the first rows, and needs the rare sentences most.
        rows = rows[np.argsort(pd.Series([self.texts[row] for row in rows]).duplicated(), kind="stable")]
        texts = [self.texts[row] for row in rows]
        return _features(self._frozen, self._moments.iloc[rows], self._variant), texts


class ExplanationTrainer(Loop):
    """The trainer of one variant of the explanation model."""

    def __init__(self, moments: pd.DataFrame, variant: str, parts: FrozenModels) -> None:
        settings = parts.settings
        super().__init__(len(moments), settings, parts.library.paces)
        with self.accelerator.main_process_first():
            store_features(parts.frozen, moments, [variant])
        self.batches = batches = _Batches(moments, variant, parts, *self.place)
        _, tokens, width = next(iter(batches[0][0].values())).shape
        recipe = Recipe(variant, tokens, width, vocabulary_of(parts.tokenizer, batches.texts))
        self.model = ExplanationModel(parts, recipe)
        stored = {"model": json.dumps(vars(recipe)), "settings": settings.model_dump_json()}
        self.prepare(
            lambda name: settings.learning_rate * (_CHANGE_RATE_SHARE if "fusion.change." in name else 1),
            stored,
            (settings.blip2, settings.language_model),
            0.008,
        )

    def loss(self, batch: tuple[Features, list[str]]) -> torch.Tensor:
        """Return the model's loss on a batch of features and texts."""
        return self.wrapped(*batch)
