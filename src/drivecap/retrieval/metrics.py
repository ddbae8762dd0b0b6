"""The metrics. `scores` and `right` are (queries, gallery). A tie never counts in the model's favor."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
from scipy.stats import hypergeom

# Equal vectors can score differently in the last digits, depending on where they stand in a matrix.
_TIE = 1e-6


def ranks(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the rank, from 1, of each query's best right answer."""
    best = np.where(right, scores, -np.inf).max(axis=1, keepdims=True)
    return 1 + ((scores >= best - _TIE) & ~right).sum(axis=1)


def chance_recall(right: np.ndarray, k: int) -> np.ndarray:
    """Return for each query the chance that a random order has a right answer among its first `k`."""
    return 1 - hypergeom.pmf(0, right.shape[1], right.sum(axis=1), min(k, right.shape[1]))


def mean_cosine(videos: np.ndarray, texts: np.ndarray) -> float:
    """Return the mean cosine of paired unit vectors, which is alignment as the paper defines it."""
    return float((videos * texts).sum(axis=1).mean())


def mean_squared_distance(videos: np.ndarray, texts: np.ndarray) -> float:
    """Return the mean squared distance of pairs, which is alignment as the paper's tables give it."""
    return float(((videos - texts) ** 2).sum(axis=1).mean())


def uniformity(embeddings: np.ndarray) -> float:
    """Return how evenly unit vectors are spread; lower is more even. Each row is paired with itself too."""
    return float(np.log(np.exp(-2 * (2 - 2 * embeddings @ embeddings.T)).mean()))


def _ranked_gains(scores: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return np.take_along_axis(gains, np.argsort(gains * _TIE - scores.astype(float), axis=1), axis=1)


def _precisions_at_hits(hits: np.ndarray) -> np.ndarray:
    return hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)


def average_precision(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return each query's average precision, or NaN for a query with no right answer."""
    precisions = _precisions_at_hits(_ranked_gains(scores, right.astype(float)))
    return precisions.sum(axis=1) / np.where(right.any(axis=1), right.sum(axis=1), np.nan)


def average_precision_of_ranks(right_ranks: np.ndarray) -> float:
    """Return one query's average precision, from the rising ranks of all its right answers."""
    return float((np.arange(1, len(right_ranks) + 1) / right_ranks).mean())


def ndcg(scores: np.ndarray, gains: np.ndarray, k: int | None = None) -> np.ndarray:
    """Return each query's nDCG with linear gains, over the first `k` or the whole gallery.

    It is NaN for a query that has no gain anywhere.
    """
    discounts = 1 / np.log2(np.arange(2, gains.shape[1] + 2))[:k]
    ideal = np.sort(gains, axis=1)[:, ::-1][:, :k] @ discounts
    return _ranked_gains(scores, gains)[:, :k] @ discounts / np.where(ideal > 0, ideal, np.nan)


def precision_recall_f1(found: int, false: int, missed: int) -> dict[str, float]:
    """Return precision, recall and F1 from the three counts. A figure is NaN if its denominator is zero."""
    shares = {
        "precision": (found, found + false),
        "recall": (found, found + missed),
        "f1": (2 * found, 2 * found + false + missed),
    }
    return {name: part / whole if whole else np.nan for name, (part, whole) in shares.items()}


def text_overlap(texts: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Return corpus BLEU-4, and the mean of each text's best ROUGE-L, both from 0 to 1."""
    from sacrebleu.metrics import BLEU  # It is slow to import.

    pairs = zip(texts, references, strict=True)
    return {
        "bleu4": BLEU(lowercase=True).corpus_score(texts, list(zip_longest(*references))).score / 100,
        "rouge_l": float(np.mean([max(_rouge_l(text, each) for each in own) for text, own in pairs])),
    }


def _rouge_l(text: str, reference: str) -> float:
    """Return the F1 of the longest common subsequence of words, split as rouge-score splits them."""
    words, wanted = (np.array(re.findall("[a-z0-9]+", each.lower()), str) for each in (text, reference))
    longest = np.zeros(len(wanted) + 1)  # for the words so far, and each beginning of the reference
    for word in words:
        longest[1:] = np.maximum.accumulate(np.where(wanted == word, longest[:-1] + 1, longest[1:]))
    return 2 * longest[-1] / max(len(words) + len(wanted), 1)


def interval(
    statistic: Callable[[np.ndarray], float], groups: np.ndarray, samples: int
) -> tuple[float, float]:
    """Return a seeded 95% bootstrap interval of `statistic`, which gets row numbers.

    The rows of one group are drawn together.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    if len(members) < 2:
        return np.nan, np.nan
    draws = np.random.default_rng(0).integers(len(members), size=(samples, len(members)))
    low, high = np.nanpercentile(
        [statistic(np.concatenate([members[i] for i in row])) for row in draws], [2.5, 97.5]
    )
    return float(low), float(high)


def mean_interval(values: np.ndarray, groups: np.ndarray, samples: int = 1000) -> tuple[float, float]:
    """Return what `interval` does for a mean, in a way that is quick enough for very many groups."""
    members = np.unique(groups, return_inverse=True)[1]
    sums = np.bincount(members, values)
    sizes = np.bincount(members)
    rng = np.random.default_rng(0)
    if len(sizes) < 2:
        return np.nan, np.nan
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(samples))
    low, high = np.percentile([sums[draw].sum() / sizes[draw].sum() for draw in draws], [2.5, 97.5])
    return float(low), float(high)


def at_k(scores: np.ndarray, right: np.ndarray, gains: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Return each query's precision, recall, AP and nDCG among the first `k`.

    AP@k averages the precision at each right answer among the first `k`.
    """
    hits = _ranked_gains(scores, right.astype(float))[:, :k]
    return {
        "precision": hits.sum(axis=1) / k,
        "recall": hits.sum(axis=1) / right.sum(axis=1),
        "ap": _precisions_at_hits(hits).sum(axis=1) / np.maximum(hits.sum(axis=1), 1),
        "ndcg": ndcg(scores, gains, k),
    }


def temporal_iou(found: tuple[float, float], true: tuple[float, float]) -> float:
    """Return the intersection over union of two spans of time."""
    shared = max(0.0, min(found[1], true[1]) - max(found[0], true[0]))
    return shared / (found[1] - found[0] + true[1] - true[0] - shared)


def boundary_discount(found: tuple[float, float], true: tuple[float, float], duration_s: float) -> float:
    """Return the factor of a hit in discounted recall. Each end's error counts as a share of the video."""
    return float(np.prod(1 - np.abs(np.subtract(found, true)) / duration_s))
