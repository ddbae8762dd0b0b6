"""Our figures beside those that the captioning paper published."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from drivecap.captions.clips.splits import TRAIN
from drivecap.retrieval.examples import GALLERY
from drivecap.retrieval.scoring import ZERO_SHOT

CLIP = "CLIP"
PE_CORE = "PE-Core"
_T2V = "text_to_video"
_V2T = "video_to_text"

# Tables 4.1 to 4.3, by range and kind.
_DETECTION_FIGURES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "false": "FP", "missed": "FN"}
_LANE_CHANGE = (0.800, 0.857, 0.750, 1, 2)
_DETECTION = {
    (30, "lane_change"): _LANE_CHANGE,
    (30, "cut_out"): (0.706, 0.857, 0.600, 2, 8),
    (30, "cut_in"): (0.833, 1.000, 0.714, 0, 6),
    (50, "lane_change"): _LANE_CHANGE,
    (50, "cut_out"): (0.789, 0.833, 0.750, 3, 5),
    (50, "cut_in"): (0.923, 1.000, 0.857, 0, 3),
    (70, "lane_change"): _LANE_CHANGE,
    (70, "cut_out"): (0.800, 0.720, 0.900, 7, 2),
    (70, "cut_in"): (0.878, 0.900, 0.857, 2, 3),
}
RANGES_M = sorted({range_m for range_m, _ in _DETECTION})
# Table 4.4, by metric and direction: CLIP's and PE-Core's. Its "alignment" fits the squared distance.
_ZERO_SHOT = {
    ("recall_at_1", _T2V): (0.250, 0.263),
    ("recall_at_5", _T2V): (0.520, 0.553),
    ("recall_at_10", _T2V): (0.645, 0.704),
    ("median_rank", _T2V): (4, 3),
    ("recall_at_1", _V2T): (0.289, 0.303),
    ("recall_at_5", _V2T): (0.605, 0.572),
    ("recall_at_10", _V2T): (0.737, 0.691),
    ("median_rank", _V2T): (2, 3),
    ("alignment_squared_distance", ""): (1.4884, 1.4845),
    ("uniformity_video", ""): (-0.6356, -0.9074),
    ("uniformity_text", ""): (-0.8774, -0.9858),
}
# Table 4.6, by metric, direction and kind: CLIP's on each of the variants. PE-Core's are only plotted.
_VARIANTS = ("default", "enriched")
_FINE_TUNED = {
    ("recall_at_1", _T2V, "all"): (0.520, 0.829),
    ("recall_at_5", _T2V, "all"): (0.822, 0.967),
    ("recall_at_10", _T2V, "all"): (0.895, 0.993),
    ("recall_at_1", _V2T, "all"): (0.507, 0.836),
    ("recall_at_1", _T2V, "lane_change"): (0.438, 0.844),
    ("recall_at_1", _T2V, "cut_in"): (0.460, 0.811),
    ("recall_at_1", _T2V, "cut_out"): (0.500, 0.759),
}


def comparison(
    detection: Mapping[int, pd.DataFrame],
    retrieval: Mapping[str, pd.DataFrame],
    examples: pd.DataFrame,
    models: Mapping[str, str],
) -> Iterator[str]:
    """Yield the lines that set our scores beside the paper's.

    `detection` has scores by range, and `retrieval` by backbone.
    """
    used = examples[examples["variant"].isin(_VARIANTS)]
    train, gallery = (used.loc[used["role"] == role, "log_id"].nunique() for role in (TRAIN, GALLERY))
    origins = " and ".join(sorted(set(used["origin"]))) or "no"
    yield from (f"{role}: {model}" for role, model in models.items())
    yield f"Trained on {train:,} logs and scored on {gallery:,}, with {origins} camera frames."
    yield "The paper trained on 700 logs and scored on 150. Each cell is ours / the paper's."
    if gallery > 1:
        yield f"Chance for Recall@1 is {1 / gallery:.3f}, unless captions repeat."

    yield from ("", "Detection (Tables 4.1 to 4.3; the paper's are on its own 75 labelled logs)")
    yield from _lines(_detection_rows(detection)) if detection else ["Not scored: give --labels."]
    yield from ("", "Zero-shot, on enriched captions (Table 4.4)")
    yield from _lines(_zero_shot_rows(retrieval))
    yield from ("", "Fine-tuned, each on its own captions (Table 4.6)")
    yield from _lines(_fine_tuned_rows(retrieval))


def _detection_rows(detection: Mapping[int, pd.DataFrame]) -> Iterator[dict[str, str]]:
    for (range_m, kind), published in _DETECTION.items():
        cells = {
            label: _cell(_one(detection[range_m], name, kind=kind), theirs)
            for (name, label), theirs in zip(_DETECTION_FIGURES.items(), published, strict=True)
        }
        yield {"range": f"{range_m} m", "kind": kind} | cells


def _zero_shot_rows(retrieval: Mapping[str, pd.DataFrame]) -> Iterator[dict[str, str]]:
    for (metric, direction), published in _ZERO_SHOT.items():
        row = {"metric": metric, "direction": direction}
        yield row | {
            backbone: _cell(_score(retrieval[backbone], ZERO_SHOT, "enriched", kind="all", **row), theirs)
            for backbone, theirs in zip((CLIP, PE_CORE), published, strict=True)
        }


def _fine_tuned_rows(retrieval: Mapping[str, pd.DataFrame]) -> Iterator[dict[str, str]]:
    for (metric, direction, kind), published in _FINE_TUNED.items():
        row = {"metric": metric, "direction": direction, "kind": kind}
        yield row | {
            f"{backbone} {variant}": _cell(
                _score(retrieval[backbone], variant, variant, **row), theirs if backbone == CLIP else np.nan
            )
            for backbone in (CLIP, PE_CORE)
            for variant, theirs in zip(_VARIANTS, published, strict=True)
        }


def _score(scores: pd.DataFrame, model: str, queries: str, **where: str) -> float:
    return _one(scores[~scores["masked"]], "value", model=model, queries=queries, **where)


def _one(scores: pd.DataFrame, column: str, **where: str) -> float:
    found = scores.loc[(scores[list(where)] == list(where.values())).all(axis=1), column]
    return found.item() if len(found) else np.nan


def _cell(ours: float, theirs: float) -> str:
    form = "g" if isinstance(theirs, int) else ".3f"
    return " / ".join("-" if np.isnan(value) else format(value, form) for value in (ours, theirs))


def _lines(rows: Iterator[dict[str, str]]) -> list[str]:
    return pd.DataFrame(rows).to_string(index=False).splitlines()
