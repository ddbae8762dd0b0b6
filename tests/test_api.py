import doctest
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import drivecap
from drivecap import api
from drivecap.errors import InputError
from tests import running
from tests.logs import write_monday


def test_the_docstrings_examples_run(finished, sample_folder, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path / "data")
    shutil.copytree(sample_folder, tmp_path / "data/01_raw/sample")
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(api, extraglobs={"drivecap": drivecap})
    assert (failed, tried) == (0, 11)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, drivecap; assert 'pandas' not in sys.modules; drivecap.search; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "drivecap.api" in loaded.split() and not {"torch", "kedro", "mlflow"} & set(loaded.split())


def test_detect_gives_the_commands_table_and_warns_of_what_it_cannot_tell(tmp_path):
    write_monday(tmp_path / "logs/monday")
    (write_monday(tmp_path / "logs/no tracks") / "tracks.csv").unlink()
    (write_monday(tmp_path / "logs/broken") / "poses.csv").write_text("time_s")
    running.drivecap("detect", tmp_path / "logs", "--out", tmp_path / "e.parquet")
    with pytest.warns(UserWarning) as warned:
        events = drivecap.detect(tmp_path / "logs")
    pd.testing.assert_frame_equal(events, pd.read_parquet(tmp_path / "e.parquet"))
    pd.testing.assert_frame_equal(events, drivecap.detect(drivecap.read(tmp_path / "logs/monday")))
    assert ["Skipped" in str(warned[0].message), "In no tracks" in str(warned[1].message)] == [True, True]
    with pytest.raises(InputError, match="No log or video could be used"):
        drivecap.detect(tmp_path / "logs/broken")


def test_search_gives_the_commands_moments(finished):
    moments = drivecap.search("a bus", 3, library=finished, kinds="cut_in", max_distance_m=50)
    expected = running.search(finished, "a bus", "-k", 3, "--kind", "cut_in", "--max-distance", 50)
    assert [moment.model_dump(mode="json", exclude={"saved_id"}) for moment in moments] == expected != []
    with pytest.raises(InputError, match="no parameter 'kind'"):
        drivecap.search(library=finished, kind="cut_in")


def test_a_missing_library_is_not_made(tmp_path):
    with pytest.raises(InputError, match="There is no library at"):
        drivecap.open_library(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
