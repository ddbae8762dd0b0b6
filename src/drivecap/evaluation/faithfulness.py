"""The faithfulness of each caption variant to the facts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from drivecap.captions.check import PROBLEMS, check_caption
from drivecap.maneuvers.language.facts import ClipFacts


def faithfulness(
    captions: pd.DataFrame, facts: Mapping[str, ClipFacts], true_colors: Mapping[tuple[str, str], str]
) -> dict[str, Any]:
    """Return the shares of one variant's captions that pass the check, or that have each problem.

    `true_colors` holds the actors' colors that are known, by log and track.
    """
    problems = captions["problems"].str.split()
    colors = pd.Series(_color_verdicts(captions, facts, true_colors), dtype=str)
    attempts = captions.loc[captions["attempt"] != "", "attempt"]
    return {
        "captions": len(captions),
        **{name: (captions["verdict"] == name).mean() for name in ("passed", "unverified")},
        **{name: pd.Series([name in found for found in problems], dtype=float).mean() for name in PROBLEMS},
        "fallback": (attempts == "fallback").mean(),
        "cut": captions["cut"].mean(),
        "color_count": len(colors),
        "color_right": (colors == "right").mean(),
        "color_wrong": (colors == "wrong").mean(),
    }


def _color_verdicts(
    captions: pd.DataFrame, facts: Mapping[str, ClipFacts], true_colors: Mapping[tuple[str, str], str]
) -> list[str]:
    """Judge the color that a caption gives an event's actor, for each actor whose color is known."""
    verdicts = []
    for caption in captions[captions["log_id"].isin({log_id for log_id, _ in true_colors})].itertuples():
        known = facts[caption.clip_id]
        for event, mention in zip(known.events, check_caption(caption.text, known).matches, strict=True):
            if truth := true_colors.get((caption.log_id, event.track_id)):
                said = mention.actor.color if mention and mention.actor else ""
                verdicts.append("right" if said == truth else "wrong" if said else "unsaid")
    return verdicts
