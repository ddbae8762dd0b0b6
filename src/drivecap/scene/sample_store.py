"""Records that spill to a temporary file, and are read back by any range of their key."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np

from drivecap.errors import InputError

_MOST_SAMPLES_IN_MEMORY = 500_000
_SAMPLES_PER_BLOCK = 1024


@dataclass(frozen=True)
class _Run:
    """A part of the file whose samples are in order of their key."""

    first: int  # how many samples come before it in the file
    count: int
    block_keys: np.ndarray  # the key of each block's first sample
    last_key: float


class SampleStore:
    """Samples that stay in memory while they are few, and move to a temporary file when they are many.

    The file has no name, so it vanishes with the store or the process. Several threads may read at once.
    """

    def __init__(self, dtype: np.dtype, key: Callable[[np.ndarray], np.ndarray]) -> None:
        self._dtype = dtype
        self._key = key
        self._pending: list[np.ndarray] = []
        self._pending_count = 0
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None

    def add(self, samples: np.ndarray) -> None:
        """Keep an array of records, which may be in any order."""
        for start in range(0, len(samples), _MOST_SAMPLES_IN_MEMORY):
            self._pending.append(samples[start : start + _MOST_SAMPLES_IN_MEMORY])
            self._pending_count += len(self._pending[-1])
            if self._pending_count >= _MOST_SAMPLES_IN_MEMORY:
                self.flush()

    def flush(self) -> None:
        """Move the samples that are in memory to the file."""
        if not self._pending:
            return
        samples = np.concatenate(self._pending)
        self._pending = []
        self._pending_count = 0
        samples = samples[np.argsort(self._key(samples), kind="stable")]
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="drivecap-tracks-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.write(samples.data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"its tracks cannot be kept in the temporary folder ({error.strerror}); "
                "set TMPDIR to a folder with more room"
            ) from error
        first = self._runs[-1].first + self._runs[-1].count if self._runs else 0
        keys = self._key(samples)
        self._runs.append(_Run(first, len(samples), keys[::_SAMPLES_PER_BLOCK].copy(), float(keys[-1])))

    def between(self, low: float, high: float) -> Iterator[np.ndarray]:
        """Yield the samples whose key is from `low` to `high`, in batches of bounded size."""
        for samples in chain(self._blocks(low, high), self._pending):
            keys = self._key(samples)
            yield samples[(keys >= low) & (keys <= high)]

    def _blocks(self, low: float, high: float) -> Iterator[np.ndarray]:
        size = self._dtype.itemsize
        for run in self._runs:
            if self._file and max(low, run.block_keys[0]) <= min(high, run.last_key):
                first = max(int(np.searchsorted(run.block_keys, low)) - 1, 0) * _SAMPLES_PER_BLOCK
                stop = min(
                    int(np.searchsorted(run.block_keys, high, "right")) * _SAMPLES_PER_BLOCK, run.count
                )
                # A map does not read from the file's position, which threads and forked workers share.
                offset = (run.first + first) * size
                yield np.array(np.memmap(self._file, self._dtype, "r", offset, (stop - first,)))
