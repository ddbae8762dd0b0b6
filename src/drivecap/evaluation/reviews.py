"""Scores of the detector against the verdicts that people gave in the app."""

import pandas as pd

from drivecap.evaluation.schemas import REVIEW_COLUMNS
from drivecap.library.reviews import REJECTED, labelled_pairs
from drivecap.retrieval.metrics import precision_recall_f1
from drivecap.tables import table


def score_reviews(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Count each kind's labels by whether the detector has their event. Other events do not count."""
    deciding = labelled_pairs(events, labels).drop_duplicates("event")
    labels = labels.assign(has_event=labels["label_id"].isin(deciding["label_id"]))
    rows = []
    for kind, of_kind in labels.groupby("kind"):
        is_rejected = of_kind["verdict"] == REJECTED
        accepted = of_kind.loc[~is_rejected, "has_event"]
        rejected = of_kind.loc[is_rejected, "has_event"]
        found, false, missed = int(accepted.sum()), int(rejected.sum()), int((~accepted).sum())
        counts = {"found": found, "false": false, "missed": missed, "no_longer_false": int((~rejected).sum())}
        rows.append({"kind": kind} | counts | precision_recall_f1(found, false, missed))
    return table(rows, REVIEW_COLUMNS)
