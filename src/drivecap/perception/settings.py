"""The parameters under `perception`, which conf/base/parameters_perception.yml describes."""

from typing import Literal

from pydantic import Field

from drivecap.config import Settings
from drivecap.models.settings import DetectorSettings, SearchEncoderSettings


class PerceptionSettings(Settings):
    """The settings by which footage is turned into tracks."""

    enabled: bool = True
    detector: DetectorSettings = DetectorSettings()
    encoder: SearchEncoderSettings = SearchEncoderSettings(
        model="google/siglip2-base-patch16-224", loader="transformers"
    )
    int8: bool = True
    detections_per_s: float = Field(default=3.4, ge=1, le=10)
    sure_score: float = Field(default=0.8, gt=0.2, lt=1)
    mount: Literal["auto", "vehicle", "fixed"] = "auto"
    field_of_view_deg: float = Field(default=80.0, ge=20, le=150)

    def key(self) -> tuple[object, ...]:
        """Return all that an observation of the footage depends on."""
        others = self.model_dump(exclude={"enabled", "detector", "encoder"})
        return self.detector.key(), self.encoder.key(), others
