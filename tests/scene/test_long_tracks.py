"""Tracks that wait on disk give the same values as tracks in memory."""

import numpy as np
import pytest

from drivecap.errors import InputError
from drivecap.scene import Tracks, TrackSamples
from drivecap.scene.lanes import near_route
from drivecap.scene.long_tracks import LongTracks
from drivecap.scene.tracks import clock
from tests.maneuvers.built import graph, strip

TICKS_S = clock(100)


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr("drivecap.scene.sample_store._MOST_SAMPLES_IN_MEMORY", 700)
    monkeypatch.setattr("drivecap.scene.sample_store._SAMPLES_PER_BLOCK", 16)
    monkeypatch.setattr("drivecap.scene.long_tracks._MOST_CELLS_KEPT_IN_MEMORY", 1000)


def both_forms(seed):
    """Samples at random times, in random order, with gaps both short and too long to bridge."""
    random = np.random.default_rng(seed)
    track = random.integers(40, size=3000)
    samples = {
        "track": track,
        "time_s": random.uniform(-5, 85, 40)[track] + random.uniform(0, 25, 3000),
        "center_m": random.normal(size=(3000, 3)),
        "heading_rad": random.uniform(-3, 3, 3000),
    }
    described = {
        "ids": np.array([str(number) for number in range(40)], dtype=object),
        "categories": np.array(["BUS", "PEDESTRIAN"] * 20, dtype=object),
        "size_m": random.uniform(1, 5, (40, 3)),
    }
    collected = TrackSamples()
    for rows in np.array_split(np.arange(3000), 13):
        collected.add(**{name: values[rows] for name, values in samples.items()})
    return collected.to_tracks(TICKS_S, **described), Tracks.from_samples(TICKS_S, **described, **samples)


def assert_same(actual, expected):
    assert actual.ids.tolist() == expected.ids.tolist()
    assert actual.categories.tolist() == expected.categories.tolist()
    for name in ("time_s", "size_m", "valid"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))
    for name in ("center_m", "heading_rad"):
        known = (getattr(each, name)[each.valid] for each in (actual, expected))
        np.testing.assert_allclose(*known, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_any_window_holds_what_the_whole_does(seed):
    on_disk, whole = both_forms(seed)
    assert isinstance(on_disk, LongTracks)
    assert_same(on_disk, whole)
    random = np.random.default_rng(seed)
    for start_s, length_s in random.uniform(-2, 100, (20, 2)) * (1, 0.1):
        span_s = (start_s, start_s + abs(length_s))
        assert_same(on_disk.window(*span_s), whole.window(*span_s))
        ticks = np.unique(random.integers(len(TICKS_S), size=30))
        rows = random.random(40) < 0.5
        assert_same(on_disk.select(rows).at_ticks(ticks), whole.select(rows).at_ticks(ticks))
    assert sum(piece.valid.sum() for piece in on_disk.pieces()) == whole.valid.sum()


def test_too_many_tracks_at_once_are_refused_with_advice(monkeypatch):
    monkeypatch.setattr("drivecap.scene.long_tracks._MOST_CELLS_AT_ONCE", 10_000)
    on_disk, _ = both_forms(0)
    assert on_disk.window(40, 50).valid.any()
    with pytest.raises(InputError, match=r"40 tracks from 0 to 100 s.*scene\.window"):
        on_disk.valid.any()


@pytest.mark.parametrize("seed", range(5))
def test_every_box_within_reach_of_a_route_is_near_it_and_no_distant_one(seed):
    random = np.random.default_rng(seed)
    route_m = np.cumsum(random.normal(0, 15, (200, 2)), axis=0)
    low_m = random.uniform(-600, 600, (500, 2))
    high_m = low_m + random.uniform(0.1, 80, (500, 2))
    outside_m = np.maximum(low_m[:, None] - route_m, route_m - high_m[:, None]).clip(0)
    apart_m = np.linalg.norm(outside_m, axis=2).min(axis=1)
    near = near_route(np.hstack([low_m, high_m]), route_m, 100)
    assert near[apart_m <= 100].all()
    assert not near[apart_m > 170].any()


def test_a_cropped_map_keeps_its_links():
    lanes = graph(strip(0, 0, 3000) + strip(3.5, 0, 3000))
    near = lanes.near(np.array([[1500.0, 0]]), 100)
    assert 12 <= len(near) <= 20
    assert (near.ids[near.left_neighbors[: len(near) // 2]] == near.ids[: len(near) // 2] + 100).all()
    assert np.diff(near.ids[near.successions]).tolist() == [[1]] * (len(near) - 2)
    assert len(lanes.near(np.array([[0, 9000.0]]))) == 0
