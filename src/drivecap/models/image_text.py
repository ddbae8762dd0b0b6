"""The one interface to image-text encoders. Importing this does not import torch."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from PIL import Image

from drivecap.models.settings import SearchEncoderSettings


class ImageTextEncoder(Protocol):
    """Rows have unit length. A picture is squeezed to the model's size, never cropped."""

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray: ...

    def texts(self, texts: Sequence[str]) -> np.ndarray: ...


def load_encoder(settings: SearchEncoderSettings) -> ImageTextEncoder:
    from drivecap.models.pretrained_encoders import OpenClipEncoder, TransformersEncoder

    return OpenClipEncoder(settings) if settings.loader == "open_clip" else TransformersEncoder(settings)
