"""Scoring the detector against the verdicts that people gave in the app."""

from collections import Counter

import pandas as pd

from drivecap.evaluation.metrics import precision_recall_f1
from drivecap.evaluation.schemas import REVIEW_COLUMNS
from drivecap.tables import table


def score_reviews(events: pd.DataFrame, labels: pd.DataFrame, tolerance_s: float) -> pd.DataFrame:
    """People review some events and not others, so an event without a label counts neither way."""
    counts: dict[str, Counter[str]] = {}
    free = {key: own.to_dict("records") for key, own in events.groupby(["log_id", "kind"])}
    for label in labels.sort_values("track_id", ascending=False, kind="stable").itertuples():
        fitting = [
            event
            for event in free.get((label.log_id, label.kind), [])
            if abs(event["time_s"] - label.time_s) <= tolerance_s
            and label.track_id in ("", event["track_id"])
            and label.side in ("", event["side"])
        ]
        if fitting:
            free[label.log_id, label.kind].remove(min(fitting, key=lambda e: abs(e["time_s"] - label.time_s)))
        outcomes = ("found", "missed") if label.verdict == "accepted" else ("false", "no_longer_false")
        counts.setdefault(label.kind, Counter())[outcomes[not fitting]] += 1
    rows = (
        {"kind": kind}
        | {name: own[name] for name in ("found", "false", "missed", "no_longer_false")}
        | precision_recall_f1(own["found"], own["false"], own["missed"])
        for kind, own in sorted(counts.items())
    )
    return table(rows, REVIEW_COLUMNS)
