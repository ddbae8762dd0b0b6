"""Image-text encoders from open_clip and from transformers, for inference."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import transformers
from PIL import Image
from torch.nn import functional

from drivecap.errors import InputError
from drivecap.models.cpu_runtime import CompiledModel, compiled, with_int8_weights
from drivecap.models.device import autocast, best_device, dtype_for
from drivecap.models.hub import pretrained, pretrained_model
from drivecap.models.pixels import squeezed
from drivecap.models.settings import EncoderSettings

_CLASSES = {
    "clip": "CLIPModel",
    "siglip": "SiglipModel",
    "align": "AlignModel",
    # AutoModel would give BLIP new, random projections.
    "blip": "BlipForImageTextRetrieval",
}


def _unit_rows(features: torch.Tensor) -> np.ndarray:
    return functional.normalize(features.float(), dim=-1).cpu().numpy()


class _PictureTower(torch.nn.Module):
    """The part of a model that embeds pictures. With `int8`, a CPU runs it in OpenVINO."""

    def __init__(
        self, model: torch.nn.Module, embed: Callable[[torch.Tensor], torch.Tensor], name: str, int8: bool
    ) -> None:
        super().__init__()
        self.model = model
        self._embed = embed
        self._name = name
        self._wants_int8 = int8 and best_device().type == "cpu"
        self._converted: CompiledModel | None = None

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Return the features of (N, 3, height, width) normalized `images`."""
        return self._embed(images.to(next(self.model.parameters())))

    def unit_rows(self, images: torch.Tensor) -> np.ndarray:
        """Return the same features with unit length."""
        if self._wants_int8:
            self._converted = compiled(self._name, lambda: with_int8_weights(self, images[:1].numpy()))
            self._wants_int8 = False
        if self._converted:
            return _unit_rows(torch.from_numpy(self._converted.first_outputs(images.numpy())))
        with torch.inference_mode():
            return _unit_rows(self(images))


def _dtype(settings: EncoderSettings, int8: bool) -> torch.dtype:
    """Return the type in which to load a model. One that is to be converted needs full precision."""
    return torch.float32 if int8 and best_device().type == "cpu" else dtype_for(settings.precision)


class OpenClipEncoder:
    """An `ImageTextEncoder` that runs an open_clip model."""

    def __init__(self, settings: EncoderSettings, int8: bool = False) -> None:
        from drivecap.models.encoder import Encoder  # Importing open_clip takes a second.

        self._text_dtype = dtype_for(settings.precision)
        self._encoder = Encoder(settings.model).to(best_device()).eval()
        clip = self._encoder.clip.to(_dtype(settings, int8))
        self._tower = _PictureTower(clip, clip.encode_image, settings.model, int8)

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row of unit length for each picture."""
        encoder = self._encoder
        pixels = torch.stack([squeezed(picture, encoder.image_size) for picture in pictures])
        return self._tower.unit_rows((pixels.to(best_device()) - encoder.mean) / encoder.std)

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row of unit length for each text."""
        with autocast(self._text_dtype):
            return _unit_rows(self._encoder.encode_texts(texts))


class TransformersEncoder:
    """An `ImageTextEncoder` that runs a CLIP, SigLIP, ALIGN or BLIP model from transformers."""

    def __init__(self, settings: EncoderSettings, int8: bool = False) -> None:
        family = pretrained(transformers.AutoConfig, settings.model).model_type
        if family not in _CLASSES:
            raise InputError(f"'{settings.model}' is a {family} model, not one of {', '.join(_CLASSES)}.")
        kind = getattr(transformers, _CLASSES[family])
        self._model = pretrained_model(kind, settings.model, dtype=_dtype(settings, int8))
        self._processor = pretrained(transformers.AutoProcessor, settings.model)
        self._model.to(best_device()).eval()
        self._text_dtype = dtype_for(settings.precision)
        self._family = family
        images = self._processor.image_processor
        size = images.crop_size if getattr(images, "do_center_crop", False) else images.size
        self._size = (size["height"], size["width"])
        self._tower = _PictureTower(self._model, self._picture_features, settings.model, int8)

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row of unit length for each picture."""
        pixels = [squeezed(picture, self._size) for picture in pictures]
        inputs = self._processor.image_processor(
            pixels, do_resize=False, do_center_crop=False, return_tensors="pt"
        )
        return self._tower.unit_rows(inputs["pixel_values"])

    def _picture_features(self, images: torch.Tensor) -> torch.Tensor:
        model = self._model
        if self._family == "blip":
            return model.vision_proj(model.vision_model(images).last_hidden_state[:, 0])
        return model.get_image_features(images).pooler_output

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row of unit length for each text."""
        model = self._model
        is_siglip = self._family == "siglip"
        # SigLIP learned from lower-case text that was padded to its full length and not masked.
        inputs = self._processor.tokenizer(
            [text.lower() for text in texts],
            padding="max_length" if is_siglip else True,
            truncation=True,
            max_length=model.config.text_config.max_position_embeddings,
            return_attention_mask=not is_siglip,
            return_token_type_ids=False,
            return_tensors="pt",
        ).to(model.device)
        with autocast(self._text_dtype):
            if self._family == "blip":
                return _unit_rows(model.text_proj(model.text_encoder(**inputs).last_hidden_state[:, 0]))
            return _unit_rows(model.get_text_features(**inputs).pooler_output)
