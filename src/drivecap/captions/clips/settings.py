"""The parameters of clips and of their split."""

from pydantic import Field

from drivecap.config import Settings
from drivecap.scene.scene import FRONT


class ClipSettings(Settings):
    """How recordings are cut into clips."""

    camera: str = FRONT
    window_s: float = Field(default=10.0, ge=0.5)
    stride_s: float = Field(default=1.0, ge=0.1)
    frames: int = Field(default=4, ge=2, le=32)
    frame_side_px: int = Field(default=768, ge=64, le=4096)
    max_clips_per_log: int | None = Field(default=None, ge=1)


class SplitSettings(Settings):
    """How recordings are dealt to training and validation."""

    val_share: float = Field(default=0.2, gt=0, lt=1)
    seed: int = 0
