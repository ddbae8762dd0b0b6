"""A video-text model: an image-text encoder with heads on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from drivecap.library.features import FrozenEncoder, Picture
from drivecap.models.encoder import Encoder, FrameFeatures
from drivecap.models.pixels import read_pixels
from drivecap.retrieval.augmentation import augmented
from drivecap.retrieval.heads import Adapter, MotionHead
from drivecap.retrieval.settings import TrainingSettings

ClipInput = FrameFeatures | torch.Tensor  # stored features, or pixels for an encoder that trains


def pictures_of(clip: Any, mirrored: bool = False) -> list[Picture]:
    """Return the frames of a row of the clips table."""
    return [Picture(path, mirrored) for path in clip.frames]


class ClipReader:
    """A reader of clips in the form that the model takes. It holds no weights, so workers can copy it."""

    def __init__(
        self, frozen: FrozenEncoder, settings: TrainingSettings, size: tuple[int, int] | None
    ) -> None:
        self._frozen, self._augmentation, self._size = frozen.without_model(), settings.augmentation, size

    def __call__(
        self, clip: Any, mirrored: bool = False, rng: np.random.Generator | None = None
    ) -> ClipInput:
        """Return a clip's stored features or, for an encoder that trains, its pixels."""
        if self._size is None:
            return self._frozen.pictures(pictures_of(clip, mirrored))
        frames = torch.stack(
            [read_pixels(self._frozen.library.root / path, self._size) for path in clip.frames]
        )
        frames = frames.flip(-1) if mirrored else frames
        return frames if rng is None else augmented(frames, self._augmentation, rng)


class VideoTextModel(nn.Module):
    """An encoder with heads. Until it is trained, it gives the encoder's mean over a clip's frames."""

    def __init__(self, frozen: FrozenEncoder, settings: TrainingSettings, some_clip: Any) -> None:
        """Build the model, taking the number of frames and the encoder's widths from `some_clip`."""
        super().__init__()
        self.frozen = frozen
        self.encoder = Encoder(frozen.settings.model) if settings.mode == "blocks" else None
        self.read = ClipReader(frozen, settings, self.encoder.image_size if self.encoder else None)
        features = frozen.pictures(pictures_of(some_clip))
        frames, width = features.embedding.shape
        # Loading an encoder draws random numbers, and whether one was loaded depends on what is stored.
        torch.manual_seed(settings.seed)
        self.motion = (
            MotionHead(frames, features.grid.shape[-1], width) if settings.pooling == "temporal" else None
        )
        self.clip_adapter, self.text_adapter = (
            nn.Identity() if self.encoder else Adapter(width) for _ in range(2)
        )
        if self.encoder:
            self.encoder.freeze(settings.frozen_image_blocks, settings.frozen_text_blocks)
            self.encoder.clip.set_grad_checkpointing(settings.gradient_checkpointing)

    @property
    def device(self) -> torch.device:
        """The device that holds the model's weights."""
        return next(self.parameters()).device

    def forward(self, clips: ClipInput, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the embeddings of a batch's clips and texts."""
        return self.encode_clips(clips), self.encode_texts(texts)

    def encode_clips(self, clips: ClipInput) -> torch.Tensor:
        """Return a unit vector for each clip."""
        if isinstance(clips, FrameFeatures):
            features = FrameFeatures(*(part.to(self.device, non_blocking=True) for part in clips))
        else:
            assert self.encoder
            features = self.encoder.encode_frames(clips.to(self.device, non_blocking=True))
        pooled = self.clip_adapter(features.embedding.mean(dim=1))
        return functional.normalize(pooled + self.motion(features) if self.motion else pooled, dim=-1)

    def encode_texts(self, texts: Sequence[str]) -> torch.Tensor:
        """Return a unit vector for each text."""
        if self.encoder:
            distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
            return self.encoder.encode_texts(list(distinct))[[distinct[text] for text in texts]]
        return functional.normalize(self.text_adapter(self.frozen.texts(texts).to(self.device)), dim=-1)
