"""The first stage: each query's most similar tiles."""

from dataclasses import dataclass, fields, replace

import numpy as np

from drivecap.geolocalization.places import Places

_AT_ONCE = 256
NONE = -1


@dataclass(frozen=True)
class Candidates:
    """Q queries with K candidates each. Where a gallery is smaller, `tiles` is NONE and `scores` is -inf."""

    queries: np.ndarray  # (Q,) rows of Places.queries
    tiles: np.ndarray  # (Q, K)
    scores: np.ndarray  # (Q, K) cosines
    right: np.ndarray  # (Q, K)
    near: np.ndarray  # (Q, K)
    later_ranks: np.ndarray  # (Q,) of arrays: the ranks of right tiles that are not candidates

    def __getitem__(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.queries)

    def without(self, tiles: np.ndarray) -> "Candidates":
        gone = np.isin(self.tiles, tiles)
        return replace(self, scores=np.where(gone, -np.inf, self.scores), right=self.right & ~gone)

    def order(self, scores: np.ndarray) -> np.ndarray:
        """Columns, best first. A tie never counts in a right tile's favor."""
        return np.lexsort((self.right, -scores), axis=1)

    def right_ranks(self, scores: np.ndarray) -> list[np.ndarray]:
        """For each query, the ranks of all its right tiles once the candidates are ordered by `scores`."""
        hits = np.take_along_axis(self.right, self.order(scores), axis=1)
        return [
            np.concatenate([np.flatnonzero(own) + 1, later])
            for own, later in zip(hits, self.later_ranks, strict=True)
        ]


def retrieve(places: Places, ground: np.ndarray, aerial: np.ndarray, count: int) -> Candidates:
    count, total = min(count, len(aerial)), len(ground)
    tiles, scores = np.empty((total, count), int), np.empty((total, count), np.float32)
    later_ranks, tile_splits = np.empty(total, object), places.tiles["split"].to_numpy()
    outside = {split: (tile_splits != "") & (tile_splits != split) for split in set(places.queries["split"])}
    for row, query in enumerate(places.queries.itertuples()):
        if row % _AT_ONCE == 0:
            block = ground[row : row + _AT_ONCE] @ aerial.T
        own = np.where(outside[query.split], -np.inf, block[row % _AT_ONCE])
        is_right = np.isin(np.arange(len(aerial)), query.right)
        order = np.lexsort((is_right, -own))
        tiles[row], scores[row] = order[:count], own[order[:count]]
        later_ranks[row] = np.flatnonzero(is_right[order[count:]]) + count + 1
    tiles[np.isinf(scores)] = NONE
    right, near = (
        np.array([np.isin(own, rows) for own, rows in zip(tiles, places.queries[name], strict=True)])
        for name in ("right", "near")
    )
    return Candidates(np.arange(total), tiles, scores, right, near, later_ranks)
