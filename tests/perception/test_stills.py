"""Still footage is skipped, and gives what watching all of it gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.library.observations import Perceiver
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.stills import ticks_to_watch
from drivecap.scene.perception import EDGES
from drivecap.sources import find_one_scene
from drivecap.sources.decoding.footage import VideoFile
from tests.running import drivecap
from tests.videos import COLORS, road, write_video


def parking(time_s):
    """A bus stands from the start until 100 s, and a car passes at 50 s and at 119 s, across two pieces."""
    picture = np.maximum(road(red=(50, 54))(time_s), road(red=(118, 122))(time_s))
    if (left := 10 + round(30 * max(time_s - 100, 0))) < 128:
        picture[20:44, left : left + 30] = COLORS["green"]
    return picture


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("camera") / "a.mp4", range(0, 200_000, 200), draw=parking)


@pytest.fixture
def decoded(monkeypatch):
    """The longest side of each frame that is asked for."""
    sides, frames = [], VideoFile.frames

    def counted(self, times_s, side):
        sides.extend([side] * len(times_s))
        return frames(self, times_s, side)

    monkeypatch.setattr(VideoFile, "frames", counted)
    return sides


def perceived(video, **options):
    return Perceiver(PerceptionSettings()).perceived(find_one_scene(video), **options).perception


def test_skipping_gives_the_tracks_of_watching_it_all(video, decoded, monkeypatch):
    skipped = perceived(video)
    assert decoded.count(1280) < 2000 / 4
    monkeypatch.setattr("drivecap.perception.stills.ticks_to_watch", lambda ticks, *_: ticks)
    watched = perceived(video)
    assert (skipped.mount, skipped.blind_spots) == (watched.mount, watched.blind_spots) == ("fixed", ())
    same = ["track_id", "category", "color", "time_s"]
    pairs = pd.merge(skipped.boxes, watched.boxes, "outer", same)
    assert skipped.boxes["track_id"].nunique() == 3 and pairs.isna()[["left_x", "left_y"]].sum().max() <= 4
    assert all((pairs[f"{edge}_x"] - pairs[f"{edge}_y"]).abs().quantile(0.99) < 0.02 for edge in EDGES)
    bus_s = skipped.boxes.query("category == 'BUS'")["time_s"]
    assert bus_s.min() == 0 and 102 < bus_s.max() < 105


def swapped(time_s):
    picture = road()(time_s)
    picture[20:44, 10:40] = COLORS["green"] if time_s < 70 else 90
    picture[60:84, 70:100] = COLORS["red"] if time_s >= 70 else 90
    return picture


def spans(perception):
    return perception.boxes.groupby("track_id")["time_s"].agg(["min", "max"]).to_numpy()


@pytest.mark.parametrize(
    ("times_ms", "detections_per_s"),
    [
        ([*range(0, 69_800, 200), *range(72_000, 115_000, 200)], 3.4),
        ([*range(0, 50_000, 200), *range(65_000, 115_000, 200)], 3.4),
        ([*range(0, 45_200, 200), *range(70_000, 115_000, 200)], 3.4),
        (range(0, 810_000, 90_000), 3.4),
        (range(0, 115_000, 500), 1),
    ],
    ids=["dropped frames", "a pause", "a gap", "a time-lapse", "few detections"],
)
def test_missing_frames_are_not_taken_for_a_still_picture(times_ms, detections_per_s, tmp_path, monkeypatch):
    scene = find_one_scene(write_video(tmp_path / "a.mp4", times_ms, draw=swapped))
    perceiver = Perceiver(PerceptionSettings(detections_per_s=detections_per_s))
    skipped = perceiver.perceived(scene).perception
    monkeypatch.setattr("drivecap.perception.stills.ticks_to_watch", lambda ticks, *_: ticks)
    watched = perceiver.perceived(scene).perception
    assert skipped.blind_spots == watched.blind_spots
    assert spans(skipped) == pytest.approx(spans(watched), abs=1)


def test_cars_too_faint_to_count_as_a_change_are_still_seen_to_come_and_go(tmp_path, detector, monkeypatch):
    def draw(time_s):
        picture = road()(time_s)
        picture[20:44, 10:40] += np.uint8(16 * (time_s < 20))
        picture[60:84, 70:100] += np.uint8(16 * (60 < time_s < 100))
        return picture

    def objects(picture, score, plain=detector.objects):
        return plain(np.where(picture[..., 1:2] > 99, COLORS["red"], picture), score)

    monkeypatch.setattr(detector, "objects", objects)
    video = write_video(tmp_path / "a.mp4", range(0, 160_000, 200), draw=draw)
    assert spans(perceived(video)) == pytest.approx(np.array([[0, 20], [60, 100]]), abs=11)


def test_a_question_about_the_middle_of_a_still_stretch_finds_who_stands_there(video):
    boxes = perceived(video, during_s=(85, 90)).boxes
    assert boxes.query("time_s == 87")["category"].tolist() == ["BUS"]


def test_tracking_and_indexing_scan_the_footage_once(video, library, colors, decoded):
    assert drivecap("index", video, "--library", library.root).exit_code == 0
    assert decoded.count(128) == pytest.approx(4 * 200, abs=50) and decoded.count(1280) < 2000 / 4


@given(st.lists(st.integers(1, 90), min_size=2, max_size=8), st.integers(20, 400), st.integers(0, 20))
def test_only_ticks_within_a_still_stretch_are_skipped(lengths_s, count, number):
    edges_s = np.cumsum(lengths_s).tolist()
    stills = [
        (start, end) for start, end in zip(edges_s[::2], edges_s[1::2], strict=False) if end - start >= 10
    ]
    ticks = range(number * count, (number + 1) * count)
    watched = ticks_to_watch(ticks, stills, 3.4)
    assert set(watched) <= set(ticks) and (watched or number)
    for tick in set(ticks) - set(watched):
        # A frame of the same still stretch is watched, or lies in the piece before.
        ((start_s, end_s),) = [each for each in stills if each[0] <= tick / 10 <= each[1]]
        assert any(start_s <= each / 10 <= end_s for each in watched or [ticks.start - 1])
