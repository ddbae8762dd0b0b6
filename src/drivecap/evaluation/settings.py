from pydantic import Field

from drivecap.captions.settings import Variant
from drivecap.parameters import Settings


class EvaluationSettings(Settings):
    labels: str | None = None
    tolerance_s: float = Field(default=2.0, gt=0)
    references: str | None = None
    common_queries: Variant = "checked"
    bootstrap_samples: int = Field(default=1000, ge=10)
    report_clips: int = Field(default=40, ge=0)
    report_events: int = Field(default=24, ge=0)
