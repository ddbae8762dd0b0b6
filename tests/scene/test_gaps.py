"""Each kind of a log's footage tells when its camera took no pictures."""

import numpy as np
import pytest
from PIL import Image

from drivecap.scene.camera import filmed_stretches
from drivecap.scene.gaps import FilmedOnly
from drivecap.scene.scene import FRONT
from drivecap.sources import find_one_scene
from drivecap.sources.decoding.footage import VideoFile
from drivecap.sources.decoding.images import ImageSequence
from drivecap.sources.kitti.pictures import RetimedVideo
from tests import bags
from tests.logs import write_monday
from tests.videos import remux, write_video

# It starts late, drops one frame, pauses for two seconds, and stops early.
TIMES_MS = [each for each in (*range(2000, 4000, 100), *range(6000, 7000, 100)) if each != 2500]


def pictures(folder, times_ms=TIMES_MS):
    for time_ms in times_ms:
        Image.new("RGB", (8, 8)).save(folder / f"{time_ms * 10**6}.jpg")
    return ImageSequence(folder, 0)


def video(folder):
    return VideoFile(write_video(folder / "a.mp4", [each - 2000 for each in TIMES_MS]), 2.0)


def retimed(folder):
    listed_s = np.array([*TIMES_MS, *range(7000, 10_000, 100)]) / 1000
    return RetimedVideo(write_video(folder / "a.mp4", range(0, 100 * len(TIMES_MS), 100)), listed_s)


def bag(folder):
    messages = list(bags.odometry(find_one_scene(write_monday(folder / "log", end_s=10.1))))
    messages += [bags.jpeg(each / 1000, Image.new("RGB", (8, 8))) for each in TIMES_MS]
    return find_one_scene(bags.write_messages(folder / "a.mcap", messages)).footage[FRONT]


@pytest.mark.parametrize("make", [pictures, video, retimed, bag])
def test_a_late_start_a_pause_and_an_early_end_are_gaps(make, tmp_path):
    footage = FilmedOnly(make(tmp_path), 10)
    assert np.ravel(filmed_stretches(footage, 0, 10)) == pytest.approx([2, 4, 6, 7], abs=0.01)
    has_frame = [bool(footage.frame(time_s, 8)) for time_s in (1.5, 2.5, 4.5, 5.5, 6.5, 7.5)]
    assert has_frame == [False, True, False, False, True, False]


def test_a_slow_camera_has_no_gap_between_two_pictures(tmp_path):
    footage = FilmedOnly(pictures(tmp_path, range(300, 10_000, 1000)), 10)
    assert filmed_stretches(footage, 0, 10) == [(0, 10)] and footage.frame(1.7, 8)[0] == pytest.approx(1.3)


def test_a_videos_second_camera_may_end_first(tmp_path):
    streams = (write_video(tmp_path / f"{end_ms}.mp4", range(0, end_ms, 100)) for end_ms in (5000, 2000))
    scene = find_one_scene(remux(tmp_path / "both.mp4", *streams))
    ends_s = [filmed_stretches(FilmedOnly(each, 5), 0, 5)[-1][1] for each in scene.footage.values()]
    assert ends_s == pytest.approx([5, 2])
