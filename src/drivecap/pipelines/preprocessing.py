"""Sources to scenes, and scenes to clips."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.captions.clips.selection import is_selected
from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.clips.splits import TRAIN, VAL
from drivecap.captions.clips.windows import cut_clips
from drivecap.counting import counted
from drivecap.library.cache import Cache
from drivecap.library.jobs import StageResult
from drivecap.library.scenes import Scenes
from drivecap.pipelines.ingestion import INGESTION

_log = logging.getLogger(__name__)


def make_clips(
    scenes: Scenes, selection: pd.DataFrame, cache: Cache, settings: ClipSettings, split: SplitSettings
) -> tuple[StageResult, pd.DataFrame]:
    """Cut the scenes into clips, and deal those to training and validation."""
    clips = cut_clips(scenes, cache, settings, split, selection)
    splits = clips.rows.loc[is_selected(clips.rows, selection), "split"]
    train, val = ((splits == name).sum() for name in (TRAIN, VAL))
    _log.info("%s: %d to train on, %d to validate on.", counted(len(splits), "clip"), train, val)
    return clips, clips.failures


def create_pipeline() -> Pipeline:
    """Return the preprocessing pipeline."""
    inputs = ["scenes", "selection", "cache", "params:clips", "params:split"]
    return INGESTION + Pipeline([Node(make_clips, inputs, ["clips", "clip_failures"], name="make_clips")])
