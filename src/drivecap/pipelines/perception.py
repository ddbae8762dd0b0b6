"""Footage to tracks. Detection begins with this."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.counting import counted
from drivecap.library.cache import Cache
from drivecap.library.perceived import perceive_recordings, summary
from drivecap.library.scenes import Scenes
from drivecap.perception.settings import PerceptionSettings
from drivecap.pipelines.ingestion import INGESTION

_log = logging.getLogger(__name__)


def track_footage(
    scenes: Scenes, cache: Cache, settings: PerceptionSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Track the footage of each scene that lacks tracks. Return a summary, and the failures."""
    failures = perceive_recordings(scenes.recordings.values(), cache, settings)
    tracked = summary(scenes.recordings.values(), cache)
    if len(tracked):
        road_users = counted(tracked["road_users"].sum(), "road user")
        _log.info("%s in the footage of %s.", road_users, counted(len(tracked), "source"))
    return tracked, failures


def create_pipeline() -> Pipeline:
    """Return the perception pipeline."""
    inputs = ["scenes", "cache", "params:perception"]
    return INGESTION + Pipeline(
        [Node(track_footage, inputs, ["tracked_footage", "perception_failures"], name="track_footage")]
    )
