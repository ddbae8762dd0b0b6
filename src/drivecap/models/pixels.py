"""Pictures as tensors."""

from pathlib import Path

import torch
from PIL import Image
from torchvision.transforms.v2.functional import pil_to_tensor


def read_pixels(path: Path, size: tuple[int, int]) -> torch.Tensor:
    """Read a picture file as (3, height, width) bytes. `size` is the height and the width."""
    with Image.open(path) as picture:
        picture.draft("RGB", size[::-1])
        return squeezed(picture, size)


def squeezed(picture: Image.Image, size: tuple[int, int]) -> torch.Tensor:
    """Resize a picture to (3, height, width) bytes. It is not cropped, since maneuvers begin at its edges."""
    return pil_to_tensor(picture.convert("RGB").resize(size[::-1], Image.Resampling.BICUBIC))
