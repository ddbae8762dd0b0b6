"""Batches that depend on the seed and the step alone, so that a run resumes exactly."""

from typing import Any

import numpy as np
from torch.utils.data import Dataset

from drivecap.models.training.settings import LoopSettings


class Steps(Dataset):
    """A dataset whose item i is this process's part of the batch of step i.

    `size` counts the joint batch of all processes, and `share` is this process's slice of it.
    """

    def __init__(
        self, weights: np.ndarray, settings: LoopSettings, process: int = 0, processes: int = 1
    ) -> None:
        self._weights = weights / weights.sum()
        self._seed = settings.seed
        self._epochs = settings.epochs
        self.size = min(settings.batch_size, len(weights) // processes) * processes
        self.per_epoch = len(weights) // self.size
        self.share = slice(process * self.size // processes, (process + 1) * self.size // processes)

    def __len__(self) -> int:
        return self.per_epoch * self._epochs

    def __getitem__(self, step: int) -> Any:
        return self.rows(step)[self.share]

    def rows(self, step: int) -> np.ndarray:
        """Return the numbers of the examples in a step's joint batch.

        In an epoch, a row comes as often as its weight says, give or take one. With equal weights it comes
        once.
        """
        epoch, number = divmod(step, self.per_epoch)
        rng = np.random.default_rng([self._seed, 0, epoch])
        shuffled = rng.permutation(len(self._weights))
        marks = (np.arange(len(shuffled)) + rng.uniform(0.01, 0.99)) / len(shuffled)
        order = rng.permutation(shuffled[np.searchsorted(np.cumsum(self._weights[shuffled]), marks)])
        return order[number * self.size : (number + 1) * self.size]
