"""A user's own picture encoder in timm's format, such as Sample4Geo's ConvNeXt."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn import functional

from drivecap.errors import InputError
from drivecap.models.device import best_device
from drivecap.models.pixels import squeezed, stacked


class TimmEncoder:
    """A timm architecture with weights from a safetensors file."""

    def __init__(self, architecture: str, weights: Path) -> None:
        if not timm.is_model(architecture):
            raise InputError(f"timm has no architecture '{architecture}'.")
        try:
            tensors = load_file(weights)
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"{weights} is not a readable .safetensors file; convert a .pth file first."
            ) from error
        self._model = timm.create_model(architecture, num_classes=0)
        # Sample4Geo wraps the network, and may have been saved from several GPUs.
        tensors = {name.removeprefix("module.").removeprefix("model."): t for name, t in tensors.items()}
        try:
            self._model.load_state_dict({name: tensors[name] for name in self._model.state_dict()})
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{weights} does not hold the weights of a {architecture}.") from error
        self._model.to(best_device()).eval()
        config = timm.data.resolve_model_data_config(self._model)
        self._mean, self._std = (255 * torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))

    @torch.inference_mode()
    def pictures(self, pictures: Sequence[Image.Image], size: tuple[int, int]) -> np.ndarray:
        """Return a row of unit length for each picture, after resizing it to `size` (height, width)."""
        pixels = (stacked(lambda picture: squeezed(picture, size), pictures) - self._mean) / self._std
        return functional.normalize(self._model(pixels.to(best_device())), dim=-1).cpu().numpy()
