"""The cross-validation of rerankers, of which one is kept only if it beats the first stage."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from drivecap.geolocalization.candidates import TileCandidates
from drivecap.geolocalization.places import TEST, TRAIN, Places
from drivecap.geolocalization.reranker import Reranker, RerankerTrainer, Vectors
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.retrieval import metrics

FIRST_STAGE = "first_stage"
RERANKED = "reranked"
DEFAULT = "default"
_VALIDATION_SHARE = 0.25
_MIN_VALIDATION_PLACES = 20


@dataclass(frozen=True)
class StudyResult:
    """The held-out queries, their scores at each stage, and the reranker that is kept."""

    reported: TileCandidates
    scores: dict[str, np.ndarray]  # by stage, shaped like reported.scores
    kept: Path | None  # the reranker for later use, if it won


def place_groups(places: Places) -> np.ndarray:
    """Number each query's place. Queries that share a right tile are of one place, and stay together."""
    pairs = places.queries["right"].explode()
    count = len(places.queries)
    size = count + len(places.tiles)
    links = coo_array((np.ones(len(pairs)), (pairs.index, count + pairs.to_numpy(int))), shape=(size, size))
    return connected_components(links, directed=False)[1][:count]


def wins(candidates: TileCandidates, scores: np.ndarray, groups: np.ndarray) -> bool:
    """Tell whether `scores` raise recall@1 over the whole 95% interval, and do not lower recall@5."""
    before, after = (
        np.array([r[0] for r in candidates.right_ranks(each)]) for each in (candidates.scores, scores)
    )
    gain = (after == 1) * 1.0 - (before == 1)
    if len(set(groups)) < _MIN_VALIDATION_PLACES or (after <= 5).sum() < (before <= 5).sum():
        return False
    return metrics.mean_interval(gain, groups)[0] > 0


class Study:
    """The training and validation of rerankers for one set of places."""

    def __init__(
        self,
        places: Places,
        candidates: TileCandidates,
        vectors: Vectors,
        settings: GeolocalizationSettings,
        library: Library,
    ) -> None:
        self._places = places
        self._all = candidates
        self._vectors = vectors
        self._settings = settings
        self._library = library
        self._groups = place_groups(places)

    def run(self) -> StudyResult:
        """Score each stage on the test split if there is one, and otherwise by cross-validation."""
        splits = self._places.queries["split"].to_numpy()
        everything = np.arange(len(self._all))
        if TEST in splits:
            rounds = [(everything[splits == TRAIN], everything[splits == TEST])]
        else:
            folds = self._folds(everything, self._settings.folds)
            rounds = [(everything[folds != fold], everything[folds == fold]) for fold in np.unique(folds)]
        scores = {stage: self._all.scores.copy() for stage in (FIRST_STAGE, RERANKED, DEFAULT)}
        for training, held_out in rounds:
            path, has_won = self._train_and_validate(training)
            if path:
                scores[RERANKED][held_out] = self._scores(path, held_out)
            if has_won:
                scores[DEFAULT][held_out] = scores[RERANKED][held_out]
        path, has_won = self._train_and_validate(rounds[0][0] if TEST in splits else everything)
        rows = np.sort(np.concatenate([held_out for _, held_out in rounds]))
        reported = {stage: stage_scores[rows] for stage, stage_scores in scores.items()}
        return StudyResult(self._all[rows], reported, path if has_won else None)

    def _folds(self, rows: np.ndarray, parts: int) -> np.ndarray:
        groups, members = np.unique(self._groups[rows], return_inverse=True)
        return np.random.default_rng(self._settings.reranker.seed).permutation(len(groups))[members] % parts

    def _train_and_validate(self, rows: np.ndarray) -> tuple[Path | None, bool]:
        is_validation = self._folds(rows, round(1 / _VALIDATION_SHARE)) == 0
        others = np.setdiff1d(np.arange(len(self._all)), rows[~is_validation])
        # Were the other queries' tiles among its wrong answers, it would learn to rank them down.
        theirs = np.concatenate([[], *self._places.queries["right"].iloc[others]])
        training = self._all[rows[~is_validation]].without(theirs)
        training = training[np.flatnonzero(training.right.any(axis=1))]
        if len(training) < 2:
            return None, False
        vectors = self._vectors.of(training.queries, training.tiles)
        arrays = (*vectors, training.scores, training.right, training.near)
        digests = [hashlib.sha256(np.asarray(array).tobytes()).hexdigest() for array in arrays]
        path = Cache(self._library).weights("reranker", digests, self._settings.reranker.that_matter())
        if not path.exists():
            trainer = RerankerTrainer(training, self._vectors, self._settings.reranker, self._library)
            trainer.fit(path, "Training a reranker")
        validation = rows[is_validation]
        return path, wins(self._all[validation], self._scores(path, validation), self._groups[validation])

    def _scores(self, path: Path, rows: np.ndarray) -> np.ndarray:
        candidates = self._all[rows]
        return Reranker.load(path).scores(
            candidates.scores, self._vectors, candidates.queries, candidates.tiles
        )
