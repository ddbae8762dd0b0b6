import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from drivecap.searching.index.plan import IndexSettings
from drivecap.sources import find_sources, write_plain_log
from drivecap.sources.s3.mirror import source_folder, update_mirror
from tests.running import drivecap, read, search, stored_work
from tests.videos import write_road

LOG = "train/synthetic-0-0000"


@pytest.fixture
def logs(s3, sample_folder, tmp_path):
    shutil.copytree(sample_folder / LOG, tmp_path / "logs" / LOG)
    write_plain_log(find_sources(sample_folder)[1].read(), tmp_path / "logs" / "plain [1] é")
    s3.put_folder("fleet/logs", tmp_path / "logs")
    return tmp_path / "logs"


def test_detect_gives_the_events_of_the_folder_and_fetches_no_picture(s3, logs):
    assert drivecap("detect", "s3://fleet/logs/", "--out", "remote.csv").exit_code == 0
    drivecap("detect", logs, "--out", "local.csv")
    assert Path("remote.csv").read_text() == Path("local.csv").read_text()
    assert len(Path("local.csv").read_text().splitlines()) == 3
    assert not any(place.endswith(".jpg") for place, _ in s3.fetched)


def test_a_run_follows_the_bucket_and_its_library_can_be_moved(s3, logs):
    arguments = ["run", "s3://fleet/logs", "--pipeline", "preprocessing", "--pipeline", "detection"]
    assert drivecap(*arguments).exit_code == 0
    assert list(read(Path("data"), "logs")["origin"]) == ["rendered", "synthetic"]

    moved, s3.fetched = Path("data").rename("moved"), []
    before = stored_work(moved)
    assert drivecap("run", "s3://fleet/logs/", "--pipeline", "evaluation", "--library", moved).exit_code == 0
    assert drivecap(*arguments, "--library", moved).exit_code == 0
    assert stored_work(moved) == before and not s3.fetched and not Path("data").exists()

    s3.delete("fleet/logs/plain")
    assert drivecap("run", "--pipeline", "detection", "--library", moved).exit_code == 0
    assert len(read(moved, "logs")) == 2
    assert drivecap(*arguments, "--library", moved).exit_code == 0
    assert list(read(moved, "events")["log_id"]) == ["synthetic-0-0000"]
    assert not list(moved.rglob("plain*"))


def test_a_log_that_cannot_be_fetched_costs_only_itself(s3, logs):
    s3.drops = lambda what, request: what == (f"fleet/logs/{LOG}/annotations.feather", 0)
    result = drivecap("run", "s3://fleet/logs", "--pipeline", "detection")
    assert result.exit_code == 1 and "except synthetic-0-0000" in result.stderr
    assert list(read(Path("data"), "logs")["log_id"]) == ["plain [1] é"]


def test_a_changed_video_is_indexed_again_with_the_users_credentials(s3, colors, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "mine")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    s3.put("fleet/cams/../../escaped.mp4", b"no")
    for start_s, url in ((3, "s3://fleet/cams"), (7, "s3://fleet/cams/a.mp4")):
        video = write_road(tmp_path / "a.mp4", red=(start_s, start_s + 2))
        s3.put("fleet/cams/a.mp4", video.read_bytes(), 1_700_000_000 + start_s)
        assert drivecap("index", url).exit_code == 0
        assert search(Path("data"), "red")[0]["start_s"] == start_s
    assert s3.signed == {True} and not list(tmp_path.rglob("escaped.mp4"))
    assert "holds 0" in drivecap("index", "--remove", "s3://fleet/cams").stdout


def test_explain_takes_one_log_from_a_bucket(s3, logs):
    assert "holds 2 logs" in drivecap("explain", "s3://fleet/logs", "--at", 4).stderr and not s3.fetched
    remote, local = (
        json.loads(drivecap("explain", f"{root}/{LOG}", "--at", 4, "--json").stdout)
        for root in ("s3://fleet/logs", logs)
    )
    assert remote == local and remote["origin"] == "synthetic"


@pytest.mark.parametrize(
    ("url", "cause"), [("s3://fleet/typo", "There is nothing at"), ("s3://fleet/../x", "is not of the form")]
)
def test_a_wrong_address_gets_one_sentence(url, cause, logs):
    (line,) = drivecap("run", url, "--pipeline", "detection").stderr.splitlines()
    assert cause in line


def test_only_the_wanted_cameras_folders_of_pictures_are_copied(s3, tmp_path):
    for camera in ("front", "rear"):
        (folder := tmp_path / "drive" / camera).mkdir(parents=True)
        (folder / "timestamps.txt").write_text("0\n0.5\n1\n")
        for number in range(3):
            Image.new("RGB", (16, 16)).save(folder / f"{number}.png")
    (tmp_path / "drive/poses.csv").write_text("time_s,x_m,y_m\n0,0,0\n0.5,1,0\n1,2,0\n")
    s3.put_folder("fleet/drive", tmp_path / "drive")
    for wanted, expected in (("ring_front_center", []), ("all", ["rear"])):
        cameras = IndexSettings(cameras=wanted).cameras_to_copy
        assert not update_mirror("s3://fleet/drive", tmp_path / "library", *cameras)
        (source,) = find_sources(source_folder("s3://fleet/drive", tmp_path / "library"))
        assert source.cameras() == ["ring_front_center", *expected]
