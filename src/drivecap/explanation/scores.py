"""The paper's table, and how often the action and the justification are right."""

import re

import numpy as np
import pandas as pd

from drivecap.explanation.actions import Action, claims
from drivecap.retrieval import metrics

_PARTS = ("whole", "action", "justification")
PREDICTION_COLUMNS = {
    **dict.fromkeys(("variant", "log_id"), "str"),
    "time_s": "float64",
    **dict.fromkeys(
        ("action", "justification", "said_action", "said_justification", "along", "across"), "str"
    ),
}
SCORE_COLUMNS = {
    "variant": "str",
    "moments": "int64",
    **{f"{part}_{metric}": "float64" for part in _PARTS for metric in ("bleu4", "rouge_l")},
    **{f"{part}_accuracy{end}": "float64" for part in _PARTS[1:] for end in ("", "_low", "_high")},
    "contradicts_plan": "float64",
}
MODEL_COLUMNS = dict.fromkeys(("variant", "path", "origins"), "str")


def score(said: pd.DataFrame) -> dict[str, float]:
    """Score one variant's words as the model wrote them, before any check."""
    truth = _parts(said["action"], said["justification"])
    guess = _parts(said["said_action"], said["said_justification"])
    figures: dict[str, float] = {"moments": len(said)}
    for part in _PARTS:
        overlap = metrics.text_overlap(list(guess[part]), [[text] for text in truth[part]])
        figures |= {f"{part}_{name}": value for name, value in overlap.items()}
    for part, same in (("action", _same_action), ("justification", _same_words)):
        right = np.array(list(map(same, guess[part], truth[part])))
        low, high = metrics.mean_interval(right, said["log_id"].to_numpy())
        name = f"{part}_accuracy"
        figures |= {name: right.mean(), f"{name}_low": low, f"{name}_high": high}
    planned = said[said["along"] != ""]
    allowed = [Action(row.along, row.across).allows(row.said_action) for row in planned.itertuples()]
    return figures | {"contradicts_plan": 1 - np.mean(allowed) if allowed else np.nan}


def _parts(actions: pd.Series, reasons: pd.Series) -> dict[str, pd.Series]:
    return {"whole": actions + " " + reasons, "action": actions, "justification": reasons}


def _same_words(guess: str, truth: str) -> bool:
    return re.findall(r"\w+", guess.lower()) == re.findall(r"\w+", truth.lower())


def _same_action(guess: str, truth: str) -> bool:
    """Compare what two texts claim, since people word one action in many ways."""
    return claims(guess) == claims(truth) if claims(truth) else _same_words(guess, truth)
