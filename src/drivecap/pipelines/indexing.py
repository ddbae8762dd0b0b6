"""Scenes, captions and models to a search index."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.captions.clips.settings import ClipSettings
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.cache import Cache
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CLIPS, EVENTS
from drivecap.library.store import Store
from drivecap.models.settings import ModelSettings
from drivecap.parameters import configured_parameters
from drivecap.retrieval.examples import current_training
from drivecap.searching.index.indexer import INDEXED_COLUMNS, Indexer
from drivecap.searching.index.plan import IndexPlan, IndexSettings
from drivecap.searching.index.tuned import index_tuned
from drivecap.tables import table

_log = logging.getLogger(__name__)


def index_sources(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    captions: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
    cache: Cache,
    settings: IndexSettings,
    models: ModelSettings,
    clip_settings: ClipSettings,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Embed the scenes' footage and index the captions. Return what is searchable, and the failures."""
    if not scenes:
        raise InputError(
            "The library has no run's logs or videos; run preprocessing first, or `drivecap index PATH`."
        )
    # A log that was never detected in would look uneventful to a search.
    if logs := scenes.only(log_id for log_id, each in scenes.recordings.items() if not each.source.is_video):
        logs.require(EVENTS)
    configured = configured_parameters()
    cameras = set(scenes.finished(CLIPS).select(clips)["camera"]) - {""}
    camera = (
        cameras.pop() if cameras and clip_settings.camera == configured.clips.camera else clip_settings.camera
    )
    stated = {"clips.camera"} | {
        f"index.{name}"
        for name in ("regions", "cameras")
        if getattr(settings, name) != getattr(configured.index, name)
    }
    store = Store(cache.library)
    indexer = Indexer(store, IndexPlan(settings, models, configured.detection, camera, frozenset(stated)))
    failures = indexer.update(scenes.recordings.values(), captions)
    examples, checkpoints = current_training(scenes, clips, captions, examples, checkpoints)
    index_tuned(indexer.database, scenes, scenes.select(clips), examples, checkpoints, settings.checkpoint)

    counts = events["recording_id"].value_counts()
    rows = [
        (
            each.id,
            each.log_id,
            cache.library.stored_path(each.source.path),
            each.source.format,
            each.origin,
            each.duration_s,
            counts.get(each.id, 0),
        )
        for each in store.recordings().values()
    ]
    _log.info("The library holds %s.", counted(len(rows), "source"))
    return table(rows, INDEXED_COLUMNS), failures


def create_pipeline() -> Pipeline:
    """Return the indexing pipeline."""
    tables = ["scenes", "clips", "events", "captions", "examples", "checkpoints"]
    inputs = [*tables, "cache", "params:index", "params:models", "params:clips"]
    return Pipeline([Node(index_sources, inputs, ["index", "index_failures"], name="index_sources")])
