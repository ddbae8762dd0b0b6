"""Which models to use. Importing this does not import torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field

from drivecap.config.settings import Settings
from drivecap.errors import InputError
from drivecap.files import digest

Precision = Literal["auto", "bf16", "fp32"]
Entry = TypeVar("Entry")


class EncoderSettings(Settings):
    model: str = "timm/ViT-B-16-SigLIP"
    precision: Precision = "auto"

    def key(self) -> str:
        return _model_key(self.model)


class SearchEncoderSettings(EncoderSettings):
    loader: Literal["open_clip", "transformers"] = "open_clip"


class EndpointSettings(Settings):
    url: str | None = Field(default=None, pattern=r"^https?://[^@/\s]+(/\S*)?$")
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout_s: float = Field(default=120.0, gt=0)
    retries: int = Field(default=5, ge=0)


class VlmSettings(Settings):
    model: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    precision: Precision = "auto"
    batch_size: int = Field(default=16, ge=1)
    endpoint: EndpointSettings = EndpointSettings()

    def key(self) -> str:
        return digest(_model_key(self.model), self.endpoint.url)


class ModelSettings(Settings):
    """The models that can be chosen by name."""

    encoders: dict[str, SearchEncoderSettings] = Field(default_factory=dict)
    vlms: dict[str, VlmSettings] = Field(default_factory=dict)

    def encoder(self, name: str) -> SearchEncoderSettings:
        return _named(self.encoders, name, "encoder")

    def vlm(self, name: str) -> VlmSettings:
        return _named(self.vlms, name, "VLM")


def _named(entries: Mapping[str, Entry], name: str, noun: str) -> Entry:
    if name not in entries:
        raise InputError(f"There is no {noun} named '{name}'; there are {', '.join(entries)}.")
    return entries[name]


def _model_key(model: str) -> str:
    """Tells one model's stored results from another's. Precision changes them too little to count."""
    folder = Path(model).expanduser()
    files = sorted(folder.glob("*.safetensors")) if folder.is_dir() else []
    return digest(model, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files])
