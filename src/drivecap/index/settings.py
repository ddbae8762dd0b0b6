from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from drivecap.captions.settings import Variant
from drivecap.config.settings import Settings
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import ModelSettings


class IndexSettings(Settings):
    encoder: str = "siglip2"
    regions: Literal["videos", "all", "none"] = "videos"
    checkpoint: Literal["auto"] | Variant | None = "auto"


@dataclass(frozen=True)
class IndexPlan:
    """All the settings that indexing follows."""

    index: IndexSettings
    models: ModelSettings
    detection: DetectionSettings
    camera: str


class AskSettings(Settings):
    vlm: str = "smolvlm2"
    frames: int = Field(default=6, ge=1, le=64)
    max_tokens: int = Field(default=160, ge=1)


class AppSettings(Settings):
    max_upload_mb: int = Field(default=2048, ge=1)
