"""The blocks of a VLM's vision tower in OpenVINO. They take half of a caption's time."""

import copy
from typing import Any

import numpy as np
import torch
from transformers.modeling_outputs import BaseModelOutput

from drivecap.models.cpu_runtime import CompiledModel, compiled, with_int8_weights

# These families give every picture the same number of patches.
_FAMILIES = ("smolvlm", "idefics3")


def convert_vision_blocks(model: Any, name: str) -> None:
    """Replace the vision blocks of the VLM `name` with 8-bit ones, if its family allows that."""
    if model.config.model_type not in _FAMILIES:
        return
    tower = model.model.vision_model
    example = np.zeros((1, tower.embeddings.num_patches, tower.config.hidden_size), np.float32)

    def convert() -> Any:
        return with_int8_weights(_Unmasked(copy.deepcopy(tower.encoder).float()), example)

    if converted := compiled(name, convert, most_streams=1):
        tower.encoder = _ConvertedBlocks(converted)


class _Unmasked(torch.nn.Module):
    """The blocks, with the plain input and output that exporting needs."""

    def __init__(self, blocks: torch.nn.Module) -> None:
        super().__init__()
        self.blocks = blocks

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        """Return the last block's output."""
        return self.blocks(inputs_embeds=patches).last_hidden_state


class _ConvertedBlocks(torch.nn.Module):
    def __init__(self, converted: CompiledModel) -> None:
        super().__init__()
        self._converted = converted

    def forward(self, inputs_embeds: torch.Tensor, **_: Any) -> BaseModelOutput:
        """Return the last block's output. Frames are not tiled, so they have no padding to mask."""
        hidden = self._converted.first_outputs(inputs_embeds.float().numpy())
        return BaseModelOutput(torch.from_numpy(hidden).to(inputs_embeds))
