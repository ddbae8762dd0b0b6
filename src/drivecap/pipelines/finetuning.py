"""Captions to examples, and examples to one model for each caption variant."""

import json
import logging
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.captions.settings import CaptionSettings
from drivecap.clips.logs import Scenes
from drivecap.clips.splits import TRAIN
from drivecap.evaluation.retrieval import recalls
from drivecap.files import digest, file_digest, read_json
from drivecap.library.folder import Library
from drivecap.models.settings import EncoderSettings
from drivecap.parallel import process_count
from drivecap.pipelines.freshness import Tables
from drivecap.retrieval.examples import CHECKPOINT_COLUMNS, GALLERY, build_examples
from drivecap.retrieval.settings import TrainingSettings
from drivecap.tables import content_key, stamped, table
from drivecap.tracking.runs import HISTORY, RUN, is_trained, train_tracked

_log = logging.getLogger(__name__)


def choose_examples(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    facts: pd.DataFrame,
    captions: pd.DataFrame,
    settings: TrainingSettings,
) -> pd.DataFrame:
    Tables(scenes, clips, events, facts, captions).require("captioning")
    return stamped(build_examples(clips, facts, captions, settings.include_rendered), clips, captions)


def train_models(
    examples: pd.DataFrame,
    library: Library,
    settings: TrainingSettings,
    encoder: EncoderSettings,
    captioning: CaptionSettings,
) -> pd.DataFrame:
    @cache
    def frozen() -> Any:
        from drivecap.features import FrozenEncoder

        return FrozenEncoder(encoder, library)

    rows = []
    for variant in settings.variants or captioning.variants:
        own = examples[examples["variant"] == variant]
        train, gallery = own[own["role"] == TRAIN], own[own["role"] == GALLERY]
        if len(train) < 2:
            _log.info(
                "Skipping %s: %d training clips have that caption, and it takes two.", variant, len(train)
            )
            continue
        # By the frames' content, so that touching or copying a source does not cost a training run.
        frames = [file_digest(library.root / path) for paths in train["frames"] for path in paths]
        key = digest(
            content_key(train.drop(columns="frames")),
            frames,
            settings.that_matter(),
            encoder.key(),
            process_count(),
        )
        weights = library.root / "06_models" / f"{variant}-{key}" / "weights.safetensors"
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
            }
        )
    return stamped(table(rows, CHECKPOINT_COLUMNS), examples)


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
    return Pipeline(
        [
            Node(
                choose_examples,
                ["scenes", "clips", "events", "facts", "captions", "params:finetuning"],
                "examples",
                name="choose_examples",
            ),
            Node(
                train_models,
                ["examples", "library", "params:finetuning", "params:encoder", "params:captioning"],
                "checkpoints",
                name="train_models",
            ),
        ]
    )
