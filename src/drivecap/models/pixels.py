"""Pictures as tensors."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision.transforms.v2.functional import pil_to_tensor

from drivecap.parallel.local import core_count
from drivecap.parallel.threads import ahead
from drivecap.parallel.work import Item


def stacked(pixels_of: Callable[[Item], torch.Tensor], items: Sequence[Item]) -> torch.Tensor:
    """Return the items' pixels as one batch. All cores make them, since one cannot keep a GPU busy."""
    # NumPy copies them, since torch would wake a thread on every core for each small copy.
    made = ahead(lambda item: np.ascontiguousarray(pixels_of(item)), items, core_count(), len(items))
    return torch.from_numpy(np.stack([pixels for _, pixels in made]))


def read_pixels(path: Path, size: tuple[int, int]) -> torch.Tensor:
    """Read a picture file as (3, height, width) bytes. `size` is the height and the width."""
    with Image.open(path) as picture:
        picture.draft("RGB", size[::-1])
        return squeezed(picture, size)


def squeezed(picture: Image.Image, size: tuple[int, int]) -> torch.Tensor:
    """Resize a picture to (3, height, width) bytes. It is not cropped, since maneuvers begin at its edges."""
    return pil_to_tensor(picture.convert("RGB").resize(size[::-1], Image.Resampling.BICUBIC))
