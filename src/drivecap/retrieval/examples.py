"""Pairs of clip and caption: those to train on, and the gallery to report on."""

import logging

import pandas as pd

from drivecap.captions.clips.splits import TRAIN, VAL
from drivecap.counting import counted
from drivecap.library.recordings import RENDERED
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import PAIR_COLUMNS

_log = logging.getLogger(__name__)

GALLERY = "gallery"


def build_examples(
    clips: pd.DataFrame, facts: pd.DataFrame, captions: pd.DataFrame, include_rendered: bool
) -> pd.DataFrame:
    """Pair the training clips, and one clip of each validation log, with each of their captions."""
    drawn = clips["origin"] == RENDERED
    if drawn.any() and not drawn.all() and not include_rendered:
        _log.info(
            "Keeping %s out of training (see finetuning.include_rendered).",
            counted(drawn.sum(), "rendered clip"),
        )
        clips = clips[~drawn]
    kinds = facts.groupby("clip_id")["kind"].unique()
    clips = clips.assign(kinds=[sorted(kinds.get(clip_id, ())) for clip_id in clips["clip_id"]])
    gallery = _one_per_log(clips[clips["split"] == VAL], captions)
    chosen = pd.concat([clips[clips["split"] == TRAIN].assign(role=TRAIN), gallery.assign(role=GALLERY)])
    examples = captions[["clip_id", "variant", "text"]].merge(chosen, on="clip_id")
    return examples[[*PAIR_COLUMNS, "recording_id"]].astype(PAIR_COLUMNS)


def pairs_for_keys(examples: pd.DataFrame, scenes: Scenes) -> pd.DataFrame:
    """Return examples in the form that the keys of models and scores are made from."""
    return scenes.for_keys(scenes.under_present_names(examples)[list(PAIR_COLUMNS)])


def _one_per_log(clips: pd.DataFrame, captions: pd.DataFrame) -> pd.DataFrame:
    """Take each log's best captioned, most eventful, most central clip. The others are near duplicates."""
    counts = captions["clip_id"].value_counts()
    ranked = clips.assign(
        lacking=[-counts.get(clip_id, 0) for clip_id in clips["clip_id"]],
        quiet=[-len(kinds) for kinds in clips["kinds"]],
        off_center=(clips["start_s"] - clips.groupby("log_id")["start_s"].transform("median")).abs(),
    )
    best = ranked.sort_values(["lacking", "quiet", "off_center", "start_s"]).drop_duplicates("log_id")
    return clips.loc[best.index.sort_values()]
