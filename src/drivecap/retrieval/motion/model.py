"""The trained motion model, which runs on NumPy."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from scipy.special import expit, softmax

from drivecap.errors import InputError
from drivecap.files import file_digest
from drivecap.retrieval.motion import network
from drivecap.retrieval.motion.tokens import Filmed, Tokens, window_ticks
from drivecap.retrieval.motion.words import clauses_of, numbered, only_names

SHIPPED = Path(__file__).with_name("weights.safetensors")
_SURE_OF_TOPIC = 0.8
_WINDOWS_AT_ONCE = 300
# Real drives are less eventful than generated ones. These suit the tuning half of `benchmarks motion-search`.
_REAL_SLOPE, _REAL_OFFSET = 0.7, -1.0


class MotionQuery(NamedTuple):
    """The clauses of a text that tell of motion."""

    vectors: np.ndarray
    is_of_ego: bool  # no clause is about another road user

    def chances(self, vectors: np.ndarray, is_camera: np.ndarray) -> np.ndarray:
        """Return for each token's vector the chance that it shows the clause that it fits least."""
        logits = network.logits(vectors, self.vectors).min(axis=1)
        return expit(_REAL_SLOPE * logits + _REAL_OFFSET) * (is_camera == self.is_of_ego)


class MotionModel:
    """The weights of one checkpoint."""

    def __init__(self, path: Path) -> None:
        try:
            with safe_open(path, "np") as file:
                self._numbers = json.loads(file.metadata()["words"])
                names = network.shapes(0)
                self._weights = {name: file.get_tensor(f"model/weights.{name}") for name in names}
        except (OSError, SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a readable motion model.") from error
        self.key = file_digest(path)

    def embed(self, filmed: Filmed) -> Iterator[Tokens]:
        """Yield the tokens of all windows of some footage, a part at a time, with vectors as their values."""
        ticks = window_ticks(len(filmed.speed_mps))
        for start in range(0, len(ticks), _WINDOWS_AT_ONCE):
            tokens = filmed.tokens(ticks[start : start + _WINDOWS_AT_ONCE])
            yield tokens._replace(values=self.vectors(tokens.values))

    def vectors(self, tokens: np.ndarray) -> np.ndarray:
        """Return a vector for each of (N, SAMPLES, FEATURES) tokens."""
        return network.token_vectors(self._weights, tokens)

    def query(self, text: str) -> MotionQuery | None:
        """Return what a text says of motion, or None if it tells of none that the model knows."""
        clauses = [each for each in clauses_of(text) if not only_names(each, self._numbers)]
        if not clauses:
            return None
        vectors = network.clause_vectors(self._weights, numbered(clauses, self._numbers))
        topics = softmax(vectors[:, -len(network.TOPICS) :], axis=1)
        if not (told := topics[:, network.NO_MOTION] < 1 - _SURE_OF_TOPIC).any():
            return None
        is_of_ego = bool((topics[told].argmax(axis=1) == network.OF_EGO).all())
        return MotionQuery(vectors[told].astype(np.float32), is_of_ego)


@cache
def shipped_model() -> MotionModel:
    """Return the model that comes with drivecap."""
    return MotionModel(SHIPPED)
