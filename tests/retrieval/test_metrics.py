import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from drivecap.evaluation.inputs import read_references
from drivecap.evaluation.references import closeness, references_by_clip
from drivecap.retrieval import metrics
from drivecap.retrieval.queries import short_queries
from drivecap.retrieval.scoring import score_model


def test_ranks_start_at_one_and_ties_count_against():
    scores = np.array([[0.9, 0.1, 0.2], [0.5, 0.5, 0.1], [0.7, 0.8, 0.3]])
    assert metrics.ranks(scores, np.eye(3, dtype=bool)).tolist() == [1, 2, 3]
    shared = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1]], dtype=bool)
    assert metrics.ranks(scores, shared).tolist() == [1, 1, 2]


def test_chance_recall():
    right = np.array([[1, 0, 0, 0], [1, 1, 0, 0]], dtype=bool)
    assert metrics.chance_recall(right, 2) == pytest.approx([1 / 2, 5 / 6])
    assert metrics.chance_recall(right, 10) == pytest.approx([1, 1])


def test_alignment_and_uniformity():
    videos, texts = np.array([[1.0, 0], [0, 1]]), np.array([[0.6, 0.8], [0, 1]])
    assert metrics.mean_cosine(videos, texts) == pytest.approx(0.8)
    assert metrics.mean_squared_distance(videos, texts) == pytest.approx(0.4)
    assert metrics.uniformity(videos) == pytest.approx(math.log((2 + 2 * math.exp(-4)) / 4))


def test_average_precision_and_ndcg():
    scores, gains = np.array([[0.9, 0.8, 0.7, 0.6]]), np.array([[2.0, 0, 2, 1]])
    assert metrics.average_precision(scores, gains == 2) == pytest.approx([(1 + 2 / 3) / 2])
    assert metrics.ndcg(scores, gains) == pytest.approx(
        [(2 + 1 + 1 / math.log2(5)) / (2 + 2 / math.log2(3) + 0.5)]
    )
    assert metrics.average_precision(np.zeros((1, 4)), gains == 2) == pytest.approx([(1 / 3 + 2 / 4) / 2])


@given(arrays(float, (4, 6), elements=st.sampled_from([0.0, 0.25, 0.5])), st.permutations(range(6)))
def test_the_order_of_the_gallery_changes_nothing(scores, order):
    right = np.eye(4, 6, dtype=bool) | np.eye(4, 6, 2, dtype=bool)
    for metric in (metrics.ranks, metrics.average_precision):
        assert metric(scores[:, order], right[:, order]) == pytest.approx(metric(scores, right))


def test_the_bootstrap_draws_whole_logs():
    hits = np.repeat([0.0, 1.0], 50)
    assert metrics.interval(lambda rows: hits[rows].mean(), hits, 200) == (0, 1)
    low, high = metrics.interval(lambda rows: hits[rows].mean(), np.arange(100), 500)
    assert (low, high) == pytest.approx((0.4, 0.6), abs=0.03)


FACTS = pd.DataFrame(
    {
        "clip_id": ["a", "b", "c"],
        "kind": ["cut_in", "cut_in", "lane_change"],
        "side": ["left", "right", "left"],
        "letter": ["A", "A", ""],
        "category": ["TRUCK", "BUS", "REGULAR_VEHICLE"],
        "wording": "",
    }
)


def test_short_queries_grade_the_same_kind_lower():
    queries = short_queries(["a", "b", "c", "d"], FACTS)
    assert dict(zip(queries.texts, queries.gains.tolist(), strict=True)) == {
        "a bus cuts in from the right": [1, 2, 0, 0],
        "a truck cuts in from the left": [2, 1, 0, 0],
        "the ego car changes lanes to the left": [0, 0, 2, 0],
    }


def test_a_collapsed_model_gets_no_credit():
    class Collapsed:
        def clips(self, clips):
            return np.full((len(clips), 4), 0.5)

        texts = clips

    gallery = pd.DataFrame(
        {"clip_id": list("abcd"), "log_id": list("abcd"), "variant": "rules", "text": list("xyzz")}
    ).assign(kinds=[["cut_in"], ["cut_in"], ["lane_change"], []])
    scores = score_model("collapsed", Collapsed(), gallery, FACTS, ["rules"], 20)
    own = scores[
        (scores["queries"] == "rules") & ~scores["masked"] & (scores["direction"] == "text_to_video")
    ]
    own = own.set_index(["kind", "metric"])
    assert own.loc[("all", "recall_at_1"), ["value", "chance", "gallery"]].tolist() == [0, 3 / 8, 4]
    assert own.loc[("all", "mean_rank"), "value"] == 3.5
    assert own.loc[("cut_in", "median_rank"), ["value", "count"]].tolist() == [4, 2]


def test_closeness_to_reference_captions(tmp_path):
    path = tmp_path / "references.csv"
    path.write_text("My captions\nLog ID;Start;Caption\n007;1,0;a b c d e\n\nother;;unused\n")
    clips = pd.DataFrame({"clip_id": ["first", "second"], "log_id": "007", "start_s": [0.0, 1.0]})
    references = references_by_clip(read_references(path), clips)
    assert references == {"second": ["a b c d e"]}
    vectors = {"a b c d e": [1, 0], "a b c d x": [0.6, 0.8]}
    captions = pd.DataFrame({"clip_id": ["first", "second"], "text": ["ignored", "a b c d x"]})
    assert closeness(
        captions, references, lambda texts: np.array([vectors[t] for t in texts])
    ) == pytest.approx(
        {
            "reference_count": 1,
            "bleu4": (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25,
            "rouge_l": 0.8,
            "embedding_similarity": 0.6,
        }
    )


def test_figures_at_k_match_values_worked_out_by_hand():
    gains = np.array([[2.0, 0, 2, 1, 2]])
    figures = metrics.at_k(np.array([[5.0, 4, 3, 2, 1]]), gains == 2, gains, 3)
    expected = {"precision": 2 / 3, "recall": 2 / 3, "ap": (1 + 2 / 3) / 2, "ndcg": 3 / (3 + 2 / np.log2(3))}
    assert {name: each[0] for name, each in figures.items()} == pytest.approx(expected)
    assert metrics.temporal_iou((2, 6), (4, 10)) == 0.25
    assert metrics.boundary_discount((2, 6), (4, 10), 20) == pytest.approx(0.9 * 0.8)
