"""The parameters of the models that explain a plan."""

from typing import ClassVar, Literal, get_args

from pydantic import Field

from drivecap.models.settings import Precision
from drivecap.models.training.settings import LoopSettings

Variant = Literal[
    "image_only", "plan_only", "concatenated", "overlaid", "cross_attention", "swapped", "recent_frames"
]


class ExplanationSettings(LoopSettings):
    """The variants of the explanation model, their pretrained parts, and their training."""

    variants: tuple[Variant, ...] = Field(default=get_args(Variant), min_length=1)
    answer_with: Variant | None = None
    texts: str | None = None
    horizon_s: float = Field(default=3.0, ge=1, le=10)
    stride_s: float = Field(default=1.5, ge=0.1)
    history_s: float = Field(default=1.5, gt=0)
    speed_chart: bool = True
    blip2: str | None = None
    image_encoder: str = "timm/ViT-B-16-SigLIP"
    language_model: str = "google/flan-t5-small"
    precision: Precision = "auto"
    epochs: int = Field(default=20, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    language_batch_size: int = Field(default=12, ge=1)
    word_loss_weight: float = Field(default=1.0, ge=0)

    NOT_IN_WEIGHTS: ClassVar[set[str]] = {"variants", "answer_with", "texts", "stride_s"}
