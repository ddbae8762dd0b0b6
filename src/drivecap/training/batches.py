"""Dealing examples into steps. All of it follows from the seed and the step, so a run can resume exactly."""

from typing import Any

import numpy as np
from torch.utils.data import Dataset

from drivecap.training.settings import LoopSettings


class Steps(Dataset):
    """Item i is the batch of step i. `size` counts the joint batch, of which `share` is this process's."""

    def __init__(
        self, weights: np.ndarray, settings: LoopSettings, process: int = 0, processes: int = 1
    ) -> None:
        self._weights, self._seed, self._epochs = weights / weights.sum(), settings.seed, settings.epochs
        self.size = min(settings.batch_size, len(weights) // processes) * processes
        self.per_epoch = len(weights) // self.size
        self.share = slice(process * self.size // processes, (process + 1) * self.size // processes)

    def __len__(self) -> int:
        return self.per_epoch * self._epochs

    def __getitem__(self, step: int) -> Any:
        return self.rows(step)[self.share]

    def rows(self, step: int) -> np.ndarray:
        """In an epoch, a row comes as often as its weight says, give or take one; once if all are alike."""
        epoch, number = divmod(step, self.per_epoch)
        rng = np.random.default_rng([self._seed, 0, epoch])
        shuffled = rng.permutation(len(self._weights))
        marks = (np.arange(len(shuffled)) + rng.uniform(0.01, 0.99)) / len(shuffled)
        order = rng.permutation(shuffled[np.searchsorted(np.cumsum(self._weights[shuffled]), marks)])
        return order[number * self.size : (number + 1) * self.size]
