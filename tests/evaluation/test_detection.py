from math import nan

import pandas as pd
import pytest

from drivecap.errors import InputError
from drivecap.evaluation.detection import score_detection
from drivecap.sources.labels import read_labels

COLUMNS = ["log_id", "kind", "track_id", "side", "time_s"]


def score(events, labels, log_ids=("a", "b", "c"), unknown=None, **options):
    events, labels = pd.DataFrame(events, columns=COLUMNS), pd.DataFrame(labels, columns=[*COLUMNS, "clear"])
    return score_detection(events, labels, log_ids, unknown or {}, **options).set_index("kind")


def counts(scores, kind="cut_in"):
    return tuple(scores.loc[kind, ["found", "false", "missed"]])


def test_timed_figures_match_values_worked_out_by_hand():
    labels = [("a", "cut_in", "7", "left", time_s, True) for time_s in (5.0, 15.0, 25.0)]
    events = [("a", "cut_in", "7", "left", time_s) for time_s in (5.5, 13.5, 27.5)]
    scores = score([*events, ("b", "cut_in", "1", "left", 1.0)], labels)
    assert list(scores.index) == ["lane_change", "cut_in", "cut_out"]
    assert list(scores.loc["cut_in"]) == pytest.approx([2, 2, 1, 2 / 4, 2 / 3, 4 / 7, 1.0])
    assert list(scores.loc["cut_out"]) == pytest.approx([0, 0, 0, nan, nan, nan, nan], nan_ok=True)
    assert counts(score(events, labels, tolerance_s=2.5)) == (3, 0, 0)


@pytest.mark.parametrize(
    ("track_id", "side", "clear", "expected"),
    [
        ("7", "left", True, (1, 1, 0)),
        ("07", "left", True, (0, 2, 1)),
        ("7", "right", True, (0, 2, 1)),
        ("", "", True, (1, 1, 0)),
        ("7", "right", False, (0, 1, 0)),
        ("8", "", False, (0, 2, 0)),
    ],
)
def test_a_label_accounts_for_one_event_at_most(track_id, side, clear, expected):
    events = [("a", "cut_in", "7", "left", 5.0), ("a", "cut_in", "7", "left", 6.0)]
    assert counts(score(events, [("a", "cut_in", track_id, side, 5.0, clear)])) == expected


def test_a_vague_label_leaves_the_precise_one_its_event():
    events = [("a", "cut_in", "7", "left", 5.0), ("a", "cut_in", "8", "left", 6.0)]
    labels = [("a", "cut_in", "", "", 5.0, True), ("a", "cut_in", "7", "", 5.5, True)]
    assert counts(score(events, labels)) == (2, 0, 0)


def test_untimed_labels_count_logs():
    events = [(log_id, "cut_in", "7", "left", time_s) for log_id in "acd" for time_s in (1.0, 9.0)]
    labels = [(log_id, "cut_in", "", "", nan, log_id != "d") for log_id in "abd"]
    expected = [1, 1, 1, 0.5, 0.5, 0.5, nan]
    assert list(score(events, labels, "abcd").loc["cut_in"]) == pytest.approx(expected, nan_ok=True)


def test_labels_that_list_an_empty_log_leave_unlisted_logs_out():
    events = [(log_id, "cut_in", "7", "left", 1.0) for log_id in "abc"]
    labels = [("a", "cut_in", "", "", nan, True)]
    assert counts(score(events, [*labels, ("Total", "", "", "", nan, True)])) == (1, 2, 0)
    assert counts(score(events, [*labels, ("b", "", "", "", nan, True)])) == (1, 1, 0)


def test_unknown_kinds_and_unprocessed_logs_are_not_misses():
    labels = [(log_id, kind, "", "", 1.0, True) for log_id in "abz" for kind in ("cut_in", "turn")]
    scores = score([("a", "stop", "ego", "", 1.0)], labels, unknown={"b": {"cut_in"}})
    assert list(scores.index) == ["lane_change", "cut_in", "cut_out", "turn"]
    assert (counts(scores), counts(scores, "turn")) == ((0, 0, 1), (0, 0, 2))
    assert scores.loc["turn", "f1"] == 0


def test_labels_for_other_logs_are_refused():
    with pytest.raises(InputError, match=r"such as 'z'.*such as 'a'"):
        score([], [("z", "cut_in", "", "", 1.0, True)])


def test_real_labels_score_perfectly_against_themselves(shared_data):
    labels = read_labels(shared_data / "av2" / "labels.csv")
    scores = score_detection(labels.drop(columns="clear"), labels, set(labels["log_id"]), {})
    assert list(scores[["found", "false", "missed"]].sum()) == [7, 0, 0]
