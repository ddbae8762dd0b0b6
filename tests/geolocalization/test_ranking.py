from pathlib import Path

import numpy as np
import pytest
import torch

from drivecap.geolocalization.candidates import retrieve
from drivecap.geolocalization.places import Places, tiles_at
from drivecap.geolocalization.reranker import Reranker, Vectors, margin_loss
from drivecap.geolocalization.scores import score_stage
from drivecap.geolocalization.study import place_groups

TILES = [Path(f"t_50.{north:04d}_8.0000.png") for north in (0, 40, 50, 900)]  # 0, 445, 556 and 10,011 m north


def places(*rights):
    return Places.of(
        tiles_at(TILES), [(Path(str(n)), "", [TILES[t] for t in own], []) for n, own in enumerate(rights)]
    )


def test_metrics_match_values_worked_out_by_hand():
    known, similarities = places([0], [0], [1, 3]), np.array([[3, 4, 2, 1], [2, 1, 3, 4], [3, 4, 2, 1.0]])
    candidates = retrieve(known, similarities, np.eye(4), 2)
    figures = {
        row["metric"]: row["value"] for row in score_stage(known, candidates, candidates.scores, np.arange(3))
    }
    assert figures == pytest.approx(
        {
            "recall_at_1": 1 / 3,
            "recall_at_5": 1,
            "recall_at_10": 1,
            "ap": (1 / 2 + 1 / 3 + (1 + 2 / 4) / 2) / 3,
            "recall_at_1_within_0_km": 1 / 3,
            "recall_at_1_within_0.5_km": 2 / 3,
        }
    )
    assert list(place_groups(known)) == [0, 0, 1]


def test_a_tie_never_counts_in_favor():
    candidates = retrieve(places([0]), np.ones((1, 4)), np.eye(4), 10)
    assert candidates.right_ranks(candidates.scores)[0].tolist() == [4]


def test_the_margin_loss_by_hand():
    right, wrong = torch.tensor([[True, False, False, False]]), torch.tensor([[False, True, True, False]])
    assert float(margin_loss(torch.tensor([[2.0, 1.5, 0.0, 9.0]]), right, wrong, 1.0)) == (0.5 + 0) / 2


def test_an_untrained_reranker_changes_nothing():
    rng = np.random.default_rng(0)
    vectors, cosines = Vectors(*rng.standard_normal((4, 3, 5))), rng.random((3, 3))
    scores = Reranker(5, [[0.0] * 5] * 2).scores(
        cosines, vectors, np.arange(3), np.tile(np.arange(3), (3, 1))
    )
    assert scores == pytest.approx(cosines)
