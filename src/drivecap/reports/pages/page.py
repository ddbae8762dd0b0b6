"""The evaluation report's page."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from drivecap.evaluation.settings import EvaluationSettings
from drivecap.library.folder import Library
from drivecap.library.reviews import REJECTED
from drivecap.library.schemas import BEST_FIRST
from drivecap.reports.pages.pictures import thumbnail, training_curves
from drivecap.reports.pages.tables import plain_table, retrieval_tables
from drivecap.reports.pages.templates import template
from drivecap.retrieval.scoring import common_variant


@dataclass(frozen=True)
class RunTables:
    """The tables of one run, and their scores."""

    logs: pd.DataFrame
    clips: pd.DataFrame
    events: pd.DataFrame
    facts: pd.DataFrame
    captions: pd.DataFrame
    examples: pd.DataFrame
    checkpoints: pd.DataFrame
    detection_scores: pd.DataFrame
    caption_scores: pd.DataFrame
    retrieval_scores: pd.DataFrame
    review_scores: pd.DataFrame
    failures: pd.DataFrame


def render_report(results: RunTables, library: Library, settings: EvaluationSettings) -> str:
    """Return the report as one HTML page that needs no other file."""
    scores, retrieval, common = results.retrieval_scores, None, None
    if len(scores):
        common = common_variant(set(scores["queries"]), settings.common_queries)
        retrieval = retrieval_tables(scores, common)
    # The first of each kind, then the second of each, and so on.
    standing = results.events[results.events["verdict"] != REJECTED]
    turns = standing[standing["picture"] != ""].groupby("kind").cumcount()
    pictured = standing.loc[turns.sort_values(kind="stable").index[: settings.report_events]]
    return template("report.html").render(
        results=results,
        origins=results.logs["origin"].value_counts().to_dict(),
        partly_unknown=int(results.logs[["unknown_kinds", "unknown_stretches"]].map(len).any(axis=1).sum()),
        event_counts=standing["kind"].value_counts().to_dict(),
        rejected=len(results.events) - len(standing),
        added=int((~standing["detected"]).sum()),
        events=[
            event | {"picture": thumbnail(library.root / event["picture"], 640)}
            for event in pictured.to_dict("records")
        ],
        labels=settings.labels,
        detection=plain_table(results.detection_scores, ".2f"),
        reviews=plain_table(results.review_scores, ".2f"),
        faithfulness=plain_table(results.caption_scores, ".0%"),
        vlms=sorted(set(results.captions["model"]) - {""}),
        trained_on=sorted(set(results.examples["origin"])),
        retrieval=retrieval,
        common=common,
        curves=training_curves(results.checkpoints) if len(results.checkpoints) else None,
        clips=_clip_cards(results, library, settings.report_clips),
    )


def _clip_cards(results: RunTables, library: Library, limit: int) -> list[dict[str, Any]]:
    """Return described and eventful clips first, and one from each log before a second from any."""
    clips, captions, facts = results.clips, results.captions, results.facts
    ranked = clips.assign(
        undescribed=~clips["clip_id"].isin(captions.loc[captions["model"] != "", "clip_id"]),
        quiet=~clips["clip_id"].isin(facts["clip_id"]),
    ).sort_values(["undescribed", "quiet"], kind="stable")
    ranked = ranked.assign(turn=ranked.groupby("log_id").cumcount()).sort_values("turn", kind="stable")
    return [
        clip
        | {
            "frames": [thumbnail(library.root / path, 360) for path in clip["frames"]],
            "facts": facts[facts["clip_id"] == clip["clip_id"]].to_dict("records"),
            "captions": sorted(
                captions[captions["clip_id"] == clip["clip_id"]].to_dict("records"),
                key=lambda caption: BEST_FIRST.index(caption["variant"]),
            ),
        }
        for clip in ranked[:limit].to_dict("records")
    ]
