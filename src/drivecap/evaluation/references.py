"""Closeness of generated captions to a user's own."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.maneuvers.language.mentions import sentence_spans
from drivecap.retrieval.metrics import text_overlap

_START_TOLERANCE_S = 0.06


def references_by_clip(references: pd.DataFrame, clips: pd.DataFrame) -> dict[str, list[str]]:
    """Return the reference captions of each clip that has any, matched by log and start time."""
    pairs = references.merge(clips[["clip_id", "log_id", "start_s"]], on="log_id", suffixes=("", "_clip"))
    pairs = pairs[
        pairs["start_s"].isna() | ((pairs["start_s"] - pairs["start_s_clip"]).abs() < _START_TOLERANCE_S)
    ]
    if pairs.empty:
        raise InputError("No reference caption has the log_id and start_s of a clip.")
    return {clip_id: list(texts) for clip_id, texts in pairs.groupby("clip_id")["caption"]}


def closeness(
    captions: pd.DataFrame, references: Mapping[str, list[str]], embed: Callable[[Sequence[str]], np.ndarray]
) -> dict[str, float]:
    """Compare captions with their references by the overlap of words, and by the mean best cosine."""
    captions = captions[captions["clip_id"].isin(references)]
    if captions.empty:
        return {"reference_count": 0}
    texts = list(captions["text"])
    theirs = [references[clip_id] for clip_id in captions["clip_id"]]

    def meaning(text: str) -> np.ndarray:
        # By sentence, since the encoder would drop the end of a long caption.
        mean = embed([text[start:end] for start, end in sentence_spans(text)]).mean(axis=0)
        return mean / np.linalg.norm(mean)

    best = [
        max(meaning(text) @ meaning(reference) for reference in own)
        for text, own in zip(texts, theirs, strict=True)
    ]
    similarity = float(np.mean(best))
    return {"reference_count": len(texts), **text_overlap(texts, theirs), "embedding_similarity": similarity}
