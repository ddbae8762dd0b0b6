"""Scenes, captions and models to a search index."""

import logging

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.logs import Scenes
from drivecap.clips.settings import ClipSettings
from drivecap.errors import InputError
from drivecap.index.captions import index_captions
from drivecap.index.indexer import Indexer
from drivecap.index.settings import IndexPlan, IndexSettings
from drivecap.index.sources import listing
from drivecap.index.tuned import index_tuned
from drivecap.library.folder import Library
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import ModelSettings
from drivecap.pipelines.freshness import TABLES, Tables
from drivecap.pipelines.ingestion import held_source, root_folder

_log = logging.getLogger(__name__)


def index_sources(
    library: Library,
    settings: IndexSettings,
    models: ModelSettings,
    detection: DetectionSettings,
    clip_settings: ClipSettings,
    scenes: Scenes,
    *later: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not scenes:
        raise InputError(
            "The library has no logs or videos; run preprocessing first, or `drivecap index PATH`."
        )
    indexer = Indexer(library, IndexPlan(settings, models, detection, clip_settings.camera))
    indexer.drop_removed(root_folder(held_source(scenes, library), library))
    failures = indexer.add(list(scenes.sources.values()))
    tables = Tables(scenes, *later)
    if tables.is_current("captioning"):
        index_captions(indexer.database, scenes, tables.clips, tables.captions)
    if tables.is_current("finetuning"):
        index_tuned(
            indexer.database, scenes, tables.clips, tables.examples, tables.checkpoints, settings.checkpoint
        )
    sources = listing(indexer.database)
    _log.info("The index holds %s logs and videos.", f"{len(sources):,}")
    return sources, failures


def create_pipeline() -> Pipeline:
    inputs = ["library", "params:index", "params:models", "params:detection", "params:clips", *TABLES]
    return Pipeline([Node(index_sources, inputs, ["index", "index_failures"], name="index_sources")])
