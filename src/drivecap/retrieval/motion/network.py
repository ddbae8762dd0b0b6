"""The two towers, in operations that NumPy and PyTorch share, so that only training needs the latter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drivecap.retrieval.motion.tokens import FEATURES, SAMPLES
from drivecap.retrieval.motion.words import MOST_WORDS, NOTHING

WIDTH = 48
# What a clause is about. Its vector has WIDTH values, a bias, and a logit for each of these.
TOPICS = NO_MOTION, OF_ROAD_USER, OF_EGO = range(3)
_PATCH, _STEP_WIDTH, _WORD_WIDTH, _HIDDEN = 3, 96, 48, 256
_STEPS = SAMPLES // _PATCH - 2
_THREE_STEPS = np.arange(_STEPS)[:, None] + np.arange(3)
# Each word with the two on either side. The last place is always empty, and stands for those past the ends.
_FIVE_WORDS = np.arange(MOST_WORDS)[:, None] + np.arange(-2, 3)
_FIVE_WORDS[(_FIVE_WORDS < 0) | (_FIVE_WORDS >= MOST_WORDS)] = -1
LAYERS = {
    "patches": (_PATCH * FEATURES, _STEP_WIDTH),
    "steps": (3 * _STEP_WIDTH, _STEP_WIDTH),
    "window": (_STEPS * _STEP_WIDTH, _HIDDEN),
    "token": (_HIDDEN, _HIDDEN),
    "token_vector": (_HIDDEN, WIDTH),
    "phrases": (5 * _WORD_WIDTH, 160),
    "clause": (160, _HIDDEN),
    "clause_vector": (_HIDDEN, WIDTH + 1 + len(TOPICS)),
}
Weights = Mapping[str, Any]


def shapes(words: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each weight, for so many stems and meanings."""
    return {"words": (words, _WORD_WIDTH), **LAYERS, **{f"{name}_bias": s[1:] for name, s in LAYERS.items()}}


def token_vectors(weights: Weights, tokens: Any) -> Any:
    """Return (N, WIDTH) vectors for (N, SAMPLES, FEATURES) tokens, by two convolutions over time."""
    count = len(tokens)
    values = _hidden(weights, "patches", tokens.reshape(count, SAMPLES // _PATCH, -1))
    values = _hidden(weights, "steps", values[:, _THREE_STEPS].reshape(count, _STEPS, -1))
    values = _hidden(weights, "window", values.reshape(count, -1))
    return _linear(weights, "token_vector", values + _hidden(weights, "token", values))


def clause_vectors(weights: Weights, words: Any) -> Any:
    """Return a vector for each of (N, MOST_WORDS, 2) numbered clauses, as the sum over its phrases."""
    is_there = words != NOTHING
    values = (weights["words"][words] * is_there[..., None]).sum(2)
    values = _hidden(weights, "phrases", values[:, _FIVE_WORDS].reshape(len(words), MOST_WORDS, -1))
    values = _hidden(weights, "clause", (values * is_there[..., :1]).sum(1) / 4)
    return _linear(weights, "clause_vector", values)


def logits(tokens: Any, clauses: Any) -> Any:
    """Return the (tokens, clauses) log odds that a token shows what a clause says."""
    return tokens @ clauses[:, :WIDTH].T + clauses[:, WIDTH]


def _linear(weights: Weights, name: str, values: Any) -> Any:
    return values @ weights[name] + weights[f"{name}_bias"]


def _hidden(weights: Weights, name: str, values: Any) -> Any:
    return _linear(weights, name, values).clip(min=0)
