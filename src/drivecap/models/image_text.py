"""The interface to image-text encoders. Only loading one imports torch."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Protocol

import numpy as np
from PIL import Image

from drivecap.models.drivers import may_have_gpu
from drivecap.models.settings import SearchEncoderSettings
from drivecap.parallel import Lazy
from drivecap.parallel.threads import ahead

_BATCH = 16


class ImageTextEncoder(Protocol):
    """A model that embeds pictures and texts in one space, as rows of unit length."""

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row for each picture. A picture is resized to the model's size, never cropped."""

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row for each text."""


def load_encoder(settings: SearchEncoderSettings, int8: bool = False) -> ImageTextEncoder:
    """Load the encoder that `settings` name. With `int8`, a CPU embeds pictures in OpenVINO."""
    from drivecap.models.converted_encoder import ConvertedEncoder

    if int8 and not (may_have_gpu() and _finds_gpu()):
        return ConvertedEncoder(settings, Lazy(partial(_in_torch, settings, True)))
    return _in_torch(settings, False)


def _finds_gpu() -> bool:
    from drivecap.models.device import best_device

    return best_device().type != "cpu"


def _in_torch(settings: SearchEncoderSettings, to_convert: bool) -> ImageTextEncoder:
    from drivecap.models.pretrained_encoders import OpenClipEncoder, TransformersEncoder

    return (OpenClipEncoder if settings.loader == "open_clip" else TransformersEncoder)(settings, to_convert)


def embed_all(encoder: ImageTextEncoder, pictures: Iterable[Image.Image]) -> Iterator[np.ndarray]:
    """Yield the row of each picture. While one batch is embedded, the next is taken from `pictures`."""
    waiting = iter(pictures)
    for _, rows in ahead(encoder.pictures, iter(lambda: list(islice(waiting, _BATCH)), [])):
        yield from rows
