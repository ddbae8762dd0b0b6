import numpy as np
import pytest

from drivecap.perception.tracking.association import NO_ID, ByteTracker


def ids(tracker, time_s, *lefts_and_scores):
    """The track id of each box, or None. Boxes are 40 pixels square."""
    lefts, scores = np.reshape(lefts_and_scores, (-1, 2)).T
    boxes = np.outer(lefts, [1, 0, 1, 0]) + np.array([0, 0, 40, 40])
    by_row = {row: track_id for track_id, row in tracker.update(time_s, boxes, scores)}
    return [by_row.get(row) for row in range(len(boxes))]


def test_a_faint_box_continues_a_track_but_neither_begins_nor_revives_one():
    tracker = ByteTracker(0.5)
    assert ids(tracker, 0.0, (0, 0.9), (200, 0.2)) == [0, None]
    assert ids(tracker, 0.1, (2, 0.2), (200, 0.9)) == [0, NO_ID]
    assert ids(tracker, 0.2, (200, 0.2)) == [1]
    assert ids(tracker, 0.3, (4, 0.2)) == [None]
    assert ids(tracker, 0.4, (6, 0.9)) == [0]


@pytest.mark.parametrize("step_s", [0.1, 0.08])
@pytest.mark.parametrize(("hidden_s", "expected"), [(0.6, 0), (1.2, NO_ID)])
def test_a_hidden_box_is_expected_where_it_was_heading_for_a_second(step_s, hidden_s, expected):
    tracker = ByteTracker(0.5)
    for time_s in np.arange(20) * step_s:
        assert ids(tracker, time_s, (150 * time_s, 0.9)) == [0]
    later_s = time_s + hidden_s
    assert ids(tracker, later_s, (150 * time_s, 0.9), (150 * later_s, 0.9)) == [NO_ID, expected]
