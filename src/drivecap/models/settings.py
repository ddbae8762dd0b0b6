"""Which models to use. Importing this does not import torch."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from drivecap.files import digest
from drivecap.parameters import Settings

Precision = Literal["auto", "bf16", "fp32"]


class EncoderSettings(Settings):
    model: str = "timm/ViT-B-16-SigLIP"
    precision: Precision = "auto"

    def key(self) -> str:
        return _model_key(self.model)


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


def _model_key(model: str) -> str:
    """Tells one model's stored results from another's. Precision changes them too little to count."""
    folder = Path(model).expanduser()
    files = sorted(folder.glob("*.safetensors")) if folder.is_dir() else []
    return digest(model, [(file.stat().st_size, file.stat().st_mtime_ns) for file in files])
