"""What each training step sees."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import torch
from torch.utils.data import default_collate

from drivecap.captions.edits import hard_negatives, mirrored
from drivecap.retrieval.model import ClipInput, ClipReader
from drivecap.retrieval.settings import TrainingSettings
from drivecap.training.batches import Steps

NEGATIVES = 2


@dataclass
class Batch:
    """`clips` and `texts` are this process's share; the masks cover the joint batch of all processes."""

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
        for text in self._examples["text"]:
            for caption in (
                (text, mirrored(text)) if self._settings.augmentation.flip_probability else (text,)
            ):
                yield from (caption, *(_negatives(caption) if self._settings.hard_negatives else ()))


_negatives = cache(hard_negatives)


def sampling_weights(kinds: pd.Series, power: float) -> np.ndarray:
    """A clip weighs by its rarest kind; having none counts as a kind too."""
    counts = Counter(kind for own in kinds for kind in (own if len(own) else [""]))
    weights = np.array([min(counts[kind] for kind in (own if len(own) else [""])) ** -power for own in kinds])
    return weights / weights.sum()


def related_pairs(rows: pd.DataFrame, captions: list[str]) -> np.ndarray:
    """Overlapping windows of one log, and identical captions."""
    log_ids, start_s, end_s = (rows[name].to_numpy() for name in ("log_id", "start_s", "end_s"))
    overlap = (log_ids[:, None] == log_ids) & (start_s[:, None] < end_s) & (start_s < end_s[:, None])
    return overlap | (np.array(captions)[:, None] == np.array(captions))
