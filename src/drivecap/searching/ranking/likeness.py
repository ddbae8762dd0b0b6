"""The odds that footage shows a description, from how it compares with a bank of other descriptions.

Every measure is a difference between similarities, in units of the bank's spread, so it suits any encoder.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.maneuvers.language.reader.lexicon import COLORS
from drivecap.maneuvers.language.scenery import QUERY_CONDITIONS
from drivecap.models.zero_shot import EmbedTexts

BANK = tuple(Path(__file__).with_name("bank.txt").read_text("utf-8").splitlines())
# `python -m benchmarks likeness` fits the weights. With a second opinion, nine in ten absent things stay
# below zero at this offset.
WEIGHTS = {"views": 1.24, "frames": 0.14, "rival": 0.59, "part": 1.2}
OFFSET = 0.2

_BEST_OF_THE_BANK = 10
_BEST_VIEWS = 3
# What shows in one view alone is held back by at most this, since it may have passed quickly.
_GLIMPSE = 1.0
_OF_A_STREET, _PER_CONTRAST = 2.0, 3.0
_PAINTS = {**COLORS, **{paint: paint for paint in (*COLORS.values(), "pink", "purple")}}
_SAYS_NOTHING = r"\b(?:at|by|in|on|during|the|an?|and|when|while|it|is|it's|heavy|light|weather)\b|\W"


class Likeness:
    """A judge of pictures' vectors against a sentence, and against each of its `parts`."""

    def __init__(self, sentence: str, parts: Sequence[str], embed: EmbedTexts, bank: np.ndarray) -> None:
        sentence, self._bank = sentence.lower(), bank
        groups = _conditions(sentence)
        wordings = [_in_full(each.lower()) for each in (sentence, *parts[: 4 * (len(parts) > 1)])]
        # A bright patch looks like snow, and a dark one like night.
        self.needs_whole_frames = wordings[0] != sentence
        lists = [wordings, _repainted(sentence), *groups]
        vectors = np.split(
            embed([each for texts in lists for each in texts]), np.cumsum(list(map(len, lists)))[:-1]
        )
        (self.vector, *self._parts), self._repainted, *self._conditions = vectors

    def evidence(self, vectors: np.ndarray, is_frame: np.ndarray, stretches: np.ndarray) -> pd.DataFrame:
        """Return the measures of WEIGHTS for each view, from all views of its stretch.

        `stretches` numbers them from 0. A view's lead is over the bank's descriptions that suit it best.
        """
        banked = vectors @ self._bank.T
        best = np.partition(banked, -_BEST_OF_THE_BANK, axis=1)[:, -_BEST_OF_THE_BANK:].mean(axis=1)
        # A picture that nothing in the bank suits is not thereby like the sentence.
        usual = (best + best[is_frame if is_frame.any() else slice(None)].mean()) / 2
        spread = max(float(banked.std(axis=1).mean()), 1e-6)
        own = vectors @ self.vector
        lead = (own - usual) / spread
        scores = [vectors @ group.T for group in self._conditions]
        contrasts = [each[:, 0] - each[:, 1:].max(axis=1) for each in scores]
        if self.needs_whole_frames:
            # Night is not what a picture shows best, but any street is plainly at night or not.
            lead = np.minimum(lead + _OF_A_STREET, _PER_CONTRAST * np.min(contrasts, axis=0) / spread - 1)
        order = np.lexsort((-lead, stretches))
        starts = np.flatnonzero(np.diff(stretches[order], prepend=-1))
        rank = np.empty(len(order), int)
        rank[order] = np.arange(len(order)) - starts[stretches[order]]

        def mean(values: np.ndarray, among: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
            counts = np.bincount(stretches, among)[stretches]
            sums = np.bincount(stretches, values * among)[stretches]
            return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)

        def most(values: np.ndarray) -> np.ndarray:
            return np.maximum.reduceat(values[order], starts)[stretches]

        rivals = [np.zeros(len(lead))]
        if len(self._repainted):
            rivals.append(own - (vectors @ self._repainted.T).max(axis=1))
        rivals += [mean(each, is_frame, 0) for each in contrasts]
        parts = [np.zeros(len(lead)), *(most((vectors @ each - usual) / spread) for each in self._parts)]
        below_the_best = lead - most(lead)
        views = mean(np.maximum(below_the_best, -_GLIMPSE), rank < _BEST_VIEWS, 0) + lead
        return pd.DataFrame(
            {
                "views": views,
                "frames": mean(lead, is_frame, views - 2),
                "rival": np.min(rivals, axis=0) / spread,
                "part": np.min(parts, axis=0),
            }
        )

    def log_odds_of_crops(self, crops: np.ndarray) -> np.ndarray:
        """Return the log-odds that each road user's one view shows the sentence."""
        return log_odds(self.evidence(crops, np.zeros(len(crops), bool), np.arange(len(crops))))


def log_odds(evidence: pd.DataFrame) -> np.ndarray:
    """Weigh rows of evidence. Zero or more is a match."""
    return evidence[list(WEIGHTS)].to_numpy() @ list(WEIGHTS.values()) + OFFSET


def _conditions(words: str) -> list[list[str]]:
    """Return each kind of light or weather that the words name, followed by the others of its group."""
    found = []
    for group in QUERY_CONDITIONS:
        # "Dark" is also a shade of paint.
        named = [
            name
            for name, it in group.items()
            if re.search(rf"\b(?:{it})\b(?! (?:{'|'.join(_PAINTS)})\b)", words)
        ]
        if len(named) == 1:
            found.append([f"a street {each}" for each in dict.fromkeys([*named, *group])])
    return found


def _in_full(words: str) -> str:
    """Return words that only name light or weather as a description of a picture."""
    patterns = "|".join(rf"\b(?:{each})\b" for group in QUERY_CONDITIONS for each in group.values())
    named = [group[0].removeprefix("a street ") for group in _conditions(words)]
    return (
        f"a street {' '.join(named)}"
        if named and not re.sub(f"{patterns}|{_SAYS_NOTHING}", "", words)
        else words
    )


def _repainted(words: str) -> list[str]:
    """Return the words with each other color in place of their first."""
    paint = next((word for word in words.split() if word in _PAINTS), None)
    others = sorted(set(_PAINTS.values()) - {_PAINTS[paint]}) if paint else []
    return [re.sub(rf"\b{paint}\b", other, words, count=1) for other in others]
