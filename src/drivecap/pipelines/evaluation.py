"""Scores for the detector, the captions and the models, and the report on them."""

import logging
from functools import cache as once
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Pipeline

from drivecap.captions.facts import facts_by_clip
from drivecap.errors import InputError
from drivecap.evaluation.detection import score_detection
from drivecap.evaluation.faithfulness import faithfulness
from drivecap.evaluation.inputs import read_references
from drivecap.evaluation.reviews import score_reviews
from drivecap.evaluation.schemas import DETECTION_COLUMNS, FAITHFULNESS_COLUMNS
from drivecap.evaluation.settings import EvaluationSettings
from drivecap.library.cache import Cache
from drivecap.library.jobs import Partitions
from drivecap.library.recordings import SYNTHETIC
from drivecap.library.reviews import borne_out, with_verdicts
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CAPTIONS, CLIPS, EVENTS, SHOWN_EVENT_COLUMNS
from drivecap.library.stages import MODEL_SCORES, TRACKS
from drivecap.models.settings import EncoderSettings
from drivecap.pipelines.failures import read_failures
from drivecap.pipelines.mlflow_runs import RUN, ModelRun
from drivecap.pipelines.nodes import step
from drivecap.retrieval.examples import GALLERY, pairs_for_keys
from drivecap.retrieval.scoring import RETRIEVAL_COLUMNS, ZERO_SHOT, common_variant, score_model
from drivecap.slots import Slot
from drivecap.sources.conventions import SYNTHETIC_MARK
from drivecap.sources.labels import read_labels
from drivecap.sources.sample.writing import read_drive, true_events
from drivecap.tables import content_key, joined, table

_log = logging.getLogger(__name__)


def _synthetic_folders(scenes: Scenes) -> dict[str, Path]:
    """Return the folder of each synthetic drive whose generator's record is at hand."""
    return {
        recording.log_id: location.path
        for recording in scenes.recordings.values()
        for location in recording.locations
        if recording.origin == SYNTHETIC and (location.path / SYNTHETIC_MARK).exists()
    }


def _generator_truth(scenes: Scenes) -> pd.DataFrame:
    return true_events({log_id: read_drive(folder) for log_id, folder in _synthetic_folders(scenes).items()})


def score_events(
    scenes: Scenes,
    events: pd.DataFrame,
    viewpoint_events: pd.DataFrame,
    viewpoint: str | None,
    settings: EvaluationSettings,
) -> pd.DataFrame:
    """Score the run's events against a labels file or, for synthetic drives, against their generator."""
    scenes.require(EVENTS)
    scenes = scenes.finished(EVENTS)
    logs = scenes.logs
    events = viewpoint_events if viewpoint else events
    if settings.labels:
        labels = scenes.for_originals(read_labels(Path(settings.labels).expanduser()))
    else:
        labels = _generator_truth(scenes)
        logs = logs[logs["log_id"].isin(list(_synthetic_folders(scenes)))]
    if labels.empty or logs.empty:
        return table([], DETECTION_COLUMNS)
    unknown = dict(zip(logs["log_id"], map(list, logs["unknown_kinds"]), strict=True))
    return score_detection(scenes.select(events), labels, list(logs["log_id"]), unknown, settings.tolerance_s)


def score_reviewed(scenes: Scenes, events: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """Score the run's events against the labels from the app, where the detector can tell that kind."""
    scenes.require(EVENTS)
    unknown = {
        scenes.recordings[log_id].id: progress.details["unknown_kinds"]
        for log_id, progress in scenes.finished(EVENTS).progress(EVENTS).items()
    }
    can_tell = [
        row.recording_id in unknown and row.kind not in unknown[row.recording_id]
        for row in reviews.itertuples()
    ]
    return score_reviews(events, reviews.loc[can_tell])


def score_captions(
    scenes: Scenes,
    clips: pd.DataFrame,
    facts: pd.DataFrame,
    captions: pd.DataFrame,
    model_cache: Cache,
    settings: EvaluationSettings,
    encoder: EncoderSettings,
) -> pd.DataFrame:
    """Score each variant's captions against the facts and, if there are any, against reference captions."""
    scenes = scenes.captioned()
    clips, facts, captions = map(scenes.select, (clips, facts, captions))
    known = facts_by_clip(clips, facts, scenes.logs)
    colors = {(row.log_id, row.track_id): row.color for row in _generator_truth(scenes).itertuples()}
    rows = {
        variant: {"variant": variant, "reference_count": 0} | faithfulness(of_variant, known, colors)
        for variant, of_variant in captions.groupby("variant", sort=False)
    }
    if settings.references and rows:
        from drivecap.evaluation.references import closeness, references_by_clip
        from drivecap.library.features import FrozenEncoder
        from drivecap.retrieval.embedding import ZeroShot

        references = references_by_clip(
            scenes.for_originals(read_references(Path(settings.references).expanduser())), clips
        )
        embed = ZeroShot(FrozenEncoder(encoder, model_cache.library)).texts
        for variant, row in rows.items():
            row |= closeness(captions[captions["variant"] == variant], references, embed)
    return table(rows.values(), FAITHFULNESS_COLUMNS)


def score_retrieval(
    scenes: Scenes,
    facts: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
    model_cache: Cache,
    settings: EvaluationSettings,
    encoder: EncoderSettings,
) -> pd.DataFrame:
    """Score the encoder as it came, and each fine-tuned model, on the run's validation clips."""
    library = model_cache.library
    facts = scenes.captioned().select(facts)
    gallery = examples[examples["role"] == GALLERY]
    if gallery["clip_id"].nunique() < 2:
        _log.info("Retrieval is not scored: it takes two validation logs with captions.")
        return table([], RETRIEVAL_COLUMNS)
    if others := set(checkpoints["encoder"]) - {encoder.model}:
        raise InputError(
            f"The models were trained from {min(others)}; give the encoder.model or --env of that run."
        )
    common = common_variant(list(gallery["variant"]), settings.common_queries)

    @once
    def frozen() -> Any:
        from drivecap.library.features import FrozenEncoder

        return FrozenEncoder(encoder, library)

    def scores_of(name: str, weights: Path | None, variants: set[str]) -> pd.DataFrame:
        def compute(slot: Slot) -> pd.DataFrame:
            from drivecap.retrieval.embedding import FineTuned, ZeroShot

            _log.info("Scoring the %s model.", name)
            some_clip = next(gallery.itertuples())
            model = FineTuned.load(weights, library, some_clip, frozen()) if weights else ZeroShot(frozen())
            scores = score_model(name, model, gallery, facts, variants, settings.bootstrap_samples)
            run = ModelRun(
                (weights.parent if weights else slot.files) / RUN, name, {"encoder": encoder.model}
            )
            run.log(_headline_figures(scores, name, common))
            run.finish()
            return scores

        model_key = library.relative(weights) if weights else encoder.key()
        inputs = content_key(
            pairs_for_keys(gallery, scenes), scenes.for_keys(facts[list(SHOWN_EVENT_COLUMNS)])
        )
        return model_cache.slot(
            MODEL_SCORES, name, inputs, model_key, common, settings.bootstrap_samples
        ).table(compute)

    parts = [scores_of(ZERO_SHOT, None, set(gallery["variant"]))]
    parts += [
        scores_of(c.variant, library.root / c.path, {c.variant, common}) for c in checkpoints.itertuples()
    ]
    return joined(parts, RETRIEVAL_COLUMNS)


def _headline_figures(scores: pd.DataFrame, model: str, common: str) -> dict[str, float]:
    """Return the main figures, named alike for every model so that MLflow lines them up."""
    overall = scores[scores["kind"] == "all"]
    return {
        "/".join(filter(None, (group + "_masked" * row.masked, row.direction, row.metric))): row.value
        for group, queries in (("own", model), ("common", common), ("short", "short"))
        for row in overall[overall["queries"] == queries].itertuples()
    }


def write_report(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    facts: pd.DataFrame,
    captions: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
    reviews: pd.DataFrame,
    detection_scores: pd.DataFrame,
    caption_scores: pd.DataFrame,
    retrieval_scores: pd.DataFrame,
    review_scores: pd.DataFrame,
    frames: Partitions,
    settings: EvaluationSettings,
) -> str:
    """Write one page about the run. What is not current, or tells of a rejected event, is left out."""
    from drivecap.reports.pages.page import RunTables, render_report

    for stale in (each for each in (CLIPS, CAPTIONS) if not scenes.is_current(each)):
        _log.info("Some results of %s are missing or stale, so the report leaves them out.", stale.pipeline)
    events = scenes.finished(EVENTS).select(events)
    facts, captions = map(scenes.captioned().select, (facts, captions))
    is_true = borne_out(captions, events, reviews)
    failures = read_failures(frames.library)
    results = RunTables(
        logs=scenes.logs,
        clips=scenes.finished(CLIPS).select(clips),
        events=with_verdicts(events, scenes.select(reviews[reviews["placed"]])),
        facts=facts[~facts["clip_id"].isin(captions.loc[~is_true, "clip_id"])],
        captions=captions[is_true],
        examples=examples,
        checkpoints=checkpoints,
        detection_scores=detection_scores,
        caption_scores=caption_scores,
        retrieval_scores=retrieval_scores,
        review_scores=review_scores,
        # A stage that did not run this time may have failures from another source.
        failures=failures[(failures["area"] == TRACKS.area) | failures["log_id"].isin(list(scenes))],
    )
    return render_report(results, frames.library, settings)


def create_pipeline() -> Pipeline:
    """Return the evaluation pipeline."""
    settings = "params:evaluation"
    encoding = f"model_cache {settings} params:encoder"
    tables = "scenes clips events facts captions examples checkpoints reviews"
    scores = "detection_scores caption_scores retrieval_scores review_scores"
    return Pipeline(
        [
            step(
                score_events,
                f"scenes events viewpoint_events params:detection.viewpoint {settings}",
                "detection_scores",
            ),
            step(score_reviewed, "scenes events reviews", "review_scores"),
            step(score_captions, f"scenes clips facts captions {encoding}", "caption_scores"),
            step(score_retrieval, f"scenes facts examples checkpoints {encoding}", "retrieval_scores"),
            step(write_report, f"{tables} {scores} frames {settings}", "report"),
        ]
    )
