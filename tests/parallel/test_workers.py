"""Workers on this machine, forked as on Linux or spawned as on macOS and Windows."""

import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest

from drivecap.parallel import map_logs
from tests.parallel import jobs

START = """
import multiprocessing, os, sys
multiprocessing.set_start_method(sys.argv[1], force=True)
os.sched_getaffinity = lambda _: {0, 1}
"""
RULE = """
import os
from drivecap.maneuvers import Event

def rule(drive):
    yield Event(f"{KIND} {os.getpid()}", time_s=drive.time_s[5])
"""
DETECT = """
import drivecap

KIND = "script"
kinds = drivecap.detect("logs", {"detection.rules": ["__main__:rule", "my_rules:rule"]})["kind"]
print(kinds.str.startswith("script").sum(), kinds.str.startswith("folder").sum(), (kinds == "cut_in").any())
print(kinds.str.endswith(f" {os.getpid()}").any())
"""
HANG = """
import time
from drivecap.parallel import map_logs

def hang(_):
    print("started", flush=True)
    time.sleep(100)

list(map_logs(hang, range(8), "Test"))
"""


@pytest.mark.parametrize("can_travel", [True, False])
def test_a_script_without_a_main_guard_runs_once_with_its_own_rules(can_travel, sample_folder, tmp_path):
    for copy in "ab":
        shutil.copytree(sample_folder / "train", tmp_path / "logs" / copy)
    (tmp_path / "my_rules.py").write_text(f"KIND = 'folder'{RULE}")
    rule = RULE if can_travel else f"{RULE}    assert LOCK\nLOCK = __import__('threading').Lock()\n"
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts" / "mine.py").write_text(START + rule + DETECT)
    done = subprocess.run(
        [sys.executable, "scripts/mine.py", "spawn"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == f"8 8 True\n{not can_travel}\n", done.stderr


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_end_with_a_run_that_is_killed(method):
    with subprocess.Popen([sys.executable, "-c", START + HANG, method], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline().startswith(b"started")
        run.kill()
        run.communicate(timeout=60)  # The output stays open for as long as a worker lives.


@pytest.mark.parametrize("is_forking", [True, False])
@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (partial(os._exit, 3), "with exit status 3"),
        (partial(signal.raise_signal, signal.SIGTERM), "by signal 15 (Terminated"),
        (partial(signal.raise_signal, signal.SIGKILL), "by SIGKILL, perhaps for lack of memory"),
    ],
)
def test_a_death_is_given_its_own_cause(is_forking, end, cause, monkeypatch):
    monkeypatch.setattr("drivecap.parallel.local.core_count", lambda: 2)
    monkeypatch.setattr("drivecap.parallel.local._is_forking", lambda: is_forking)
    *others, last = (outcome for _, outcome in map_logs(partial(jobs.end_at, 7, end), range(8), "Test"))
    assert last.error.startswith(f"its worker died 3 times, {cause}")
    assert [outcome.value for outcome in others] == list(range(7))
