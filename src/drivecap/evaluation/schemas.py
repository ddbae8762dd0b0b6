"""The columns of the score tables."""

from drivecap.captions.check import PROBLEMS

# Shares of a variant's captions, unless the name ends in `_count` or is `captions`.
FAITHFULNESS_COLUMNS = {
    "variant": "str",
    "captions": "int64",
    **dict.fromkeys(("passed", "unverified", *PROBLEMS, "fallback", "cut"), "float64"),
    "color_count": "int64",
    "color_right": "float64",
    "color_wrong": "float64",
    "reference_count": "int64",
    **dict.fromkeys(("bleu4", "rouge_l", "embedding_similarity"), "float64"),
}
DETECTION_COLUMNS = {
    "kind": "str",
    **dict.fromkeys(("found", "false", "missed"), "int64"),
    **dict.fromkeys(("precision", "recall", "f1", "mean_timing_error_s"), "float64"),
}
REVIEW_COLUMNS = {
    "kind": "str",
    **dict.fromkeys(("found", "false", "missed", "no_longer_false"), "int64"),
    **dict.fromkeys(("precision", "recall"), "float64"),
}
