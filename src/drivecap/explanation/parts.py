"""The pretrained parts: an image encoder and a language model. Both stay frozen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
import transformers
from PIL import Image
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from drivecap.explanation.settings import ExplanationSettings
from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.models.device import autocast, best_device, dtype_for
from drivecap.models.encoder import FrameFeatures
from drivecap.models.hub import pretrained, pretrained_model
from drivecap.models.pixels import squeezed
from drivecap.models.settings import EncoderSettings


@dataclass
class FrozenModels:
    """The pretrained models that the settings name. Each is loaded when it is first used."""

    settings: ExplanationSettings
    library: Library

    def _weights(self, kind: Any, name: str) -> Any:
        model = pretrained_model(kind, name, dtype=dtype_for(self.settings.precision, has_wide_range=True))
        return model.requires_grad_(False).eval().to(best_device())

    @cached_property
    def blip2(self) -> Any:
        """The whole BLIP-2 model, or None if the settings name none."""
        name = self.settings.blip2
        return self._weights(transformers.Blip2ForConditionalGeneration, name) if name else None

    @cached_property
    def tokenizer(self) -> Any:
        """The language model's tokenizer."""
        return pretrained(transformers.AutoTokenizer, self.settings.blip2 or self.settings.language_model)

    @cached_property
    def language_model(self) -> Any:
        """BLIP-2's language model, or else the one that the settings name."""
        if self.blip2:
            return self.blip2.language_model
        name = self.settings.language_model
        has_encoder = pretrained(transformers.AutoConfig, name).is_encoder_decoder
        return self._weights(
            transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM, name
        )

    @cached_property
    def frozen(self) -> FrozenEncoder:
        """The image encoder, which stores its features in the library."""
        settings = EncoderSettings(
            model=self.settings.blip2 or self.settings.image_encoder, precision=self.settings.precision
        )
        if self.settings.blip2:
            return FrozenEncoder(settings, self.library, lambda: _Blip2Vision(self.blip2.vision_model))
        return FrozenEncoder(settings, self.library, grid_only=True)

    @torch.inference_mode()
    def tokens_of(self, pictures: Sequence[Image.Image]) -> torch.Tensor:
        """Encode pictures as (pictures, tokens, width), without storing their features."""
        encoder = self.frozen.encoder
        device = best_device()
        pixels = torch.stack([squeezed(picture, encoder.image_size) for picture in pictures])
        with autocast(dtype_for(self.settings.precision)):
            return encoder.encode_frames(pixels.to(device)).grid.flatten(1, -2)


class _Blip2Vision:
    def __init__(self, model: Any) -> None:
        self._model = model
        self.image_size = (model.config.image_size,) * 2

    def encode_frames(self, pixels: torch.Tensor) -> FrameFeatures:
        mean, std = (
            255 * torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD], device=pixels.device)[..., None, None]
        )
        output = self._model(((pixels - mean) / std).to(self._model.dtype))
        return FrameFeatures(output.pooler_output.float(), output.last_hidden_state.float())
