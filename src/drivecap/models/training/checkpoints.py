"""Checkpoints, as safetensors files.

A checkpoint holds the trained weights and, while a run is unfinished, the optimizer's state.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from drivecap.errors import InputError
from drivecap.files import atomic


def trained_parameters(model: nn.Module) -> dict[str, nn.Parameter]:
    """Return the parameters that are not frozen, by name."""
    return {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}


@dataclass
class TrainingProgress:
    """The step that a training run has reached, and its figures so far."""

    step: int
    epoch_losses: list[float]  # of the epoch under way
    history: list[dict[str, float]]  # one entry for each finished epoch


@dataclass(frozen=True)
class Checkpoint:
    """Trained tensors, the recipe of their model, and the run's progress."""

    recipe: Mapping[str, str]  # JSON texts that say how to build the model
    progress: TrainingProgress
    tensors: dict[str, torch.Tensor]

    @torch.no_grad()
    def restore(self, model: nn.Module, optimizer: torch.optim.Optimizer | None = None) -> None:
        """Copy the stored weights into `model`, and the stored state into `optimizer` if one is given."""
        for name, parameter in trained_parameters(model).items():
            parameter.copy_(self.tensors[f"model/{name}"])
        if optimizer:
            state: dict[int, dict[str, torch.Tensor]] = {}
            for key, tensor in self.tensors.items():
                if key.startswith("optimizer/"):
                    _, index, name = key.split("/")
                    state.setdefault(int(index), {})[name] = tensor
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def write_checkpoint(
    path: Path,
    model: nn.Module,
    recipe: Mapping[str, str],
    progress: TrainingProgress,
    optimizer: torch.optim.Optimizer | None = None,
) -> None:
    """Write the trained weights atomically, with the optimizer's state if one is given."""
    tensors = {f"model/{name}": parameter.data for name, parameter in trained_parameters(model).items()}
    for index, state in optimizer.state_dict()["state"].items() if optimizer else ():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    metadata = {**recipe, "progress": json.dumps(vars(progress))}
    with atomic(path) as scratch:
        save_file({key: tensor.cpu().contiguous() for key, tensor in tensors.items()}, scratch, metadata)


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint, or raise an error that says to delete it."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            return Checkpoint(
                metadata,
                TrainingProgress(**json.loads(metadata["progress"])),
                {key: file.get_tensor(key) for key in file.keys()},  # noqa: SIM118 - not a dict
            )
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a readable checkpoint; delete it to train again.") from error
