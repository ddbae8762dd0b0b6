"""Short queries, as a curator types them, with the clips whose events answer each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from drivecap.maneuvers.language.facts import Fact
from drivecap.maneuvers.language.sentences import indefinite, noun, phrase

FULL_MATCH = 2.0
SAME_KIND = 1.0


@dataclass(frozen=True)
class ShortQueries:
    """The texts of short queries, and how relevant each clip is to each of them."""

    texts: list[str]
    gains: np.ndarray  # (queries, clips)


def short_queries(clip_ids: Sequence[str], facts: pd.DataFrame) -> ShortQueries:
    """Make one query for each kind, side and type of actor that the clips show."""
    column = {clip_id: index for index, clip_id in enumerate(clip_ids)}
    shown = facts[facts["clip_id"].isin(column)]
    shown = shown.assign(
        column=shown["clip_id"].map(column),
        query=[
            phrase(
                Fact(row.kind, row.side, letter=row.letter, wording=row.wording),
                indefinite(noun(row.category)),
            )
            for row in shown.itertuples()
        ],
    )
    texts = sorted(set(shown["query"]))
    gains = np.zeros((len(texts), len(column)))
    for row, text in enumerate(texts):
        answers = shown[shown["query"] == text]
        gains[row, shown.loc[shown["kind"].isin(answers["kind"]), "column"]] = SAME_KIND
        gains[row, answers["column"]] = FULL_MATCH
    return ShortQueries(texts, gains)
