"""The parameters of placing pictures on aerial tiles."""

from typing import Literal

from pydantic import Field, PositiveInt

from drivecap.config import Settings
from drivecap.models.training.settings import LoopSettings

UniversityView = Literal["street", "drone", "satellite"]


class TimmSettings(Settings):
    """A user's own timm checkpoint, which takes the place of the named encoder."""

    weights: str | None = None
    architecture: str = "convnext_base"
    aerial_size_px: tuple[PositiveInt, PositiveInt] = (384, 384)
    ground_size_px: tuple[PositiveInt, PositiveInt] = (384, 768)


class RerankerSettings(LoopSettings):
    """The parameters of the reranker's training."""

    epochs: int = Field(default=30, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    margin: float = Field(default=1.0, gt=0)


class GeolocalizationSettings(Settings):
    """The gallery, the models that embed and describe pictures, and how they are evaluated."""

    gallery: str | None = None
    encoder: str = "siglip2"
    timm: TimmSettings = TimmSettings()
    vlm: str = "smolvlm2"
    questions: str | None = None
    sentence_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    candidates: int = Field(default=10, ge=2, le=100)
    vigor_area: Literal["same", "cross"] = "same"
    university_views: tuple[UniversityView, UniversityView] = ("street", "satellite")
    folds: int = Field(default=5, ge=2)
    stability_pictures: int = Field(default=6, ge=0)
    reranker: RerankerSettings = RerankerSettings()
