"""Captions to examples, and examples to one model for each caption variant."""

import json
import logging
from functools import cache as once
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.captions.clips.selection import is_selected
from drivecap.captions.clips.splits import TRAIN
from drivecap.captions.settings import CaptionSettings
from drivecap.counting import counted
from drivecap.files import file_digest, read_json
from drivecap.library.cache import Cache
from drivecap.library.reviews import borne_out
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CAPTIONS, CLIPS, EVENTS
from drivecap.models.settings import EncoderSettings
from drivecap.parallel import process_count
from drivecap.pipelines.mlflow_runs import HISTORY, RUN, is_trained, train_tracked
from drivecap.retrieval.examples import (
    CHECKPOINT_COLUMNS,
    GALLERY,
    build_examples,
    pairs_for_keys,
    training_key,
)
from drivecap.retrieval.scoring import recalls
from drivecap.retrieval.settings import TrainingSettings
from drivecap.tables import content_key, table

_log = logging.getLogger(__name__)


def choose_examples(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    facts: pd.DataFrame,
    captions: pd.DataFrame,
    reviews: pd.DataFrame,
    selection: pd.DataFrame,
    settings: TrainingSettings,
) -> pd.DataFrame:
    """Pair the run's clips with their captions, less those that tell of a rejected event."""
    scenes.require(CLIPS, EVENTS, CAPTIONS)
    made_from = training_key(scenes, clips, captions)
    clips, events, facts, captions = map(scenes.captioned().select, (clips, events, facts, captions))
    captions = captions[borne_out(captions, events, reviews)]
    return build_examples(
        clips[is_selected(clips, selection)], facts, captions, settings.include_rendered
    ).assign(made_from=made_from)


def train_models(
    scenes: Scenes,
    examples: pd.DataFrame,
    cache: Cache,
    settings: TrainingSettings,
    encoder: EncoderSettings,
    captioning: CaptionSettings,
) -> pd.DataFrame:
    """Train a model on each caption variant, unless one is stored for the same examples and settings."""
    library = cache.library

    @once
    def frozen() -> Any:
        from drivecap.library.features import FrozenEncoder

        return FrozenEncoder(encoder, library)

    rows = []
    for variant in settings.variants or captioning.variants:
        pairs = examples[examples["variant"] == variant]
        train, gallery = (pairs[pairs["role"] == role] for role in (TRAIN, GALLERY))
        if len(train) < 2:
            _log.info(
                "Skipping %s: that caption exists for %s, and it takes two.",
                variant,
                counted(len(train), "training clip"),
            )
            continue
        # Frames count by their content, so that a change elsewhere in their source costs no training run.
        frames = [file_digest(library.root / path) for paths in train["frames"] for path in paths]
        texts = content_key(pairs_for_keys(train, scenes).drop(columns="frames"))
        weights = cache.weights(
            variant, texts, frames, settings.that_matter(), encoder.key(), process_count()
        )
        if not is_trained(weights):
            _train(variant, train, gallery, weights, frozen(), settings)
        rows.append(
            {
                "variant": variant,
                "path": library.relative(weights),
                "encoder": encoder.model,
                "mode": settings.mode,
                "pooling": settings.pooling,
                "train_clips": len(train),
                "run_id": read_json(weights.with_name(RUN)),
                "history": json.dumps(read_json(weights.with_name(HISTORY))),
                "made_from": content_key(examples),
            }
        )
    return table(rows, CHECKPOINT_COLUMNS)


def _train(
    variant: str,
    train: pd.DataFrame,
    gallery: pd.DataFrame,
    weights: Path,
    frozen: Any,
    settings: TrainingSettings,
) -> None:
    from drivecap.retrieval.embedding import FineTuned
    from drivecap.retrieval.training import Trainer

    parameters = {
        "captions": variant,
        "frames": " and ".join(sorted(set(train["origin"]))),
        "encoder": frozen.settings.model,
        "train_clips": len(train),
        **settings.that_matter(),
    }
    trainer = Trainer(train, frozen, settings)
    # For the curves only: the last epoch is kept whatever these say.
    figures = (lambda: recalls(FineTuned(trainer.model), gallery)) if len(gallery) else dict
    train_tracked(trainer, weights, variant, parameters, figures)


def create_pipeline() -> Pipeline:
    """Return the finetuning pipeline."""
    return Pipeline(
        [
            Node(
                choose_examples,
                [
                    "scenes",
                    "clips",
                    "events",
                    "facts",
                    "captions",
                    "reviews",
                    "selection",
                    "params:finetuning",
                ],
                "examples",
                name="choose_examples",
            ),
            Node(
                train_models,
                ["scenes", "examples", "cache", "params:finetuning", "params:encoder", "params:captioning"],
                "checkpoints",
                name="train_models",
            ),
        ]
    )
