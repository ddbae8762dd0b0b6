"""An image-text encoder for indexing on a CPU, which needs torch only when it is first used."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from huggingface_hub import cached_assets_path
from PIL import Image
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from drivecap.files import atomic, digest
from drivecap.models.cpu_runtime import compiled, with_int8_weights
from drivecap.models.settings import EncoderSettings
from drivecap.parallel import Lazy

if TYPE_CHECKING:
    from openvino import Model


class ConvertedEncoder:
    """An `ImageTextEncoder` whose picture tower runs in OpenVINO, and whose texts' rows are kept on the disk.

    Give it only fixed prompts, and never a user's words.
    """

    def __init__(self, settings: EncoderSettings, original: Lazy[Any]) -> None:
        self._key = settings.key()
        self._original = original
        self._tower = compiled(settings.model, self._convert)

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return a row of unit length for each picture."""
        if self._tower is None:
            return self._original.value.pictures(pictures)
        *_, height, width = self._tower.input_shape.to_shape()
        resized = [each.convert("RGB").resize((width, height), Image.Resampling.BICUBIC) for each in pictures]
        rows = self._tower.first_outputs(
            np.ascontiguousarray(np.moveaxis(np.array(resized), -1, 1), np.float32)
        )
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row of unit length for each text."""
        path = cached_assets_path("drivecap", "prompts") / f"{digest(self._key, list(texts))}.safetensors"
        with contextlib.suppress(OSError, SafetensorError):
            return load_file(path)["rows"]
        rows = self._original.value.texts(texts)
        with atomic(path) as scratch:
            save_file({"rows": rows}, scratch)
        return rows

    def _convert(self) -> "Model":
        tower = self._original.value.tower
        return with_int8_weights(tower, np.zeros((1, 3, *tower.size), np.float32))
