"""The parameters of scoring and of the report."""

from pydantic import Field

from drivecap.captions.settings import Variant
from drivecap.config import Settings


class StudySettings(Settings):
    """The two backbones that `drivecap reproduce` compares."""

    clip: str = "timm/vit_large_patch14_clip_336.openai"
    pe_core: str = "timm/PE-Core-L-14-336"


class EvaluationSettings(Settings):
    """The truth that results are scored against, and the size of the report."""

    study: StudySettings = StudySettings()
    labels: str | None = None
    tolerance_s: float = Field(default=2.0, gt=0)
    references: str | None = None
    common_queries: Variant = "checked"
    bootstrap_samples: int = Field(default=1000, ge=10)
    report_clips: int = Field(default=40, ge=0)
    report_events: int = Field(default=24, ge=0)
