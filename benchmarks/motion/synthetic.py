"""Scores on cut-in against cut-out and left against right, in clips that differ in nothing else."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.motion.data import CUTS, LabelledClips
from drivecap.library.cache import Cache
from drivecap.library.features import FrozenEncoder
from drivecap.maneuvers.language.facts import Fact
from drivecap.maneuvers.language.sentences import indefinite, noun, phrase
from drivecap.retrieval import metrics
from drivecap.retrieval.embedding import Embedder, FineTuned, ZeroShot
from drivecap.retrieval.queries import short_queries
from drivecap.retrieval.scoring import ZERO_SHOT, short_query_scores
from drivecap.retrieval.settings import TrainingSettings
from drivecap.retrieval.training import Trainer
from drivecap.tables import content_key

_SIDES = ("left", "right")
BOOTSTRAP_SAMPLES = 1000


def benchmark_motion(
    training: LabelledClips,
    tests: Mapping[str, LabelledClips],
    frozen: FrozenEncoder,
    settings: TrainingSettings,
    poolings: Sequence[str],
) -> pd.DataFrame:
    """Train each pooling with the same clips, steps and seed, and score it at its last epoch."""
    models: dict[str, Embedder] = {ZERO_SHOT: ZeroShot(frozen)}
    for pooling in poolings:
        models[pooling] = trained(training.clips, frozen, settings.model_copy(update={"pooling": pooling}))
    return pd.DataFrame(
        {"test": name, "events": len(test.clips), "model": label} | dict(_figures(model, test))
        for name, test in tests.items()
        for label, model in models.items()
    )


def trained(clips: pd.DataFrame, frozen: FrozenEncoder, settings: TrainingSettings) -> FineTuned:
    """Return the model that these clips and settings give, which is trained unless the library has it."""
    inputs = content_key(clips), settings.that_matter(), frozen.settings.key()
    path = Cache(frozen.library).weights(f"motion-{settings.pooling}", *inputs)
    if not path.exists():
        Trainer(clips, frozen, settings).fit(path, f"Training with {settings.pooling} pooling")
    return FineTuned.load(path, frozen.library, next(clips.itertuples()), frozen)


def _figures(model: Embedder, test: LabelledClips) -> Iterator[tuple[str, Any]]:
    videos, facts, worlds = model.clips(test.clips), test.facts, test.clips["world"].to_numpy()
    sentences = [
        phrase(Fact(kind, side), indefinite(noun(category)))
        for category in facts["category"]
        for kind in CUTS
        for side in _SIDES
    ]
    # Each clip picks among the four sentences; it is told neither its kind nor its side.
    scores = np.einsum("nd,nkd->nk", videos, model.texts(sentences).reshape(len(videos), 4, -1))
    kind, side = np.divmod(scores.argmax(axis=1), 2)
    for name, truth, guess in (
        ("in_or_out", facts["kind"].map(CUTS.index).to_numpy(), kind),
        ("left_or_right", facts["side"].map(_SIDES.index).to_numpy(), side),
    ):
        yield name, accuracy(truth, guess, worlds)
    queries = short_queries(list(test.clips["clip_id"]), facts)
    for row in short_query_scores(model.texts(queries.texts) @ videos.T, queries, worlds, BOOTSTRAP_SAMPLES):
        yield row["metric"], with_interval(row["value"], row["low"], row["high"])


def accuracy(truth: np.ndarray, guess: np.ndarray, worlds: np.ndarray) -> str:
    """Return the balanced accuracy, with its interval over the worlds."""

    def balanced(rows: np.ndarray) -> float:
        is_right = guess[rows] == truth[rows]
        return float(np.mean([is_right[truth[rows] == value].mean() for value in np.unique(truth[rows])]))

    bounds = metrics.interval(balanced, worlds, BOOTSTRAP_SAMPLES)
    return with_interval(balanced(np.arange(len(truth))), *bounds)


def with_interval(value: float, low: float, high: float) -> str:
    """Return a figure and its interval as text."""
    return f"{value:.3f} ({low:.2f}-{high:.2f})"
