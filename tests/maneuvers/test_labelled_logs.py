"""Default settings against the model-labelled real logs and the simulator's own record."""

import pandas as pd
import pytest

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources import find_sources

SCORED = ("lane_change", "cut_in", "cut_out")
TOLERANCE_S = 2.0


def compare(folder):
    """For each kind: the timing errors of the events found, and the counts of false and missed ones."""
    events = pd.concat([detect(source.read(), DetectionSettings()) for source in find_sources(folder)])
    labels = list(pd.read_csv(folder / "labels.csv", dtype={"track_id": str}).itertuples())
    results = {}
    for kind in SCORED:
        errors_s, false = [], 0
        for event in events[events["kind"] == kind].itertuples():
            matches = [
                label
                for label in labels
                if (label.log_id, label.kind, label.track_id) == (event.log_id, kind, event.track_id)
                and abs(label.time_s - event.time_s) <= TOLERANCE_S
                and (label.side == event.side or not label.clear)
            ]
            if not matches:
                false += 1
                continue
            labels.remove(label := max(matches, key=lambda label: label.clear))
            errors_s += [abs(label.time_s - event.time_s)] * label.clear
        results[kind] = errors_s, false, sum(label.clear and label.kind == kind for label in labels)
    return results


@pytest.mark.parametrize(("folder", "clear"), [("av2", 7), ("av2_more", 6)])
def test_real_logs(shared_data, folder, clear):
    errors_s, false, missed = zip(*compare(shared_data / folder).values(), strict=True)
    assert (sum(map(len, errors_s)), sum(missed)) == (clear, 0)
    assert sum(false) <= 1


def test_simulated_logs(shared_data):
    for kind, (errors_s, false, missed) in compare(shared_data / "av2_simulated").items():
        assert 2 * len(errors_s) / (2 * len(errors_s) + false + missed) >= 0.97, kind
        assert sum(errors_s) / len(errors_s) == pytest.approx(0, abs=0.4), kind


def test_a_track_that_ends_in_a_junction_keeps_its_events_at_two_samples_a_second(shared_data):
    from benchmarks.coarse import count_surviving_events
    from drivecap.sources import find_sources

    view = find_sources(shared_data / "av2/recentred/0015197d-view-25731")
    counts = pd.DataFrame(count_surviving_events(view)).set_index("change")
    assert counts.loc["2 Hz", "same"] > 0 and counts.loc["2 Hz", "new"] == 0
