"""This module regroups a long table's rows by track, through a temporary file."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import numpy as np

_BUCKETS = 1024
_ROWS_PER_GROUP = 200_000
_MOST_BYTES_IN_MEMORY = 2**25


class RowsByTrack:
    """Takes batches of records that have a `track` number, and gives them back in groups of whole tracks.

    A track's category, size and headings depend on all its rows, which may lie anywhere in a file.
    """

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._file = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        self._count = 0
        # For each batch, the row of the file at which each bucket of tracks starts, and then its end.
        self._starts: list[np.ndarray] = []

    def add(self, rows: np.ndarray) -> None:
        """Store a batch of records."""
        bucket = (rows["track"] % _BUCKETS).astype(np.int16)
        self._file.write(rows[np.argsort(bucket, kind="stable")].tobytes())
        self._starts.append(self._count + np.append(0, np.bincount(bucket, minlength=_BUCKETS).cumsum()))
        self._count += len(rows)

    def groups(self) -> Iterator[np.ndarray]:
        """Yield all the rows, with each track's in one group. A small table is one group."""
        if not self._count:
            return
        starts = np.array(self._starts)
        rows_before = (starts - starts[:, :1]).sum(axis=0)
        edges = np.unique([0, *np.flatnonzero(np.diff(rows_before // _ROWS_PER_GROUP)) + 1, _BUCKETS])
        for firsts, ends in zip(starts.T[edges[:-1]], starts.T[edges[1:]], strict=True):
            if content := b"".join(map(self._read, firsts, ends)):
                yield np.frombuffer(content, self._dtype)

    def close(self) -> None:
        """Delete the temporary file."""
        self._file.close()

    def _read(self, first: int, end: int) -> bytes:
        self._file.seek(first * self._dtype.itemsize)
        return self._file.read((end - first) * self._dtype.itemsize)
