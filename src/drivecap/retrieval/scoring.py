"""The scores of one model on the gallery, which has one clip from each validation log."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from drivecap.captions.edits import masked
from drivecap.library.schemas import BEST_FIRST
from drivecap.retrieval import metrics
from drivecap.retrieval.queries import FULL_MATCH, ShortQueries, short_queries
from drivecap.tables import table

RETRIEVAL_COLUMNS = {
    "model": "str",  # zero-shot, or the caption variant that it was trained on
    "queries": "str",  # a caption variant, or short
    "masked": "bool",  # maneuver and side words were hidden
    "kind": "str",  # all, none, or a kind of event
    "direction": "str",  # text_to_video, video_to_text, or empty
    "metric": "str",
    "value": "float64",
    "low": "float64",  # 95% interval
    "high": "float64",
    "chance": "float64",
    "count": "int64",  # of queries
    "gallery": "int64",
}

if TYPE_CHECKING:
    from drivecap.retrieval.embedding import Embedder

ZERO_SHOT = "zero-shot"
SHORT = "short"
RECALL_AT = (1, 5, 10)
Row = dict[str, Any]


def common_variant(available: Collection[str], wanted: str) -> str:
    """Return the caption variant on which all models are compared: `wanted`, or else the best available."""
    return next(variant for variant in (wanted, *BEST_FIRST) if variant in available)


def score_model(
    name: str,
    model: "Embedder",
    gallery: pd.DataFrame,
    facts: pd.DataFrame,
    variants: Collection[str],
    samples: int,
) -> pd.DataFrame:
    """Score a model on the captions of `variants`, plain and masked, and on the short queries."""
    clips = gallery.drop_duplicates("clip_id")
    videos = model.clips(clips)
    rows: list[Row] = []
    for variant, pairs in gallery[gallery["variant"].isin(variants)].groupby("variant", sort=False):
        pair_videos = videos[pd.Index(clips["clip_id"]).get_indexer(pairs["clip_id"])]
        for hidden in (False, True):
            texts = model.texts([masked(text) if hidden else text for text in pairs["text"]])
            tags = {"queries": variant, "masked": hidden, "gallery": len(pairs)}
            rows += [tags | row for row in _pair_scores(pair_videos, texts, pairs, samples)]
    queries = short_queries(list(clips["clip_id"]), facts)
    if queries.texts:
        tags = {
            "queries": SHORT,
            "masked": False,
            "gallery": len(clips),
            "kind": "all",
            "direction": "text_to_video",
        }
        scores = model.texts(queries.texts) @ videos.T
        rows += [
            tags | row for row in short_query_scores(scores, queries, clips["log_id"].to_numpy(), samples)
        ]
    return table(({"model": name} | row for row in rows), RETRIEVAL_COLUMNS)


def recalls(model: "Embedder", pairs: pd.DataFrame) -> dict[str, float]:
    """Return the recalls in both directions, which training follows from epoch to epoch."""
    found = _ranks(model.clips(pairs), model.texts(list(pairs["text"])), same_caption(pairs))
    return {
        f"{way}/recall_at_{k}": float((each <= k).mean()) for way, each in found.items() for k in RECALL_AT
    }


def short_query_scores(
    scores: np.ndarray, queries: ShortQueries, groups: np.ndarray, samples: int
) -> Iterator[Row]:
    """Yield the mAP and nDCG of the short queries, each with its interval and its chance level."""

    def mean_ap(ranking: np.ndarray, columns: np.ndarray) -> float:
        return _mean(metrics.average_precision(ranking[:, columns], queries.gains[:, columns] == FULL_MATCH))

    def mean_ndcg(ranking: np.ndarray, columns: np.ndarray) -> float:
        return _mean(metrics.ndcg(ranking[:, columns], queries.gains[:, columns]))

    everything = np.arange(scores.shape[1])
    rng = np.random.default_rng(0)
    for metric, statistic in (("map", mean_ap), ("ndcg", mean_ndcg)):
        low, high = metrics.interval(partial(statistic, scores), groups, samples)
        chance = np.mean([statistic(rng.random(scores.shape), everything) for _ in range(200)])
        value = statistic(scores, everything)
        yield {
            "metric": metric,
            "value": value,
            "low": low,
            "high": high,
            "chance": chance,
            "count": len(scores),
        }


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def same_caption(pairs: pd.DataFrame) -> np.ndarray:
    """Return a square mask of the pairs that have the same text, and so are right answers for each other."""
    codes = pairs["text"].factorize()[0]
    return codes[:, None] == codes


def _ranks(videos: np.ndarray, texts: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    scores = texts @ videos.T
    return {"text_to_video": metrics.ranks(scores, right), "video_to_text": metrics.ranks(scores.T, right)}


def _pair_scores(videos: np.ndarray, texts: np.ndarray, pairs: pd.DataFrame, samples: int) -> Iterator[Row]:
    """Yield the scores for each kind. The queries are that kind's pairs, and the gallery stays whole."""
    right = same_caption(pairs)
    ranks = _ranks(videos, texts, right)
    kinds = [{"all", *(pair_kinds if len(pair_kinds) else ["none"])} for pair_kinds in pairs["kinds"]]
    for kind in sorted(set().union(*kinds)):
        chosen = np.array([kind in pair_kinds for pair_kinds in kinds])
        tags = {"kind": kind, "count": chosen.sum()}
        logs = pairs["log_id"].to_numpy()[chosen]
        for direction, found in ranks.items():
            for row in _rank_scores(
                found[chosen], right[chosen], logs, samples if kind == "all" else samples // 5
            ):
                yield tags | {"direction": direction} | row
        spread = {
            "alignment_cosine": metrics.mean_cosine(videos[chosen], texts[chosen]),
            "alignment_squared_distance": metrics.mean_squared_distance(videos[chosen], texts[chosen]),
            "uniformity_video": metrics.uniformity(videos[chosen]),
            "uniformity_text": metrics.uniformity(texts[chosen]),
        }
        yield from (
            tags | {"direction": "", "metric": metric, "value": value} for metric, value in spread.items()
        )


def _rank_scores(ranks: np.ndarray, right: np.ndarray, logs: np.ndarray, samples: int) -> Iterator[Row]:
    def figure(metric: str, values: np.ndarray, summary: Callable[[np.ndarray], Any], chance: float) -> Row:
        low, high = metrics.interval(lambda rows: summary(values[rows]), logs, samples)
        return {"metric": metric, "value": summary(values), "low": low, "high": high, "chance": chance}

    for k in RECALL_AT:
        yield figure(f"recall_at_{k}", ranks <= k, np.mean, metrics.chance_recall(right, k).mean())
    yield figure("median_rank", ranks, np.median, np.nan)
    yield figure("mean_rank", ranks, np.mean, ((right.shape[1] + 1) / (right.sum(axis=1) + 1)).mean())
