"""The settings for fine-tuning the retrieval model."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from drivecap.captions.settings import Variant
from drivecap.config import Settings
from drivecap.models.training.settings import LoopSettings


class AugmentationSettings(Settings):
    """The limits of the random changes that are made to a training clip."""

    flip_probability: float = Field(default=0.5, ge=0, le=1)
    reverse_probability: float = Field(default=0.5, ge=0, le=1)
    brightness: float = Field(default=0.3, ge=0, lt=1)
    contrast: float = Field(default=0.3, ge=0, lt=1)
    saturation: float = Field(default=0.0, ge=0, le=1)
    rotation_deg: float = Field(default=5.0, ge=0, le=45)
    smallest_crop: float = Field(default=0.9, gt=0.2, le=1)


class TrainingSettings(LoopSettings):
    """The captions that the retrieval model learns from, the parts of it that train, and how they do."""

    variants: tuple[Variant, ...] | None = None
    include_rendered: bool = False
    mode: Literal["cached", "blocks"] = "cached"
    pooling: Literal["temporal", "mean"] = "temporal"
    hard_negatives: bool = True
    rare_event_power: float = Field(default=0.5, ge=0, le=1)
    frozen_image_blocks: int = Field(default=8, ge=0)
    frozen_text_blocks: int = Field(default=8, ge=0)
    learning_rate: float = Field(default=5e-6, gt=0)
    head_learning_rate: float = Field(default=1e-3, gt=0)
    temperature: float = Field(default=0.02, gt=0)
    augmentation: AugmentationSettings = AugmentationSettings()
    gradient_checkpointing: bool = False

    NOT_IN_WEIGHTS: ClassVar[set[str]] = {"variants", "include_rendered", "gradient_checkpointing"}

    def that_matter(self) -> dict[str, Any]:
        """Return the settings that change the trained weights. A model that never saw a reversal is kept."""
        values: dict[str, Any] = super().that_matter()
        if not self.augmentation.reverse_probability:
            del values["augmentation"]["reverse_probability"]
        return values


class MotionSettings(LoopSettings):
    """The amount of generated data that the motion model learns from, and how it does."""

    drives: int = Field(default=20_000, ge=2)
    sentences: int = Field(default=30_000, ge=100)
    epochs: int = Field(default=10, ge=1)
    batch_size: int = Field(default=512, ge=2)
    learning_rate: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
