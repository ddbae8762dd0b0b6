"""Relevance feedback: a linear discriminant between the examples and the rest of the library.

It is Rocchio's direction, whitened by the library's covariance as in exemplar LDA. So what varies anyway,
such as light and blur, counts for less than what the right examples alone have in common.
"""

import numpy as np

from drivecap.searching.index.typical import unit

# Both were chosen on the tuning half of `python -m benchmarks feedback`.
_WRONG_WEIGHT = 0.5
_SHRINKAGE = 0.05  # of the total variance, which is added along each axis


class Discriminant:
    """The mean and the spread of a sample of the library's vectors, against which examples are weighed."""

    def __init__(self, sample: np.ndarray) -> None:
        self._mean = sample.mean(axis=0, dtype=float)
        covariance = (sample - self._mean).T @ (sample - self._mean) / len(sample)
        ridge = max(_SHRINKAGE * np.trace(covariance), 1e-6)
        self._precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))

    def direction(self, right: np.ndarray, wrong: np.ndarray) -> np.ndarray | None:
        """Return the unit vector toward the right rows and away from the wrong ones, if they stand out."""
        toward = np.zeros_like(self._mean)
        for rows, weight in ((right, 1), (wrong, -_WRONG_WEIGHT)):
            toward += weight * (rows.mean(axis=0) - self._mean) if len(rows) else 0
        return unit(self._precision @ toward).astype(np.float32) if np.linalg.norm(toward) > 1e-5 else None
