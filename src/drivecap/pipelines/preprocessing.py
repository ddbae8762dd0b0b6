"""Sources to scenes, and scenes to clips."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.logs import Scenes
from drivecap.clips.settings import ClipSettings, SplitSettings
from drivecap.clips.splits import TRAIN, VAL, with_splits
from drivecap.clips.windows import cut_clips
from drivecap.library.folder import Library
from drivecap.pipelines.ingestion import INGESTION
from drivecap.tables import stamped

_log = logging.getLogger(__name__)


def make_clips(
    scenes: Scenes, library: Library, settings: ClipSettings, split: SplitSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    windows, failures = cut_clips(scenes, library, settings)
    clips = with_splits(windows, scenes, split)
    train, val = ((clips["split"] == name).sum() for name in (TRAIN, VAL))
    _log.info("%d clips: %d to train on, %d to validate on.", len(clips), train, val)
    return stamped(clips, scenes.logs), failures


def create_pipeline() -> Pipeline:
    inputs = ["scenes", "library", "params:clips", "params:split"]
    return INGESTION + Pipeline([Node(make_clips, inputs, ["clips", "clip_failures"], name="make_clips")])
