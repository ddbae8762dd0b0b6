"""Scenes, captions and models to a search index."""

import logging
from collections.abc import Collection
from functools import partial

import pandas as pd
from kedro.pipeline import Pipeline

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.jobs import Partitions
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CLIPS, EVENTS
from drivecap.library.states import store_states
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import ModelSettings
from drivecap.pipelines.datasets import IndexWork, StageWork
from drivecap.pipelines.nodes import step
from drivecap.searching.index.indexer import Indexer, index_captions
from drivecap.searching.index.plan import IndexPlan, IndexSettings
from drivecap.searching.index.tuned import index_tuned

_log = logging.getLogger(__name__)


def index_words(scenes: Scenes, events: pd.DataFrame, captions: pd.DataFrame) -> IndexWork:
    """Make the captions' words searchable beside the events."""
    if not scenes:
        raise InputError(
            "The library has no run's logs or videos; run preprocessing first, or `drivecap index PATH`."
        )
    # A log that was never detected in could not be searched for its events.
    if logs := scenes.only(log_id for log_id, each in scenes.recordings.items() if not each.source.is_video):
        logs.require(EVENTS)
    _log.info(
        "The library holds %s and %s.", counted(len(events), "event"), counted(len(captions), "caption")
    )
    return partial(index_captions, captions)


def follow_road_users(scenes: Scenes, observations: Partitions) -> StageWork:
    """Work out what each road user does twice a second, which queries run over."""
    return partial(store_states, list(scenes.recordings.values()), observations)


def embed_footage(
    scenes: Scenes,
    clips: pd.DataFrame,
    states: Partitions,
    perceived_tracks: Partitions,
    stated: Collection[str],
    settings: IndexSettings,
    models: ModelSettings,
    camera: str,
) -> IndexWork:
    """Embed the scenes' frames, from the camera of their clips, and each road user's best view."""
    if "clips.camera" not in stated:
        camera = max(scenes.finished(CLIPS).select(clips)["camera"], default="") or camera
    plan = IndexPlan(settings, models, DetectionSettings(), camera, frozenset({"clips.camera", *stated}))
    return lambda _: Indexer(Store(states.library), plan).embed(
        list(scenes.recordings.values()), perceived_tracks
    )


def embed_clips(
    scenes: Scenes,
    clips: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
    settings: IndexSettings,
) -> IndexWork:
    """Embed the clips with the fine-tuned model, where that has beaten the base one."""
    return partial(index_tuned, scenes, scenes.select(clips), examples, checkpoints, settings.checkpoint)


def create_pipeline() -> Pipeline:
    """Return the indexing pipeline."""
    embedding = "stated_settings params:index params:models params:clips.camera"
    return Pipeline(
        [
            step(index_words, "scenes events captions", "caption_index"),
            step(follow_road_users, "scenes observations", "states"),
            step(embed_footage, f"scenes clips states perceived_tracks {embedding}", "vectors"),
            step(embed_clips, "scenes clips examples checkpoints params:index", "tuned_vectors"),
        ]
    )
