"""Footage to tracks. Detection begins with this."""

from functools import partial

from kedro.pipeline import Pipeline

from drivecap.library import observations as observing
from drivecap.library import perceived_tracks
from drivecap.library.jobs import Partitions
from drivecap.library.scenes import Scenes
from drivecap.perception.settings import PerceptionSettings
from drivecap.pipelines.datasets import StageWork
from drivecap.pipelines.ingestion import INGESTION
from drivecap.pipelines.nodes import step


def track_footage(scenes: Scenes, tracks: Partitions, settings: PerceptionSettings) -> StageWork:
    """Run the models on the footage of each scene that lacks tracks."""
    return partial(
        observing.track_footage, scenes.recordings.values(), tracks, observing.Perceiver(settings), False
    )


def place_road_users(scenes: Scenes, observations: Partitions) -> StageWork:
    """Work out the table of tracks from what the models saw."""
    return partial(perceived_tracks.place_road_users, scenes.recordings.values(), observations)


def create_pipeline() -> Pipeline:
    """Return the perception pipeline."""
    return INGESTION + Pipeline(
        [
            step(track_footage, "scenes tracks params:perception", "observations"),
            step(place_road_users, "scenes observations", "perceived_tracks"),
        ]
    )
