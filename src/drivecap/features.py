"""An encoder's outputs, computed once and kept in the library. The model is loaded only if one is missing."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from drivecap.files import atomic, digest, file_digest
from drivecap.library.folder import FEATURES, Library
from drivecap.library.pace import paced
from drivecap.models.device import best_device, uses_bf16
from drivecap.models.encoder import Encoder, FrameFeatures
from drivecap.models.pixels import read_pixels
from drivecap.models.settings import EncoderSettings

Item = TypeVar("Item")


class Picture(NamedTuple):
    log_id: str
    path: str  # inside the library
    mirrored: bool = False


class FrozenEncoder:
    def __init__(
        self,
        settings: EncoderSettings,
        library: Library,
        load: Callable[[], Any] | None = None,
        grid_only: bool = False,
    ) -> None:
        """`load` makes the encoder, if it is not an open_clip one."""
        self.settings, self.library, self._load, self._grid_only = settings, library, load, grid_only
        self._key = digest(settings.key(), "grid") if grid_only else settings.key()
        self._picture_files: dict[Picture, Path] = {}
        self._texts: dict[str, torch.Tensor] = {}

    @cached_property
    def encoder(self) -> Encoder:
        if self._load:
            return self._load()
        return Encoder(self.settings.model, self._grid_only).to(best_device()).eval()

    def without_model(self) -> "FrozenEncoder":
        """For reading what is stored, in a loader's worker."""
        return FrozenEncoder(self.settings, self.library, grid_only=self._grid_only)

    def prepare(self, pictures: Iterable[Picture] = (), texts: Iterable[str] = ()) -> None:
        """Compute whatever is not stored yet."""
        self._fill({self._picture_file(p): p for p in pictures}, self._encode_pictures, "picture", 0.25)
        self._fill({self._text_file(text): text for text in texts}, self._encode_texts, "text", 0.06)

    def pictures(self, pictures: Sequence[Picture]) -> FrameFeatures:
        self.prepare(pictures=pictures)
        stored = [load_file(self._picture_file(picture)) for picture in pictures]
        return FrameFeatures(
            *(torch.stack([each[name] for each in stored]) for name in FrameFeatures._fields)
        )

    def texts(self, texts: Sequence[str]) -> torch.Tensor:
        unseen = [text for text in texts if text not in self._texts]
        self.prepare(texts=unseen)
        self._texts |= {text: load_file(self._text_file(text))["embedding"].clone() for text in unseen}
        return torch.stack([self._texts[text] for text in texts])

    def _picture_file(self, picture: Picture) -> Path:
        if picture not in self._picture_files:
            name = digest(self._key, file_digest(self.library.root / picture.path), picture.mirrored)
            self._picture_files[picture] = (
                self.library.log_folder(FEATURES, picture.log_id) / f"{name}.safetensors"
            )
        return self._picture_files[picture]

    def _text_file(self, text: str) -> Path:
        name = digest(self._key, text)
        return self.library.root / "04_feature" / "texts" / name[:2] / f"{name}.safetensors"

    def _encode_pictures(self, pictures: Sequence[Picture]) -> list[dict[str, torch.Tensor]]:
        pixels = [read_pixels(self.library.root / p.path, self.encoder.image_size) for p in pictures]
        pixels = [each.flip(-1) if p.mirrored else each for each, p in zip(pixels, pictures, strict=True)]
        features = self.encoder.encode_frames(torch.stack(pixels).to(best_device()))
        return [
            {"embedding": embedding, "grid": grid.half()} for embedding, grid in zip(*features, strict=True)
        ]

    def _encode_texts(self, texts: Sequence[str]) -> list[dict[str, torch.Tensor]]:
        return [{"embedding": embedding} for embedding in self.encoder.encode_texts(texts)]

    def _fill(
        self,
        wanted: dict[Path, Item],
        encode: Callable[[Sequence[Item]], list[dict[str, torch.Tensor]]],
        unit: str,
        typical_cpu_s: float,
    ) -> None:
        missing = [path for path in wanted if not path.exists()]
        if not missing:
            return
        device = best_device().type
        batch_size, typical_s = (8, typical_cpu_s) if device == "cpu" else (64, typical_cpu_s / 20)
        work = f"Embedding {len(missing):,} {unit}s with {self.settings.model}"
        with (
            paced(self.library, work, len(missing), (self._key, unit, device), typical_s),
            tqdm(total=len(missing), desc=f"Embedding {unit}s", unit=unit, delay=2) as progress,
            torch.no_grad(),
            torch.autocast(device, torch.bfloat16, enabled=uses_bf16(self.settings.precision)),
        ):
            for start in range(0, len(missing), batch_size):
                paths = missing[start : start + batch_size]
                for path, tensors in zip(paths, encode([wanted[path] for path in paths]), strict=True):
                    with atomic(path) as scratch:
                        save_file(
                            {name: value.cpu().contiguous() for name, value in tensors.items()}, scratch
                        )
                progress.update(len(paths))
