"""The parameters of indexing, and all the settings that it follows."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import field_validator

from drivecap.captions.clips.settings import ClipSettings
from drivecap.captions.settings import Variant
from drivecap.config import Settings
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import ModelSettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.searching.index.cameras import scene_camera
from drivecap.sources.conventions import EVERY_CAMERA

KEPT_SETTINGS = ("perception", "detection", "clips.camera", "index.regions", "index.cameras")


class IndexSettings(Settings):
    """The encoder that indexes footage, the cameras that it sees, and how."""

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
        """The cameras whose pictures must be copied from a bucket, beside `clips.camera`."""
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
    clips: ClipSettings = field(default_factory=ClipSettings)
