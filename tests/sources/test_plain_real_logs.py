"""Real logs give the same events once they are written as the plain source."""

import pandas as pd
import pytest

from benchmarks.coarse import keep_only_the_shapes_of_lanes
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources import find_sources, write_plain_log
from drivecap.sources.labels import MAIN_KINDS, read_labels

IDENTITY = ["log_id", "kind", "track_id", "side"]


def events_of(folder):
    (source,) = find_sources(folder)
    return detect(source.read(), DetectionSettings())


def save_as_a_german_spreadsheet(folder):
    for path in folder.glob("*.csv"):
        pd.read_csv(path, dtype={"track_id": str}).to_csv(
            path, index=False, sep=";", decimal=",", float_format="%.10g", encoding="utf-8-sig"
        )


@pytest.fixture(scope="module")
def real_logs(shared_data):
    """Every Sensor log, and each scenario with a clear event."""
    labelled = set(read_labels(shared_data / "av2" / "labels.csv").query("clear")["log_id"])
    sources = find_sources(shared_data / "av2")
    return [source for source in sources if source.format == "av2_sensor" or source.log_id in labelled]


def test_real_logs_give_the_same_events(real_logs, tmp_path):
    compared = 0
    for source in real_logs:
        expected, folder = events_of(source.path), tmp_path / source.log_id
        write_plain_log(source.read(), folder)
        pd.testing.assert_frame_equal(events_of(folder), expected, atol=0.011, rtol=1e-3)
        save_as_a_german_spreadsheet(folder)
        pd.testing.assert_frame_equal(events_of(folder), expected, atol=0.011, rtol=1e-3)
        keep_only_the_shapes_of_lanes(folder)
        found, expected = (rows[rows["kind"].isin(MAIN_KINDS)] for rows in (events_of(folder), expected))
        assert found[IDENTITY].to_numpy().tolist() == expected[IDENTITY].to_numpy().tolist()
        compared += len(expected)
    assert compared >= 7
