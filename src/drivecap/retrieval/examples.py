"""Pairs of clip and caption: those to train on, and the gallery to report on."""

import logging

import pandas as pd

from drivecap.clips.logs import RENDERED
from drivecap.clips.splits import TRAIN, VAL

_log = logging.getLogger(__name__)

GALLERY = "gallery"
EXAMPLE_COLUMNS = {
    "variant": "str",
    "role": "str",  # train or gallery
    "clip_id": "str",
    "log_id": "str",
    "origin": "str",
    "start_s": "float64",
    "end_s": "float64",
    "frames": "object",
    "text": "str",
    "kinds": "object",
}
CHECKPOINT_COLUMNS = {
    "variant": "str",
    "path": "str",  # inside the library
    "encoder": "str",
    "mode": "str",
    "pooling": "str",
    "train_clips": "int64",
    "run_id": "str",  # MLflow's
    "history": "str",  # JSON: the figures of each epoch
}


def build_examples(
    clips: pd.DataFrame, facts: pd.DataFrame, captions: pd.DataFrame, include_rendered: bool
) -> pd.DataFrame:
    drawn = clips["origin"] == RENDERED
    if drawn.any() and not drawn.all() and not include_rendered:
        _log.info("%d rendered clips stay out of training (see finetuning.include_rendered).", drawn.sum())
        clips = clips[~drawn]
    kinds = facts.groupby("clip_id")["kind"].unique()
    clips = clips.assign(kinds=[sorted(kinds.get(clip_id, ())) for clip_id in clips["clip_id"]])
    gallery = _one_per_log(clips[clips["split"] == VAL], captions)
    chosen = pd.concat([clips[clips["split"] == TRAIN].assign(role=TRAIN), gallery.assign(role=GALLERY)])
    examples = captions[["clip_id", "variant", "text"]].merge(chosen, on="clip_id")
    return examples[list(EXAMPLE_COLUMNS)].astype(EXAMPLE_COLUMNS)


def _one_per_log(clips: pd.DataFrame, captions: pd.DataFrame) -> pd.DataFrame:
    """Windows of one log are near duplicates. Take the best captioned, most eventful, most central one."""
    counts = captions["clip_id"].value_counts()
    ranked = clips.assign(
        lacking=[-counts.get(clip_id, 0) for clip_id in clips["clip_id"]],
        quiet=[-len(kinds) for kinds in clips["kinds"]],
        off_center=(clips["start_s"] - clips.groupby("log_id")["start_s"].transform("median")).abs(),
    )
    best = ranked.sort_values(["lacking", "quiet", "off_center", "start_s"]).drop_duplicates("log_id")
    return clips.loc[best.index.sort_values()]
