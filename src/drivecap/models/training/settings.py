"""The settings that every training run shares."""

from typing import ClassVar

from pydantic import Field

from drivecap.config import Settings


class LoopSettings(Settings):
    """The settings of the training loop. Each kind of model adds its own in a subclass."""

    epochs: int = Field(default=20, ge=1)
    batch_size: int = Field(default=32, ge=2)
    weight_decay: float = Field(default=0.01, ge=0)
    warmup_share: float = Field(default=0.05, ge=0, lt=1)
    max_gradient_norm: float = Field(default=1.0, gt=0)
    seed: int = Field(default=0, ge=0)
    loader_workers: int = Field(default=0, ge=0)
    save_every_s: float = Field(default=60.0, ge=0)

    NOT_IN_WEIGHTS: ClassVar[set[str]] = set()

    def that_matter(self) -> dict[str, object]:
        """Return the settings that change the trained weights."""
        return self.model_dump(exclude={"loader_workers", "save_every_s", *self.NOT_IN_WEIGHTS})
