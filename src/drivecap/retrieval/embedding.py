"""Embeddings of clips and texts for search, from a fine-tuned model or the encoder as it came."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import default_collate

from drivecap.errors import InputError
from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.models.device import autocast, best_device, dtype_for
from drivecap.models.encoder import Encoder
from drivecap.models.settings import EncoderSettings
from drivecap.models.training.checkpoints import read_checkpoint
from drivecap.retrieval.heads import Adapter
from drivecap.retrieval.model import VideoTextModel, pictures_of
from drivecap.retrieval.settings import TrainingSettings

_CLIPS_AT_ONCE, _TEXTS_AT_ONCE = 4, 32


class Embedder(Protocol):
    """A model that gives clips and texts rows of unit length. Clips need the column `frames`."""

    def clips(self, clips: pd.DataFrame) -> np.ndarray:
        """Return a vector for each clip."""

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector for each text."""


class ZeroShot:
    """The encoder as it came, with a clip's frames averaged."""

    def __init__(self, frozen: FrozenEncoder) -> None:
        self._frozen = frozen

    def clips(self, clips: pd.DataFrame) -> np.ndarray:
        """Return the mean of each clip's frame embeddings."""
        pictures = [pictures_of(clip) for clip in clips.itertuples()]
        self._frozen.prepare(pictures=(picture for own in pictures for picture in own))
        means = torch.stack([self._frozen.pictures(own).embedding.mean(dim=0) for own in pictures])
        return functional.normalize(means, dim=-1).numpy()

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the encoder's own text embeddings."""
        return self._frozen.texts(texts).numpy()


class TunedTexts:
    """The text side of a checkpoint, which is all that a search needs of it."""

    def __init__(self, path: Path) -> None:
        checkpoint = read_checkpoint(path)
        weights = {name.removeprefix("model/"): tensor for name, tensor in checkpoint.tensors.items()}
        encoder = EncoderSettings.model_validate_json(checkpoint.recipe["encoder"])
        self._parts = nn.ModuleDict({"encoder": Encoder(encoder.model)})
        if (norm := weights.get("text_adapter.correction.0.weight")) is not None:
            self._parts["text_adapter"] = Adapter(len(norm))
        self._parts.load_state_dict(weights, strict=False)
        self._parts.to(best_device()).eval()

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector for each text, in the space of the checkpoint's clips."""
        parts: Any = self._parts
        vectors = parts["encoder"].encode_texts(texts)
        vectors = parts["text_adapter"](vectors) if "text_adapter" in parts else vectors
        return functional.normalize(vectors, dim=-1).cpu().numpy()


class FineTuned:
    """A trained video-text model, for inference."""

    def __init__(self, model: VideoTextModel) -> None:
        self._model = model

    @classmethod
    def load(
        cls, path: Path, library: Library, some_clip: Any, frozen: FrozenEncoder | None = None
    ) -> "FineTuned":
        """Load a checkpoint, given any row of the clips table. Pass `frozen` to share one encoder."""
        checkpoint = read_checkpoint(path)
        encoder = EncoderSettings.model_validate_json(checkpoint.recipe["encoder"])
        if frozen is None or frozen.settings.model != encoder.model:
            frozen = FrozenEncoder(encoder, library)
        model = VideoTextModel(
            frozen, TrainingSettings.model_validate_json(checkpoint.recipe["settings"]), some_clip
        )
        try:
            checkpoint.restore(model)
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{path} was trained with another encoder or number of frames.") from error
        return cls(model.to(best_device()))

    def clips(self, clips: pd.DataFrame) -> np.ndarray:
        """Return a vector for each clip."""
        rows = list(clips.itertuples())
        if not self._model.encoder:
            self._model.frozen.prepare(pictures=(picture for row in rows for picture in pictures_of(row)))

        def encode(batch: Sequence[Any]) -> torch.Tensor:
            return self._model.encode_clips(default_collate([self._model.read(row) for row in batch]))

        return self._in_batches(encode, rows, _CLIPS_AT_ONCE)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector for each text."""
        if not self._model.encoder:
            self._model.frozen.prepare(texts=texts)
        return self._in_batches(self._model.encode_texts, texts, _TEXTS_AT_ONCE)

    @torch.no_grad()
    def _in_batches(self, encode: Any, items: Sequence[Any], size: int) -> np.ndarray:
        self._model.eval()
        with autocast(dtype_for(self._model.frozen.settings.precision if self._model.encoder else "fp32")):
            parts = [encode(items[start : start + size]).float() for start in range(0, len(items), size)]
        return torch.cat(parts).cpu().numpy()
