import os
from pathlib import Path

import pytest

from drivecap.errors import InputError
from drivecap.files import LIBRARY_MARK
from drivecap.sources import find_sources


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root):
    return [(source.log_id, source.format) for source in find_sources(root)]


def test_mixed_kinds_are_found_in_a_stable_order(tmp_path):
    touch(
        tmp_path, "a/val/s1/city_SE3_egovehicle.feather", "a/val/s1/preview.mp4", "b/f1/scenario_f1.parquet"
    )
    touch(tmp_path, "c/p1/Poses.CSV", "c/p1/front.mp4", "c/Straße [1] *.MP4", "c/notes.txt", "tracks.csv")
    touch(tmp_path, ".git/x.mp4", "c/._x.mp4", f"library/{LIBRARY_MARK}", "library/clip.mp4")
    assert found(tmp_path) == [
        ("s1", "av2_sensor"),
        ("f1", "av2_forecasting"),
        ("Straße [1] *.MP4", "video"),
        ("p1", "plain"),
    ]
    assert [source.stated_split for source in find_sources(tmp_path)] == ["val", None, None, None]


def test_tracks_beside_videos_do_not_hide_them(tmp_path):
    touch(tmp_path, "tracks.csv", "a.mp4", "b.mp4")
    assert found(tmp_path) == [("a.mp4", "video"), ("b.mp4", "video")]


def test_a_name_in_two_places_gets_its_path(tmp_path):
    touch(tmp_path, "train/x/poses.csv", "val/x/poses.csv", "val/y/poses.csv")
    assert [log_id for log_id, _ in found(tmp_path)] == ["train/x", "val/x", "y"]


def test_the_current_folder_is_named_by_its_name(tmp_path, monkeypatch):
    touch(tmp_path, "x/poses.csv")
    monkeypatch.chdir(tmp_path / "x")
    assert found(Path()) == found(Path("../x/")) == [("x", "plain")]


def test_links_are_followed_once(tmp_path):
    touch(tmp_path, "store/x/poses.csv", "root/notes.txt")
    (tmp_path / "root/first").symlink_to(tmp_path / "store/x")
    (tmp_path / "root/second").symlink_to(tmp_path / "store/x")
    (tmp_path / "root/loop").symlink_to(tmp_path / "root")
    assert found(tmp_path / "root") == [("first", "plain")]


def test_a_broken_link_costs_only_itself(tmp_path):
    touch(tmp_path, "good.mp4")
    (tmp_path / "gone.mp4").symlink_to(tmp_path / "nowhere")
    gone, good = find_sources(tmp_path)
    assert gone.fingerprint() != good.fingerprint()
    with pytest.raises(InputError, match="No such file"):
        gone.read()


def test_a_name_that_is_not_unicode_gives_an_id_that_can_be_stored(tmp_path):
    touch(tmp_path, os.fsdecode(b"caf\xe9.mp4"))
    assert found(tmp_path) == [("caf\\xe9.mp4", "video")]


def test_a_locked_folder_costs_only_itself(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if Path(path).name == "locked":  # a mode would not stop the superuser
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    touch(tmp_path, "good.mp4", "locked/poses.csv")
    monkeypatch.setattr(os, "scandir", scandir)
    good, locked = find_sources(tmp_path)
    assert good.log_id == "good.mp4"
    with pytest.raises(InputError, match="check its permissions"):
        locked.read()
    with pytest.raises(InputError, match="Permission denied"):
        find_sources(tmp_path / "locked")


@pytest.mark.parametrize(
    ("name", "message"),
    [("empty", "no driving logs or videos"), ("typo", "no file or folder"), ("poses.csv", "give its folder")],
)
def test_a_path_with_nothing_to_read_is_named(tmp_path, name, message):
    touch(tmp_path, "poses.csv", "empty/notes.txt")
    with pytest.raises(InputError, match=message):
        find_sources(tmp_path / name)


def test_a_fingerprint_follows_the_files_and_not_their_place(tmp_path):
    touch(tmp_path, "here/x/poses.csv")
    first = find_sources(tmp_path)[0].fingerprint()
    (tmp_path / "here").rename(tmp_path / "there")
    touch(tmp_path, "there/x/events.csv")
    (source,) = find_sources(tmp_path)
    assert source.fingerprint() == first
    touch(source.path, "lanes.geojson")
    with_lanes = source.fingerprint()
    (source.path / "poses.csv").write_text("time_s")
    assert len({first, with_lanes, source.fingerprint()}) == 3
