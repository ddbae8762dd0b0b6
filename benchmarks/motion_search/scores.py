"""Scores of any model that can tell how well each stretch of some recordings fits a query."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.motion.synthetic import with_interval
from drivecap.files import digest
from drivecap.retrieval import metrics
from drivecap.retrieval.motion.tokens import WINDOW_TICKS, window_ticks
from drivecap.scene import STEP_S
from drivecap.scene.tracks import clock

TUNING, SEALED = "tuning", "sealed"
LABEL_COLUMNS = ["source", "query", "start_s", "end_s", "clear"]
WINDOW_S = WINDOW_TICKS * STEP_S
Row = dict[str, Any]
# Gets a query, and returns a score for each window of each source.
Scorer = Callable[[str], Mapping[str, np.ndarray]]

_CUTS = [f"a vehicle cuts {way} the {side}" for way in ("in from", "out to") for side in ("left", "right")]
_OTHER_SIDE = {"left": "right", "right": "left"}
_WELL_INSIDE_S = 1.0
_BANDS = (0.05, 0.2, 0.5, 0.8, 1.01)


def half_of(name: str) -> str:
    """Return the half that a recording or a text belongs to. Nothing was chosen on the sealed one."""
    return (TUNING, SEALED)[int(digest(name), 16) % 2]


def window_starts_s(duration_s: float) -> np.ndarray:
    """Return when each of a source's windows begins."""
    return window_ticks(len(clock(duration_s))) * STEP_S


def figures(score: Scorer, starts_s: Mapping[str, np.ndarray], labels: pd.DataFrame) -> Row:
    """Return the accuracy of in or out and of the side, and the mAP, for labels of LABEL_COLUMNS."""
    in_or_out, sides = [], []
    for label in labels[labels["clear"]].itertuples():
        off_s = abs(starts_s[label.source] + (WINDOW_S - label.start_s - label.end_s) / 2)
        near = off_s <= max(off_s.min(), _WELL_INSIDE_S)
        stem, _, side = label.query.rpartition(" ")
        if side in _OTHER_SIDE:
            # It is told neither who acts nor, of a cut, which kind it is. A tie is wrong.
            rivals = _CUTS if label.query in _CUTS else [label.query, f"{stem} {_OTHER_SIDE[side]}"]
            fits = {each: score(each)[label.source][near].max() for each in rivals}
            best = [each for each in rivals if fits[each] == max(fits.values())]
            sides.append(all(each.endswith(side) for each in best))
            if label.query in _CUTS:
                in_or_out.append(all(each.startswith(stem) for each in best))
    precisions, chances = [], []
    for query in sorted(set(labels.loc[labels["clear"], "query"])):
        scores, right = _stretches(score(query), starts_s, labels[labels["query"] == query])
        precisions.append(metrics.average_precision(scores[None], right[None])[0])
        chances.append(right.mean())
    bounds = metrics.mean_interval(np.array(precisions), np.arange(len(precisions)))
    return {
        "in_or_out": f"{sum(in_or_out)} of {len(in_or_out)}",
        "side": f"{sum(sides)} of {len(sides)}",
        "queries": len(precisions),
        "map": with_interval(float(np.mean(precisions)), *bounds),
        "share_right": float(np.mean(chances)),
    }


def reliability(score: Scorer, starts_s: Mapping[str, np.ndarray], labels: pd.DataFrame) -> Iterator[Row]:
    """Yield, for bands of strength, the share of the stretches that bear the query's label."""
    queries = sorted(set(labels.loc[labels["clear"], "query"]))
    parts = (_stretches(score(each), starts_s, labels[labels["query"] == each]) for each in queries)
    scores, right = map(np.concatenate, zip(*parts, strict=True))
    for band, its in pd.Series(right).groupby(pd.cut(scores, _BANDS, right=False), observed=True):
        yield {"strength": str(band), "stretches": len(its), "right": its.mean()}


def _stretches(
    scores: Mapping[str, np.ndarray], starts_s: Mapping[str, np.ndarray], labels: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best score of each clear label and of each other 5 s, and which are the labels'."""
    found, right = [], []
    by_source = dict(list(labels.groupby("source")))
    for source, its_s in starts_s.items():
        is_free = np.ones(len(its_s), bool)
        for label in by_source[source].itertuples() if source in by_source else ():
            is_free &= (its_s + WINDOW_S < label.start_s) | (label.end_s < its_s)
            off_s = abs(its_s + (WINDOW_S - label.start_s - label.end_s) / 2)
            if label.clear:
                found.append(scores[source][off_s <= max(off_s.min(), WINDOW_S / 2)].max())
                right.append(True)
        for number in np.unique(its_s[is_free] // 5):
            found.append(scores[source][is_free & (its_s // 5 == number)].max())
            right.append(False)
    return np.array(found), np.array(right)
