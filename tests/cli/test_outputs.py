"""No command writes over a source, an input or a library's own files."""

import errno
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from drivecap.sources import write_plain_log
from tests.maneuvers.cases import SHOWN
from tests.running import drivecap

EXPORT = ("export", "cut-in", "--out")
DETECT = ("detect", "logs/monday", "--out")
PLANNED = ("explain", "--plan", "plan.csv", "--image", "front.jpg", "--calibration", "camera.csv")
PLAN = "time_s,x_m,y_m\n0,0,0\n1,9,0\n2,16,0\n3,21,0\n"
either_table = pytest.mark.parametrize("command", [EXPORT, DETECT], ids=["export", "detect"])


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A working folder with two plain logs, and a planner's files."""
    monkeypatch.chdir(tmp_path)
    for name in ("logs/monday", "other/tuesday"):
        write_plain_log(SHOWN["cut_in"].scene, name)
        Path(name, "calibration.csv").unlink(missing_ok=True)
    Image.new("RGB", (640, 360), "gray").save("front.jpg")
    Path("camera.csv").write_text("width_px,height_px,fx_px\n1280,720,900\n")
    Path("plan.csv").write_text(PLAN)


@pytest.fixture
def indexed(colors):
    """The library ./data, which holds monday and not tuesday."""
    assert drivecap("index", "logs").exit_code == 0


@pytest.fixture
def drive(sample_folder):
    """An Argoverse 2 log with pictures."""
    return shutil.copytree(sample_folder / "train" / "synthetic-0-0002", Path("drive"))


def refusal(*arguments):
    """Run a command that must fail with one sentence and change no file, and return the sentence."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = contents()
    result = drivecap(*arguments)
    assert result.exit_code == 1, result.output
    assert contents() == before
    (line,) = result.stderr.splitlines()
    return line


def succeeds(*arguments):
    result = drivecap(*arguments)
    assert result.exit_code == 0, result.output


@either_table
def test_a_logs_file_is_not_replaced(indexed, command):
    Path("link.csv").symlink_to("other/tuesday/tracks.csv")
    Path("alias").symlink_to("other/tuesday")
    for out in (
        "logs/monday/tracks.csv",
        "other/tuesday/poses.csv",
        "link.csv",
        "alias/tracks.csv",
        "alias/../tuesday/tracks.csv",
    ):
        assert "is one of the log's own files" in refusal(*command, out)


@either_table
def test_no_new_file_changes_how_a_log_is_read(indexed, command):
    Path("dangling.csv").symlink_to("logs/monday/calibration.csv")
    for name in ("tracks.parquet", "calibration.csv", "TRACKS.CSV", "scenario_1.parquet", "poses.tsv/a.csv"):
        assert "would change how the log" in refusal(*command, f"logs/monday/{name}")
    assert "would change how the log" in refusal(*command, "dangling.csv")
    assert "read as one log" in refusal(*command, "logs/poses.csv")


@either_table
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_earlier_outputs_and_unrelated_files_are_replaced(indexed, command, suffix):
    for out in ("logs/monday/found", "data/found", "data/08_reporting/found", "data/new/found", "new/tracks"):
        for _ in range(2):
            succeeds(*command, f"{out}.{suffix}")
    Path(f"shopping.{suffix}").write_text("item,count\nmilk,2\n")
    succeeds(*command, f"shopping.{suffix}")
    assert len(getattr(pd, f"read_{suffix}")(f"shopping.{suffix}").columns) > 8


@either_table
def test_any_librarys_own_files_are_kept(indexed, command):
    shutil.copytree("data", "second")
    Path("second/03_primary").mkdir(exist_ok=True)
    succeeds(*command, "found.parquet")
    shutil.copy("found.parquet", "second/03_primary/events.parquet")
    Path("alias").symlink_to("second/03_primary")
    for out in (
        "second/03_primary/events.parquet",
        "alias/events.parquet",
        "data/03_PRIMARY/new.csv",
        "data/index/new.csv",
        "data/01_raw/uploads/new.csv",
        "data/mlflow/new.csv",
    ):
        assert "belongs to the library" in refusal(*command, out)


@pytest.mark.parametrize(
    "command",
    [
        ("export", "cut-in", "--format", "mp4", "--out"),
        ("export", "cut-in", "--format", "openlabel", "--out"),
        (*DETECT, "events.csv", "--pictures"),
    ],
    ids=["mp4", "openlabel", "pictures"],
)
def test_a_folder_goes_into_no_librarys_or_logs_own(indexed, drive, command):
    assert "belongs to the library" in refusal(*command, "data/06_models/new")
    assert "belongs to the library" in refusal(*command, "data/08_reporting/report.html")
    assert "would change how the log" in refusal(*command, drive / "sensors/cameras/new")
    succeeds(*command, "data/08_reporting/new")


def test_a_download_goes_into_no_librarys_or_logs_own(indexed, drive):
    # The address names no bucket, so nothing is contacted even if the guard lets the folder pass.
    command = ("download", "sensor", "val", "--count", 1, "--from", "s3://", "--out")
    assert "belongs to the library" in refusal(*command, "data/01_raw/s3")
    assert "would change how the log" in refusal(*command, drive / "sensors/cameras")


@either_table
@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("log_id,kind,track_id,side,time_s\nmonday,cut_in,a,left,5\n", "labels"),
        ("\ufeffMy labels\n\nLog;Cut-in;Lane change\nmonday;x;\n", "labels"),
        ("video,description\na.mp4,A bus.\n", "reference captions"),
        ("log_id,start_s,end_s,action,justification\n", "actions and justifications"),
        (PLAN, "poses, tracks or a plan"),
        ("width_px,height_px,fx_px\n1280,720,900\n", "a camera's calibration"),
        ("ground,aerial\na.jpg,b.jpg\n", "a gallery's tiles"),
        ("query,source\nbus,a.mp4\n", "a benchmark's queries"),
    ],
)
def test_a_table_that_looks_like_an_input_is_kept(indexed, command, text, content):
    Path("mine.csv").write_text(text)
    assert f"holds {content}" in refusal(*command, "mine.csv")


def test_events_that_became_labels_are_kept():
    for name in ("labels.csv", "labels.parquet"):
        succeeds(*DETECT, name)
    assert "is an input" in refusal(*DETECT, "labels.csv", "--params", "evaluation.labels=labels.csv")
    pd.read_parquet("labels.parquet").assign(clear=True).to_parquet("labels.parquet")
    assert "holds labels" in refusal(*DETECT, "labels.parquet")


@either_table
def test_a_file_that_a_parameter_names_is_kept(indexed, command):
    Path("mine.csv").write_text("Describe the clip.")
    Path("link.csv").symlink_to("mine.csv")
    for name in ("evaluation.labels", "evaluation.references", "captioning.template", "explanation.texts"):
        assert "is an input" in refusal(*command, "mine.csv", "--params", f"{name}=link.csv")


def test_a_sources_file_that_lies_elsewhere_is_kept(drive):
    Path("logs/monday/tracks.csv").rename("real.csv")
    Path("logs/monday/tracks.csv").symlink_to(Path("real.csv").absolute())
    assert "is an input" in refusal(*DETECT, "real.csv")
    frame = min(drive.glob("sensors/cameras/*/*.jpg"))
    frame.rename("real.jpg")
    frame.symlink_to(Path("real.jpg").absolute())
    assert "is an input" in refusal("explain", drive, "--at", 3, "--overlay", "real.jpg")


def test_an_overlay_replaces_no_picture_that_is_read(drive):
    frame = min(drive.glob("sensors/cameras/*/*.jpg"))
    assert "log's own files" in refusal("explain", drive, "--at", 3, "--overlay", frame)
    assert "would change how the log" in refusal(*PLANNED, "--overlay", frame.with_name("1.jpg"))
    assert "is an input" in refusal(*PLANNED, "--overlay", "front.jpg")
    Path("tiles").mkdir()
    shutil.copy("front.jpg", "tiles/a.jpg")
    gallery = ("--params", "geolocalization.gallery=tiles")
    assert "is an input" in refusal(*PLANNED, "--overlay", "tiles/a.jpg", *gallery)


@pytest.mark.parametrize("name", ["plan.png", "plan.jpg"])
def test_an_earlier_overlay_in_a_logs_folder_is_replaced(name):
    for _ in range(2):
        succeeds(*PLANNED, "--overlay", f"logs/monday/{name}")
    shutil.copy("front.jpg", f"logs/monday/{name}")
    assert "log's own files" in refusal(*PLANNED, "--overlay", f"logs/monday/{name}")


@pytest.mark.parametrize(
    "command",
    [(*EXPORT, "a.csv"), (*DETECT, "a.csv"), (*PLANNED, "--overlay", "a.png")],
    ids=["export", "detect", "explain"],
)
def test_a_disk_that_refuses_gets_one_sentence(indexed, monkeypatch, command):
    *start, name = command
    assert "cannot be written: File name too long." in refusal(*start, "n" * 300 + name)
    replace = Path.replace

    def read_only(scratch, target):
        if Path(target).name == name:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", read_only)
    result = drivecap(*command)
    assert result.exit_code == 1 and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1] == f"Error: {name} cannot be written: Read-only file system."
    assert not list(Path().glob(".partial*"))
