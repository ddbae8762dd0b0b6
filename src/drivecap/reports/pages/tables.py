"""Score tables laid out for reading. Every cell is text."""

import pandas as pd

from drivecap.retrieval.scoring import SHORT, ZERO_SHOT

_ARROWS = {"text_to_video": "T\u2192V", "video_to_text": "V\u2192T"}
_RANK_METRICS = {
    "recall_at_1": "R@1",
    "recall_at_5": "R@5",
    "recall_at_10": "R@10",
    "median_rank": "median rank",
    "mean_rank": "mean rank",
}
_SPREAD_METRICS = {
    "alignment_cosine": "alignment (cosine)",
    "alignment_squared_distance": "alignment (squared distance)",
    "uniformity_video": "uniformity (video)",
    "uniformity_text": "uniformity (text)",
}


def _text(value: float, style: str) -> str:
    return "\u2013" if pd.isna(value) else format(value, style)


def _style(metric: str) -> str:
    return ".0%" if metric.startswith("recall") else ".1f" if metric.endswith("rank") else ".2f"


def _with_interval(row: pd.Series, style: str) -> str:
    bounds = "" if pd.isna(row["low"]) else f" ({row['low']:{style}}\u2013{row['high']:{style}})"
    return _text(row["value"], style) + bounds


def recall_table(scores: pd.DataFrame, keys: list[str], spread: bool = False) -> pd.DataFrame:
    """Return a table with one row for each value of `keys`, from unmasked and masked scores."""
    rows = []
    for values, group in scores.groupby(keys, sort=False):
        plain = group[~group["masked"]].set_index(["direction", "metric"])
        first = plain.loc[("text_to_video", "recall_at_1")]
        hidden = (
            group[group["masked"]].set_index(["direction", "metric"]).loc[("text_to_video", "recall_at_1")]
        )
        row = dict(zip(keys, values, strict=True)) | {"gallery": first["gallery"]}
        row |= {"queries": first["count"]} if "kind" in keys else {}
        row["chance R@1"] = _text(first["chance"], ".0%")
        for direction, arrow in _ARROWS.items():
            for metric, name in _RANK_METRICS.items():
                cell = plain.loc[(direction, metric)]
                text = (
                    _with_interval(cell, ".0%")
                    if metric == "recall_at_1"
                    else _text(cell["value"], _style(metric))
                )
                row[f"{arrow} {name}"] = text
        row["masked T\u2192V R@1"] = _text(hidden["value"], ".0%")
        if spread:
            row |= {
                name: _text(plain.loc[("", metric), "value"], ".2f")
                for metric, name in _SPREAD_METRICS.items()
            }
        rows.append(row)
    return pd.DataFrame(rows)


def retrieval_tables(scores: pd.DataFrame, common: str) -> dict[str, pd.DataFrame]:
    """Return the report's retrieval tables by name. All models are compared on the `common` captions."""
    captions = scores[scores["queries"] != SHORT].rename(columns={"queries": "captions"})
    matched = captions[(captions["model"] == ZERO_SHOT) | (captions["model"] == captions["captions"])]
    matched = matched.assign(model=matched["model"].where(matched["model"] == ZERO_SHOT, "fine-tuned"))
    matched = matched.sort_values(
        "captions", key=lambda names: pd.Series(names.factorize()[0]), kind="stable"
    )
    overall = recall_table(matched[matched["kind"] == "all"], ["captions", "model"], spread=True)
    spread = list(_SPREAD_METRICS.values())
    by_kind = matched[matched["kind"] != "all"].sort_values(["captions", "kind"], kind="stable")
    return {
        "own": overall.drop(columns=spread),
        "spread": overall[["captions", "model", *spread]],
        "common": recall_table(
            captions[(captions["captions"] == common) & (captions["kind"] == "all")], ["model"]
        ),
        "by_kind": recall_table(by_kind, ["captions", "kind", "model"], spread=True),
        "short": _short_table(scores[scores["queries"] == SHORT]),
    }


def _short_table(scores: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for model, group in scores.groupby("model", sort=False):
        row = {"model": model, "gallery": group["gallery"].iloc[0], "queries": group["count"].iloc[0]}
        for metric, name in (("map", "mAP"), ("ndcg", "nDCG")):
            cell = group.set_index("metric").loc[metric]
            row |= {name: _with_interval(cell, ".2f"), f"chance {name}": _text(cell["chance"], ".2f")}
        rows.append(row)
    return pd.DataFrame(rows)


def plain_table(scores: pd.DataFrame, style: str) -> pd.DataFrame:
    """Return a score table with its figures formatted in `style`, and without its empty columns."""
    shown = scores.dropna(axis="columns", how="all")
    shown = shown.loc[:, [not name.endswith("_count") or shown[name].any() for name in shown]]
    scales = dict.fromkeys(("bleu4", "rouge_l", "embedding_similarity"), ".2f")
    figures = {
        name: [_text(v, scales.get(name, style)) for v in shown[name]] for name in shown.select_dtypes(float)
    }
    return shown.assign(**figures).rename(columns=lambda name: name.replace("_", " "))
