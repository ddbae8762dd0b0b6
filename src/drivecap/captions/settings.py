"""The parameters of captioning, which conf/base/parameters_captioning.yml describes."""

from typing import Literal, get_args

from pydantic import Field

from drivecap.config import Settings
from drivecap.models.settings import EncoderSettings, VlmSettings

Variant = Literal["rules", "vlm_only", "default", "enriched", "checked", "concise"]


class CaptionSettings(Settings):
    """The parameters under `captioning`, which choose the variants, the prompt and the models."""

    variants: tuple[Variant, ...] = Field(default=get_args(Variant), min_length=1)
    kinds: tuple[str, ...] | None = None
    template: str = "intermediate"
    max_tokens: int = Field(default=80, ge=8)
    describe_rendered: bool = False
    max_vlm_clips: int | None = Field(default=None, ge=0)
    marked_frames: int = Field(default=3, ge=2, le=32)
    appearance_encoder: EncoderSettings = EncoderSettings()
    vlm: VlmSettings = VlmSettings(int8=True)

    @property
    def checks(self) -> bool:
        """Whether any chosen variant is checked against the facts and repaired."""
        return "checked" in self.variants or "concise" in self.variants
