"""Small operations on values over time."""

import itertools

import numpy as np


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop of each stretch of true values."""
    padded = np.concatenate([[False], mask, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def stretches(values: np.ndarray) -> list[tuple[int, int, int]]:
    """Return the value, start and stop of each stretch of equal integers."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [(int(values[start]), start, stop) for start, stop in itertools.pairwise(edges)]


def with_gaps_filled(mask: np.ndarray, longest: int) -> np.ndarray:
    """Return the mask with true values in each gap of at most `longest` between two true stretches."""
    filled = np.array(mask)
    for start, stop in runs(~filled):
        filled[start:stop] = start > 0 and stop < len(filled) and stop - start <= longest
    return filled


def held(values: np.ndarray, is_decided: np.ndarray) -> np.ndarray:
    """Return the values with each undecided one replaced by the last decided one, or else by the first."""
    if not is_decided.any():
        return values
    return values[np.maximum.accumulate(np.where(is_decided, np.arange(len(values)), is_decided.argmax()))]


def swings(values: np.ndarray, margin: float) -> list[tuple[int, int, int]]:
    """Return each passage from below -`margin` to above `margin`, or the reverse.

    A passage is the last index on the old side, the first past zero, and the first on the new side.
    """
    if values.min() > -margin or values.max() < margin:
        return []
    clear = np.flatnonzero(np.abs(values) >= margin)
    found = []
    for flip in np.flatnonzero(np.diff(values[clear] > 0)):
        before, after = int(clear[flip]), int(clear[flip + 1])
        still = np.flatnonzero(values[before:after] * values[before] > 0)
        found.append((before, before + int(still[-1]) + 1, after))
    return found


def zero_before(values: np.ndarray, index: int) -> float:
    """Return the fractional index at which `values` pass zero between `index` - 1 and `index`."""
    before, after = float(values[index - 1]), float(values[index])
    return index - 1 + (min(max(before / (before - after), 0.0), 1.0) if before != after else 1.0)


def fit_lines(values: np.ndarray, valid: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the level and slope per tick of a line fitted to the valid values within `reach` ticks.

    Unlike a moving average, this does not drag a track's ends inward. Time is the last axis.
    """
    steps = np.arange(-reach, reach + 1.0)

    def weighted(series: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        # With zeros between them, all rows take one pass.
        padded = np.zeros((*series.shape[:-1], series.shape[-1] + 2 * reach))
        padded[..., reach:-reach] = series
        return np.correlate(padded.ravel(), kernel, "same").reshape(padded.shape)[..., reach:-reach]

    count, first, second = (weighted(valid, steps**power) for power in range(3))
    total, moment = (weighted(values * valid, steps**power) for power in range(2))
    slope = (count * moment - first * total) / np.maximum(count * second - first**2, 1) * valid
    return np.where(valid, (total - slope * first) / np.maximum(count, 1), values), slope


def fitted_steps(points: np.ndarray, reach: int) -> np.ndarray:
    """Return the step from each of a line's complex points to the next, fitted over `reach` either side."""
    _, (real, imag) = fit_lines(np.array([points.real, points.imag]), np.ones(len(points), bool), reach)
    return real + 1j * imag
