"""Sources to scenes, and scenes to clips."""

import logging

import pandas as pd
from kedro.pipeline import Pipeline

from drivecap.captions.clips.selection import is_selected
from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.clips.splits import TRAIN, VAL
from drivecap.captions.clips.windows import frame_jobs, gather_clips
from drivecap.counting import counted
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.scenes import Scenes
from drivecap.pipelines.datasets import StageWork
from drivecap.pipelines.ingestion import INGESTION
from drivecap.pipelines.nodes import step

_log = logging.getLogger(__name__)


def cut_frames(scenes: Scenes, selection: pd.DataFrame, settings: ClipSettings) -> StageWork:
    """Cut the scenes into clips, and take each clip's frames from the footage."""
    return lambda frames: frames.finish(
        frame_jobs(scenes.recordings.values(), settings, frames, selection)
    ).table()


def make_clips(
    scenes: Scenes, selection: pd.DataFrame, frames: Partitions, settings: ClipSettings, split: SplitSettings
) -> StageResult:
    """List the clips, and deal them to training and validation."""
    clips = gather_clips(frame_jobs(scenes.recordings.values(), settings, frames, selection), frames, split)
    splits = clips.rows.loc[is_selected(clips.rows, selection), "split"]
    train, val = ((splits == name).sum() for name in (TRAIN, VAL))
    _log.info("%s: %d to train on, %d to validate on.", counted(len(splits), "clip"), train, val)
    return clips


def create_pipeline() -> Pipeline:
    """Return the preprocessing pipeline."""
    return INGESTION + Pipeline(
        [
            step(cut_frames, "scenes selection params:clips", "frames"),
            step(make_clips, "scenes selection frames params:clips params:split", "clips"),
        ]
    )
