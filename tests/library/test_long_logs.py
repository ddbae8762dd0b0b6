"""The library and the app on a log whose tracks wait on disk."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import drivecap
from benchmarks.town import Town
from drivecap.library.jobs import Partitions
from drivecap.library.open_scenes import OpenScenes
from drivecap.library.registration import read_candidates, recognize, register
from drivecap.library.stages import TRACKS
from drivecap.library.store import Store
from drivecap.scene.long_tracks import LongTracks
from drivecap.sources import Source, find_sources, write_plain_log
from tests.logs import write_monday


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs") / "town"
    Town(320, lanes=2400).write(folder, tracks_per_s=1.2)
    return folder


@pytest.fixture(scope="module")
def scene(town):
    return drivecap.read(town)


def add(library, folder):
    tracks = Partitions(library, TRACKS)
    read_candidates(candidates := recognize(find_sources(folder), []), tracks)
    Store(library).save_recordings(register(candidates, tracks).recordings)


def test_only_the_lanes_near_the_drive_are_read(scene):
    assert isinstance(scene.tracks, LongTracks)
    assert 500 < len(scene.lanes) < 2400


def test_a_long_log_is_stored_shown_and_labelled(town, scene, library, reviewer, monkeypatch):
    monkeypatch.setattr(Source, "read", lambda _: scene)
    add(library, town)
    stored = drivecap.open_library(library.root).tracks("town").query("track_id != 'ego'")
    stored = stored.sort_values(["track_id", "time_s"])
    whole = scene.tracks.in_memory
    assert stored["track_id"].tolist() == whole.to_frame()["track_id"].tolist()
    speed_mps = np.linalg.norm(whole.velocity_mps[whole.valid], axis=1)
    np.testing.assert_allclose(stored["speed_mps"], speed_mps, atol=1e-4)

    address = reviewer.address("town")
    view = reviewer.client.get(f"{address}/birdseye/15").json()
    assert view["start_s"] == pytest.approx(300)
    assert view["others"]
    assert reviewer.client.get(f"{address}/explanation", params={"time_s": 310}).json()["action"]
    reviewer.add("town", "cut_in", 310)
    assert ("cut_in", 310, "accepted", False) in reviewer.events("town")


def test_a_long_log_is_written_as_a_plain_log(scene, tmp_path):
    write_plain_log(scene, tmp_path / "copy", "parquet")
    rows = pd.read_parquet(tmp_path / "copy/tracks.parquet")
    assert len(rows) == scene.tracks.valid.sum()
    assert rows["time_s"].is_monotonic_increasing


def test_thumbnails_that_are_asked_for_at_once_read_their_log_once(tmp_path, library, reviewer, monkeypatch):
    add(library, write_monday(tmp_path / "monday", speed_mps=14.3))
    address = reviewer.address("monday")
    reads = []
    read = Source.read
    monkeypatch.setattr(Source, "read", lambda source: reads.append(source) or read(source))
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda s: reviewer.client.get(f"{address}/thumbnail?time_s={s}"), range(8))
        assert [answer.status_code for answer in answers] == [200] * 8
    assert len(reads) == 1


def test_open_scenes_are_bounded_by_their_size(scene):
    scenes = OpenScenes(most_bytes=int(2.5 * scene.memory_bytes))
    reads = []
    for key in "abacab":
        scenes.get(key, lambda key=key: reads.append(key) or scene)
    assert reads == list("abcb")
