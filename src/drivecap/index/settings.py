"""The parameters of indexing, of questions and of the app."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from drivecap.captions.settings import Variant
from drivecap.config.settings import Settings
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import ModelSettings

KEPT_SETTINGS = ("detection", "clips.camera", "index.regions")


class IndexSettings(Settings):
    """Which encoder indexes footage, and how."""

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
    # Those of KEPT_SETTINGS that the command itself states. In the others, a recording stays as it was made.
    stated: frozenset[str] = frozenset()


class AskSettings(Settings):
    """Which VLM answers questions, and from how many frames."""

    vlm: str = "smolvlm2"
    frames: int = Field(default=6, ge=1, le=64)
    max_tokens: int = Field(default=160, ge=1)


class AppSettings(Settings):
    """The limits of the web app."""

    max_upload_mb: int = Field(default=2048, ge=1)
