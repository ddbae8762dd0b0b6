from typing import Literal

from pydantic import Field

from drivecap.captions.settings import Variant
from drivecap.parameters import Settings


class AugmentationSettings(Settings):
    flip_probability: float = Field(default=0.5, ge=0, le=1)
    brightness: float = Field(default=0.3, ge=0, lt=1)
    contrast: float = Field(default=0.3, ge=0, lt=1)
    saturation: float = Field(default=0.0, ge=0, le=1)
    rotation_deg: float = Field(default=5.0, ge=0, le=45)
    smallest_crop: float = Field(default=0.9, gt=0.2, le=1)


class TrainingSettings(Settings):
    variants: tuple[Variant, ...] | None = None
    include_rendered: bool = False
    mode: Literal["cached", "blocks"] = "cached"
    pooling: Literal["temporal", "mean"] = "temporal"
    hard_negatives: bool = True
    rare_event_power: float = Field(default=0.5, ge=0, le=1)
    frozen_image_blocks: int = Field(default=8, ge=0)
    frozen_text_blocks: int = Field(default=8, ge=0)
    epochs: int = Field(default=20, ge=1)
    batch_size: int = Field(default=32, ge=2)
    learning_rate: float = Field(default=5e-6, gt=0)
    head_learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warmup_share: float = Field(default=0.05, ge=0, lt=1)
    max_gradient_norm: float = Field(default=1.0, gt=0)
    temperature: float = Field(default=0.02, gt=0)
    seed: int = Field(default=0, ge=0)
    augmentation: AugmentationSettings = AugmentationSettings()
    gradient_checkpointing: bool = False
    loader_workers: int = Field(default=0, ge=0)
    save_every_s: float = Field(default=60.0, ge=0)

    def that_matter(self) -> dict[str, object]:
        """The settings that change the trained weights."""
        return self.model_dump(
            exclude={
                "variants",
                "include_rendered",
                "gradient_checkpointing",
                "loader_workers",
                "save_every_s",
            }
        )
