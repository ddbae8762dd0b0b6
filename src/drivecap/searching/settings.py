"""The parameters of indexing, of questions and of the app."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field, field_validator

from drivecap.captions.settings import Variant
from drivecap.config import Settings
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import ModelSettings, VlmSettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.searching.index.cameras import scene_camera
from drivecap.sources.conventions import EVERY_CAMERA

KEPT_SETTINGS = ("perception", "detection", "clips.camera", "index.regions", "index.cameras")


class IndexSettings(Settings):
    """These settings say which encoder indexes footage, from which cameras, and how."""

    encoder: str = "siglip2"
    regions: Literal["videos", "all", "none"] = "videos"
    int8: bool = True
    checkpoint: Literal["auto"] | Variant | None = "auto"
    cameras: Literal["all"] | list[str] | None = (
        None  # None stands for a log's `clips.camera` and all of a video's
    )

    @field_validator("cameras", mode="before")
    @classmethod
    def _as_names(cls, typed: Any) -> Any:
        if typed is None or typed == "all":
            return typed
        names = [typed] if isinstance(typed, str) else typed
        if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
            raise ValueError("give all, or a list of cameras' names such as [front, rear]")
        return "all" if "all" in names else list(dict.fromkeys(map(scene_camera, names)))

    @property
    def cameras_to_copy(self) -> list[str]:
        """Return the cameras whose pictures must be copied from a bucket, beside `clips.camera`."""
        return [EVERY_CAMERA] if isinstance(self.cameras, str) else self.cameras or []


@dataclass(frozen=True)
class IndexPlan:
    """All the settings that indexing follows."""

    index: IndexSettings
    models: ModelSettings
    detection: DetectionSettings
    camera: str
    # Those of KEPT_SETTINGS that the command itself states. In the others, a recording stays as it was made.
    stated: frozenset[str] = frozenset()
    perception: PerceptionSettings = field(default_factory=PerceptionSettings)


class SearchSettings(Settings):
    """Which model on a server, if any, reads the queries that the grammar cannot."""

    reader: str | None = None


class AskSettings(Settings):
    """Which VLM answers questions about looks, and from how many frames."""

    vlm: str = "smolvlm2"
    frames: int | None = Field(default=None, ge=1, le=64)
    max_tokens: int = Field(default=160, ge=1)

    def for_model(self, vlm: VlmSettings) -> "AskSettings":
        """Return these settings with the frames for that VLM. Many servers take no more than four at once."""
        is_limited = self.frames is None and vlm.endpoint.url
        return self.model_copy(update={"frames": 4}) if is_limited else self

    @property
    def frame_count(self) -> int:
        """This is how many frames the VLM is shown."""
        return self.frames or 6


class AppSettings(Settings):
    """The limits of the web app."""

    max_upload_mb: int = Field(default=2048, ge=1)
