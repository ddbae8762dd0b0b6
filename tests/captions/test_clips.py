import shutil
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.clips import clips_and_events
from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.clips.splits import split_recordings
from drivecap.captions.clips.windows import frame_jobs, windows
from drivecap.errors import InputError
from drivecap.files import LIBRARY_MARK
from drivecap.library.jobs import Partitions
from drivecap.library.opening import open_or_start
from drivecap.library.recordings import Location, Recording
from drivecap.library.stages import FRAMES
from drivecap.sources import find_sources
from tests.logs import write_monday
from tests.videos import write_road


def test_a_log_slides_and_a_short_one_is_one_clip():
    assert windows(15.9, ClipSettings(), sliding=True) == [(start, start + 10.0) for start in range(6)]
    assert windows(4.9, ClipSettings(), sliding=True) == [(0, 4.9)]
    assert windows(15.9, ClipSettings(max_clips_per_log=2), sliding=True) == [(1, 11), (4, 14)]


@given(st.floats(0.1, 500))
def test_a_videos_clips_cover_it_without_overlap(duration_s):
    spans = windows(duration_s, ClipSettings(), sliding=False)
    assert (spans[0][0], spans[-1][1]) == (0, round(duration_s, 3))
    assert all(earlier[1] == later[0] for earlier, later in pairwise(spans))
    assert all(end - start <= 15 for start, end in spans)


def splits(tmp_path, folders):
    recordings = [
        Recording(
            name, name, (Location(tmp_path / name, "av2_sensor", "", ""),), name, name, name, origin="real"
        )
        for name in folders
    ]
    return split_recordings(recordings, SplitSettings())


def test_a_datasets_own_split_is_followed_where_it_has_both(tmp_path):
    folders = ["a/train/1", "a/val/1", "a/val/3", "a/test/1"]
    assert list(splits(tmp_path, folders).values()) == ["train", "val", "val", "test"]


def test_other_logs_are_dealt_and_copies_stay_together(tmp_path):
    dealt = splits(tmp_path, [f"{place}/{number}" for place in ("b/val", "backup") for number in range(10)])
    assert list(dealt.values()).count("val") == 4
    assert all(dealt[f"b/val/{number}"] == dealt[f"backup/{number}"] for number in range(10))


def test_overlapping_windows_share_their_frames(shared_data, library):
    scenes, clips, _ = clips_and_events(find_sources(shared_data / "av2/sensor")[:1], library)
    assert scenes.logs["origin"].tolist() == ["rendered"]
    assert (len(clips), clips["frames"].explode().nunique()) == (6, 15)
    assert list(clips["frame_times_s"][2]) == [2.5, 5.5, 8.5, 11.5]
    assert clips["frames"].explode().str.contains("/rendered-").all()


def test_a_missing_camera_or_a_damaged_picture_costs_one_log(sample_folder, library, tmp_path):
    source = shutil.copytree(sample_folder / "val", tmp_path / "logs")
    first, second, third = sorted(source.glob("s*"))
    (first / "sensors/cameras/ring_front_center").rename(first / "sensors/cameras/ring_rear_left")
    sorted(second.rglob("*.jpg"))[1].write_bytes(b"not a picture")
    scenes, clips, _ = clips_and_events(find_sources(source), library)
    frames = Partitions(library, FRAMES)
    failures = frames.finish(frame_jobs(scenes.recordings.values(), ClipSettings(), frames)).table()
    assert clips["log_id"].tolist() == [third.name]
    assert "only from ring_rear_left" in failures["cause"][0]
    assert "not a readable picture" in failures["cause"][1]


def test_a_camera_that_ran_for_less_than_a_window_gives_a_shorter_clip(library, tmp_path):
    write_road(write_monday(tmp_path / "monday", end_s=30) / "front.mp4", 5)
    _, clips, _ = clips_and_events(find_sources(tmp_path / "monday"), library)
    assert clips[["start_s", "end_s"]].values.tolist() == [[0, 4.9]]
    assert len(set(clips["frame_times_s"][0])) == 4


def test_a_folder_that_is_not_a_library_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        open_or_start(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    (tmp_path / LIBRARY_MARK).write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade drivecap"):
        open_or_start(tmp_path)
