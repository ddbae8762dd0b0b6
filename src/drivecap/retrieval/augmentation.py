"""Random changes of light and framing for training clips."""

import numpy as np
import torch
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

from drivecap.retrieval.settings import AugmentationSettings


def augmented(frames: torch.Tensor, settings: AugmentationSettings, rng: np.random.Generator) -> torch.Tensor:
    """Return a clip's (T, 3, height, width) bytes with one random change, applied alike to every frame."""
    kept = rng.uniform(settings.smallest_crop, 1)
    spare_px = np.array(frames.shape[:-3:-1]) * (1 / kept - 1) / 2
    frames = functional.affine(
        frames,
        angle=rng.uniform(-settings.rotation_deg, settings.rotation_deg),
        translate=rng.uniform(-spare_px, spare_px).tolist(),
        scale=1 / kept,
        shear=[0.0],
        interpolation=InterpolationMode.BILINEAR,
    )
    for adjust, strength in (
        (functional.adjust_brightness, settings.brightness),
        (functional.adjust_contrast, settings.contrast),
        (functional.adjust_saturation, settings.saturation),
    ):
        if strength:
            frames = adjust(frames, rng.uniform(1 - strength, 1 + strength))
    return frames
