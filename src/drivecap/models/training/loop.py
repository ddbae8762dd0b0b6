"""Resumable training with AdamW, warmup and clipping, under Accelerate."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from torch import nn
from torch.utils.data import DataLoader

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.models.device import best_device
from drivecap.models.training.batches import Steps
from drivecap.models.training.checkpoints import (
    TrainingProgress,
    read_checkpoint,
    trained_parameters,
    write_checkpoint,
)
from drivecap.models.training.settings import LoopSettings
from drivecap.progress import paced, progress_bar

_log = logging.getLogger(__name__)

# Gets the epoch and its mean loss, and returns more figures for the history.
AfterEpoch = Callable[[int, float], dict[str, float]]


class Loop(ABC):
    """The training loop. A subclass sets `model` and `batches`, calls `prepare`, and has a `loss`."""

    model: Any
    batches: Steps

    def __init__(self, examples: int, settings: LoopSettings, paces: Path) -> None:
        # The other processes wait while the first embeds every frame, which can take many hours.
        patience = InitProcessGroupKwargs(backend=None, timeout=timedelta(days=7))
        self.accelerator = Accelerator(cpu=best_device().type == "cpu", kwargs_handlers=[patience])
        # cuDNN's other convolutions add in no fixed order, so a resumed run would end with other weights.
        torch.backends.cudnn.deterministic = True
        self._loop = settings
        self._paces = paces
        self.place = (self.accelerator.process_index, self.accelerator.num_processes)
        if examples < (fewest := max(2, self.accelerator.num_processes)):
            raise InputError(f"Training needs at least {fewest} examples.")

    def prepare(
        self, rate_of: Callable[[str], float], recipe: Mapping[str, str], kind: object, typical_s: float
    ) -> None:
        """Wrap the model for Accelerate, and make the optimizer.

        `rate_of` returns the peak learning rate for a parameter's name, and `recipe` goes into the
        checkpoint. For the estimate of the time, an example of this `kind` takes `typical_s` on a CPU.
        """
        self.wrapped = self.accelerator.prepare(self.model)
        # Only a prepared optimizer undoes the scaling of the loss that fp16 needs.
        self.optimizer = self.accelerator.prepare(_optimizer(self.model, rate_of, self._loop.weight_decay))
        self._recipe = recipe
        device = self.accelerator.device.type
        self._pace = ((kind, device), typical_s if device == "cpu" else typical_s / 20)

    @abstractmethod
    def loss(self, batch: Any) -> torch.Tensor:
        """Return the loss of a batch, computed through `self.wrapped`."""

    def loader(self, first_step: int = 0) -> Iterator[Any]:
        """Yield this process's batches, from `first_step` to the end of training."""
        yield from DataLoader(
            self.batches,
            batch_size=None,
            sampler=range(first_step, len(self.batches)),
            num_workers=self._loop.loader_workers,
            pin_memory=self.accelerator.device.type == "cuda",
        )

    def backward(self, batch: Any) -> float:
        """Leave the joint batch's gradients in the model, and return the loss."""
        self.wrapped.train()
        self.optimizer.zero_grad()
        loss = self.loss(batch)
        self.accelerator.backward(loss)
        return loss.item()

    def step(self, batch: Any, step: int) -> float:
        """Update the weights from one batch, and return its loss."""
        torch.manual_seed(self._loop.seed * 1_000_003 + step)
        loss = self.backward(batch)
        if not math.isfinite(loss):
            raise InputError(f"Training diverged at step {step}; lower the learning rates.")
        self.accelerator.clip_grad_norm_(self.model.parameters(), self._loop.max_gradient_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_share(step, len(self.batches), self._loop.warmup_share)
        self.optimizer.step()
        return loss

    def fit(self, path: Path, label: str, after_epoch: AfterEpoch = lambda *_: {}) -> list[dict[str, float]]:
        """Train to the end, write the last epoch's weights to `path`, and return each epoch's figures."""
        unfinished = path.with_name("unfinished.safetensors")
        progress = TrainingProgress(0, [], [])
        if path.exists():  # only what follows the training was cut short
            unfinished.unlink(missing_ok=True)
            return read_checkpoint(path).progress.history
        if unfinished.exists():
            checkpoint = read_checkpoint(unfinished)
            checkpoint.restore(self.model, self.optimizer)
            progress = checkpoint.progress
            _log.info("%s: resuming at step %d of %d.", label, progress.step, len(self.batches))
        is_main = self.accelerator.is_main_process
        saved_s = time.monotonic()
        steps = len(self.batches) - progress.step
        work = f"{label}: {counted(steps, 'step')} of {counted(self.batches.size, 'example')}"
        with paced(self._paces, work, steps * self.batches.size, *self._pace):
            for batch in progress_bar(
                self.loader(progress.step), label, steps, unit="step", is_wanted=is_main
            ):
                progress.epoch_losses.append(self.step(batch, progress.step))
                progress.step += 1
                if is_main and progress.step % self.batches.per_epoch == 0:
                    epoch = len(progress.history) + 1
                    loss = float(np.mean(progress.epoch_losses))
                    progress.history.append({"epoch": epoch, "loss": loss, **after_epoch(epoch, loss)})
                    progress.epoch_losses.clear()
                if is_main and time.monotonic() - saved_s >= self._loop.save_every_s:
                    write_checkpoint(unfinished, self.model, self._recipe, progress, self.optimizer)
                    saved_s = time.monotonic()
        if is_main:
            write_checkpoint(path, self.model, self._recipe, progress)
            unfinished.unlink(missing_ok=True)
        self.accelerator.wait_for_everyone()
        return progress.history


def rate_share(step: int, steps: int, warmup_share: float) -> float:
    """Return a step's share of the peak learning rate. It rises linearly, then falls as half a cosine."""
    warmup = math.ceil(steps * warmup_share)
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def _optimizer(
    model: nn.Module, rate_of: Callable[[str], float], weight_decay: float
) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in trained_parameters(model).items():
        groups.setdefault((rate_of(name), weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), group in groups.items()
        ],
        fused=True,
    )
