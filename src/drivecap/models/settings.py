"""The settings that choose models. Importing them does not import torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.files import digest

Precision = Literal["auto", "bf16", "fp16", "fp32"]
Entry = TypeVar("Entry")

ROAD_DETECTOR = "person-vehicle-bike-detection"
DETR = "facebook/detr-resnet-50"
AUTO = "auto"  # the first of those two that can be had


class EncoderSettings(Settings):
    """An image-text encoder, as a folder or a repository on the hub."""

    model: str = "timm/ViT-B-16-SigLIP"
    precision: Precision = "auto"

    def key(self) -> str:
        """Return the key under which this encoder's results are stored."""
        return model_key(self.model)


class SearchEncoderSettings(EncoderSettings):
    """An encoder for search, and the library that loads it."""

    loader: Literal["open_clip", "transformers"] = "open_clip"


class DetectorSettings(Settings):
    """An object detector: Intel's, or one of transformers as a folder or a repository on the hub."""

    model: str = AUTO
    pixels: int = Field(default=300_000, ge=4096, le=4_000_000)

    def key(self) -> str:
        """Return the key under which this detector's results are stored."""
        return digest(model_key(self.model), self.pixels)


class EndpointSettings(Settings):
    """The connection to an OpenAI-compatible server. Without a `url`, the VLM runs locally."""

    url: str | None = Field(default=None, pattern=r"^https?://[^@/\s]+(/\S*)?$")
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout_s: float = Field(default=120.0, gt=0)
    retries: int = Field(default=5, ge=0)


class VlmSettings(Settings):
    """A vision-language model, and where it runs."""

    model: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    precision: Precision = "auto"
    int8: bool = False
    batch_size: int = Field(default=16, ge=1)
    endpoint: EndpointSettings = EndpointSettings()

    def key(self) -> str:
        """Return the key under which this VLM's answers are stored."""
        return digest(model_key(self.model), self.endpoint.url)


class ModelSettings(Settings):
    """The models that can be chosen by name."""

    encoders: dict[str, SearchEncoderSettings] = Field(default_factory=dict)
    vlms: dict[str, VlmSettings] = Field(default_factory=dict)

    def encoder(self, name: str) -> SearchEncoderSettings:
        """Return the settings of the named encoder, or raise an error that lists the names."""
        return _named(self.encoders, name, "encoder")

    def vlm(self, name: str) -> VlmSettings:
        """Return the settings of the named VLM, or raise an error that lists the names."""
        return _named(self.vlms, name, "VLM")


def _named(entries: Mapping[str, Entry], name: str, noun: str) -> Entry:
    if name not in entries:
        raise InputError(f"There is no {noun} named '{name}'; there are {', '.join(entries)}.")
    return entries[name]


def model_key(model: str) -> str:
    """Return a key that tells one model's results from another's. Precision matters too little to count."""
    folder = Path(model).expanduser()
    files = sorted(folder.glob("*.safetensors")) if folder.is_dir() else []
    return digest(model, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files])
