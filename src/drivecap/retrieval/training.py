"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader
from tqdm import tqdm

from drivecap.errors import InputError
from drivecap.models.device import best_device, uses_bf16
from drivecap.models.frozen import FrozenEncoder
from drivecap.pace import paced
from drivecap.retrieval.batches import Batch, Batches
from drivecap.retrieval.checkpoints import Progress, read_checkpoint, write_checkpoint
from drivecap.retrieval.embedding import Embedder, FineTuned
from drivecap.retrieval.loss import contrastive_loss, gathered
from drivecap.retrieval.model import VideoTextModel, pictures_of
from drivecap.retrieval.settings import TrainingSettings

_log = logging.getLogger(__name__)

# Seconds a clip, for the first estimate of a run's time.
_TYPICAL_S = {
    ("cached", "cpu"): 0.004,
    ("cached", "cuda"): 0.002,
    ("blocks", "cpu"): 2.0,
    ("blocks", "cuda"): 0.05,
}


class Trainer:
    def __init__(self, examples: pd.DataFrame, frozen: FrozenEncoder, settings: TrainingSettings) -> None:
        self.accelerator = Accelerator(cpu=best_device().type == "cpu")
        self._settings = settings
        processes = self.accelerator.num_processes
        if len(examples) < max(2, processes):
            raise InputError(f"Training needs at least {max(2, processes)} captioned clips.")
        with self.accelerator.main_process_first():
            self.model = VideoTextModel(frozen, settings, next(examples.itertuples()))
            self.batches = Batches(
                examples, self.model.read, settings, self.accelerator.process_index, processes
            )
            if settings.mode == "cached":
                flips = (False, True) if settings.augmentation.flip_probability else (False,)
                pictures = (p for row in examples.itertuples() for f in flips for p in pictures_of(row, f))
                frozen.prepare(pictures, self.batches.every_text())
        self._bf16 = settings.mode == "blocks" and uses_bf16(frozen.settings.precision)
        self._wrapped = self.accelerator.prepare(self.model)
        self.optimizer = _optimizer(self.model, settings)

    def loader(self, first_step: int = 0) -> Iterator[Batch]:
        yield from DataLoader(
            self.batches,
            batch_size=None,
            sampler=range(first_step, len(self.batches)),
            num_workers=self._settings.loader_workers,
            pin_memory=self.accelerator.device.type == "cuda",
        )

    def backward(self, batch: Batch) -> float:
        """Leave the joint batch's gradients in the model, and return its loss."""
        device = self.accelerator.device
        self._wrapped.train()
        self.optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bf16):
            clips, texts = self._wrapped(batch.clips, batch.texts)
        loss = contrastive_loss(
            gathered(clips.float()),
            gathered(texts.float().unflatten(0, (len(clips), -1))),
            batch.real_negatives.to(device),
            batch.related.to(device),
            self._settings.temperature,
        )
        self.accelerator.backward(loss)
        return loss.item()

    def step(self, batch: Batch, step: int) -> float:
        torch.manual_seed(self._settings.seed * 1_000_003 + step)
        loss = self.backward(batch)
        if not math.isfinite(loss):
            raise InputError(f"Training diverged at step {step}; lower the learning rates.")
        self.accelerator.clip_grad_norm_(self.model.parameters(), self._settings.max_gradient_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_share(step, len(self.batches), self._settings.warmup_share)
        self.optimizer.step()
        return loss

    def fit(
        self, path: Path, label: str, after_epoch: Callable[[Embedder, int, float], dict[str, float]]
    ) -> list[dict[str, float]]:
        """Train to the end, resuming if a run was cut short, and write the last epoch's weights to `path`.

        `after_epoch` gets the model, the epoch and its mean loss, and returns more figures for the history.
        """
        unfinished, progress = path.with_name("unfinished.safetensors"), Progress(0, [], [])
        if unfinished.exists():
            checkpoint = read_checkpoint(unfinished)
            checkpoint.restore(self.model, self.optimizer)
            progress = checkpoint.progress
            _log.info("%s: resuming at step %d of %d.", label, progress.step, len(self.batches))
        is_main, saved_s = self.accelerator.is_main_process, time.monotonic()
        steps, frozen = len(self.batches) - progress.step, self.model.frozen
        kind = (self._settings.mode, self.accelerator.device.type)
        work = f"{label}: {steps:,} steps of {self.batches.size} clips"
        with paced(
            frozen.library, work, steps * self.batches.size, (frozen.settings.key(), kind), _TYPICAL_S[kind]
        ):
            for batch in tqdm(self.loader(progress.step), label, steps, unit="step", disable=not is_main):
                progress.epoch_losses.append(self.step(batch, progress.step))
                progress.step += 1
                if is_main and progress.step % self.batches.per_epoch == 0:
                    epoch, loss = len(progress.history) + 1, float(np.mean(progress.epoch_losses))
                    figures = after_epoch(FineTuned(self.model), epoch, loss)
                    progress.history.append({"epoch": epoch, "loss": loss, **figures})
                    progress.epoch_losses.clear()
                if is_main and time.monotonic() - saved_s >= self._settings.save_every_s:
                    write_checkpoint(unfinished, self.model, self._settings, progress, self.optimizer)
                    saved_s = time.monotonic()
        if is_main:
            write_checkpoint(path, self.model, self._settings, progress)
            unfinished.unlink(missing_ok=True)
        self.accelerator.wait_for_everyone()
        return progress.history


def rate_share(step: int, steps: int, warmup_share: float) -> float:
    """A linear rise, then half a cosine down."""
    warmup = math.ceil(steps * warmup_share)
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def _optimizer(model: VideoTextModel, settings: TrainingSettings) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, parameter in model.trained_parameters().items():
        rate = settings.learning_rate if name.startswith("encoder.") else settings.head_learning_rate
        groups.setdefault((rate, settings.weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), group in groups.items()
        ],
        fused=True,
    )
