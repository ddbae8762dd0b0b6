import csv
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from drivecap.cli import main
from drivecap.cli.options import parse_params
from drivecap.errors import InputError
from drivecap.library.standalone import detect_sources
from drivecap.maneuvers import EVENT_COLUMNS, DetectionSettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.sources.av2.sensor import ANNOTATIONS, POSES
from drivecap.sources.av2.writer import write_sensor_log
from tests.maneuvers.built import scene
from tests.maneuvers.cases import CRUISE, HIGHWAY, RIGHT, SHIFT, SHOWN


@pytest.fixture
def logs(tmp_path):
    for kind in ("cut_in", "lane_change"):
        write_sensor_log(SHOWN[kind].scene, tmp_path / "logs" / kind)
    return tmp_path / "logs"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "Traceback" not in result.stderr
    return result


def test_csv_and_parquet_hold_the_same_events(logs, tmp_path):
    for name in ("events.csv", "new/events.parquet"):
        result = run("detect", logs, "--out", tmp_path / name)
        assert (result.exit_code, result.stdout) == (0, "")
        assert "Wrote 2 events from 2 sources" in result.stderr
    table = pd.read_parquet(tmp_path / "new/events.parquet")
    assert table["kind"].tolist() == table["log_id"].tolist() == ["cut_in", "lane_change"]
    rows = pd.read_csv(tmp_path / "events.csv", dtype=EVENT_COLUMNS)
    rows = rows.fillna(
        dict.fromkeys(
            ("conflict", "reaction", "clock_time", "clock_guess", "direction", "direction_name"), ""
        )
    )
    pd.testing.assert_frame_equal(rows, table)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_no_events_still_gives_the_columns(logs, tmp_path, suffix):
    run("detect", logs / "cut_in", "--out", tmp_path / f"e.{suffix}", "--params", "detection.range_m=5")
    table = getattr(pd, f"read_{suffix}")(tmp_path / f"e.{suffix}")
    assert (len(table), list(table)) == (0, list(EVENT_COLUMNS))


def test_many_logs_keep_their_order_and_a_damaged_one_costs_only_itself(logs, tmp_path):
    for number in range(70):
        (logs / f"copy{number:02}").mkdir()
        for path in (logs / "cut_in").iterdir():
            (logs / f"copy{number:02}" / path.name).symlink_to(path)
    (logs / "lane_change" / POSES).write_bytes(b"")
    result = run("detect", logs, "--out", tmp_path / "e.csv")
    assert result.exit_code == 1
    assert f"lane_change: {POSES} is damaged or cut short" in result.stderr
    assert pd.read_csv(tmp_path / "e.csv")["log_id"].tolist() == [
        *(f"copy{n:02}" for n in range(70)),
        "cut_in",
    ]


def test_an_earlier_file_survives_a_run_that_reads_nothing(logs, tmp_path):
    (logs / "cut_in" / POSES).unlink()
    (tmp_path / "e.csv").write_text("earlier")
    assert run("detect", logs / "cut_in", "--out", tmp_path / "e.csv").exit_code == 1
    assert (tmp_path / "e.csv").read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"e.csv", "logs"}


def test_the_same_id_in_two_places(tmp_path):
    for split in ("train", "val"):
        write_sensor_log(SHOWN["cut_in"].scene, tmp_path / split / "same")
    run("detect", tmp_path, "--out", tmp_path / "e.csv", "--pictures", tmp_path / "pictures")
    assert pd.read_csv(tmp_path / "e.csv")["log_id"].tolist() == ["train/same", "val/same"]
    assert len(list(tmp_path.glob("pictures/*/same/*.png"))) == 2


def test_unknown_kinds_are_said(logs, tmp_path):
    (logs / "cut_in" / ANNOTATIONS).unlink()
    result = run("detect", logs, "--out", tmp_path / "e.csv")
    assert result.exit_code == 0
    assert (
        "In cut_in, other road users are not annotated, so these are unknown: cut_in, cut_out"
        in result.stderr
    )


def test_viewpoint(logs, tmp_path):
    run("detect", logs / "cut_in", "--out", tmp_path / "e.csv", "--viewpoint", "a")
    assert pd.read_csv(tmp_path / "e.csv")["kind"].tolist() == ["lane_change"]


def test_an_id_is_neither_a_formula_nor_a_path(tmp_path):
    track = {"=1+1/../../x": CRUISE + 14 + RIGHT * (1 - SHIFT)}
    write_sensor_log(scene(HIGHWAY, CRUISE, **track), tmp_path / "@log")
    run("detect", tmp_path / "@log", "--out", tmp_path / "e.csv", "--pictures", tmp_path / "pictures")
    (row,) = csv.DictReader((tmp_path / "e.csv").read_text().splitlines())
    assert (row["log_id"], row["track_id"], row["kind"]) == ("'@log", "'=1+1/../../x", "cut_in")
    (picture,) = tmp_path.rglob("*.png")
    assert picture.parent == tmp_path / "pictures" / "@log"
    Image.open(picture).verify()


def test_a_logs_own_table_is_not_overwritten(logs):
    (logs / "cut_in" / "notes.csv").write_text("mine")
    assert "one of the log's own files" in run("detect", logs, "--out", logs / "cut_in" / "notes.csv").stderr
    assert (logs / "cut_in" / "notes.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "e.xlsx"], "must end in .csv or .parquet"),
        (["--out", f"logs/cut_in/{POSES}/e.csv"], "is not a folder"),
        (["--out", "e.csv", "--pictures", f"logs/cut_in/{POSES}"], "is not a folder"),
        (["--out", "e.csv", "--params", "detection.rang_m=30"], "did you mean 'detection.range_m'"),
        (["--out", "e.csv", "--params", "range_m=30"], "did you mean 'detection.range_m'"),
        (["--out", "e.csv", "--params", "detection.range_m=-1"], "greater than 0"),
        (["--out", "e.csv", "--params", "detection.rules=nowhere:rule"], "cannot be imported"),
    ],
)
def test_a_mistake_is_one_sentence_before_any_work(logs, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = run("detect", logs, *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_python_gets_each_sources_events_or_failure(logs):
    (logs / "cut_in" / ANNOTATIONS).unlink()
    (logs / "lane_change" / POSES).write_bytes(b"")
    read, failed = detect_sources(logs, DetectionSettings(), PerceptionSettings())
    assert (read.log_id, read.error, list(read.value.events)) == ("cut_in", None, list(EVENT_COLUMNS))
    assert read.value.unknown_kinds["cut_in"] == "other road users are not annotated"
    assert (failed.location, failed.value) == (str(logs / "lane_change"), None)
    assert f"{POSES} is damaged" in failed.error


def test_a_mistyped_path_leaves_no_folder(tmp_path):
    assert run("detect", tmp_path / "typo", "--out", tmp_path / "new" / "e.csv").exit_code == 1
    assert not list(tmp_path.iterdir())


def test_no_heavy_library_is_imported(logs, tmp_path):
    code = "import sys; from drivecap.cli import main; main(standalone_mode=False); print(*sys.modules)"
    command = [
        sys.executable,
        "-c",
        code,
        "detect",
        logs,
        "--out",
        tmp_path / "e.csv",
        "--pictures",
        tmp_path,
    ]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "drivecap.maneuvers" in modules
    assert not modules & {"torch", "mlflow", "kedro", "av2", "transformers"}


def test_parse_params():
    assert parse_params(None) == parse_params("") == {}
    assert parse_params("a.b=1, a.c=[x:f,y:g],d=true,e=1e-4,f=0042,g=/a,b/c=d,h=null") == {
        "a": {"b": 1, "c": ["x:f", "y:g"]},
        "d": True,
        "e": 1e-4,
        "f": "0042",
        "g": "/a,b/c=d",
        "h": None,
    }
    assert parse_params("a=12:30,b=1_2,c=2024-05-31,d=12e345,e=/x/${y}.csv,f='1, g=2',h={i: 1},h.j=2") == {
        "a": "12:30",
        "b": "1_2",
        "c": "2024-05-31",
        "d": "12e345",
        "e": "/x/${y}.csv",
        "f": "1, g=2",
        "h": {"i": 1, "j": 2},
    }


@pytest.mark.parametrize("text", ["range_m", "=3", "a..b=1", "a=1,a.b=2", "a=[1"])
def test_malformed_params(text):
    with pytest.raises(InputError, match="--params"):
        parse_params(text)
