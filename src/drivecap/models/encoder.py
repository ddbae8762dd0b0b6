"""An open_clip model with transformer towers, in the form that training needs."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import open_clip
import torch
from huggingface_hub import hf_hub_download
from torch import nn
from torch.nn import functional

from drivecap.errors import InputError
from drivecap.files import read_json
from drivecap.models.hub import cached_or_downloaded

GRID = (7, 14)  # rows and columns; sideways motion is what tells maneuvers apart
_CONFIG = "open_clip_config.json"
_WEIGHTS = "open_clip_model.safetensors"
_HF_TOKENIZER = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_EMBEDDINGS = ("embedding", "patch_embed", "pos_embed", "cls_token", "conv1", "ln_pre", "norm_pre")


class FrameFeatures(NamedTuple):
    """The features of each frame, as a whole and cell by cell."""

    embedding: torch.Tensor  # (..., D) in the space shared with text, unit length
    grid: torch.Tensor  # (..., rows, columns, C) what is where, from two thirds up the image tower


class Tokenizer:
    """An open_clip model's tokenizer, which loads without the model's weights."""

    def __init__(self, model: str) -> None:
        self._tokenize = open_clip.get_tokenizer(f"local-dir:{_folder(model, with_weights=False)}")
        self.limit: int = self._tokenize.context_length

    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        """Return the texts' token ids, padded or cut to the encoder's limit."""
        return self._tokenize(list(texts))

    def count(self, text: str) -> int:
        """Count the tokens that `text` needs, special ones included. The encoder drops those past `limit`."""
        return len(self._tokenize.encode(text, add_special_tokens=True))


class Encoder(nn.Module):
    """A trainable encoder that embeds frames and texts in one space."""

    def __init__(self, model: str, grid_only: bool = False) -> None:
        """Load `model`, which is a folder or a repository on the hub.

        `grid_only` skips the blocks above the grid. A frame's embedding then cannot be compared with a
        text's.
        """
        super().__init__()
        self.tokenize = Tokenizer(model)
        self._grid_only = grid_only
        folder = _folder(model, with_weights=True)
        # open_clip would ask the hub about such a tower at every load, and it cannot be trained anyway.
        if "hf_model_name" in read_json(folder / _CONFIG)["model_cfg"]["text_cfg"]:
            raise _unsupported_towers(model)
        self.clip: Any = open_clip.create_model(f"local-dir:{folder}", require_pretrained=True)
        preprocessing = open_clip.get_model_preprocess_cfg(self.clip)
        size = preprocessing["size"]
        self.image_size: tuple[int, int] = (size, size) if isinstance(size, int) else tuple(size)
        self.mean, self.std = (
            nn.Buffer(torch.tensor(preprocessing[key]).view(3, 1, 1) * 255, persistent=False)
            for key in ("mean", "std")
        )
        try:
            self._grid_block = math.ceil(len(self._towers()[0]) * 2 / 3) - 1
        except AttributeError as error:
            raise _unsupported_towers(model) from error

    def encode_frames(self, pixels: torch.Tensor) -> FrameFeatures:
        """Return the features of `pixels`, which are (..., 3, height, width) bytes at `image_size`."""
        images = (pixels.flatten(end_dim=-4) - self.mean) / self.std
        output = self.clip.forward_intermediates(
            image=images,
            image_indices=[self._grid_block],
            stop_early=self._grid_only,
            intermediates_only=self._grid_only,
        )
        grid = functional.adaptive_avg_pool2d(output["image_intermediates"][0].float(), GRID).movedim(1, -1)
        grid = functional.layer_norm(grid, grid.shape[-1:])
        embedding = grid.mean(dim=(1, 2)) if self._grid_only else output["image_features"].float()
        embedding = functional.normalize(embedding, dim=-1)
        return FrameFeatures(*(part.unflatten(0, pixels.shape[:-3]) for part in (embedding, grid)))

    def encode_texts(self, texts: Sequence[str]) -> torch.Tensor:
        """Return a row of unit length for each text."""
        tokens = self.tokenize(texts).to(self.mean.device)
        return functional.normalize(self.clip.encode_text(tokens).float(), dim=-1)

    def freeze(self, image_blocks: int, text_blocks: int) -> None:
        """Stop training the embeddings and the first blocks of each tower."""
        for name, parameter in self.clip.named_parameters():
            if name.startswith("logit_") or any(part in name for part in _EMBEDDINGS):
                parameter.requires_grad_(False)
        for blocks, count in zip(self._towers(), (image_blocks, text_blocks), strict=True):
            if count > len(blocks):
                raise InputError(f"Cannot freeze {count} blocks of a tower that has {len(blocks)}.")
            blocks[:count].requires_grad_(False)

    def _towers(self) -> tuple[Any, Any]:
        visual = self.clip.visual
        text = getattr(self.clip, "text", self.clip)
        image_blocks = visual.trunk.blocks if hasattr(visual, "trunk") else visual.transformer.resblocks
        return image_blocks, text.transformer.resblocks


def _unsupported_towers(model: str) -> InputError:
    return InputError(f"'{model}' does not have the two transformer towers that drivecap trains.")


def _folder(model: str, with_weights: bool) -> Path:
    """Return a folder with the model's files, downloading them if needed. Weights must be safetensors."""
    if Path(model).expanduser().is_dir():
        folder = Path(model).expanduser()
        if missing := [name for name in (_CONFIG, _WEIGHTS) if not (folder / name).is_file()]:
            raise InputError(f"The encoder folder {folder} has no {missing[0]}.")
        return folder

    def fetch(local_files_only: bool) -> Path:
        config = Path(hf_hub_download(model, _CONFIG, local_files_only=local_files_only))
        has_own_tokenizer = "hf_tokenizer_name" in read_json(config)["model_cfg"]["text_cfg"]
        for name in (*(_HF_TOKENIZER if has_own_tokenizer else ()), *((_WEIGHTS,) if with_weights else ())):
            hf_hub_download(model, name, local_files_only=local_files_only)
        return config.parent

    return cached_or_downloaded(model, fetch)
