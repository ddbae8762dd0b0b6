"""Track stitching, which finds the fragments of one road user's track, on the ground or in a picture."""

from collections.abc import Callable, Iterable

import numpy as np


def stitch(
    starts: np.ndarray,
    ends: np.ndarray,
    longest_gap: float,
    cost: Callable[[np.ndarray, np.ndarray], np.ndarray],
    cost_limit: float,
) -> list[list[int]]:
    """Return the indices of fragments, grouped by road user and in order of time.

    `starts` and `ends` are the fragments' times. `cost` takes the indices of earlier fragments and of later
    ones, and returns how badly each pair fits. Pairs below `cost_limit` are joined, the cheapest first.
    """
    earlier, later = np.nonzero((starts > ends[:, None]) & (starts <= ends[:, None] + longest_gap))
    costs = cost(earlier, later)
    order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < cost_limit)]
    successor = greedy_matching(zip(earlier[order].tolist(), later[order].tolist(), strict=True))
    chains = [[row] for row in sorted(set(range(len(starts))) - set(successor.values()))]
    for chain in chains:
        while chain[-1] in successor:
            chain.append(successor[chain[-1]])
    return chains


def greedy_matching(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Return those of the pairs, which come best first, of which no better pair has taken either member."""
    matches: dict[int, int] = {}
    taken = set()
    for one, other in pairs:
        if one not in matches and other not in taken:
            matches[one] = other
            taken.add(other)
    return matches
