"""Contrastive training of a video-text model."""

import pandas as pd
import torch

from drivecap.library.features import FrozenEncoder
from drivecap.models.device import autocast, dtype_for
from drivecap.models.training.loop import Loop
from drivecap.retrieval.batches import Batch, Batches
from drivecap.retrieval.loss import contrastive_loss, gathered
from drivecap.retrieval.model import VideoTextModel, pictures_of
from drivecap.retrieval.settings import TrainingSettings

_TYPICAL_S = {"cached": 0.004, "blocks": 2.0}


class Trainer(Loop):
    """The training loop of a video-text model."""

    def __init__(self, examples: pd.DataFrame, frozen: FrozenEncoder, settings: TrainingSettings) -> None:
        super().__init__(len(examples), settings, frozen.library.paces)
        with self.accelerator.main_process_first():
            self.model = VideoTextModel(frozen, settings, next(examples.itertuples()))
            self.batches: Batches = Batches(examples, self.model.read, settings, *self.place)
            if settings.mode == "cached":
                flips = (False, True) if settings.augmentation.flip_probability else (False,)
                pictures = (p for row in examples.itertuples() for f in flips for p in pictures_of(row, f))
                frozen.prepare(pictures, self.batches.every_text())
        self._temperature = settings.temperature
        self._dtype = dtype_for(frozen.settings.precision if settings.mode == "blocks" else "fp32", True)
        self.prepare(
            lambda name: (
                settings.learning_rate if name.startswith("encoder.") else settings.head_learning_rate
            ),
            {"encoder": frozen.settings.model_dump_json(), "settings": settings.model_dump_json()},
            (frozen.settings.key(), settings.mode),
            _TYPICAL_S[settings.mode],
        )

    def loss(self, batch: Batch) -> torch.Tensor:
        """Return the contrastive loss of one batch, over all processes."""
        device = self.accelerator.device
        with autocast(self._dtype):
            clips, texts = self.wrapped(batch.clips, batch.texts)
        return contrastive_loss(
            gathered(clips.float()),
            gathered(texts.float().unflatten(0, (len(clips), -1))),
            batch.real_negatives.to(device),
            batch.related.to(device),
            self._temperature,
        )
