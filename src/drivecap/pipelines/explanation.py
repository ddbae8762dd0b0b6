"""Scenes to moments with plans, moments to one model for each variant, and those to the paper's table."""

import logging
from functools import cache as once
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Pipeline

from drivecap.captions.clips.settings import SplitSettings
from drivecap.captions.clips.splits import TRAIN, VAL
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.explanation.examples import build_moments
from drivecap.explanation.pictures import STREAMS
from drivecap.explanation.scores import PREDICTION_COLUMNS, SCORE_COLUMNS, score
from drivecap.explanation.settings import ExplanationSettings
from drivecap.files import digest, file_digest
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.scenes import Scenes
from drivecap.library.stages import PREDICTIONS
from drivecap.maneuvers import DetectionSettings
from drivecap.parallel import process_count
from drivecap.pipelines.datasets import TableWork, Training
from drivecap.pipelines.ingestion import INGESTION
from drivecap.pipelines.mlflow_runs import RUN, ModelRun, train_tracked
from drivecap.pipelines.nodes import step
from drivecap.slots import Slot
from drivecap.tables import content_key, joined, table

_log = logging.getLogger(__name__)


def draw_plans(
    scenes: Scenes,
    reviews: pd.DataFrame,
    settings: ExplanationSettings,
    detection: DetectionSettings,
    split: SplitSettings,
) -> TableWork:
    """Choose the moments to learn from, and draw each one's plan on its frames."""

    def draw(plans: Partitions) -> StageResult:
        moments = build_moments(scenes, reviews, settings, detection, split, plans)
        train, val = ((moments.rows["split"] == name).sum() for name in (TRAIN, VAL))
        _log.info("%s: %d to train on, %d to validate on.", counted(len(moments.rows), "moment"), train, val)
        return moments

    return draw


@once
def _parts(settings: ExplanationSettings, library: Library) -> Any:
    from drivecap.explanation.parts import FrozenModels

    return FrozenModels(settings, library)


def _key(moments: pd.DataFrame, scenes: Scenes, library: Library) -> tuple[str, list[str]]:
    """Pictures count by their content, and logs by their first names."""
    pictures = [file_digest(library.root / path) for stream in STREAMS for path in moments[stream]]
    return content_key(scenes.for_keys(moments.drop(columns=list(STREAMS)))), pictures


def train_explainers(
    scenes: Scenes, moments: pd.DataFrame, model_cache: Cache, settings: ExplanationSettings
) -> list[Training]:
    """Train a model of each variant, unless one is stored for the same moments and settings."""
    library = model_cache.library
    train = moments[moments["split"] == TRAIN]
    if len(train) < 2:
        raise InputError(
            f"Only {counted(len(train), 'moment')} can be trained on; add longer logs, or more of them."
        )
    key = digest(*_key(train, scenes, library))
    return [
        Training(
            f"explain-{variant}",
            (key, settings.that_matter(), process_count()),
            partial(_train, variant, train, settings, library),
            {"variant": variant, "origins": " ".join(sorted(set(train["origin"])))},
        )
        for variant in settings.variants
    ]


def _train(
    variant: str, train: pd.DataFrame, settings: ExplanationSettings, library: Library, weights: Path
) -> None:
    from drivecap.explanation.training import ExplanationTrainer

    parameters = {
        "frames": " and ".join(sorted(set(train["origin"]))),
        "variant": variant,
        "text": "people's" if settings.texts else "rule-derived",
        "moments": len(train),
        **settings.that_matter(),
    }
    trainer = ExplanationTrainer(train, variant, _parts(settings, library))
    train_tracked(trainer, weights, f"explain-{variant}", parameters)


def score_explainers(
    scenes: Scenes,
    moments: pd.DataFrame,
    explainers: pd.DataFrame,
    model_cache: Cache,
    settings: ExplanationSettings,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Let each model explain the validation moments, and score what it says."""
    library = model_cache.library
    val = moments[moments["split"] == VAL]
    if val.empty:
        _log.info("The explainers are not scored: no validation log has a moment.")
        return table([], PREDICTION_COLUMNS), table([], SCORE_COLUMNS)
    key = _key(val, scenes, library)

    def said_by(variant: str, weights: Path) -> pd.DataFrame:
        def compute(_slot: Slot) -> pd.DataFrame:
            from drivecap.explanation.model import ExplanationModel
            from drivecap.explanation.training import predictions, store_features

            parts = _parts(settings, library)
            store_features(parts.frozen, val, [variant])
            actions, reasons = zip(
                *predictions(ExplanationModel.load(weights, parts), parts.frozen, val), strict=True
            )
            said = val.assign(variant=variant, said_action=actions, said_justification=reasons)
            run = ModelRun(weights.with_name(RUN), f"explain-{variant}", {"variant": variant})
            run.log(score(said))
            run.finish()
            return said[list(PREDICTION_COLUMNS)]

        slot = model_cache.slot(PREDICTIONS, f"{weights.parent.name}/predictions", *key)
        return slot.table(compute).assign(log_id=val["log_id"].to_numpy())

    said = [said_by(row.variant, library.root / row.path) for row in explainers.itertuples()]
    _parts.cache_clear()
    scores = table(({"variant": rows["variant"].iloc[0]} | score(rows) for rows in said), SCORE_COLUMNS)
    return joined(said, PREDICTION_COLUMNS), scores


def create_pipeline() -> Pipeline:
    """Return the explanation pipeline."""
    settings = "params:explanation"
    return INGESTION + Pipeline(
        [
            step(draw_plans, f"scenes reviews {settings} params:detection params:split", "plans"),
            step(train_explainers, f"scenes plans model_cache {settings}", "explainers"),
            step(
                score_explainers,
                f"scenes plans explainers model_cache {settings}",
                "explanations explanation_scores",
            ),
        ]
    )
