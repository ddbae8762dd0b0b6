"""An encoder's outputs, computed once and kept in the library. The model is loaded only if one is missing."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

import torch
from safetensors.torch import load_file, save_file

from drivecap.files import digest, file_digest
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.stages import PICTURE_FEATURES, TEXT_FEATURES
from drivecap.models.device import autocast, best_device, dtype_for
from drivecap.models.encoder import Encoder, FrameFeatures
from drivecap.models.pixels import read_pixels, stacked
from drivecap.models.settings import EncoderSettings

Item = TypeVar("Item")


class Picture(NamedTuple):
    """A picture that the library stores, as it is or mirrored."""

    path: str  # inside the library
    mirrored: bool = False


class FrozenEncoder:
    """An encoder that does not train, so that each of its outputs needs to be computed only once."""

    def __init__(
        self,
        settings: EncoderSettings,
        library: Library,
        load: Callable[[], Any] | None = None,
        grid_only: bool = False,
    ) -> None:
        """`load` makes the encoder, if it is not an open_clip one."""
        self.settings = settings
        self.library = library
        self._cache = Cache(library)
        self._load = load
        self._grid_only = grid_only
        self._key = digest(settings.key(), "grid") if grid_only else settings.key()
        self._picture_files: dict[Picture, Path] = {}
        self._texts: dict[str, torch.Tensor] = {}

    @cached_property
    def encoder(self) -> Encoder:
        """The model itself, which is loaded on first use."""
        if self._load:
            return self._load()
        return Encoder(self.settings.model, self._grid_only).to(best_device()).eval()

    def without_model(self) -> "FrozenEncoder":
        """Return a copy that holds no weights, for reading what is stored in a loader's worker."""
        return FrozenEncoder(self.settings, self.library, grid_only=self._grid_only)

    def prepare(self, pictures: Iterable[Picture] = (), texts: Iterable[str] = ()) -> None:
        """Compute whatever is not stored yet."""
        self._fill({self._picture_file(p): p for p in pictures}, self._encode_pictures, "picture", 0.25)
        self._fill({self._text_file(text): text for text in texts}, self._encode_texts, "text", 0.06)

    def pictures(self, pictures: Sequence[Picture]) -> FrameFeatures:
        """Return the pictures' features, stacked."""
        self.prepare(pictures=pictures)
        stored = [load_file(self._picture_file(picture)) for picture in pictures]
        return FrameFeatures(
            *(torch.stack([each[name] for each in stored]) for name in FrameFeatures._fields)
        )

    def texts(self, texts: Sequence[str]) -> torch.Tensor:
        """Return the texts' embeddings, stacked."""
        unseen = [text for text in texts if text not in self._texts]
        self.prepare(texts=unseen)
        self._texts |= {text: load_file(self._text_file(text))["embedding"].clone() for text in unseen}
        return torch.stack([self._texts[text] for text in texts])

    def _picture_file(self, picture: Picture) -> Path:
        if picture not in self._picture_files:
            inputs = self._key, file_digest(self.library.root / picture.path), picture.mirrored
            # A picture lies in LAYER/STAGE/RECORDING. Its features are to go when that recording does.
            recording = "".join(PurePosixPath(picture.path).parent.parts[2:3])
            self._picture_files[picture] = self._cache.file(
                PICTURE_FEATURES, *inputs, suffix=".safetensors", folder=recording
            )
        return self._picture_files[picture]

    def _text_file(self, text: str) -> Path:
        return self._cache.file(TEXT_FEATURES, self._key, text, suffix=".safetensors")

    def _encode_pictures(self, pictures: Sequence[Picture]) -> list[dict[str, torch.Tensor]]:
        size = self.encoder.image_size
        pixels = stacked(lambda p: read_pixels(self.library.root / p.path, size), pictures).to(best_device())
        mirrored = [row for row, picture in enumerate(pictures) if picture.mirrored]
        pixels[mirrored] = pixels[mirrored].flip(-1)
        features = self.encoder.encode_frames(pixels)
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
        # A loader's worker only reads, and must not ask for the device.
        if all(path.exists() for path in wanted):
            return
        device = best_device().type
        with (
            torch.no_grad(),
            autocast(dtype_for(self.settings.precision)),
        ):
            self._cache.fill_files(
                wanted,
                encode,
                lambda tensors, path: save_file(
                    {name: each.cpu().contiguous() for name, each in tensors.items()}, path
                ),
                label="Embedding",
                unit=unit,
                batch_size=8 if device == "cpu" else 64,
                pace=((self._key, unit, device), typical_cpu_s if device == "cpu" else typical_cpu_s / 20),
            )
