"""Image-text encoders from open_clip and from transformers, for inference."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import transformers
from PIL import Image
from torch.nn import functional

from drivecap.errors import InputError
from drivecap.models.device import autocast, best_device, dtype_for
from drivecap.models.hub import pretrained, pretrained_model
from drivecap.models.pixels import squeezed, stacked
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


class PictureTower(torch.nn.Module):
    """The part of a model that embeds pictures, from their bytes to their features."""

    def __init__(
        self,
        model: torch.nn.Module,
        embed: Callable[[torch.Tensor], torch.Tensor],
        size: tuple[int, int],
        mean: torch.Tensor,
        std: torch.Tensor,
    ) -> None:
        """Take the height and width of the model's input, and the mean and deviation of its levels."""
        super().__init__()
        self.model = model
        self.size = size
        self._embed = embed
        self.mean, self.std = (torch.nn.Buffer(each.view(-1, 1, 1).to(best_device())) for each in (mean, std))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return the features of (N, 3, height, width) `pixels` from 0 to 255."""
        return self._embed(((pixels - self.mean) / self.std).to(next(self.model.parameters())))

    @torch.inference_mode()
    def unit_rows(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row of unit length for each picture."""
        pixels = stacked(lambda picture: squeezed(picture, self.size), pictures)
        return _unit_rows(self(pixels.to(best_device())))


def _dtype(settings: EncoderSettings, to_convert: bool) -> torch.dtype:
    """Return the type in which to load a model. One that is to be converted needs full precision."""
    return torch.float32 if to_convert else dtype_for(settings.precision)


class OpenClipEncoder:
    """An `ImageTextEncoder` that runs an open_clip model."""

    def __init__(self, settings: EncoderSettings, to_convert: bool = False) -> None:
        from drivecap.models.encoder import Encoder  # Importing open_clip takes a second.

        self._text_dtype = dtype_for(settings.precision)
        self._encoder = Encoder(settings.model).to(best_device()).eval()
        clip = self._encoder.clip.to(_dtype(settings, to_convert))
        encoder = self._encoder
        self.tower = PictureTower(clip, clip.encode_image, encoder.image_size, encoder.mean, encoder.std)

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row of unit length for each picture."""
        return self.tower.unit_rows(pictures)

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row of unit length for each text."""
        with autocast(self._text_dtype):
            return _unit_rows(self._encoder.encode_texts(texts))


class TransformersEncoder:
    """An `ImageTextEncoder` that runs a CLIP, SigLIP, ALIGN or BLIP model from transformers."""

    def __init__(self, settings: EncoderSettings, to_convert: bool = False) -> None:
        family = pretrained(transformers.AutoConfig, settings.model).model_type
        if family not in _CLASSES:
            raise InputError(f"'{settings.model}' is a {family} model, not one of {', '.join(_CLASSES)}.")
        kind = getattr(transformers, _CLASSES[family])
        self._model = pretrained_model(kind, settings.model, dtype=_dtype(settings, to_convert))
        self._processor = pretrained(transformers.AutoProcessor, settings.model)
        self._model.to(best_device()).eval()
        self._text_dtype = dtype_for(settings.precision)
        self._family = family
        images = self._processor.image_processor
        size = images.crop_size if getattr(images, "do_center_crop", False) else images.size
        # Every processor maps levels linearly, so two pixels show how.
        plain = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
        pixels = images(Image.fromarray(np.array([[[0] * 3, [255] * 3]] * 2, np.uint8)), **plain)[
            "pixel_values"
        ]
        black, white = pixels[0, :, 0].T
        std = 255 / (white - black)
        self.tower = PictureTower(
            self._model, self._picture_features, (size["height"], size["width"]), -black * std, std
        )

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row of unit length for each picture."""
        return self.tower.unit_rows(pictures)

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
