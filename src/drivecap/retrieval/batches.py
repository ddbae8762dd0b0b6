"""What each training step sees."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import torch
from torch.utils.data import default_collate

from drivecap.captions.edits import hard_negatives, mirrored, played_backward
from drivecap.models.training.batches import Steps
from drivecap.retrieval.model import ClipInput, ClipReader
from drivecap.retrieval.settings import TrainingSettings

NEGATIVES = 2


@dataclass
class Batch:
    """This process's share of the `clips` and `texts`, with masks for the joint batch of all processes."""

    clips: ClipInput
    texts: list[str]  # for each clip its caption, then NEGATIVES more where hard negatives are on
    real_negatives: torch.Tensor  # (N, NEGATIVES or 0) false where the text only fills a place
    related: torch.Tensor  # (N, N) pairs that must not be each other's negatives

    def pin_memory(self) -> "Batch":
        """Return the batch in pinned memory, from which a GPU copies sooner."""
        self.clips = self.clips.pin_memory() if isinstance(self.clips, torch.Tensor) else self.clips
        return self


class Batches(Steps):
    """The batch of each training step, which depends only on the seed and the step."""

    def __init__(
        self,
        examples: pd.DataFrame,
        read: ClipReader,
        settings: TrainingSettings,
        process: int = 0,
        processes: int = 1,
    ) -> None:
        self._examples, self._read, self._settings = examples.reset_index(drop=True), read, settings
        super().__init__(
            sampling_weights(examples["kinds"], settings.rare_event_power), settings, process, processes
        )

    def __getitem__(self, step: int) -> Batch:
        rows = self._examples.iloc[self.rows(step)]
        rngs = [np.random.default_rng([self._settings.seed, 1, step, slot]) for slot in range(self.size)]
        flips = [bool(rng.random() < self._settings.augmentation.flip_probability) for rng in rngs]
        rows = self._some_backward(rows, step)
        captions = [mirrored(text) if flip else text for text, flip in zip(rows["text"], flips, strict=True)]
        count = NEGATIVES if self._settings.hard_negatives else 0
        negatives = [_negatives(caption)[:count] for caption in captions]
        texts = [
            [caption, *own, *[caption] * (count - len(own))]
            for caption, own in zip(captions, negatives, strict=True)
        ]
        mine = list(zip(rows.itertuples(), flips, rngs, strict=True))[self.share]
        return Batch(
            default_collate([self._read(*arguments) for arguments in mine]),
            [text for own in texts[self.share] for text in own],
            torch.arange(count) < torch.tensor([[len(own)] for own in negatives]),
            torch.from_numpy(related_pairs(rows, captions)),
        )

    def every_text(self) -> Iterator[str]:
        """Yield every text that any step can use, so that all can be embedded first."""
        augmentation = self._settings.augmentation
        texts = list(self._examples["text"])
        texts += list(filter(None, map(_backward, texts if augmentation.reverse_probability else ())))
        texts += list(map(mirrored, texts if augmentation.flip_probability else ()))
        for caption in texts:
            yield from (caption, *(_negatives(caption) if self._settings.hard_negatives else ()))

    def _some_backward(self, rows: pd.DataFrame, step: int) -> pd.DataFrame:
        """Play some clips backward, which gives an exact opposite that differs in nothing but order."""
        draws = np.random.default_rng([self._settings.seed, 2, step]).random(len(rows))
        share = self._settings.augmentation.reverse_probability
        texts = [
            _backward(text) if draw < share else None for text, draw in zip(rows["text"], draws, strict=True)
        ]
        return rows.assign(
            text=[new or old for new, old in zip(texts, rows["text"], strict=True)],
            frames=[
                frames[::-1] if new else frames for new, frames in zip(texts, rows["frames"], strict=True)
            ],
        )


_backward = cache(played_backward)
_negatives = cache(hard_negatives)


def sampling_weights(kinds: pd.Series, power: float) -> np.ndarray:
    """Weigh each clip by its rarest kind. Having none counts as a kind too."""
    counts = Counter(kind for own in kinds for kind in (own if len(own) else [""]))
    weights = np.array([min(counts[kind] for kind in (own if len(own) else [""])) ** -power for own in kinds])
    return weights / weights.sum()


def related_pairs(rows: pd.DataFrame, captions: list[str]) -> np.ndarray:
    """Return a square mask of the overlapping windows of one log, and of identical captions."""
    log_ids, start_s, end_s = (rows[name].to_numpy() for name in ("log_id", "start_s", "end_s"))
    overlap = (log_ids[:, None] == log_ids) & (start_s[:, None] < end_s) & (start_s < end_s[:, None])
    return overlap | (np.array(captions)[:, None] == np.array(captions))
