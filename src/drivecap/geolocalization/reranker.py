"""The second stage: a learned correction to the first stage's score, from pictures and descriptions."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from drivecap.geolocalization.candidates import TileCandidates
from drivecap.geolocalization.settings import RerankerSettings
from drivecap.library.folder import Library
from drivecap.models.training.batches import Steps
from drivecap.models.training.checkpoints import read_checkpoint
from drivecap.models.training.loop import Loop

_WIDTH = 128
# Cosines differ by hundredths; this puts them on the scale of the margin.
_FIRST_STAGE_SCALE = 20.0
_BATCH_SIZE = 4096


@dataclass(frozen=True)
class Vectors:
    """The picture and description vectors, with a row for each query and for each tile."""

    ground_pictures: np.ndarray
    ground_texts: np.ndarray
    aerial_pictures: np.ndarray
    aerial_texts: np.ndarray

    def of(self, queries: np.ndarray, tiles: np.ndarray) -> list[torch.Tensor]:
        """Return the four tensors of these queries and their candidate tiles, in the order of the fields."""
        ground = (self.ground_pictures[queries, None], self.ground_texts[queries, None])
        return [
            torch.from_numpy(part).float()
            for part in (*ground, self.aerial_pictures[tiles], self.aerial_texts[tiles])
        ]


class Reranker(nn.Module):
    """A learned correction to the first stage's cosines, which is zero before training."""

    def __init__(self, picture_width: int, usual_texts: list[list[float]]) -> None:
        super().__init__()
        # With few pairs, the pictures would let it learn places by heart.
        self.picture = nn.Sequential(nn.Dropout(0.5), nn.Linear(picture_width, _WIDTH, bias=False))
        self.text = nn.Linear(len(usual_texts[0]), _WIDTH, bias=False)
        # Descriptions share most of their words; what counts is how one departs from its view's usual.
        self.usual = nn.Buffer(torch.tensor(usual_texts), persistent=False)
        last = nn.Linear(_WIDTH, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.aligner = nn.Sequential(
            nn.Linear(2 * _WIDTH, _WIDTH), nn.LayerNorm(_WIDTH), nn.ReLU(), nn.Dropout(0.2), last
        )

    @classmethod
    def load(cls, path: Path) -> "Reranker":
        """Build the reranker that the checkpoint at `path` holds, ready for inference."""
        checkpoint = read_checkpoint(path)
        model = cls(*json.loads(checkpoint.recipe["model"]))
        checkpoint.restore(model)
        return model.eval()

    def forward(self, cosines: torch.Tensor, *vectors: torch.Tensor) -> torch.Tensor:
        """Return the (queries, candidates) scores, from the cosines and the tensors of `Vectors.of`."""
        ground, aerial = (
            self.picture(picture)
            + self.text(nn.functional.layer_norm(text - usual, text.shape[-1:], eps=1e-9))
            for picture, text, usual in zip(vectors[::2], vectors[1::2], self.usual, strict=True)
        )
        correction = self.aligner(torch.cat([ground * aerial, (ground - aerial).abs()], dim=-1))[..., 0]
        return _FIRST_STAGE_SCALE * cosines + correction

    @torch.inference_mode()
    def scores(
        self, cosines: np.ndarray, vectors: Vectors, queries: np.ndarray, tiles: np.ndarray
    ) -> np.ndarray:
        """Return the reranked scores of the queries' candidate tiles, on the scale of the cosines."""
        parts = [slice(start, start + _BATCH_SIZE) for start in range(0, len(queries), _BATCH_SIZE)]
        scores = [
            self(torch.from_numpy(cosines[p]).float(), *vectors.of(queries[p], tiles[p])) for p in parts
        ]
        return torch.cat(scores).numpy() / _FIRST_STAGE_SCALE


def margin_loss(
    scores: torch.Tensor, right: torch.Tensor, wrong: torch.Tensor, margin: float
) -> torch.Tensor:
    """Return the mean hinge loss, max(0, margin - (right - wrong)), over each query's pairs of tiles."""
    pairs = right[:, :, None] & wrong[:, None, :]
    hinges = (margin - scores[:, :, None] + scores[:, None, :]).relu() * pairs
    return (hinges.sum(dim=(1, 2)) / pairs.sum(dim=(1, 2)).clamp(min=1)).mean()


class RerankerTrainer(Loop):
    """The trainer of a reranker, which puts each query's right tiles above its wrong ones."""

    def __init__(
        self, candidates: TileCandidates, vectors: Vectors, settings: RerankerSettings, library: Library
    ) -> None:
        """Prepare to train. Each query must have a right tile among its candidates."""
        super().__init__(len(candidates), settings, library.paces)
        self._candidates = candidates
        self._vectors = vectors
        self._margin = settings.margin
        torch.manual_seed(settings.seed)
        tiles = np.unique(candidates.tiles[np.isfinite(candidates.scores)])
        usual = [
            texts.mean(axis=0).tolist()
            for texts in (vectors.ground_texts[candidates.queries], vectors.aerial_texts[tiles])
        ]
        recipe = (vectors.ground_pictures.shape[1], usual)
        self.model = Reranker(*recipe)
        self.batches = Steps(np.ones(len(candidates)), settings, *self.place)
        self.prepare(lambda _: settings.learning_rate, {"model": json.dumps(recipe)}, "reranker", 3e-4)

    def loss(self, batch: torch.Tensor) -> torch.Tensor:
        """Return the margin loss of the queries with these row numbers."""
        candidates = self._candidates[batch.numpy()]
        device = self.accelerator.device
        valid = np.isfinite(candidates.scores)
        cosines = torch.from_numpy(np.where(valid, candidates.scores, 0))
        inputs = (cosines, *self._vectors.of(candidates.queries, candidates.tiles))
        scores = self.wrapped(*(part.to(device) for part in inputs))
        right = torch.tensor(candidates.right, device=device)
        wrong = torch.tensor(valid & ~candidates.right & ~candidates.near, device=device)
        return margin_loss(scores, right, wrong, self._margin)
