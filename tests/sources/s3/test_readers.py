"""A format that is added as a reader and nothing else can be read from a bucket."""

from pathlib import Path

import pandas as pd

from drivecap.sources import limits
from tests.running import drivecap
from tests.sources.readers import BRAKING, STEADY, TripsReader, register, write, write_fleet


def test_datasets_in_folders_and_in_files_are_fetched_as_their_readers_say(s3, monkeypatch, tmp_path):
    register(monkeypatch)
    write_fleet(tmp_path / "logs/fleet")
    write(tmp_path / "logs/a.trips", {"x": BRAKING, "y": STEADY})
    write(tmp_path / "logs/video.mp4", "detection has no use for this")
    s3.put_folder("team/logs", tmp_path / "logs")
    assert drivecap("detect", "s3://team/logs", "--out", "events.csv").exit_code == 0
    assert set(pd.read_csv("events.csv")["log_id"]) == {"x", "braking"}
    assert sorted(place.removeprefix("team/logs/") for place, _ in s3.fetched) == [
        "a.trips",
        "fleet/drives/braking/speeds.json",
        "fleet/drives/steady/speeds.json",
        "fleet/fleet.json",
    ]


def test_only_a_streamed_file_may_be_larger_than_memory(s3, monkeypatch):
    register(monkeypatch)
    monkeypatch.setattr(limits, "MAX_FILE_GB", 1e-8)
    s3.put("team/a.trips", write(Path("a.trips"), {"x": BRAKING}).read_bytes())
    assert "GB is the most" in drivecap("detect", "s3://team/a.trips", "--out", "events.csv").stderr
    monkeypatch.setattr(TripsReader, "is_streamed", lambda self, name: True)
    assert drivecap("detect", "s3://team/a.trips", "--out", "events.csv").exit_code == 0
