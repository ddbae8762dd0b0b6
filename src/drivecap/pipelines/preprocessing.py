"""Sources to scenes, and scenes to clips."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.settings import ClipSettings, SplitSettings
from drivecap.clips.splits import TRAIN, VAL
from drivecap.clips.windows import cut_clips
from drivecap.library.cache import Cache
from drivecap.library.jobs import StageResult
from drivecap.library.scenes import Scenes
from drivecap.pipelines.ingestion import INGESTION

_log = logging.getLogger(__name__)


def make_clips(
    scenes: Scenes, cache: Cache, settings: ClipSettings, split: SplitSettings
) -> tuple[StageResult, pd.DataFrame]:
    """Cut the scenes into clips, and deal those to training and validation."""
    clips = cut_clips(scenes, cache, settings, split)
    train, val = ((clips.rows["split"] == name).sum() for name in (TRAIN, VAL))
    _log.info("%d clips: %d to train on, %d to validate on.", len(clips.rows), train, val)
    return clips, clips.failures


def create_pipeline() -> Pipeline:
    """Return the preprocessing pipeline."""
    inputs = ["scenes", "cache", "params:clips", "params:split"]
    return INGESTION + Pipeline([Node(make_clips, inputs, ["clips", "clip_failures"], name="make_clips")])
