"""Viterbi's algorithm, for the likeliest sequence of states given noisy evidence at each step."""

from collections.abc import Callable

import numpy as np


def viterbi_path(scores: np.ndarray, costs: Callable[[int], np.ndarray]) -> np.ndarray:
    """Return the state at each step, given (steps, states) `scores`.

    `costs` returns the (to, from) costs of arriving at a step.
    """
    total = scores[0].astype(np.float32)
    came_from = np.zeros(scores.shape, dtype=int)
    states = np.arange(scores.shape[1])
    for step in range(1, len(scores)):
        arriving = total - costs(step)
        came_from[step] = arriving.argmax(axis=1)
        total = (arriving[states, came_from[step]] + scores[step]).astype(np.float32)
    path = [int(total.argmax())]
    for step in range(len(scores) - 1, 0, -1):
        path.append(came_from[step, path[-1]])
    return np.array(path[::-1])
