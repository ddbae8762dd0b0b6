import os
import shutil

import pytest

from drivecap.errors import InputError
from drivecap.sources import find_one_scene, limits, write_plain_log
from tests.videos import write_video


@pytest.fixture
def log(sample_folder, tmp_path):
    return shutil.copytree(sample_folder / "train" / "synthetic-0-0000", tmp_path / "log")


@pytest.mark.parametrize(
    ("pattern", "limit"),
    [
        ("log/annotations.feather", "MAX_STREAMED_FILE_GB"),
        ("log/city_SE3_egovehicle.feather", "MAX_FILE_GB"),
        ("log/map/*", "MAX_FILE_GB"),
        ("plain/tracks.csv", "MAX_STREAMED_FILE_GB"),
        ("plain/lanes.*", "MAX_FILE_GB"),
    ],
)
def test_a_huge_file_is_refused_unread(pattern, limit, log, tmp_path, monkeypatch):
    write_plain_log(find_one_scene(log), tmp_path / "plain")
    monkeypatch.setattr(limits, limit, 0.05)
    os.truncate(path := next(tmp_path.glob(pattern)), 10**8)
    with pytest.raises(InputError, match=f"{path.name} has 0.1 GB, and 0.05 GB is the most"):
        find_one_scene(tmp_path / pattern.split("/")[0])


def test_a_huge_video_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STREAMED_FILE_GB", 0.001)
    os.truncate(video := write_video(tmp_path / "a.mp4"), 2 * 10**6)
    with pytest.raises(InputError, match=r"0\.001 GB is the most"):
        find_one_scene(video)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_video_may_last_two_days(suffix, tmp_path):
    def lasting(hours):
        return write_video(tmp_path / f"{hours}.{suffix}", range(0, hours * 3_600_000, 1_800_000))

    assert find_one_scene(lasting(47)).duration_s > 46 * 3600
    with pytest.raises(InputError, match="over 48 hours"):
        find_one_scene(lasting(50))


def test_frames_of_too_many_pixels_are_refused(log, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PICTURE_PIXELS", 3000)
    with pytest.raises(InputError, match="64 x 48 pixels"):
        find_one_scene(write_video(tmp_path / "a.mp4"))
    with pytest.raises(InputError, match=r"\.jpg has \d+ x \d+ pixels"):
        next(find_one_scene(log).footage["ring_front_center"].frames([1], 100))
