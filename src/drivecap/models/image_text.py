"""This module is the interface to image-text encoders. Importing it does not import torch."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from PIL import Image

from drivecap.models.settings import SearchEncoderSettings


class ImageTextEncoder(Protocol):
    """An image-text encoder embeds pictures and texts in one space, as rows of unit length."""

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row for each picture. A picture is resized to the model's size, never cropped."""

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row for each text."""


def load_encoder(settings: SearchEncoderSettings, int8: bool = False) -> ImageTextEncoder:
    """Load the encoder that `settings` name. With `int8`, a CPU embeds pictures in OpenVINO."""
    from drivecap.models.pretrained_encoders import OpenClipEncoder, TransformersEncoder

    return (OpenClipEncoder if settings.loader == "open_clip" else TransformersEncoder)(settings, int8)
