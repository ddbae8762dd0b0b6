"""Scores for the detector, the captions and the models, and the report on them."""

import logging
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap import __version__
from drivecap.captions.facts import facts_by_clip
from drivecap.clips.logs import SYNTHETIC, Scenes
from drivecap.errors import InputError
from drivecap.evaluation.detection import score_detection
from drivecap.evaluation.faithfulness import faithfulness
from drivecap.evaluation.reference_files import read_references
from drivecap.evaluation.retrieval import ZERO_SHOT, common_variant, score_model
from drivecap.evaluation.reviews import score_reviews
from drivecap.evaluation.schemas import DETECTION_COLUMNS, FAITHFULNESS_COLUMNS, RETRIEVAL_COLUMNS
from drivecap.evaluation.settings import EvaluationSettings
from drivecap.files import digest
from drivecap.index.catalog import SAME_EVENT_S
from drivecap.library.folder import Library, stored_table
from drivecap.library.notes import footage_id
from drivecap.models.settings import EncoderSettings
from drivecap.pipelines.freshness import TABLES, Tables
from drivecap.retrieval.examples import GALLERY
from drivecap.sample.writing import read_drive, true_events
from drivecap.sources.labels import read_labels
from drivecap.tables import content_key, joined, table
from drivecap.tracking.runs import RUN, ModelRun

_log = logging.getLogger(__name__)


def current_tables(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    facts: pd.DataFrame,
    captions: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
) -> dict[str, Any]:
    """The tables, with those of a pipeline that has not run on the current logs emptied."""
    tables = Tables(scenes, clips, events, facts, captions, examples, checkpoints)
    tables.require("detection")
    current = dict(vars(tables))
    for pipeline, names in (
        ("preprocessing", ["clips"]),
        ("captioning", ["facts", "captions"]),
        ("finetuning", ["examples", "checkpoints"]),
    ):
        if not tables.is_current(pipeline):
            _log.info("The library has no current results of %s, so the report leaves them out.", pipeline)
            current |= {name: current[name][:0] for name in names}
    return current


def _generator_truth(scenes: Scenes) -> pd.DataFrame:
    synthetic = scenes.logs.loc[scenes.logs["origin"] == SYNTHETIC, "log_id"]
    return true_events({log_id: read_drive(scenes.sources[log_id].path) for log_id in synthetic})


def score_events(tables: dict[str, Any], settings: EvaluationSettings) -> pd.DataFrame:
    events, logs = tables["events"], tables["scenes"].logs
    logs = logs[~logs["log_id"].isin(events.attrs["failed"])]
    if settings.labels:
        labels = read_labels(Path(settings.labels).expanduser())
    else:
        labels, logs = _generator_truth(tables["scenes"]), logs[logs["origin"] == SYNTHETIC]
    if labels.empty or logs.empty:
        return table([], DETECTION_COLUMNS)
    unknown = dict(zip(logs["log_id"], map(list, logs["unknown_kinds"]), strict=True))
    return score_detection(events, labels, list(logs["log_id"]), unknown, settings.tolerance_s)


def score_reviewed(tables: dict[str, Any], reviews: pd.DataFrame) -> pd.DataFrame:
    """Against the labels from the app, in the logs where the detector can tell that kind."""
    scenes, events = tables["scenes"], tables["events"]
    names = set(reviews["file_name"])
    logs = [(i, s) for i, s in scenes.sources.items() if s.path.name in names and not s.is_video]
    footage = table(
        ({"log_id": i, "footage": footage_id(s, s.read())} for i, s in logs),
        {"log_id": "str", "footage": "str"},
    )
    labels = reviews.merge(footage, on="footage").merge(scenes.logs, on="log_id")
    can_tell = [row.kind not in row.unknown_kinds for row in labels.itertuples()]
    labels = labels.loc[can_tell]
    is_comparable = not events.attrs["viewpoint"]
    return score_reviews(
        events, labels[~labels["log_id"].isin(events.attrs["failed"]) & is_comparable], SAME_EVENT_S
    )


def score_captions(
    tables: dict[str, Any], library: Library, settings: EvaluationSettings, encoder: EncoderSettings
) -> pd.DataFrame:
    captions, scenes = tables["captions"], tables["scenes"]
    facts = facts_by_clip(tables["clips"], tables["facts"], scenes.logs)
    colors = {(row.log_id, row.track_id): row.color for row in _generator_truth(scenes).itertuples()}
    rows = {
        variant: {"variant": variant, "reference_count": 0} | faithfulness(own, facts, colors)
        for variant, own in captions.groupby("variant", sort=False)
    }
    if settings.references and rows:
        from drivecap.evaluation.references import closeness, references_by_clip
        from drivecap.features import FrozenEncoder
        from drivecap.retrieval.embedding import ZeroShot

        references = references_by_clip(
            read_references(Path(settings.references).expanduser()), tables["clips"]
        )
        embed = ZeroShot(FrozenEncoder(encoder, library)).texts
        for variant, row in rows.items():
            row |= closeness(captions[captions["variant"] == variant], references, embed)
    return table(rows.values(), FAITHFULNESS_COLUMNS)


def score_retrieval(
    tables: dict[str, Any], library: Library, settings: EvaluationSettings, encoder: EncoderSettings
) -> pd.DataFrame:
    examples, facts, checkpoints = tables["examples"], tables["facts"], tables["checkpoints"]
    gallery = examples[examples["role"] == GALLERY]
    if gallery["clip_id"].nunique() < 2:
        _log.info("Retrieval is not scored: it takes two validation logs with captions.")
        return table([], RETRIEVAL_COLUMNS)
    if others := set(checkpoints["encoder"]) - {encoder.model}:
        raise InputError(
            f"The models were trained from {min(others)}; give the encoder.model or --env of that run."
        )
    common = common_variant(list(gallery["variant"]), settings.common_queries)

    @cache
    def frozen() -> Any:
        from drivecap.features import FrozenEncoder

        return FrozenEncoder(encoder, library)

    def scores_of(name: str, weights: Path | None, variants: set[str]) -> pd.DataFrame:
        def compute(files: Path) -> pd.DataFrame:
            from drivecap.retrieval.embedding import FineTuned, ZeroShot

            _log.info("Scoring the %s model.", name)
            some_clip = next(gallery.itertuples())
            model = FineTuned.load(weights, library, some_clip, frozen()) if weights else ZeroShot(frozen())
            scores = score_model(name, model, gallery, facts, variants, settings.bootstrap_samples)
            run = ModelRun((weights.parent if weights else files) / RUN, name, {"encoder": encoder.model})
            run.log(_headline_figures(scores, name, common))
            run.finish()
            return scores

        model_key = library.relative(weights) if weights else encoder.key()
        key = digest(__version__, content_key(gallery, facts), model_key, common, settings.bootstrap_samples)
        return stored_table(library.root / "07_model_output" / "models" / name, key, compute)

    parts = [scores_of(ZERO_SHOT, None, set(gallery["variant"]))]
    parts += [
        scores_of(c.variant, library.root / c.path, {c.variant, common}) for c in checkpoints.itertuples()
    ]
    return joined(parts, RETRIEVAL_COLUMNS)


def _headline_figures(scores: pd.DataFrame, model: str, common: str) -> dict[str, float]:
    """Named alike for every model, so that MLflow lines them up."""
    overall = scores[scores["kind"] == "all"]
    return {
        "/".join(filter(None, (group + "_masked" * row.masked, row.direction, row.metric))): row.value
        for group, queries in (("own", model), ("common", common), ("short", "short"))
        for row in overall[overall["queries"] == queries].itertuples()
    }


def write_report(
    tables: dict[str, Any],
    detection_scores: pd.DataFrame,
    caption_scores: pd.DataFrame,
    retrieval_scores: pd.DataFrame,
    review_scores: pd.DataFrame,
    library: Library,
    settings: EvaluationSettings,
    *failures: pd.DataFrame,
) -> str:
    from drivecap.report.page import Results, render_report

    # Failures of a stage whose results are left out may belong to another source.
    current = [part[part["log_id"].isin(tables["scenes"])] for part in failures[1:]]
    results = Results(
        logs=tables["scenes"].logs,
        **{name: tables[name] for name in TABLES[1:]},
        detection_scores=detection_scores,
        caption_scores=caption_scores,
        retrieval_scores=retrieval_scores,
        review_scores=review_scores,
        failures=pd.concat([failures[0], *current]),
    )
    return render_report(results, library, settings)


def create_pipeline() -> Pipeline:
    tables, settings = "current_tables", "params:evaluation"
    scores = ["detection_scores", "caption_scores", "retrieval_scores", "review_scores"]
    failures = ["reading_failures", "clip_failures", "detection_failures", "fact_failures"]
    return Pipeline(
        [
            Node(current_tables, TABLES, tables, name="gather_tables"),
            Node(score_events, [tables, settings], scores[0], name="score_events"),
            Node(score_reviewed, [tables, "reviews"], scores[3], name="score_reviewed"),
            Node(
                score_captions,
                [tables, "library", settings, "params:encoder"],
                scores[1],
                name="score_captions",
            ),
            Node(
                score_retrieval,
                [tables, "library", settings, "params:encoder"],
                scores[2],
                name="score_retrieval",
            ),
            Node(
                write_report, [tables, *scores, "library", settings, *failures], "report", name="write_report"
            ),
        ]
    )
