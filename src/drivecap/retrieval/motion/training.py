"""Training of the motion model on generated drives and sentences."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from drivecap.models.training.batches import Steps
from drivecap.models.training.loop import Loop
from drivecap.retrieval.motion import network
from drivecap.retrieval.motion.examples import Sentences, Windows, draw_texts, draw_windows
from drivecap.retrieval.motion.labels import BORDERLINE, NO, YES
from drivecap.retrieval.motion.words import NOTHING, UNKNOWN
from drivecap.retrieval.settings import MotionSettings

_SENTENCES_A_STEP = 192
_HIDDEN_STEMS, _HIDDEN_MEANINGS = 0.12, 0.2
_TOPIC_WEIGHT = 0.02
_TYPICAL_S = 1e-4


class MotionBatch(NamedTuple):
    """Tokens and sentences, with (tokens, sentences) masks of the pairs that fit and that count."""

    tokens: torch.Tensor
    words: torch.Tensor
    topics: torch.Tensor
    fits: torch.Tensor
    counts: torch.Tensor
    grades: torch.Tensor


class MotionBatches(Steps):
    """The batch of each step. Tokens and sentences are drawn apart, and every pair of them is judged."""

    def __init__(
        self, windows: Windows, sentences: Sentences, settings: MotionSettings, process: int, processes: int
    ) -> None:
        super().__init__(np.ones(len(windows.tokens)), settings, process, processes)
        self._windows, self._sentences = windows, sentences

    def __getitem__(self, step: int) -> MotionBatch:
        windows, sentences = self._windows, self._sentences
        rng = np.random.default_rng([self._seed, 1, step])
        rows = rng.integers(len(windows.tokens), size=self.size)[self.share]
        said = rng.integers(len(sentences.words), size=_SENTENCES_A_STEP)
        graded, asked = windows.grades[rows], sentences.asked[said].T.astype(np.float32)
        is_its_class = sentences.classes[said][:, windows.classes[rows]].T
        fits, may_fit = (is_its_class & (each @ asked > 0) for each in (graded == YES, graded != NO))
        counts = (fits == may_fit) & (sentences.topics[said] != network.NO_MOTION)
        # A word that the lexicon knows must do without its stem, as a new synonym would, and the other way.
        words, draws = sentences.words[said], rng.random(sentences.words[said].shape[:2])
        words[(draws < _HIDDEN_STEMS) & (words[..., 1] != NOTHING), 0] = UNKNOWN
        words[draws > 1 - _HIDDEN_MEANINGS, 1] = NOTHING
        parts = windows.tokens[rows].astype(np.float32), words, sentences.topics[said], fits, counts
        return MotionBatch(*map(torch.from_numpy, (*parts, graded)))


class Towers(nn.Module):
    """The weights of `network`, as parameters."""

    def __init__(self, words: int, grades: int) -> None:
        super().__init__()
        # Only training uses this head, through which every token learns from every motion at every step.
        self.grades = nn.Linear(network.WIDTH, grades)
        nn.init.constant_(self.grades.bias, -4)
        self.weights = nn.ParameterDict()
        for name, shape in network.shapes(words).items():
            spread = 0.5 if name == "words" else 0.0 if len(shape) == 1 else shape[0] ** -0.5
            self.weights[name] = nn.Parameter(torch.randn(shape) * spread)
        self.weights["clause_vector_bias"].data[network.WIDTH] = -4  # Few pairs fit.

    def forward(self, tokens: torch.Tensor, words: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return the logits of every pair, of each sentence's topics, and of each token's motions."""
        weights = dict(self.weights.items())
        clauses = network.clause_vectors(weights, words)
        vectors = network.token_vectors(weights, tokens)
        return network.logits(vectors, clauses), clauses[:, -len(network.TOPICS) :], self.grades(vectors)


class MotionTrainer(Loop):
    """The training loop of the motion model. Its sigmoid loss makes a pair's score a probability."""

    def __init__(self, settings: MotionSettings, paces: Path) -> None:
        windows = draw_windows(settings.drives, settings.seed)
        sentences = draw_texts(settings.sentences, settings.seed, windows.motions)
        super().__init__(len(windows.tokens), settings, paces)
        torch.manual_seed(settings.seed)
        self.model = Towers(max(sentences.numbers.values()) + 1, windows.grades.shape[1])
        self.batches = MotionBatches(windows, sentences, settings, *self.place)
        recipe = {"words": json.dumps(sentences.numbers), "settings": settings.model_dump_json()}
        self.prepare(lambda _: settings.learning_rate, recipe, "motion", _TYPICAL_S)

    def loss(self, batch: MotionBatch) -> torch.Tensor:
        """Return the mean loss of the pairs that are not borderline, plus those of the topics and motions."""
        tokens, words, topics, fits, counts, graded = (each.to(self.accelerator.device) for each in batch)
        pairs, said, shown = self.wrapped(tokens, words)
        loss = functional.binary_cross_entropy_with_logits(pairs, fits.float(), counts.float())
        loss += functional.binary_cross_entropy_with_logits(
            shown, graded / YES, (graded != BORDERLINE).float()
        )
        return 10 * (loss + _TOPIC_WEIGHT * functional.cross_entropy(said, topics))
