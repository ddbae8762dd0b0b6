"""Captions to examples, and examples to one model for each caption variant."""

import logging
from collections.abc import Callable
from functools import cache as once
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Pipeline

from drivecap.captions.clips.selection import is_selected
from drivecap.captions.clips.splits import TRAIN
from drivecap.captions.settings import CaptionSettings
from drivecap.counting import counted
from drivecap.files import file_digest
from drivecap.library.cache import Cache
from drivecap.library.reviews import borne_out
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CAPTIONS, CLIPS, EVENTS
from drivecap.models.settings import EncoderSettings
from drivecap.parallel import process_count
from drivecap.pipelines.datasets import Training
from drivecap.pipelines.mlflow_runs import train_tracked
from drivecap.pipelines.nodes import step
from drivecap.retrieval.examples import GALLERY, build_examples, pairs_for_keys
from drivecap.retrieval.scoring import recalls
from drivecap.retrieval.settings import TrainingSettings
from drivecap.tables import content_key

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
    clips, events, facts, captions = map(scenes.captioned().select, (clips, events, facts, captions))
    captions = captions[borne_out(captions, events, reviews)]
    return build_examples(clips[is_selected(clips, selection)], facts, captions, settings.include_rendered)


def train_models(
    scenes: Scenes,
    examples: pd.DataFrame,
    model_cache: Cache,
    settings: TrainingSettings,
    encoder: EncoderSettings,
    captioning: CaptionSettings,
) -> list[Training]:
    """Train a model on each caption variant, unless one is stored for the same examples and settings."""
    library = model_cache.library

    @once
    def frozen() -> Any:
        from drivecap.library.features import FrozenEncoder

        return FrozenEncoder(encoder, library)

    scenes.require(CAPTIONS)
    trainings = []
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
        inputs = texts, frames, settings.that_matter(), encoder.key(), process_count()
        row = {"variant": variant, "encoder": encoder.model, "train_clips": len(train)}
        row |= settings.model_dump(include={"mode", "pooling"})
        trainings.append(
            Training(variant, inputs, partial(_train, variant, train, gallery, frozen, settings), row)
        )
    return trainings


def _train(
    variant: str,
    train: pd.DataFrame,
    gallery: pd.DataFrame,
    frozen: Callable[[], Any],
    settings: TrainingSettings,
    weights: Path,
) -> None:
    from drivecap.retrieval.embedding import FineTuned
    from drivecap.retrieval.training import Trainer

    parameters = {
        "captions": variant,
        "frames": " and ".join(sorted(set(train["origin"]))),
        "encoder": frozen().settings.model,
        "train_clips": len(train),
        **settings.that_matter(),
    }
    trainer = Trainer(train, frozen(), settings)
    # For the curves only: the last epoch is kept whatever these say.
    figures = (lambda: recalls(FineTuned(trainer.model), gallery)) if len(gallery) else dict
    train_tracked(trainer, weights, variant, parameters, figures)


def create_pipeline() -> Pipeline:
    """Return the finetuning pipeline."""
    tables = "scenes clips events facts captions reviews selection"
    settings = "params:finetuning params:encoder params:captioning"
    return Pipeline(
        [
            step(choose_examples, f"{tables} params:finetuning", "examples"),
            step(train_models, f"scenes examples model_cache {settings}", "checkpoints"),
        ]
    )
