"""The first stage: each query's most similar tiles."""

from dataclasses import dataclass, fields, replace

import numpy as np

from drivecap.geolocalization.places import Places

_BATCH_SIZE = 256
NONE = -1


@dataclass(frozen=True)
class TileCandidates:
    """The K most similar tiles for each of Q queries.

    Where a gallery has fewer than K tiles, `tiles` is NONE and `scores` is -inf.
    """

    queries: np.ndarray  # (Q,) rows of Places.queries
    tiles: np.ndarray  # (Q, K)
    scores: np.ndarray  # (Q, K) cosines
    right: np.ndarray  # (Q, K)
    near: np.ndarray  # (Q, K)
    later_ranks: np.ndarray  # (Q,) of arrays: the ranks of right tiles that are not candidates

    def __getitem__(self, rows: np.ndarray) -> "TileCandidates":
        return TileCandidates(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.queries)

    def without(self, tiles: np.ndarray) -> "TileCandidates":
        """Return the candidates with these tiles ranked last, and no longer right."""
        gone = np.isin(self.tiles, tiles)
        return replace(self, scores=np.where(gone, -np.inf, self.scores), right=self.right & ~gone)

    def order(self, scores: np.ndarray) -> np.ndarray:
        """Return each query's columns, best first. A tie never counts in a right tile's favor."""
        return np.lexsort((self.right, -scores), axis=1)

    def right_ranks(self, scores: np.ndarray) -> list[np.ndarray]:
        """Return the ranks of each query's right tiles, once the candidates are ordered by `scores`."""
        hits = np.take_along_axis(self.right, self.order(scores), axis=1)
        return [
            np.concatenate([np.flatnonzero(query_hits) + 1, later])
            for query_hits, later in zip(hits, self.later_ranks, strict=True)
        ]


def retrieve(places: Places, ground: np.ndarray, aerial: np.ndarray, count: int) -> TileCandidates:
    """Find the `count` tiles whose `aerial` vectors are most like each query's `ground` vector."""
    count = min(count, len(aerial))
    total = len(ground)
    tiles = np.empty((total, count), int)
    scores = np.empty((total, count), np.float32)
    later_ranks = np.empty(total, object)
    tile_splits = places.tiles["split"].to_numpy()
    outside = {split: (tile_splits != "") & (tile_splits != split) for split in set(places.queries["split"])}
    for row, query in enumerate(places.queries.itertuples()):
        if row % _BATCH_SIZE == 0:
            block = ground[row : row + _BATCH_SIZE] @ aerial.T
        query_row = np.where(outside[query.split], -np.inf, block[row % _BATCH_SIZE])
        is_right = np.isin(np.arange(len(aerial)), query.right)
        order = np.lexsort((is_right, -query_row))
        tiles[row] = order[:count]
        scores[row] = query_row[order[:count]]
        later_ranks[row] = np.flatnonzero(is_right[order[count:]]) + count + 1
    tiles[np.isinf(scores)] = NONE
    right, near = (np.array(list(map(np.isin, tiles, places.queries[name]))) for name in ("right", "near"))
    return TileCandidates(np.arange(total), tiles, scores, right, near, later_ranks)
