"""Other people's files, unplugged disks, read-only libraries and power cuts."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.logs import write_monday
from tests.running import drivecap, read, search
from tests.videos import write_road


@pytest.mark.parametrize(
    "theirs", ["03_primary/events.parquet", "08_reporting/report.html", "01_raw/sample/a.csv"]
)
@pytest.mark.parametrize("command", ["run --pipeline detection", "index"])
def test_someones_own_kedro_data_is_not_taken_as_a_library(theirs, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "data" / theirs).parent.mkdir(parents=True)
    path.write_text("mine")
    result = drivecap(*command.split(), write_monday(tmp_path / "monday"))
    assert result.exit_code == 1 and "holds other files" in result.stderr
    assert [(each, each.read_text()) for each in (tmp_path / "data").rglob("*") if each.is_file()] == [
        (path, "mine")
    ]


def test_kedros_empty_layers_and_raw_logs_can_become_a_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data/03_primary").mkdir(parents=True)
    (tmp_path / "data/03_primary/.gitkeep").touch()
    assert (
        drivecap("run", write_monday(tmp_path / "data/01_raw/monday"), "--pipeline", "detection").exit_code
        == 0
    )


def test_the_indexing_pipeline_keeps_a_source_whose_folder_is_absent(library, colors, tmp_path):
    write_road(tmp_path / "disk/a.mp4", red=(3, 5))
    run = ["run", "--library", library.root, "--pipeline", "indexing"]
    assert (
        drivecap(*run, "--pipeline", "preprocessing", "--pipeline", "detection", tmp_path / "disk").exit_code
        == 0
    )
    before = search(library.root, "red")
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    assert drivecap(*run).exit_code == 0
    assert search(library.root, "red") == before != []


@pytest.mark.parametrize("unplugged", ["empty mount point", "missing mount point", "broken link"])
@pytest.mark.parametrize(
    "command", ["index", "run --pipeline preprocessing --pipeline detection --pipeline indexing"]
)
def test_an_unplugged_disk_below_a_path_is_kept(unplugged, command, library, colors, tmp_path):
    fleet, disk = tmp_path / "fleet", tmp_path / ("media" if unplugged == "broken link" else "fleet/disk")
    write_road(fleet / "here.mp4", 3)
    write_road(disk / "day/a.mp4", red=(3, 5))
    write_monday(disk / "monday")
    if unplugged == "broken link":
        (fleet / "monday").symlink_to(disk / "monday")
        (fleet / "day").symlink_to(disk / "day")
    arguments = [*command.split(), fleet, "--library", library.root]
    assert drivecap(*arguments).exit_code == 0
    disk.rename(tmp_path / "away")
    if unplugged == "empty mount point":
        disk.mkdir()
    assert drivecap(*arguments).exit_code == 0
    assert search(library.root, "red")[0]["source"] == "a.mp4"
    assert search(library.root, "cut-in")[0]["source"] == "monday"
    shutil.rmtree(disk, ignore_errors=True)
    (tmp_path / "away").rename(disk)
    colors.seen = 0
    assert drivecap(*arguments).exit_code == 0 and colors.seen == 0


@pytest.fixture
def read_only(finished, tmp_path):
    """Runs a command on a library that it may not write to. The superuser first gives up its right to."""
    root = shutil.copytree(finished, tmp_path / "library")
    without_override = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", root], check=True)

    def run(*arguments):
        command = [*without_override, sys.executable, "-m", "drivecap", *arguments, "--library", root]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    yield run
    subprocess.run(["chmod", "-R", "u+w", root], check=True)


def test_a_read_only_library_can_be_searched_and_refuses_changes_in_one_sentence(
    read_only, sample_folder, tmp_path
):
    assert read_only("export", "a bus cuts in", "--out", "found.csv").returncode == 0
    assert "A bus cuts in from the left" in (tmp_path / "found.csv").read_text().replace("green ", "")
    for command in (["index"], ["index", sample_folder], ["run", "--pipeline", "detection"]):
        result = read_only(*command)
        (line,) = result.stderr.splitlines()
        assert result.returncode == 1 and "is read-only" in line


def test_the_app_plays_from_a_read_only_library_and_says_why_it_cannot_label(
    index, reviewer, library, tmp_path, monkeypatch
):
    index(write_road(tmp_path / "a.avi", 3))
    monkeypatch.setattr(os, "access", lambda path, mode: not Path(path).is_relative_to(library.root))
    before, address = set(library.root.rglob("*")), reviewer.address("a.avi")
    assert reviewer.client.get(f"{address}/preview/0").status_code == 200
    for refused in (
        reviewer.client.post(f"{address}/labels", json={"verdict": "accepted", "kind": "turn", "time_s": 1}),
        reviewer.client.post("/api/uploads?name=b.mp4", content=b"video"),
    ):
        assert refused.status_code == 400 and "is read-only" in refused.json()["detail"]
    assert set(library.root.rglob("*")) == before


def refuse_link(*_, **__):
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))


def test_a_disk_without_hard_links_is_named_before_any_footage_is_embedded(
    library, colors, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "link", refuse_link)
    assert drivecap("index", write_monday(tmp_path / "monday"), "--library", library.root).exit_code == 0
    untracked = ["--params", "perception.enabled=false"]
    result = drivecap("index", write_road(tmp_path / "a.mp4"), "--library", library.root, *untracked)
    assert result.exit_code == 1 and "needs a disk with hard links" in result.stderr.splitlines()[-1]
    assert colors.seen == 0 and len(read(library.root, "events")) == 1


def test_vectors_that_were_copied_to_a_disk_without_hard_links_are_not_written_to(
    index, library, tmp_path, monkeypatch
):
    index(video := write_road(tmp_path / "a.mp4"))
    monkeypatch.setattr(os, "link", refuse_link)
    assert (
        "needs a disk with hard links"
        in drivecap("index", "--remove", video, "--library", library.root).stderr
    )


def test_every_file_of_an_upload_is_on_the_disk_before_it_counts(reviewer, library, tmp_path, monkeypatch):
    video, synced, unsynced = write_road(tmp_path / "a.mp4", red=(3, 5)).read_bytes(), set(), []
    fsync, replace = os.fsync, os.replace

    def noting(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    def checking(scratch, path):
        unsynced.extend([path] * (Path(scratch).stat().st_ino not in synced))
        replace(scratch, path)

    monkeypatch.setattr(os, "fsync", noting)
    monkeypatch.setattr(os, "replace", checking)
    job = reviewer.client.post("/api/uploads?name=a.mp4", content=video).json()
    (upload,) = library.root.glob("01_raw/uploads/*/a.mp4")
    assert {path.stat().st_ino for path in (upload, *upload.parents[:3])} <= synced
    while job["state"] in ("waiting", "running"):
        job = reviewer.client.get(f"/api/jobs/{job['id']}").json()
    vectors = [path for path in library.root.glob("index/vectors/**/*") if path.is_file()]
    assert job["state"] == "done" and vectors and not unsynced
    assert {path.stat().st_ino for path in vectors} <= synced
