"""This module keeps samples of tracks so that those of any stretch of time can be read back quickly."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from drivecap.errors import InputError

SAMPLE = np.dtype([("time_s", "f8"), ("center_m", "f8", 3), ("heading_rad", "f8"), ("track", "i4")])

_MOST_SAMPLES_IN_MEMORY = 500_000
_SAMPLES_PER_BLOCK = 1024


@dataclass(frozen=True)
class _Run:
    """Describes a part of the file whose samples are in order of time."""

    first: int  # how many samples come before it in the file
    count: int
    block_start_s: np.ndarray  # the time of each block's first sample
    end_s: float


class SampleStore:
    """Holds a few samples in memory, and moves them to a temporary file whenever they become many.

    The file has no name, so it vanishes with the store or the process. Several threads may read at once.
    """

    def __init__(self) -> None:
        self._pending: list[np.ndarray] = []
        self._pending_count = 0
        self._runs: list[_Run] = []
        self._file: IO[bytes] | None = None

    def add(self, samples: np.ndarray) -> None:
        """Keep an array of the type `SAMPLE`, whose rows may be in any order."""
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
        samples = samples[np.argsort(samples["time_s"], kind="stable")]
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
        time_s = samples["time_s"]
        self._runs.append(_Run(first, len(samples), time_s[::_SAMPLES_PER_BLOCK].copy(), float(time_s[-1])))

    def between(self, start_s: float, end_s: float) -> Iterator[np.ndarray]:
        """Yield the samples from `start_s` to `end_s`, in batches of bounded size."""
        if start_s > end_s:
            return
        for run in self._runs:
            if self._file is None or run.end_s < start_s or run.block_start_s[0] > end_s:
                continue
            first = max(int(np.searchsorted(run.block_start_s, start_s)) - 1, 0) * _SAMPLES_PER_BLOCK
            stop = min(
                int(np.searchsorted(run.block_start_s, end_s, "right")) * _SAMPLES_PER_BLOCK, run.count
            )
            offset = (run.first + first) * SAMPLE.itemsize
            content = os.pread(self._file.fileno(), (stop - first) * SAMPLE.itemsize, offset)
            yield _within(np.frombuffer(content, SAMPLE), start_s, end_s)
        for samples in self._pending:
            yield _within(samples, start_s, end_s)


def _within(samples: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    return samples[(samples["time_s"] >= start_s) & (samples["time_s"] <= end_s)]
